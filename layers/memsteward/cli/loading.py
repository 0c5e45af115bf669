"""Files to documents: each is sent only if it has changed."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from memsteward.cli.arguments import chosen_groups
from memsteward.cli.document_ids import NamedFile, Survey, Surveyor
from memsteward.errors import MemstewardError, NotFoundError, SecretDetectedError
from memsteward.models.documents import Document
from memsteward.readers import DocumentFile, UnreadableFileError
from memsteward.readers.files import READERS
from memsteward.readers.isolation import IsolatedReader
from memsteward.readers.markdown import front_matter

if TYPE_CHECKING:
    from memsteward.client import Memsteward

# Refusals of one document. Any other, such as a bad key or an outage, would meet every file alike.
_OWN_FAULTS = frozenset({409, 412, 413, 422})
_FILES_AT_ONCE = 4


@dataclass
class Loaded:
    # None for a document whose file has gone.
    path: str | None
    id: str
    outcome: Literal["added", "updated", "unchanged", "removed", "failed"] = "failed"
    status: str | None = None
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Options:
    approve: bool
    groups: list[str] | None
    everyone: bool
    metadata: dict[str, Any]
    encoding: str | None
    dry_run: bool


def _sha256(file: DocumentFile) -> str:
    return hashlib.sha256(file.text.encode()).hexdigest()


def _holds_credential(document: Document) -> bool:
    return any(warning.startswith(SecretDetectedError.code) for warning in document.warnings)


class Loader:
    def __init__(self, client: "Memsteward", reader: IsolatedReader, options: Options) -> None:
        self._client, self._reader, self._options = client, reader, options
        self._stored = {document.id: document for document in client.paginate(client.list_documents, limit=1000)}

    def survey(self, paths: list[Path], root: Path | None) -> Survey:
        return Surveyor(self._stored, root, self._has_text_of).survey(paths)

    def _has_text_of(self, path: Path, document: Document) -> bool:
        try:
            return _sha256(self._reader.read(path, self._options.encoding)) == document.sha256
        except UnreadableFileError:
            return False

    def load(self, survey: Survey) -> Iterator[Loaded]:
        """Several files at once. The results come in the files' order."""
        owners = {file.id: file.path for file in reversed(survey.files)}
        gone = {document.sha256: document for document in survey.gone}
        pool = ThreadPoolExecutor(_FILES_AT_ONCE)
        try:
            yield from pool.map(lambda file: self._load(file, owners[file.id], gone), survey.files)
        finally:
            pool.shutdown(cancel_futures=True)

    def remove(self, document: Document) -> Loaded:
        try:
            if not self._options.dry_run:
                with suppress(NotFoundError):
                    self._client.delete_document(document.id, if_match=document.etag)
        except MemstewardError as error:
            if error.status not in _OWN_FAULTS:
                raise
            return Loaded(None, document.id, error=error.detail)
        return Loaded(None, document.id, "removed")

    def _load(self, named: NamedFile, owner: Path, gone: dict[str, Document]) -> Loaded:
        loaded = Loaded(str(named.path), named.id)
        try:
            if owner != named.path:
                raise UnreadableFileError(f"{owner} has the same id; give --root a folder that holds both")
            file = self._reader.read(named.path, self._options.encoding)
            loaded.warnings = list(file.warnings)
            # A renamed file keeps what its document had, above all who may read it.
            self._store(named, file, self._stored.get(named.id) or gone.get(_sha256(file)), loaded)
        except UnreadableFileError as error:
            loaded.error = str(error)
        except MemstewardError as error:
            if error.status not in _OWN_FAULTS:
                raise
            loaded.error = error.detail
        if loaded.error and owner == named.path and (old := self._stored.get(named.id)) and old.approved_version:
            loaded.warnings.append(f"version {old.approved_version} is still served")
        return loaded

    def _store(self, named: NamedFile, file: DocumentFile, earlier: Document | None, loaded: Loaded) -> None:
        options, old = self._options, self._stored.get(named.id)
        groups = chosen_groups(options.groups, options.everyone, earlier.groups if earlier else [])
        metadata = self._kept_metadata(earlier, file) | file.metadata | options.metadata
        content = (_sha256(file), file.title, set(groups), metadata)
        if old and ((old.sha256, old.title, set(old.groups), old.metadata) == content or _stays_revoked(old, file)):
            document = old
            if set(old.groups) != set(groups) or any(
                item not in old.metadata.items() for item in options.metadata.items()
            ):
                loaded.warnings.append("it is revoked, so its groups and metadata were not changed")
        else:
            if old and old.folder not in (None, named.folder):
                loaded.warnings.append("it replaces a document of the same id from another folder; see --root")
            if options.dry_run:
                loaded.outcome = "updated" if old else "added"
                return
            document = self._put(named, file, groups, metadata, earlier)
        loaded.warnings += document.warnings
        loaded.status = self._reviewed(document, loaded).status if options.approve else document.status
        loaded.outcome = "added" if old is None else "unchanged" if old.version == document.version else "updated"

    def _reviewed(self, document: Document, loaded: Loaded) -> Document:
        if document.status == "revoked":
            loaded.warnings.append(
                "it was revoked and is not known to have changed, so it stays revoked; see `docs approve`"
            )
        elif document.status == "draft" and _holds_credential(document):
            loaded.warnings.append("it stays a draft; remove the credential, or read it and run `docs approve`")
        elif document.status == "draft" and not self._options.dry_run:
            return self._client.approve_document(document.id, document.etag)
        return document

    def _kept_metadata(self, earlier: Document | None, file: DocumentFile) -> dict[str, Any]:
        """All but what came from front matter, so that a field taken out of the file goes."""
        if earlier is None or not earlier.metadata or earlier.sha256 == _sha256(file):
            return earlier.metadata if earlier else {}
        declared = {}
        with suppress(ValueError, NotFoundError):
            declared = front_matter(self._client.get_document(earlier.id).text or "")
        return {name: value for name, value in earlier.metadata.items() if (name, value) not in declared.items()}

    def _put(
        self,
        named: NamedFile,
        file: DocumentFile,
        groups: list[str],
        metadata: dict[str, Any],
        earlier: Document | None,
    ) -> Document:
        old, ends = self._stored.get(named.id), earlier.expires_at if earlier else None
        document = self._client.put_document(
            named.id,
            file.text,
            title=file.title,
            groups=groups,
            metadata=metadata,
            # A file says nothing about these, and dropping `subjects` would take it out of an erasure's reach.
            subjects=earlier.subjects if earlier else None,
            ttl_seconds=round((ends - earlier.updated_at).total_seconds()) if earlier and ends else None,
            # Documents without a folder are known as this folder's by one another, so they stay that way together.
            folder=None if old and old.folder is None else named.folder,
            if_match=old.etag if old else None,
            if_absent=old is None,
        )
        if old is None and earlier and earlier.status == "revoked":
            return self._client.revoke_document(named.id)
        return document


def _stays_revoked(old: Document, file: DocumentFile) -> bool:
    """A document without a folder may have been read by an earlier release, so other text is no proof of an edit."""
    is_converted = old.folder is None and READERS.get(Path(old.id).suffix.lower()) != "markdown"
    return old.status == "revoked" and (old.sha256 == _sha256(file) or is_converted)
