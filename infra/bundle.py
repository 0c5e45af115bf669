"""Builds what the functions run, without Docker: a layer of dependencies and a layer of the package."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Self

from uv import find_uv_bin

PYTHON_VERSION = "3.14"
PLATFORM = "aarch64-manylinux_2_28"
LOCK = Path(__file__).with_name("layer-requirements.txt")
TRACING_LOCK = Path(__file__).with_name("tracing-requirements.txt")
# The folders and files, at any depth, that only a laptop runs.
LEFT_OUT = frozenset(
    {"__main__.py", "asgi.py", "cli", "client", "in_process.py", "integrations", "local", "readers", "testing.py"}
)


@dataclass(frozen=True)
class Bundle:
    # Folders that each hold `python/`, by layer name.
    layers: dict[str, Path]
    # The folder that holds one folder for each function.
    functions: Path
    has_bytecode: bool

    @classmethod
    def build(
        cls, *, python_version: str = PYTHON_VERSION, platform: str | None = PLATFORM, tracing: bool = False
    ) -> Self:
        """Build the layers, or find them in the cache. With `platform=None` they run on this machine.

        The cache is `~/.cache/memsteward/layers`, and is safe to delete.
        """
        compiler = _find_python(python_version)
        target = f"{python_version} {platform} {compiler is not None}".encode()
        package = Path(str(files("memsteward")))
        sources = package_files(package)

        def installed(pins: list[str]) -> Path:
            fill = partial(_install, pins, python_version=python_version, platform=platform)
            return _cached_layer([target, *map(str.encode, pins)], fill, compiler)

        needed = LOCK.read_text().splitlines()
        layers = {
            "Dependencies": installed(needed),
            "Package": _cached_layer(
                [target, *(bytes(name) + b"\0" + (package / name).read_bytes() for name in sources)],
                lambda site: _copy(sources, package, site / "memsteward"),
                compiler,
            ),
        }
        if tracing:
            layers["Tracing"] = installed([pin for pin in TRACING_LOCK.read_text().splitlines() if pin not in needed])
        return cls(layers, Path(str(files("memsteward_functions"))), has_bytecode=compiler is not None)


def package_files(package: Path) -> list[Path]:
    """The files of the package that belong in the layer, relative to it."""
    names = (path.relative_to(package) for path in package.rglob("*") if path.is_file())
    return sorted(name for name in names if LEFT_OUT.isdisjoint(name.parts) and "__pycache__" not in name.parts)


def _cached_layer(inputs: Iterable[bytes], fill: Callable[[Path], None], compiler: str | None) -> Path:
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for part in inputs:
        digest.update(hashlib.sha256(part).digest())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "memsteward" / "layers"
    layer = cache / digest.hexdigest()[:24]
    if layer.is_dir():
        return layer
    cache.mkdir(parents=True, exist_ok=True)
    # Built aside and renamed, so that an interrupted build is never taken for a finished one.
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        site = Path(scratch, "layer", "python")
        site.mkdir(parents=True)
        fill(site)
        if compiler:
            _compile(site, compiler)
        try:
            site.parent.rename(layer)
        except OSError:
            if not layer.is_dir():
                raise
    return layer


def _install(pins: list[str], site: Path, python_version: str, platform: str | None) -> None:
    command = [find_uv_bin(), "pip", "install", "--quiet", "--python", sys.executable, "--target", str(site)]
    command += ["--no-deps", "--only-binary", ":all:", "--link-mode", "copy", *pins]
    command += ["--python-version", python_version, *(["--python-platform", platform] if platform else [])]
    _run(command, "install the layer's dependencies")
    for unused in [*site.glob("bin"), *site.glob("numpy/**/tests")]:
        shutil.rmtree(unused, ignore_errors=True)


def _copy(names: Iterable[Path], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)


def _compile(site: Path, compiler: str) -> None:
    # Lambda cannot write bytecode, and zipping changes the times that ordinary bytecode is checked against.
    flags = ["-q", "-d", "/opt/python", "--invalidation-mode", "unchecked-hash"]
    _run([compiler, "-I", "-m", "compileall", *flags, str(site)], "compile the layer")


def _find_python(version: str) -> str | None:
    """An installed interpreter of this version. Bytecode is the same on every processor."""
    if version == f"{sys.version_info.major}.{sys.version_info.minor}":
        return sys.executable
    command = [find_uv_bin(), "python", "find", "--no-project", "--no-python-downloads", f"cpython@{version}"]
    found = subprocess.run(command, capture_output=True, text=True, check=False)
    return found.stdout.strip() if found.returncode == 0 else None


def _run(command: list[str], purpose: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"Could not {purpose}:\n{result.stdout}{result.stderr}")
