"""Files to documents: each is sent only if it has changed."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from memsteward.cli.documents.groups import GroupChooser
from memsteward.cli.documents.ids import FoundFiles, NamedFile, Surveyor
from memsteward.cli.documents.neighbours import Readers, is_within, review_note
from memsteward.cli.documents.progress import Bars
from memsteward.cli.documents.renames import Renames, find_renames, sha256_of
from memsteward.client import Memsteward
from memsteward.errors import MemstewardError, NotFoundError, SecretDetectedError, UserErasedError
from memsteward.models.documents import NEEDS_REVIEW, Document, DocumentStatus
from memsteward.readers import DocumentFile, UnreadableFileError
from memsteward.readers.files import READERS
from memsteward.readers.isolation import IsolatedReader
from memsteward.readers.markdown import front_matter

# Refusals of one document. Any other, such as a bad key or an outage, would meet every file alike.
_OWN_FAULTS = frozenset({409, 412, 413, 422})
_FILES_AT_ONCE = 4


@dataclass
class Loaded:
    # None for a document whose file has gone.
    path: str | None
    id: str
    outcome: Literal["added", "updated", "unchanged", "removed", "skipped", "failed"] = "failed"
    status: str | None = None
    groups: list[str] = field(default_factory=list)
    # Why it has those groups, where no option gave them.
    reason: str | None = None
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Options:
    approve: bool
    # Empty for --everyone, and None where the command does not say.
    groups: list[str] | None
    root: Path | None
    metadata: dict[str, Any]
    after_erasure: bool
    prune: bool
    dry_run: bool
    encoding: str | None


def _holds_credential(document: Document) -> bool:
    return any(warning.startswith(SecretDetectedError.code) for warning in document.warnings)


class Loader:
    def __init__(self, client: Memsteward, reader: IsolatedReader, options: Options, bars: Bars) -> None:
        self._client, self._reader, self._options, self._bars = client, reader, options, bars
        self._stored = {document.id: document for document in client.paginate(client.list_documents, limit=1000)}

    def survey(self, paths: list[Path]) -> FoundFiles:
        return Surveyor(self._stored, self._options.root, self._has_text_of).survey(paths)

    def _has_text_of(self, path: Path, document: Document) -> bool:
        try:
            return sha256_of(self._reader.read(path, self._options.encoding).text) == document.sha256
        except UnreadableFileError:
            return False

    def load(self, survey: FoundFiles) -> Iterator[Loaded]:
        """Several files at once. The results come in the files' order."""
        owners = {file.id: file.path for file in reversed(survey.files)}
        renames = find_renames(survey.gone, self._new_texts(survey), self._text_of)
        chooser = GroupChooser(self._client, self._stored, survey, renames, self._options.groups)
        if not self._options.dry_run:
            chooser.save_folders()
        pool = ThreadPoolExecutor(_FILES_AT_ONCE)
        try:
            yield from pool.map(lambda file: self._load(file, owners[file.id], renames, chooser), survey.files)
        finally:
            pool.shutdown(cancel_futures=True)

    def _new_texts(self, survey: FoundFiles) -> Iterator[tuple[str, str]]:
        for named in survey.files:
            if named.id not in self._stored:
                # `_load` reports why a file cannot be read.
                with suppress(UnreadableFileError):
                    yield named.id, self._reader.read(named.path, self._options.encoding).text

    def _text_of(self, document: Document) -> str:
        try:
            return self._client.get_document(document.id).text or ""
        except NotFoundError:
            return ""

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

    def _load(self, named: NamedFile, owner: Path, renames: Renames, chooser: GroupChooser) -> Loaded:
        loaded = Loaded(str(named.path), named.id)
        old = self._stored.get(named.id)
        try:
            if owner != named.path:
                raise UnreadableFileError(f"{owner} has the same id; give --root a folder that holds both")
            with self._bars.showing(f"Reading {named.id}"):
                file = self._reader.read(named.path, self._options.encoding)
            loaded.warnings = list(file.warnings)
            self._store(named, file, old or renames.earlier.get(named.id), chooser.choose(named, file), loaded)
        except UnreadableFileError as error:
            loaded.error = str(error)
        except UserErasedError:
            self._pass_over_erased(named, loaded)
        except MemstewardError as error:
            if error.status not in _OWN_FAULTS:
                raise
            loaded.error = error.detail
        if loaded.error and owner == named.path and old and old.approved_version:
            loaded.warnings.append(f"version {old.approved_version} is still served")
        return loaded

    def _overrules_erasure(self, named: NamedFile) -> bool:
        return self._options.after_erasure and named.given_in is None

    def _pass_over_erased(self, named: NamedFile, loaded: Loaded) -> None:
        if self._overrules_erasure(named):
            loaded.error = "it was restricted before its erasure; give --group or --everyone"
            return
        loaded.outcome = "skipped"
        loaded.warnings.append(
            "an erasure removed it, so it is not stored again; delete the file, or name it with --after-erasure"
        )

    def _store(
        self, named: NamedFile, file: DocumentFile, earlier: Document | None, readers: Readers, loaded: Loaded
    ) -> None:
        options, old = self._options, self._stored.get(named.id)
        metadata = self._kept_metadata(earlier, file) | file.metadata | options.metadata
        if old and _stays_revoked(old, file):
            document = old
            has_new_metadata = any(item not in old.metadata.items() for item in options.metadata.items())
            if set(old.groups) != set(readers.groups) or has_new_metadata:
                loaded.warnings.append("it is revoked, so its groups and metadata were not changed")
        elif old and _is_unchanged(old, file, readers, metadata):
            document = old
        else:
            if old and old.folder not in (None, named.folder):
                loaded.warnings.append("it replaces a document of the same id from another folder; see --root")
            document = self._put(named, file, readers, metadata, earlier)
        loaded.warnings += [warning for warning in document.warnings if not warning.startswith(NEEDS_REVIEW)]
        loaded.groups, loaded.reason = document.groups, readers.reason
        loaded.status = self._review(document, readers, loaded)
        loaded.outcome = "added"
        if old is not None:
            loaded.outcome = "unchanged" if old.version == document.version else "updated"
        in_use = document.approved_groups
        if loaded.status == "draft" and in_use is not None and not is_within(in_use, document.groups):
            loaded.warnings.append(f"version {document.approved_version} keeps its readers until this is approved")

    def _review(self, document: Document, readers: Readers, loaded: Loaded) -> DocumentStatus:
        """Approve it if that was asked and nothing speaks against it. Returns the status that it has, or would have."""
        doubt = review_note(document) or readers.doubt
        if document.status == "draft" and doubt:
            loaded.warnings.append(
                f"it stays a draft, because {doubt}; run `docs approve`, or name the file with --group or --everyone"
            )
        elif not self._options.approve or document.status == "approved":
            pass
        elif document.status == "revoked":
            loaded.warnings.append(
                "it was revoked and is not known to have changed, so it stays revoked; see `docs approve`"
            )
        elif _holds_credential(document):
            loaded.warnings.append("it stays a draft; remove the credential, or read it and run `docs approve`")
        elif self._options.dry_run:
            return "approved"
        else:
            return self._client.approve_document(document.id, document.etag).status
        return document.status

    def _kept_metadata(self, earlier: Document | None, file: DocumentFile) -> dict[str, Any]:
        """All but what came from front matter, so that a field taken out of the file goes."""
        if earlier is None or not earlier.metadata or earlier.sha256 == sha256_of(file.text):
            return earlier.metadata if earlier else {}
        declared = {}
        with suppress(ValueError):
            declared = front_matter(self._text_of(earlier))
        return {name: value for name, value in earlier.metadata.items() if (name, value) not in declared.items()}

    def _put(
        self,
        named: NamedFile,
        file: DocumentFile,
        readers: Readers,
        metadata: dict[str, Any],
        earlier: Document | None,
    ) -> Document:
        old, ends = self._stored.get(named.id), earlier.expires_at if earlier else None
        groups: list[str] | None = readers.groups
        # A renamed file keeps its subjects, or it would leave the reach of their erasure.
        subjects = earlier.subjects if earlier and earlier.subjects and not old else None
        if old is None and self._overrules_erasure(named):
            groups, subjects = readers.groups or self._options.groups, subjects or []
        with self._bars.showing(f"Sending {named.id}") as show:
            document = self._client.put_document(
                named.id,
                file.text,
                title=file.title,
                groups=groups,
                metadata=metadata,
                subjects=subjects,
                review_note=readers.doubt,
                dry_run=self._options.dry_run or None,
                ttl_seconds=round((ends - earlier.updated_at).total_seconds()) if earlier and ends else None,
                # Documents that were stored without a `folder` are recognised as a group, so none of them gets one.
                folder=None if old and old.folder is None else named.folder,
                if_match=old.etag if old else None,
                if_absent=old is None,
                on_progress=show,
            )
        if old or earlier is None or earlier.status != "revoked" or earlier.sha256 != document.sha256:
            return document
        if self._options.dry_run:
            return document.model_copy(update={"status": "revoked"})
        return self._client.revoke_document(named.id)


def _is_unchanged(old: Document, file: DocumentFile, readers: Readers, metadata: dict[str, Any]) -> bool:
    is_settled_now = review_note(old) is not None and readers.doubt is None
    content = (sha256_of(file.text), file.title, set(readers.groups), metadata)
    return (old.sha256, old.title, set(old.groups), old.metadata) == content and not is_settled_now


def _stays_revoked(old: Document, file: DocumentFile) -> bool:
    """A document without a folder may have been read by an earlier release, so other text is no proof of an edit."""
    is_converted = old.folder is None and READERS.get(Path(old.id).suffix.lower()) != "markdown"
    return old.status == "revoked" and (old.sha256 == sha256_of(file.text) or is_converted)
