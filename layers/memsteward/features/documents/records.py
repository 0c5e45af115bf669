"""How documents are stored, and which of their versions can be seen."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from memsteward.domain.expiry import Life
from memsteward.domain.items import ANY, Item, Key, Put
from memsteward.kernel import owners
from memsteward.kernel.call import Call
from memsteward.kernel.owners import Root, Tenant
from memsteward.kernel.records import Area, Record, Stored, changed, load, load_many, ref_of
from memsteward.kernel.resources import Resource, parts
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.kernel.witness import Witness
from memsteward.retrieval.passages import Lead, part_revision


class Subject(NamedTuple):
    user: str
    ref: str
    generation: str


class Version(BaseModel, frozen=True, defer_build=True):
    number: int
    title: str
    sha256: str
    groups: list[str]
    subjects: list[Subject]
    metadata: str
    warnings: list[str]
    life: Life
    # Names the passages of one approval. It is never used again, so a late deletion cannot hit a new approval.
    revision: str | None = None
    # The parts of its text, of which all but the last came in this upload.
    parts: int = 1
    upload: str = ""

    @property
    def revisions(self) -> list[str]:
        """The name of each part's passages."""
        return [part_revision(self.revision, part) for part in range(self.parts)] if self.revision else []


class TableCopy(NamedTuple):
    """Describes the items from which one part of an approval can be searched without the index."""

    id: str
    revision: str
    form: str
    embedder: str
    has_vectors: bool
    passages: int
    segments: int
    # The read units that its segments cost.
    units: int


class DocumentHead(Resource):
    """Each version has a life of its own; the document lasts while one of them does."""

    KIND = "document"
    COUNTED_AS = "documents"

    id: str
    latest: Version
    approved: Version | None = None
    # What search returns. It follows `approved` once that is searchable, so there is no gap and no mix.
    serving: Version | None = None
    # The version that was in use when the document was revoked. It stays until another is approved.
    withdrawn: Version | None = None
    revoked: bool = False
    revocations: int = 0
    folder: str | None = None
    table_copies: tuple[TableCopy, ...] = ()

    def copy_of(self, revision: str) -> TableCopy | None:
        return next((copy for copy in self.table_copies if copy.revision == revision), None)

    @property
    def serving_copies(self) -> list[TableCopy]:
        """One for each part, or none while any is lacking."""
        revisions = self.serving.revisions if self.serving else []
        copies = [copy for copy in map(self.copy_of, revisions) if copy]
        return copies if len(copies) == len(revisions) else []

    @property
    def indexed_versions(self) -> list[Version]:
        """Those that have passages, once each, the serving one first."""
        return list({each.revision: each for each in (self.serving, *self.versions) if each and each.revision}.values())

    @property
    def versions(self) -> list[Version]:
        return [version for version in (self.latest, self.approved, self.serving, self.withdrawn) if version]

    @property
    def subjects(self) -> set[Subject]:
        return {subject for version in self.versions for subject in version.subjects}

    @property
    def revoked_version(self) -> Version | None:
        """A document that was revoked while no version was in use has only its latest."""
        return self.withdrawn or (self.latest if self.revoked else None)

    @property
    def etag(self) -> str:
        """A revocation changes it, so that no decision taken before one can follow it."""
        revocations = f"-{self.revocations}" if self.revocations else ""
        return f'"{self.incarnation}-{self.latest.number}{revocations}"'

    def about(self) -> set[str]:
        return {subject.ref for subject in self.subjects}

    def expires_at(self, tenant: Tenant) -> float:
        """When the first of its versions ends."""
        return min(tenant.end_of(version.life, None) for version in self.versions)


class DocumentText(Record):
    """One part of a version's text."""

    KIND = "document_text"

    lead: Lead = Lead()
    # The characters at its end whose passages belong to the next part.
    left_over: int = 0


class DocumentCatalog(Witness):
    """Written whenever a document's serving version changes, so that one read proves a warm copy current."""

    KIND = "document_catalog"


class Reconcile(Job):
    """Brings the indexes in line with a document's head."""

    KIND = "reconcile_document"

    ref: str


Head = Stored[DocumentHead]


def documents_area(call: Call) -> Area:
    return call.areas.shared.within("documents")


def catalog_key(call: Call) -> Key:
    return documents_area(call).key("catalog")


def _touch_catalog(transaction: Transaction) -> None:
    key = catalog_key(transaction.call)
    transaction.put(key, DocumentCatalog(), replaces=load(transaction.call.table, DocumentCatalog, key))


def load_head(call: Call, ref: str) -> Head | None:
    return load(call.table, DocumentHead, documents_area(call).head(ref))


def text_key(head: Head, version: Version) -> Key:
    """Of the last part, which is written with the head."""
    return parts(head).key(f"text#{version.number}")


def upload_area(document_parts: Area, upload: str) -> Area:
    return document_parts.within("upload", upload)


def group_refs(call: Call, groups: Iterable[str]) -> list[str]:
    return [call.tenant.ref("group", group) for group in groups]


def unexpired(call: Call, record: DocumentHead) -> DocumentHead | None:
    if record.expires_at(call.tenant) > call.now:
        return record
    latest, approved, serving, withdrawn = (
        version if version and call.tenant.end_of(version.life, None) > call.now else None
        for version in (record.latest, record.approved, record.serving, record.withdrawn)
    )
    newest = latest or approved or withdrawn
    if newest is None:
        return None
    return changed(
        record,
        latest=newest,
        approved=approved,
        serving=serving if approved else None,
        withdrawn=withdrawn,
        revoked=record.revoked or newest == withdrawn,
    )


def _erased_subjects(call: Call, heads: Sequence[Head]) -> set[Subject]:
    subjects = {subject for head in heads for subject in head.record.subjects}
    keys = {subject: owners.root_key(call.tenant.id, subject.ref) for subject in subjects}
    generations = {key: root.record.generation for key, root in load_many(call.table, Root, keys.values()).items()}
    return {subject for subject, key in keys.items() if generations.get(key) != subject.generation}


def names_erased_user(call: Call, head: Head) -> bool:
    return bool(_erased_subjects(call, [head]))


def visible(call: Call, heads: Sequence[Head]) -> list[Head]:
    """The heads without their expired versions, less those that name an erased user."""
    erased, shown = _erased_subjects(call, heads), []
    for head in heads:
        if erased.isdisjoint(head.record.subjects) and (record := unexpired(call, head.record)):
            shown.append(Stored(head.item, record))
    return shown


def visible_head(call: Call, head: Head | None) -> Head | None:
    return next(iter(visible(call, [head])), None) if head else None


def find_head(call: Call, ref: str) -> Head | None:
    return visible_head(call, load_head(call, ref))


def find_heads(call: Call, keys: Iterable[Key]) -> list[Head]:
    return visible(call, list(load_many(call.table, DocumentHead, keys).values()))


def wanted_revisions(head: Head | None) -> set[str]:
    return {revision for version in head.record.versions for revision in version.revisions} if head else set()


def put_parts(call: Call, head: Head, version: Version, items: Sequence[Item]) -> bool:
    """Only while the version is wanted, so that nothing lands after a deletion has cleared the document's parts."""

    def plan(transaction: Transaction) -> bool:
        now = find_head(call, ref_of(head.key))
        if now is None or version.revision not in wanted_revisions(now):
            return False
        transaction.check(now.key, now)
        for item in items:
            transaction.add(Put(item, ANY))
        return True

    return transact(call, "shared", plan)


def ask_to_reconcile(transaction: Transaction, ref: str) -> None:
    transaction.enqueue(Reconcile(ref=ref), ref)


def save(transaction: Transaction, stored: Head | None, key: Key, record: DocumentHead) -> Head:
    """Write a head, and drop the texts and passages of the versions it no longer has."""
    table, before = transaction.call.table, stored.record.versions if stored else []
    if stored and stored.record.incarnation != record.incarnation:
        transaction.purge(parts(stored))
    elif stored:
        kept = {version.number for version in record.versions}
        for version in {each.number: each for each in before if each.number not in kept}.values():
            if text := load(table, DocumentText, text_key(stored, version)):
                transaction.delete(text)
            if version.upload:
                transaction.purge(upload_area(parts(stored), version.upload))
    if {v.revision for v in before if v.revision} != {v.revision for v in record.versions if v.revision}:
        ask_to_reconcile(transaction, ref_of(key))
    wanted = {revision for version in record.versions for revision in version.revisions}
    record = changed(record, table_copies=tuple(copy for copy in record.table_copies if copy.revision in wanted))
    served = (stored.record.serving, stored.record.serving_copies) if stored else (None, [])
    if (record.serving, record.serving_copies) != served:
        _touch_catalog(transaction)
    return transaction.put(key, record, replaces=stored, due=record.expires_at(transaction.call.tenant))


def remove(transaction: Transaction, head: Head) -> None:
    transaction.retire(head)
    table = transaction.call.table
    # The catalog is read first, so that a document that starts serving after the query conflicts with its deletion.
    catalog = load(table, DocumentCatalog, catalog_key(transaction.call))
    others = table.query(documents_area(transaction.call).heads, limit=2)
    # An index learns of the deletion through its catalog, which therefore stays.
    if others.resume or any(item.key != head.key for item in others.items) or (catalog and catalog.record.index):
        if head.record.serving:
            _touch_catalog(transaction)
    elif catalog:
        transaction.delete(catalog)
    if any(version.revision for version in head.record.versions):
        ask_to_reconcile(transaction, ref_of(head.key))
