"""What a context rests on: for each thing that it quotes, a value that only that thing holds, and that goes with it.

Adding or revising leaves these values as they are. Deleting, withholding or closing a thing takes its value away.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from memsteward import jsontext
from memsteward.domain.drawn_on import Reference
from memsteward.features.claims.marks import Marks
from memsteward.features.documents import records as documents
from memsteward.features.episodes.search import archived_at
from memsteward.features.memories.entry import whole_texts
from memsteward.features.memories.records import PastMemory, past_key
from memsteward.features.memories.scope import ScopeView
from memsteward.features.notebooks.pieces import notebook_pieces
from memsteward.kernel.background import PendingRead, read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.records import load, ref_of, value_of
from memsteward.models.retrieval import Used
from memsteward.workflows.context.session_view import SessionView
from memsteward.workflows.search.sources import Sources

# These have no reference of their own. A summary needs none, as it goes only with a turn or a document.
_NAMED_TYPES = ("goal", "scratch", "notebook")
_WITHHOLD_NOTHING = {"released", "restored", "doubtful_memories", "is_complete"}
# The older ones share a hash, which keeps a session's head small.
_MARKS_TOLD_APART = 8


def withholdings(call: Call, marks: Marks) -> tuple[str, ...]:
    """Hashes, among which a new one appears when anything more of the user's is withheld."""
    withholding = sorted(marks.withholding, key=lambda mark: (-mark.at, mark.claim))
    texts = [mark.model_dump_json(exclude=_WITHHOLD_NOTHING) for mark in withholding]
    texts[_MARKS_TOLD_APART:] = ["".join(texts[_MARKS_TOLD_APART:])]
    return tuple(call.tenant.ref("withheld", text)[:10] for text in texts if text)


def _name(call: Call, kind: str, scope: str | None, key: str) -> str:
    return call.tenant.ref("piece", jsontext.dumps([kind, scope, key]))[:8]


def names_of(call: Call, used: Iterable[Used]) -> list[str]:
    return [_name(call, each.type, each.scope, each.id) for each in used if each.type in _NAMED_TYPES]


def _of_named(call: Call, names: Sequence[str], session: SessionView | None, project_ref: str | None) -> list[str]:
    if not names:
        return []
    found = session.incarnations() if session else {}
    if project_ref:
        pieces = notebook_pieces(call, project_ref, Marks)
        found |= {(piece.type, piece.scope, piece.id): piece.incarnation for piece in pieces}
    by_name = {_name(call, *piece): incarnation for piece, incarnation in found.items()}
    return [by_name[name] for name in names if name in by_name]


def _of_memories(sources: Sources, references: Sequence[Reference]) -> Iterator[str]:
    """The text of the version that was shown."""
    call = sources.call
    refs = {ref_of(call.areas.shared.key(each.sort)) for each in references}
    entries = {}
    for scope in sources.scopes if references else ():
        memories = scope.memories.result()
        chosen = memories[memories.where("ref", refs.__contains__) & ~memories.column("disputed")].entries()
        for entry, text in zip(chosen, whole_texts(call, chosen), strict=True):
            entries[entry.head.key.sort, entry.head.record.incarnation] = scope.area, entry.head, text
    for each in references:
        if (each.sort, each.incarnation) not in entries:
            continue
        area, head, text = entries[each.sort, each.incarnation]
        if head.record.version == each.numbers[0]:
            yield text
            continue
        view = ScopeView.read(call, area)
        past = load(call.table, PastMemory, past_key(head, each.numbers[0]))
        if past and view.after_tombstones(past.record):
            yield jsontext.readable(value_of(call.table, past))


def _of_turns(sources: Sources, references: Sequence[Reference]) -> Iterator[str]:
    """Their texts, as they would be served."""
    if not (references and sources.marks):
        return
    call = sources.call
    turns = [found.spoken for found in archived_at(call, {each.sort: each.numbers for each in references})]
    marks = sources.marks.result()
    marks.documents(call).read(drawn.ref for turn in turns for drawn in turn.documents)
    for turn in sorted(turns, key=lambda turn: (turn.session_id, turn.session, turn.seq)):
        verdict = marks.verdict(call, turn)
        if text := verdict.text if verdict else turn.text:
            yield text


def _of_documents(call: Call, references: Sequence[Reference]) -> Iterator[str]:
    """The random name of the approval that was shown."""
    heads = documents.find_heads(call, [call.areas.shared.key(each.sort) for each in references])
    records = {head.key.sort: head.record for head in heads}
    for each in references:
        record = records.get(each.sort)
        if not (record and record.approved and record.serving):
            continue
        is_open = all(call.caller.in_groups(version.groups) for version in (record.approved, record.serving))
        if is_open and record.serving.number in each.numbers:
            yield record.serving.revision or ""


def grounds_of(
    call: Call,
    references: Collection[Reference],
    names: Sequence[str],
    session: SessionView | None,
    project_ref: str | None,
) -> bytes | None:
    """None if any of these things is gone, or closed to this caller."""
    memories, turns, passages = (
        sorted(each for each in references if each.type == kind) for kind in ("memory", "episode", "document")
    )
    sources = Sources.read(call, ("memory", "episode")).with_organisation()
    if project_ref:
        sources = sources.with_project(project_ref)
    reads: list[PendingRead[list[str]]] = [
        read_ahead(call.backend.table, list, values)
        for values in (_of_documents(call, passages), _of_memories(sources, memories), _of_turns(sources, turns))
    ]
    found = _of_named(call, names, session, project_ref)
    for read in reads:
        found += read.result()
    if len(found) < len(names) + len(memories) + len(passages) + sum(len(each.numbers) for each in turns):
        return None
    return jsontext.dumps(found)
