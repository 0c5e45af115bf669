"""Where a local deployment keeps its data."""

import os
from pathlib import Path

TABLES_FILE = "tables.db"
CREDENTIALS_FILE = "credentials.json"
# Where commands find the `memsteward mcp` that has the folder open, and the lock that it holds meanwhile.
HOST_FILE, HOST_LOCK_FILE = "host.json", "host.lock"
DEFAULT_EMBEDDER = "onnx:Xenova/all-MiniLM-L6-v2"


def default_data_dir() -> Path:
    if chosen := os.environ.get("MEMSTEWARD_DATA_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "memsteward"


def is_data_folder(folder: Path) -> bool:
    return (folder / TABLES_FILE).is_file()
