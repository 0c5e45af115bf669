"""Files and folders that only their owner can read."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from memsteward.errors import UnavailableError


def make_folder(data_dir: Path) -> None:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UnavailableError(f"The data folder {data_dir} cannot be made: {error.strerror}.") from None


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(dir=path.resolve().parent) as folder:
            descriptor, draft = tempfile.mkstemp(dir=folder)
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, path.resolve())
    except OSError as error:
        raise UnavailableError(f"{path} cannot be written: {error.strerror}.") from None


def write_private(path: Path, content: object) -> None:
    """Write JSON. What is unchanged needs no room, so a server can restart on a full disk."""
    data = json.dumps(content).encode()
    with suppress(OSError):
        if path.read_bytes() == data:
            path.chmod(0o600)
            return
    with private_file(path) as file:
        file.write(data)
