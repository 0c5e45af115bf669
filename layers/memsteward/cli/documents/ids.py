"""Which document each file is, and which documents have lost their files.

An id is a file's path from some starting folder. Each document records a hash of that folder, so that it is found
again from wherever the command runs, and so that pruning one folder leaves the others alone.
"""

import hashlib
import math
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from memsteward.models.documents import Document
from memsteward.readers.files import READERS, find_documents

# How many files are read to see whether a folder is one that was loaded from another place.
_SAMPLED_FILES = 20


class NamedFile(NamedTuple):
    path: Path
    id: str
    folder: str
    # The folder that the command named, as `folders_above` gives it. None if it named the file itself.
    given_in: str | None = None


@dataclass
class FoundFiles:
    files: list[NamedFile] = field(default_factory=list)
    # Each folder that the command named, followed by the folders above it.
    folders: list[list[str]] = field(default_factory=list)
    # Files of other types.
    skipped: list[Path] = field(default_factory=list)
    gone: list[Document] = field(default_factory=list)
    # These have no file either, but nothing shows that they came from this folder.
    doubtful: list[Document] = field(default_factory=list)


class _Start(NamedTuple):
    path: Path
    # The `folder` of the documents that came from it. None stands for those that were stored without one.
    folders: list[str | None]


def as_id(relative: Path) -> str:
    """The same in every locale and on macOS, which spells accents apart. A byte that is not UTF-8 is written out."""
    return unicodedata.normalize("NFC", os.fsencode(relative.as_posix()).decode(errors="backslashreplace"))


def folders_above(document_id: str, start: str) -> list[str]:
    """The paths above an id, nearest first. The folder where ids start has no path, so its hash stands for it."""
    paths = [document_id[:at] for at, mark in enumerate(document_id) if mark == "/" and at]
    return [*reversed(paths), f"./{start}"]


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _folder_hash(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.realpath(folder))).hexdigest()[:16]


def _is_missing(path: Path) -> bool:
    """A file in a folder that cannot be opened has not gone."""
    try:
        path.lstat()
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


class Surveyor:
    def __init__(
        self, stored: Mapping[str, Document], root: Path | None, has_text_of: Callable[[Path, Document], bool]
    ) -> None:
        self._stored, self._root, self._has_text_of = stored, root, has_text_of
        self._base, self._hash = _absolute(root or Path.cwd()), cache(_folder_hash)
        self._by_folder: dict[str | None, list[Document]] = defaultdict(list)
        for document in stored.values():
            self._by_folder[document.folder].append(document)

    def survey(self, paths: list[Path]) -> FoundFiles:
        survey, named, starts = FoundFiles(), dict[str, NamedFile](), []
        for path in paths:
            whole, files = _absolute(path), find_documents([path], survey.skipped)
            start = self._start(whole, [_absolute(file) for file in files])
            inner = self._inner_starts(whole, files)
            given_in = None
            if whole.is_dir():
                survey.folders.append(folders_above(as_id(whole.relative_to(start.path) / "file"), self._folder(start)))
                given_in = survey.folders[-1][0]
                starts += [(whole, start), *((folder, _Start(folder, [self._hash(folder)])) for folder in inner)]
            for file in files:
                named.setdefault(os.path.realpath(file), self._name(file, start, inner)._replace(given_in=given_in))
        survey.files, survey.skipped = list(named.values()), list(dict.fromkeys(map(_absolute, survey.skipped)))
        claimed = {named_file.id for named_file in survey.files}
        unclaimed = {document.id: document for document in self._stored.values() if document.id not in claimed}
        for whole, start in starts:
            self._add_gone(survey, whole, start, unclaimed)
        survey.doubtful = list({d.id: d for d in survey.doubtful if d.id in unclaimed}.values())
        return survey

    def _start(self, whole: Path, files: list[Path]) -> _Start:
        """The current folder or `root`, unless these files were loaded from another.

        A path outside it starts from its own name, so that an id does not depend on where a checkout lies.
        """
        usual = self._base if whole.is_relative_to(self._base) else whole.parent
        above = [whole, *whole.parents] if whole.is_dir() else whole.parents
        others = [] if self._root else above
        for start in dict.fromkeys([usual, *others]):
            if folders := self._folders(start, whole, files, start == usual):
                return _Start(start, folders)
        return _Start(usual, [])

    def _folders(self, start: Path, whole: Path, files: list[Path], is_usual: bool) -> list[str | None]:
        """The folders under which these files were stored with ids that run from `start`."""
        place, own = whole.relative_to(start), self._hash(start)
        top = as_id(Path(*place.parts[:1]))
        is_known = any(not place.parts or d.id.partition("/")[0] == top for d in self._by_folder.get(own, ()))
        folders: list[str | None] = [own] if is_known else []
        names_folder = len(place.parts) > (not whole.is_dir())
        matches: dict[str | None, list[tuple[Path, Document]]] = defaultdict(list)
        for file in files:
            document = self._stored.get(as_id(file.relative_to(start)))
            # An id that is also the path of another file from here is that file's.
            if document and document.folder != own and (is_usual or names_folder or self._is_free(document)):
                matches[document.folder].append((file, document))
        for folder, pairs in matches.items():
            if folder is None:
                is_same = names_folder or self._share_unchanged(pairs) >= 0.5
            else:
                # It is a checkout in another place if it has most of that folder's documents, word for word.
                there = sum(_is_under(document.id, place) for document in self._by_folder[folder])
                is_same = (is_usual or names_folder) and 2 * len(pairs) * self._share_unchanged(pairs) > there
            if is_same:
                folders.append(folder)
        return folders

    def _is_free(self, document: Document) -> bool:
        return _is_missing(self._base / document.id)

    def _share_unchanged(self, pairs: list[tuple[Path, Document]]) -> float:
        sample = pairs[:: math.ceil(len(pairs) / _SAMPLED_FILES)]
        return sum(self._has_text_of(*pair) for pair in sample) / len(sample)

    def _inner_starts(self, whole: Path, files: list[Path]) -> set[Path]:
        """Subfolders that were loaded from inside."""
        parents = {_absolute(file).parent for file in files}
        below = {folder for parent in parents for folder in (parent, *parent.parents) if whole in folder.parents}
        return set() if self._root else {folder for folder in below if self._hash(folder) in self._by_folder}

    def _name(self, file: Path, start: _Start, inner: set[Path]) -> NamedFile:
        whole = _absolute(file)
        document_id = as_id(whole.relative_to(start.path))
        if inner and document_id not in self._stored and (near := next((p for p in whole.parents if p in inner), None)):
            return NamedFile(file, as_id(whole.relative_to(near)), self._hash(near))
        return NamedFile(file, document_id, self._folder(start))

    def _folder(self, start: _Start) -> str:
        return next(filter(None, start.folders), self._hash(start.path))

    def _add_gone(self, survey: FoundFiles, whole: Path, start: _Start, unclaimed: dict[str, Document]) -> None:
        place = whole.relative_to(start.path)
        # A file system that ignores case still finds a file under the name that it had before.
        renamed = {file.id.casefold() for file in survey.files}
        for document in sorted(unclaimed.values(), key=lambda document: document.id):
            path = start.path / document.id
            is_files_id = _is_under(document.id, place) and path.suffix.lower() in READERS
            if not (is_files_id and (_is_missing(path) or document.id.casefold() in renamed)):
                continue
            # With no folder recorded and none in its id, it may have come from anywhere.
            is_placed = document.folder or place.parts or (path.parent.is_dir() and self._is_free(document))
            if document.folder in start.folders and is_placed:
                survey.gone.append(unclaimed.pop(document.id))
            elif place.parts or document.folder in start.folders:
                survey.doubtful.append(document)


def _is_under(document_id: str, place: Path) -> bool:
    path = PurePosixPath(document_id)
    return not path.is_absolute() and ".." not in path.parts and path.is_relative_to(as_id(place))
