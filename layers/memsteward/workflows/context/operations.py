"""One call that packs everything an agent should know into a budget, and says what it did."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from memsteward.domain import packing, tokens
from memsteward.domain.filters import Filter
from memsteward.domain.pieces import Piece, day, render
from memsteward.domain.window import RecentTurn, Window
from memsteward.features.notebooks.pieces import notebook_pieces
from memsteward.kernel.background import in_background
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import EmbeddedQuery
from memsteward.models.retrieval import Context, ContextInput, Dropped, Hit, Used
from memsteward.workflows.context import usage
from memsteward.workflows.context.memory_offer import MemoryOffer
from memsteward.workflows.context.session_view import SessionView, last_user_text
from memsteward.workflows.search.sources import Sources

# A context is on the path of every reply, so it goes without documents rather than wait for a wake-up.
INDEX_WAIT_SECONDS = 2
HITS_PER_TIER = 10
_MOST_DROPPED = 400


def _hit_piece(hit: Hit) -> Piece:
    when = hit.occurred_at or hit.updated_at
    if hit.type == "episode":
        shown = {"turn": str(hit.seq), "source": hit.name or hit.role or ""}
    else:
        shown = {"source": hit.title or hit.id, "section": hit.section or "", "version": str(hit.version)}
        shown["page"] = "" if hit.page is None else str(hit.page)
    shown["date"] = day(when.timestamp()) if when else ""
    return Piece(hit.type, hit.id, hit.text, "matched", shown, version=hit.version, seq=hit.seq)


def _interleaved(one: Sequence[Piece], other: Sequence[Piece]) -> list[Piece]:
    ranked = [*enumerate(one), *enumerate(other)]
    return [piece for _, piece in sorted(ranked, key=lambda pair: pair[0])]


def _dropped_range(first: int, last: int, reason: str) -> list[Dropped]:
    return [Dropped(type="turn", id=f"{first}-{last}" if first < last else str(first), reason=reason)] * (first <= last)


def _dropped_turns(turns: Iterable[RecentTurn], reason: str) -> list[Dropped]:
    dropped = []
    for _, run in groupby(enumerate(sorted(turn.seq for turn in turns)), key=lambda pair: pair[1] - pair[0]):
        seqs = [seq for _, seq in run]
        dropped += _dropped_range(seqs[0], seqs[-1], reason)
    return dropped


def _unread_turns(session: SessionView, turns: Sequence[RecentTurn]) -> list[Dropped]:
    """Those before the window, and those of a long tool loop between its user turn and the window."""
    record = session.head.record
    spans = [(1, turns[0].seq - 1)] if turns else []
    if len(turns) > 1:
        spans.append((turns[0].seq + 1, turns[1].seq - 1))
    if len(turns) == record.turn_count:
        return []
    return [
        entry
        for first, last in spans
        for entry in _dropped_range(first, min(last, record.summary_to), "summarised")
        + _dropped_range(max(first, record.summary_to + 1), last, "budget")
    ]


def _used(packed: packing.Packed) -> list[Used]:
    used = [
        Used(
            type=p.type,
            id=p.id,
            scope=p.scope,
            version=p.version,
            seq=p.seq,
            tokens=p.tokens,
            reason=p.reason,
        )
        for p in (*packed.system, *packed.retrieved)
    ]
    return used + [Used(type="turn", id=str(t.seq), seq=t.seq, tokens=t.tokens, reason="recent") for t in packed.turns]


def _dropped(packed: packing.Packed, window: Window, unread: list[Dropped], withheld: list[Dropped]) -> list[Dropped]:
    dropped = [
        *unread,
        *_dropped_turns(window.before_first_user_turn, "budget" if unread else "before_first_user_turn"),
        *_dropped_turns(window.incomplete, "incomplete_tool_call"),
        *_dropped_turns(packed.dropped_turns, "budget"),
        *withheld,
        *(Dropped(type=piece.type, id=piece.id, reason="budget") for piece in packed.dropped),
    ]
    more = len(dropped) - _MOST_DROPPED
    return [*dropped[:_MOST_DROPPED], Dropped(type="more", id=str(more), reason="budget")] if more > 0 else dropped


def _measure(call: Call, answer: Context, budget: int, memory_ages: Sequence[float]) -> None:
    record = call.backend.meter.record
    record("ContextTokens", answer.tokens, "Count")
    record("ContextBudget", budget, "Count")
    record("ContextBudgetUsed", 100 * answer.tokens / budget, "Percent")
    record("ContextDegraded", int(bool(answer.degraded)), "Count")
    record("MemoriesUsed", len(memory_ages), "Count")
    for age in memory_ages:
        record("MemoryAge", age, "Seconds")


def context(call: Call, body: ContextInput) -> Context:
    """Pack policy, goal, notebook, scratch, summary, memories, episodes, documents and turns into a budget."""
    sources = Sources(call, body.types)
    sources.read_memories()
    session = SessionView.read(call, body.session_id) if body.session_id else None
    project_ref = (
        call.tenant.ref("project", body.project) if body.project else session and session.head.record.project_ref
    )
    if project_ref:
        sources.read_project_memories(project_ref)
    notebook = in_background(notebook_pieces, call, project_ref) if project_ref else None
    turns = session.recent_turns(body.budget_tokens) if session else []

    query = (last_user_text(turns) if body.query is None else body.query).strip()
    embedded = sources.embed(query) if query else EmbeddedQuery("")
    documents = sources.documents(embedded, HITS_PER_TIER, Filter(), INDEX_WAIT_SECONDS) if query else list
    episodes = sources.episodes(embedded, HITS_PER_TIER, Filter()) if query else []
    memories = MemoryOffer(call, sources.memories(), embedded, body.budget_tokens, optional="memory" in body.types)

    notes, unread_notes = session.notes(body.budget_tokens) if session else ([], [])
    window = Window.of(turns)
    packed = packing.pack(
        body.budget_tokens,
        required=[*memories.policy, *(session.goal() if session else ())],
        standing=_interleaved(memories.standing, notebook.result() if notebook else ()),
        retrieved={
            "summary": session.summary() if session else (),
            "scratch": notes,
            "memory": memories.matching,
            "episode": [_hit_piece(hit) for hit in episodes],
            "document": [_hit_piece(hit) for hit in documents()],
        },
        window=window,
    )
    system, retrieved = render(packed.system), render(packed.retrieved)
    answer = Context(
        system=system,
        retrieved=retrieved,
        messages=[turn.message for turn in packed.turns],
        tokens=tokens.estimate(system) + tokens.estimate(retrieved) + sum(turn.tokens for turn in packed.turns),
        used=_used(packed),
        dropped=_dropped(
            packed, window, _unread_turns(session, turns) if session else [], memories.withheld + unread_notes
        ),
        degraded=sources.degraded + (["summary"] if session and session.head.record.summary_failed else []),
    )
    used = memories.heads_of([*packed.system, *packed.retrieved])
    if session:
        usage.note_used(call, session.head, session.used, used)
    _measure(call, answer, body.budget_tokens, [call.now - head.record.life.renewed_at for head in used])
    return answer
