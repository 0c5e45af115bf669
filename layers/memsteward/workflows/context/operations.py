"""One call that packs everything an agent should know into a budget, and says what it did."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from memsteward.domain import packing
from memsteward.domain.drawn_on import Reference
from memsteward.domain.pieces import Piece, in_reading_order, render
from memsteward.domain.window import RecentTurn, Window
from memsteward.errors import InvalidRequestError
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.notebooks.pieces import notebook_pieces
from memsteward.features.sessions.records import Head
from memsteward.kernel import projects
from memsteward.kernel.background import PendingRead, in_background
from memsteward.kernel.call import Call
from memsteward.kernel.usage import add as add_usage
from memsteward.models.retrieval import Context, ContextInput
from memsteward.retrieval import relevance
from memsteward.retrieval.filters import Filter
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.text import tokens
from memsteward.text.small_talk import is_small_talk
from memsteward.workflows.context import account, hit_offer, replies
from memsteward.workflows.context.explanation import explain
from memsteward.workflows.context.grounds import withholdings
from memsteward.workflows.context.memory_offer import MemoryOffer
from memsteward.workflows.context.request import Request, query_for
from memsteward.workflows.context.sealing import Quoted, Sealer
from memsteward.workflows.context.session_view import EarlyReads, SessionView
from memsteward.workflows.search import pipeline
from memsteward.workflows.search.references import references_to
from memsteward.workflows.search.sources import Sources

# A context is on the path of every reply, so it goes without documents rather than wait for a wake-up.
INDEX_WAIT_SECONDS = 2


class Built(NamedTuple):
    context: Context
    session: SessionView | None
    turns: list[RecentTurn]
    references: frozenset[Reference]
    memory_ages: list[float]


def _interleaved(one: Sequence[Piece], other: Sequence[Piece]) -> list[Piece]:
    ranked = [*enumerate(one), *enumerate(other)]
    return [piece for _, piece in sorted(ranked, key=lambda pair: pair[0])]


def _request(sources: Sources, body: ContextInput, conditions: Filter, turns: Sequence[RecentTurn]) -> Request:
    query = query_for(body.query, turns)
    floor = relevance.FLOOR if body.min_relevance is None else body.min_relevance
    searches = bool(query) and not (floor and is_small_talk(query))
    embedded = pipeline.embed(sources, query) if searches else EmbeddedQuery(query)
    embedded = embedded._replace(timezone=body.timezone)
    return Request(embedded, searches, floor, conditions, body.budget_tokens, has_background=not body.min_relevance)


def _without_repeats(
    pack: Callable[[Sequence[Piece]], packing.Packed],
    turns: Sequence[Piece],
    repeats: hit_offer.Repeats,
    memories: MemoryOffer,
) -> packing.Packed:
    """What a turn repeats is known only once it is packed, and the room that the turn leaves is then filled again."""
    given_way: list[Piece] = []
    while True:
        packed = pack(turns)
        shown = [piece for piece in (*packed.system, *packed.retrieved) if piece.type == "memory"]
        # A turn does not give way to background, which the next packing may have no room for.
        shown = [piece for piece in shown if piece.reason != "background"]
        repeated = repeats.of(packed, zip(shown, memories.heads_of(shown), strict=True))
        if not any(piece.type == "episode" and (piece.id, piece.seq) in repeated for piece in packed.retrieved):
            packed.repeats = given_way
            return packed
        given_way += [turn for turn in turns if (turn.id, turn.seq) in repeated]
        turns = [turn for turn in turns if (turn.id, turn.seq) not in repeated]


def measure(call: Call, answer: Context, budget: int, memory_ages: Sequence[float]) -> None:
    record = call.backend.meter.record
    add_usage(context_tokens=answer.tokens)
    record("ContextTokens", answer.tokens, "Count")
    record("ContextBudget", budget, "Count")
    record("ContextBudgetUsed", 100 * answer.tokens / budget, "Percent")
    record("ContextDegraded", int(bool(answer.degraded)), "Count")
    record("MemoriesUsed", len(memory_ages), "Count")
    for age in memory_ages:
        record("MemoryAge", age, "Seconds")


def context(call: Call, body: ContextInput) -> Context:
    """Pack policy, goal, notebook, scratch, summary, memories, episodes, documents and turns into a budget.

    The budget is spent in this order:

    1. Mandatory policy, the goal, the latest user turn and the latest step always go in. If they do not fit, the
       answer is `budget_too_small`.
    2. Memories with `always`, corrections, preferences and the notebook take up to 40% of what policy and goal leave.
       Those that do not fit compete for `retrieved`.
    3. Each other tier gets its best item, if that fits an equal part of the rest, and then fills its share: matches
       45, recent turns 35, summary 15, scratch 10, the rest of the notebook 5.
    4. What a tier leaves goes to the others in turn.
    5. The user's own memories that do not match fill what is still left, nearest first, up to a quarter of the budget.

    Among the matches, the best of each kind goes first, and the others follow by relevance. Without a query, the
    most recently affirmed memories stand in for them.

    A tool call and its results stay or go together, as do the items of one Responses reply; an incomplete one is
    dropped as `incomplete_tool_call`, since providers refuse it. Calls without ids are matched by their number. In a
    long tool loop the earlier steps go first, and the user's question and the last step stay. So does the first step
    if it has thinking, and if it can.

    A tool result from before the latest question is shortened to a quarter of the budget, and a later one as far as
    the steps that stay need. Claude's thinking is bound to the prompt before it, so it is left out before the latest
    question, and after a step that is missing or shortened. To keep the rest valid, use a chat's `next_prompt`.

    Archived turns of one conversation stand together and in order, under one heading for each day. A long turn gives
    the sentences around the query's words, or else its opening: about 160 tokens, up to 600 for the best turns, and
    never under 100. Fillers such as "Thanks!" are left out, but a yes or a no is not a filler. A turn gives way to a
    packed memory that says the same, and to its own copy in `messages`.
    """
    sealer = _sealer(call, body)
    if sealer and (again := sealer.unseal(_decoded(body.sealed))):
        add_usage(context_tokens=again.context.tokens)
        return again.context.model_copy(update={"sealed": body.sealed})
    with tokens.counting_with(body.estimator):
        built = _build_asked(call, body)
    if built.session:
        replies.note_context(call, built.session.head, built.session.last_drawn_on, built.references)
    if body.reply_in:
        replies.note_for_exchange(call, body.reply_in, built.references)
    measure(call, built.context, body.budget_tokens, built.memory_ages)
    if sealer:
        built.context.sealed = b64encode(sealer.seal(Quoted(built.context, built.references)) or b"").decode()
    return built.context


def _build_asked(call: Call, body: ContextInput) -> Built:
    if body.session_id is None:
        return build(call, body, sources_for(call, body), None)
    early = EarlyReads.start(call, body.session_id)
    sources = sources_for(call, body, early.marks)
    return build(call, body, sources, SessionView.read(call, body.session_id, early, body.timezone))


def _sealer(call: Call, body: ContextInput) -> Sealer | None:
    if body.sealed is None:
        return None
    if body.session_id or body.as_of:
        raise InvalidRequestError("sealed: it goes with neither `session_id` nor `as_of`. A chat has `next_prompt`.")
    withheld = withholdings(call, read_marks(call) if call.caller.user_ref else Marks())
    return Sealer(call, body.model_dump_json(exclude={"sealed"}), withheld, None, project_of(call, body, None))


def _decoded(sealed: str | None) -> bytes:
    try:
        return b64decode(sealed or "", validate=True)
    except ValueError:
        raise InvalidRequestError("sealed: pass the `sealed` of a context unchanged.") from None


def project_of(call: Call, body: ContextInput, session: Head | None) -> str | None:
    """The ref of the project that the request names, or else of the session's if the caller reaches it."""
    if body.project:
        return projects.granted_ref(call, body.project)
    project_ref = session.record.project_ref if session else None
    return project_ref if project_ref and projects.reaches(call, project_ref) else None


def sources_for(call: Call, body: ContextInput, marks: PendingRead[Marks] | None = None) -> Sources:
    return Sources.read(call, body.types, body.as_of, marks).with_organisation()


def build(call: Call, body: ContextInput, sources: Sources, session: SessionView | None) -> Built:
    """It writes nothing."""
    conditions = Filter.parse(body.filter, None, None)
    project_ref = project_of(call, body, session.head if session else None)
    degraded = []
    if session and session.head.record.project_ref and not project_ref:
        degraded.append("project")
    if project_ref:
        sources = sources.with_project(project_ref)
    pending_marks = session.marks if session else sources.marks
    marks = pending_marks.result if pending_marks else partial(read_marks, call)
    notebook = in_background(notebook_pieces, call, project_ref, marks, body.timezone) if project_ref else None
    turns = session.recent_turns(body.budget_tokens) if session else []

    request = _request(sources, body, conditions, turns)
    passages = hit_offer.find_passages(sources, request, INDEX_WAIT_SECONDS)
    said = hit_offer.find_turns(sources, request)
    is_analysed = True
    if request.searches and "memory" in body.types:
        is_analysed = sources.memories.holding.analyse()
    memories = MemoryOffer(call, sources.memories, request, said.successors, optional="memory" in body.types)

    notes, unread_notes = session.notes(body.budget_tokens) if session else ([], [])
    window = Window.of(turns)
    required = [*memories.policy, *(session.goal() if session else ())]
    standing = _interleaved(memories.standing, notebook.result() if notebook else ())
    offered = {
        "summary": session.summary() if session else (),
        "scratch": notes,
        "memory": memories.matching,
        "document": [hit_offer.passage_piece(hit, body.timezone) for hit in passages.result().hits],
    }

    def pack(archived: Sequence[Piece]) -> packing.Packed:
        floor = request.floor * relevance.PREFERENCE_SHARE
        tiers = {**offered, "episode": archived}
        return packing.pack(
            body.budget_tokens, required, standing, tiers, window, floor, memories.overflow, memories.background
        )

    repeats = hit_offer.Repeats(said.hits, body.session_id)
    archived = hit_offer.turn_pieces(pipeline.best_first(said.behind(passages.result().hits)), request)
    packed = _without_repeats(pack, archived, repeats, memories)
    system, retrieved = render(packed.system), render(in_reading_order(packed.retrieved))
    degraded += pipeline.degraded(request.embedded, is_analysed, passages.result())
    if session and session.head.record.summary_failed:
        degraded.append("summary")
    left_out, unlisted = memories.left_out(packed.retrieved)
    answer = Context(
        system=system,
        retrieved=retrieved,
        messages=[turn.message for turn in packed.turns],
        tokens=tokens.estimate(system) + tokens.estimate(retrieved) + sum(turn.tokens for turn in packed.turns),
        used=account.used(packed),
        dropped=account.dropped(
            packed,
            window,
            account.unread_turns(session, turns) if session else [],
            left_out + unread_notes,
            unlisted,
        ),
        degraded=degraded,
    )
    if body.explain:
        answer.explanation = explain(call, body, sources, request, packed)
    used = memories.heads_of([*packed.system, *packed.retrieved])
    references = references_to(call, "system", packed.system, memories.heads_of(packed.system))
    references |= references_to(call, "retrieved", packed.retrieved, memories.heads_of(packed.retrieved))
    ages = [call.now - head.record.life.renewed_at for head in used]
    return Built(answer, session, packed.turns, frozenset(references), ages)
