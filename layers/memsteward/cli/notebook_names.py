"""The project that a folder belongs to, when no command names one."""

import re
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from memsteward.errors import ForbiddenError, NotFoundError, UserRequiredError

if TYPE_CHECKING:
    from memsteward.client import Memsteward
    from memsteward.models.notebooks import NotebookScope

# Either scheme://host/path or host:path. The host is left out, since it holds credentials and SSH aliases.
_REMOTE = re.compile(r"(?:\w[\w+]*://[^/]+/|[^/]{2,}:(?!//))/*(?P<path>[^?#]+?)(?:\.git)?/*(?:[?#].*)?")


def repository_of(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def _remote_name(repository: Path) -> str | None:
    """The path of `origin`, or else of the first remote, such as acme/api."""
    config = repository / ".git" / "config"
    # A worktree or a submodule has a file in place of the folder, and git knows where that leads.
    source = ["--file", str(config)] if config.exists() else ["--local"]
    command = ["git", "config", *source, "--get-regexp", r"^remote\..*\.url$"]
    try:
        listed = subprocess.run(command, cwd=repository, capture_output=True, encoding="utf-8", errors="replace").stdout
    except FileNotFoundError:
        return None
    urls = dict(line.partition(" ")[::2] for line in listed.splitlines())
    found = _REMOTE.fullmatch(urls.get("remote.origin.url") or next(iter(urls.values()), ""))
    return found["path"] if found else None


def _exists(client: "Memsteward", project: str, scope: "NotebookScope") -> bool:
    try:
        # One that only has its groups left counts, or its next entries would be open to the whole tenant.
        client.get_notebook(project, scope=scope, include_empty=scope == "project")
    except (NotFoundError, UserRequiredError):
        return False
    except ForbiddenError:
        return scope == "project"
    return True


def default_project(client: "Memsteward", folder: Path, scope: "NotebookScope") -> str:
    """The remote's name, unless the only notebook so far is one named after the repository's folder."""
    repository = repository_of(folder)
    by_folder = (repository or folder.resolve()).name or "root"
    by_remote = _remote_name(repository) if repository else None
    if by_remote is None or (not _exists(client, by_remote, scope) and _exists(client, by_folder, scope)):
        return by_folder
    return by_remote
