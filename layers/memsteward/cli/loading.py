"""Files to documents: each gets a stable id, and is sent only if it has changed."""

import hashlib
import os
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from memsteward.cli.arguments import chosen_groups
from memsteward.cli.files import DocumentFile, UnreadableFileError, find_documents, read_document
from memsteward.errors import MemstewardError, SecretDetectedError
from memsteward.models.documents import Document

if TYPE_CHECKING:
    from memsteward.client import Memsteward

# Refusals of one document. Any other, such as a bad key or an outage, would meet every file alike.
_OWN_FAULTS = frozenset({409, 412, 413, 422})


@dataclass
class Loaded:
    path: str
    id: str
    outcome: Literal["added", "updated", "unchanged", "failed"] = "failed"
    status: str | None = None
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


def name_files(paths: list[Path], root: Path | None) -> list[tuple[Path, str]]:
    """Each file with its id: its path from `root`, or from the current folder.

    A path outside that starts from its own name, so that an id does not depend on where a checkout lies.
    """
    base = Path(os.path.abspath(root or Path.cwd()))
    named: dict[str, tuple[Path, str]] = {}
    for path in paths:
        whole = Path(os.path.abspath(path))
        start = base if whole.is_relative_to(base) else whole.parent
        for file in find_documents([path]):
            named.setdefault(os.path.realpath(file), (file, _as_id(Path(os.path.abspath(file)).relative_to(start))))
    return list(named.values())


def _as_id(relative: Path) -> str:
    """The same in every locale and on macOS, which spells accents apart. A byte that is not UTF-8 is written out."""
    return unicodedata.normalize("NFC", os.fsencode(relative.as_posix()).decode(errors="backslashreplace"))


def _holds_credential(document: Document) -> bool:
    return any(warning.startswith(SecretDetectedError.code) for warning in document.warnings)


class Loader:
    def __init__(
        self, client: "Memsteward", approve: bool, groups: list[str] | None, everyone: bool, encoding: str | None = None
    ) -> None:
        self._client, self._approve, self._encoding = client, approve, encoding
        self._groups, self._everyone = groups, everyone
        self._stored = {document.id: document for document in client.paginate(client.list_documents, limit=1000)}
        self._taken: dict[str, Path] = {}

    def load(self, path: Path, document_id: str) -> Loaded:
        loaded = Loaded(str(path), document_id)
        try:
            if (first := self._taken.setdefault(document_id, path)) != path:
                raise UnreadableFileError(f"{first} has the same id; give --root a folder that holds both")
            self._store(read_document(path, self._encoding), loaded)
        except UnreadableFileError as error:
            loaded.error = str(error)
        except MemstewardError as error:
            if error.status not in _OWN_FAULTS:
                raise
            loaded.error = error.detail
        return loaded

    def _store(self, file: DocumentFile, loaded: Loaded) -> None:
        old = self._stored.get(loaded.id)
        groups = chosen_groups(self._groups, self._everyone, old.groups if old else [])
        content = (hashlib.sha256(file.text.encode()).hexdigest(), file.title, set(groups))
        if old and (old.sha256, old.title, set(old.groups)) == content:
            document = old
        else:
            document = self._put(loaded.id, file, groups, old)
        loaded.warnings = [*file.warnings, *document.warnings]
        if self._approve and document.status == "revoked":
            loaded.warnings.append("it was revoked and has not changed, so it stays revoked; see `docs approve`")
        elif self._approve and document.status == "draft" and _holds_credential(document):
            loaded.warnings.append("it stays a draft; remove the credential, or read it and run `docs approve`")
        elif self._approve and document.status == "draft":
            document = self._client.approve_document(document.id, document.etag)
        loaded.status = document.status
        loaded.outcome = "added" if old is None else "unchanged" if old.version == document.version else "updated"

    def _put(self, document_id: str, file: DocumentFile, groups: list[str], old: Document | None) -> Document:
        if old is None:
            return self._client.put_document(document_id, file.text, title=file.title, groups=groups, if_absent=True)
        # A file says nothing about these, and dropping `subjects` would take the document out of an erasure's reach.
        return self._client.put_document(
            document_id,
            file.text,
            title=file.title,
            groups=groups,
            subjects=old.subjects,
            metadata=old.metadata,
            ttl_seconds=round((old.expires_at - old.updated_at).total_seconds()) if old.expires_at else None,
            if_match=old.etag,
        )
