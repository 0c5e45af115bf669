"""Where a command finds the data: at a team's server, at a process that has the data folder open, or in the folder."""

import getpass
import json
import os
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from memsteward.cli.coding.binding import Binding
from memsteward.environment.extras import needing
from memsteward.environment.locations import (
    CREDENTIALS_FILE,
    HOST_FILE,
    HOST_LOCK_FILE,
    default_data_dir,
    is_data_folder,
)
from memsteward.errors import UnavailableError, UserRequiredError

if TYPE_CHECKING:
    from memsteward.client import Memsteward

# The folders that this command has opened. They are closed when it ends.
OPENED = ExitStack()
# A hook is on the path of every reply, so it gives up on a server early.
_HOOK_TIMEOUT_SECONDS = 5
MODEL_FILE = "language-model.json"
_MODEL_VARIABLES = ("MEMSTEWARD_LANGUAGE_MODEL", "MEMSTEWARD_LANGUAGE_MODEL_URL", "MEMSTEWARD_LANGUAGE_MODEL_KEY")


class Server(NamedTuple):
    url: str
    key: str | None


def data_dir(binding: Binding) -> Path:
    if binding.data_dir and not os.environ.get("MEMSTEWARD_DATA_DIR"):
        return Path(binding.data_dir)
    return default_data_dir()


def read_server(file: Path) -> Server | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        saved = json.loads(file.read_bytes())
        return Server(str(saved["url"]), str(saved["key"]))
    return None


def named_server(binding: Binding) -> Server | None:
    """That of the environment, or else of the set-up. A saved key goes only to the URL that it was saved with."""
    url, key = os.environ.get("MEMSTEWARD_URL"), os.environ.get("MEMSTEWARD_KEY")
    saved = read_server(Path(binding.server_file)) if binding.server_file else None
    if saved and (url or saved.url).rstrip("/") == saved.url:
        return Server(saved.url, saved.key if key is None else key)
    if binding.server_file and not url:
        raise UnavailableError(f"{binding.server_file} cannot be read. Run `memsteward setup` again.")
    return Server(url, key) if url else None


def _answers(server: Server) -> bool:
    with suppress(OSError, ValueError):
        address = urlsplit(server.url)
        port = address.port or (443 if address.scheme == "https" else 80)
        socket.create_connection((address.hostname, port), timeout=1).close()
        return True
    return False


def _host(folder: Path) -> Server | None:
    """Its file outlives a crash, but its lock does not."""
    host = read_server(folder / HOST_FILE)
    if host is None:
        return None
    with needing("server"):
        from filelock import FileLock, Timeout
    try:
        with FileLock(folder / HOST_LOCK_FILE, blocking=False):
            return None
    except Timeout:
        return host if _answers(host) else None


def find_server(binding: Binding) -> Server | None:
    """None if the data folder has to be opened."""
    if named := named_server(binding):
        return named
    folder = data_dir(binding)
    found = read_server(folder / CREDENTIALS_FILE)
    if found is None or (is_data_folder(folder) and not _answers(found)):
        found = _host(folder)
    return found._replace(key=os.environ.get("MEMSTEWARD_KEY", found.key)) if found else None


def own_user(binding: Binding) -> str | None:
    """A login name stands for its person only on their own machine: many people are `ubuntu` to a team's server."""
    if binding.user or named_server(binding) or "MEMSTEWARD_KEY" in os.environ:
        return binding.user
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise UserRequiredError("This account has no login name. Name a user with --user or MEMSTEWARD_USER.") from None


def language_model_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in _MODEL_VARIABLES if os.environ.get(name)}


def prepare_backend(folder: Path) -> None:
    """For a command that runs the backend itself, before it imports it.

    An agent does not pass on the shell's variables, so the set-up has saved those of the language model. They count
    only together, so that a saved key goes to no other address.
    """
    os.environ.setdefault("POWERTOOLS_LOG_LEVEL", "WARNING")
    file = folder / MODEL_FILE
    if language_model_variables() or not file.exists():
        return
    try:
        os.environ.update(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        raise UnavailableError(f"{file} cannot be read. Delete it, and run `memsteward setup` again.") from None


def open_client(binding: Binding, *, create: bool = False, for_hook: bool = False) -> "Memsteward":
    """Only with `create` is a data folder made, so that a forgotten MEMSTEWARD_URL does not pass for an empty store."""
    # Imported here so that `--help` stays quick.
    from memsteward.client import Memsteward

    server, user, groups = find_server(binding), binding.user, binding.groups
    if server and for_hook:
        return Memsteward(**server._asdict(), user=user, groups=groups, timeout=_HOOK_TIMEOUT_SECONDS, retries=0)
    if server:
        return Memsteward(**server._asdict(), user=user, groups=groups, retries=2)
    folder = data_dir(binding)
    if not (create or is_data_folder(folder)):
        raise UnavailableError(
            f"No server is configured, and {folder} is not a data folder yet. Set MEMSTEWARD_URL and MEMSTEWARD_KEY, "
            "or make the folder with `memsteward serve` or `memsteward setup`."
        )
    prepare_backend(folder)
    with needing("server"):
        from memsteward.entrypoints.in_process import URL
        from memsteward.local.embedded import Embedded

    # Loading the embedding model takes longer than a hook may, so a hook that is alone searches by keywords.
    opened = Embedded(folder, runs_jobs=False, embedder="none") if for_hook else Embedded(folder, warms_up=False)
    OPENED.callback(opened.close)
    key = os.environ.get("MEMSTEWARD_KEY", opened.key)
    return Memsteward(URL, key, user=user, groups=groups, retries=2, transport=opened.transport)
