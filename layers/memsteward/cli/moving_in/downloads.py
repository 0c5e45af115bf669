"""An export as it was downloaded: a ZIP archive, its unpacked folder, or one file of it."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

from memsteward import limits
from memsteward.cli import output
from memsteward.cli.input_files import Values, parse_json, read_json
from memsteward.errors import InvalidRequestError

_MOST_UNPACKED_BYTES = 1024 * limits.MB
# The first of these that an export has is what it is read from. A large one has its conversations in numbered files.
_MAIN_FILES = (r"conversations(-\d+)?\.json", r"memories\.json", r"memories\.jsonl(\.gz)?")
# Other files that hold what a person may expect to move with them.
_UNREAD_FILES = ("memories.json", "projects.json", "group_chats.json")


def _read(name: str, stream: IO[bytes]) -> Values:
    source = gzip.GzipFile(fileobj=stream) if name.endswith(".gz") else stream
    data = source.read(_MOST_UNPACKED_BYTES + 1)
    if len(data) > _MOST_UNPACKED_BYTES:
        raise InvalidRequestError(f"{name} is over the limit of {_MOST_UNPACKED_BYTES // limits.MB} MB, unpacked.")
    return parse_json(name, data)


def _main_files(origin: Path, names: list[str]) -> list[str]:
    for pattern in _MAIN_FILES:
        found = sorted(name for name in names if re.fullmatch(pattern, PurePosixPath(name).name))
        if len({PurePosixPath(name).parent for name in found}) > 1:
            raise InvalidRequestError(f"{origin} holds several exports, perhaps of several people. Name one of them.")
        if found:
            return found
    raise InvalidRequestError(f"{origin} has neither conversations.json nor memories.json. Name the file to import.")


def _read_files(origin: Path, names: list[str], open_file: Callable[[str], IO[bytes]]) -> Values:
    main_files = _main_files(origin, names)
    unread = [name for name in names if PurePosixPath(name).name in _UNREAD_FILES and name not in main_files]
    if unread:
        output.warn(f"warning: these files are not imported: {', '.join(sorted(unread))}.")
    for name in main_files:
        with open_file(name) as stream:
            yield from _read(f"{origin}/{name}", stream)


def _values(origin: Path) -> Values:
    if origin.is_dir():
        names = [file.relative_to(origin).as_posix() for file in origin.rglob("*.json*")]
        yield from _read_files(origin, names, lambda name: (origin / name).open("rb"))
    elif origin.suffix.lower() == ".zip":
        with zipfile.ZipFile(origin) as archive:
            yield from _read_files(origin, archive.namelist(), archive.open)
    elif origin.suffix == ".gz":
        with origin.open("rb") as stream:
            yield from _read(str(origin), stream)
    else:
        yield from read_json(origin)


def read_download(origin: Path) -> list[tuple[int, Any]]:
    """Each JSON value with its line. All is read first, so that a damaged export imports nothing."""
    try:
        return list(_values(origin))
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InvalidRequestError(f"{origin} cannot be read: {error}.") from None
