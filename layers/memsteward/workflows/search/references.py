"""From what a model is shown to references, and from references back to what can still be seen."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial

from memsteward.domain.drawn_on import Reference, line_checksums
from memsteward.domain.items import Key
from memsteward.domain.pieces import Piece
from memsteward.features.documents import records as documents
from memsteward.features.episodes import records as episodes
from memsteward.features.memories.records import MemoryHead, Scope, memory_key
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel import projects
from memsteward.kernel.background import read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.caller import SUPPORTING
from memsteward.kernel.records import Stored, decode, decode_optional, load_many
from memsteward.kernel.resources import alive
from memsteward.models.common import ContextPart
from memsteward.models.retrieval import Hit


def references_to(
    call: Call, part: ContextPart, shown: Iterable[Piece | Hit], memories: Iterable[Stored[MemoryHead]]
) -> set[Reference]:
    """`memories` are the heads of the memories among what is shown."""
    found = {
        Reference(part, "memory", h.key.sort, h.record.scope != "user", (h.record.version,), h.record.incarnation)
        for h in memories
    }
    seqs: dict[str, list[int]] = defaultdict(list)
    passages = []
    for each in shown:
        if each.type == "episode":
            seqs[each.id].append(each.seq or 0)
        elif each.type == "document":
            passages.append(each)
        elif each.type != "memory":
            found.add(Reference(part, each.type))
    if seqs and (area := call.areas.consented("episodes")):
        for name, turns in seqs.items():
            sort = episodes.head_key(call, area, name).sort
            found.add(Reference(part, "episode", sort, False, tuple(sorted(turns))))
    return found | _to_documents(call, part, passages)


def _to_documents(call: Call, part: ContextPart, passages: Sequence[Piece | Hit]) -> set[Reference]:
    lines: dict[tuple[str, int | None], set[int]] = defaultdict(set)
    for passage in sorted(passages, key=lambda passage: -(passage.relevance or 0)):
        lines[passage.id, passage.version].update(line_checksums(passage.text))
    found = set()
    for place, ((name, version), checksums) in enumerate(lines.items()):
        sort = documents.documents_area(call).head(call.tenant.ref("document", name)).sort
        numbers = (version,) if version else ()
        found.add(Reference(part, "document", sort, True, numbers, lines=tuple(sorted(checksums)), leads=place == 0))
    return found


def recalled(call: Call, hits: Iterable[Hit], memories: Iterable[tuple[str, str, int | None]]) -> set[Reference]:
    """For a tool's result, which names each memory by its scope, key and version."""
    # An agent's own memory goes before a common one with its key.
    owners = [call, call.as_agent(None)]
    candidates = []
    for scope, key, version in memories:
        if area := Scope(scope).readable(call):
            candidates.append(([memory_key(owner, area, key) for owner in owners], scope != "user", version or 1))
    heads = load_many(call.table, MemoryHead, [key for own_or_common, _, _ in candidates for key in own_or_common])
    found = references_to(call, "recalled", hits, [])
    for own_or_common, shared, version in candidates:
        if head := next((heads[key] for key in own_or_common if key in heads), None):
            found.add(Reference("recalled", "memory", head.key.sort, shared, (version,), head.record.incarnation))
    return found


class Referents:
    """The heads that references name, unless they have gone or a newer thing has taken their id.

    `at` is when the reference was made.
    """

    def __init__(self, call: Call) -> None:
        self._call, own = call, call.areas.consented("memories")
        self._view = read_ahead(call.backend.table, ScopeView.of_user, call)
        self._prefixes = tuple(area.prefix for area in (own, call.areas.consented("episodes")) if area)
        self._reaches = cache(partial(projects.reaches_scope, call))
        self._asked: set[str] = set()
        self._memories: dict[str, Stored[MemoryHead] | None] = {}
        self._episodes: dict[str, Stored[episodes.EpisodeHead] | None] = {}
        self._documents: dict[str, documents.Head] = {}

    def _key(self, reference: Reference) -> Key:
        areas = self._call.areas
        return (areas.shared if reference.shared else areas.user_partition).key(reference.sort)

    def read(self, references: Sequence[Reference]) -> None:
        call, view = self._call, self._view.result()
        consented = (each for each in references if each.shared or each.sort.startswith(self._prefixes))
        unread = {self._key(each): each.type for each in consented if each.sort not in self._asked}
        self._asked.update(key.sort for key in unread)
        found = call.table.get_many(list(unread)) if unread else {}
        for key, kind in unread.items():
            if kind == "memory":
                self._memories[key.sort] = view.visible(decode_optional(MemoryHead, found.get(key)))
            elif kind == "episode":
                self._episodes[key.sort] = alive(call, decode_optional(episodes.EpisodeHead, found.get(key)))
        heads = [decode(documents.DocumentHead, item) for key, item in found.items() if unread[key] == "document"]
        self._documents |= {head.key.sort: head for head in documents.visible(call, heads)}

    def memory(self, reference: Reference, at: float) -> Stored[MemoryHead] | None:
        head = self._memories.get(reference.sort)
        if head is None or head.record.created_at > at or reference.incarnation not in ("", head.record.incarnation):
            return None
        if head.record.withheld_by and self._call.caller.has_role(SUPPORTING):
            # Even its key may give it away.
            return None
        return head if self._reaches(head.record.scope) else None

    def episode(self, reference: Reference, at: float) -> Stored[episodes.EpisodeHead] | None:
        head = self._episodes.get(reference.sort)
        return head if head and head.record.created_at <= at else None

    def document(self, reference: Reference, at: float) -> documents.Head | None:
        head = self._documents.get(reference.sort)
        return head if head and head.record.life.renewed_at <= at else None
