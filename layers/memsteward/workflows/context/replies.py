"""What each reply in a session drew on. It holds references only, so nothing of a forgotten thing stays behind."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsteward.domain.items import ANY, Item, Put
from memsteward.features.documents import records as documents
from memsteward.features.episodes import records as episodes
from memsteward.features.memories.catalog import Catalog
from memsteward.features.memories.records import MemoryHead
from memsteward.features.sessions.origins import exported_part
from memsteward.features.sessions.records import Head, require_session, session_of
from memsteward.kernel import paging
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, Stored, changed, decode, encode
from memsteward.kernel.resources import alive, parts
from memsteward.kernel.transaction import Transaction
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, as_time
from memsteward.models.overview import ReplySource, ReplySources
from memsteward.models.privacy import ExportRecord
from memsteward.models.retrieval import Used

# Keeps a note within one item, however large the budget.
_MOST_REFERENCES = 1000


class Reference(NamedTuple):
    type: str
    # The sort key of the head of a memory, an episode or a document.
    sort: str = ""
    shared: bool = False
    version: int | None = None
    seqs: tuple[int, ...] = ()


class ReplyNote(Record):
    KIND = "reply_sources"

    after_seq: int
    at: float
    references: list[Reference]


def _notes(head: Head) -> Area:
    return parts(head).within("reply")


def references_to(call: Call, used: Sequence[Used], memories: Sequence[Stored[MemoryHead]]) -> list[Reference]:
    """In an order of their own, so that another ranking of the same things is no change."""
    found = {Reference("memory", h.key.sort, h.record.scope != "user", h.record.version) for h in memories}
    seqs: dict[str, list[int]] = defaultdict(list)
    for each in used:
        if each.type == "episode":
            seqs[each.id].append(each.seq or 0)
        elif each.type == "document":
            key = documents.documents_area(call).head(call.tenant.ref("document", each.id))
            found.add(Reference("document", key.sort, True, each.version))
        elif each.type not in ("memory", "turn"):
            found.add(Reference(each.type))
    if area := call.areas.consented("episodes"):
        found |= {
            Reference("episode", episodes.head_key(call, area, name).sort, seqs=tuple(sorted(turns)))
            for name, turns in seqs.items()
        }
    return sorted(found)[:_MOST_REFERENCES]


def note_if_changed(transaction: Transaction, session: Head, references: list[Reference]) -> None:
    """A note stands until the next one. A later context for the same reply takes the earlier one's place."""
    call, head = transaction.call, session.item
    sources_hash = call.tenant.ref("reply_sources", repr(references))[:16] if references else ""
    if sources_hash == session.record.sources_hash:
        return
    seq = session.record.last_seq
    note = ReplyNote(after_seq=seq, at=call.now, references=references)
    transaction.add(Put(encode(_notes(session).key(f"{seq:012d}"), note, ttl=session.record.native_ttl), ANY))
    # The head has to be checked anyway, and a put costs no more. This is not `update`, which counts as activity.
    record = changed(session.record, sources_hash=sources_hash)
    transaction.add(Put(encode(head.key, record, head.payload, head.due, head.ttl, session), head.revision))


class _Resolver:
    """Names what a reference stands for, if it is still there and is not a newer thing under the same id."""

    def __init__(self, call: Call) -> None:
        self._call, own = call, call.areas.consented("memories")
        self._catalog = Catalog.read(call, own) if own else Catalog(Area(""), None)
        self._prefixes = tuple(area.prefix for area in (own, call.areas.consented("episodes")) if area)
        self._known: dict[str, tuple[float, dict[str, str | None]] | None] = {}

    def _describe(self, reference: Reference, item: Item) -> tuple[float, dict[str, str | None]] | None:
        call = self._call
        if reference.type == "memory" and (memory := self._catalog.visible(call, decode(MemoryHead, item))):
            record = memory.record
            return record.created_at, {"id": record.key, "scope": record.scope, "agent": record.agent}
        if reference.type == "episode" and (episode := alive(call, decode(episodes.EpisodeHead, item))):
            return episode.record.created_at, {"id": episode.record.id, "agent": episode.record.agent}
        if reference.type == "document" and (
            head := documents.visible_head(call, decode(documents.DocumentHead, item))
        ):
            return head.record.life.renewed_at, {"id": head.record.id}
        return None

    def _read(self, references: Sequence[Reference]) -> None:
        areas = self._call.areas
        unread = {
            (areas.shared if each.shared else areas.user_partition).key(each.sort): each
            for each in references
            if each.sort not in self._known and each.sort and (each.shared or each.sort.startswith(self._prefixes))
        }
        found = self._call.table.get_many(list(unread)) if unread else {}
        for key, each in unread.items():
            self._known[each.sort] = self._describe(each, found[key]) if key in found else None

    def show(self, stored: Stored[ReplyNote]) -> ReplySources:
        note, sources = stored.record, []
        self._read(note.references)
        for each in note.references:
            created_at, names = self._known.get(each.sort) or (0, {})
            fields = {"type": each.type, "version": each.version, "seqs": each.seqs}
            sources.append(ReplySource.model_validate(fields | names if created_at <= note.at else fields))
        return ReplySources(after_seq=note.after_seq, at=as_time(note.at), sources=sources)


def list_reply_sources(
    call: Call, session_id: str, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None
) -> Listing[ReplySources]:
    """List what the session's contexts held, each time that it changed. A reply drew on the last entry before it."""
    span = _notes(require_session(call, session_id)).everything
    return paging.listing(call.table, ReplyNote, span, _Resolver(call).show, limit, cursor)


def export_note(call: Call, stored: Stored[ReplyNote]) -> Iterator[ExportRecord]:
    if head := session_of(call, stored.key):
        yield exported_part(call, head, "reply_sources", _Resolver(call).show(stored).model_dump())
