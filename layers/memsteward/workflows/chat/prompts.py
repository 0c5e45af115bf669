"""The prompt for a chat's next step: the frame, and then the steps of the tool loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from memsteward import jsontext, limits
from memsteward.domain import tool_loop
from memsteward.domain.tool_loop import Cut
from memsteward.domain.window import RecentTurn, steps_of, tokens_of
from memsteward.errors import TooLargeError
from memsteward.features.sessions.exchange import Exchange, KeptFrame
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored
from memsteward.models.retrieval import Context, ContextInput
from memsteward.providers.thinking import has_thinking
from memsteward.workflows.chat import frames
from memsteward.workflows.chat.frames import fingerprint
from memsteward.workflows.context import account
from memsteward.workflows.context.grounds import withholdings
from memsteward.workflows.context.operations import Built, build, project_of, sources_for
from memsteward.workflows.context.sealing import Quoted, Sealer
from memsteward.workflows.context.session_view import SessionView


@dataclass(frozen=True)
class Made:
    context: Context
    exchange: Exchange
    frame: Quoted
    # None if the frame is the kept one.
    built: Built | None

    @property
    def is_in_loop(self) -> bool:
        return self.exchange.length > len(frames.seqs_in(self.frame))


def build_frame(call: Call, session: SessionView, body: ContextInput, opened_to: int) -> tuple[Quoted, Built]:
    built = build(call, body, sources_for(call, body, session.marks), session.up_to(opened_to))
    return Quoted(built.context, built.references), built


def sealer_for(call: Call, session: SessionView, body: ContextInput, exchange: Exchange) -> Sealer:
    return Sealer(call, exchange.setup, exchange.withheld, session, project_of(call, body, session.head))


def _loop_turns(session: SessionView, question: int, cut: Cut | None) -> list[RecentTurn]:
    if cut is None:
        return session.between(question)
    return session.between(question, cut.after) + session.between(cut.before - 1)


def _is_bound(turn: RecentTurn, exchange: Exchange) -> bool:
    """Whether all before this turn's thinking is as it was."""
    cut = exchange.cut
    return turn.seq > exchange.thinking_after and not (cut and cut.after < turn.seq <= cut.at)


def _with_loop(
    frame: Quoted, later: Sequence[RecentTurn], exchange: Exchange, budget: int
) -> tuple[list[list[RecentTurn]], list[RecentTurn]]:
    """The loop's steps as they are shown, and the turns that no provider would take."""
    turns = [
        turn if _is_bound(turn, exchange) else turn.without_thinking()
        for turn in later
        if turn.seq > exchange.opened_to
    ]
    steps, incomplete = steps_of(turns)
    return tool_loop.shown(steps, budget, frame.context.tokens), incomplete


def _prompt_hash(call: Call, frame: Quoted, turns: Sequence[RecentTurn]) -> str:
    return fingerprint(call, frames.hash_of(call, frame), [turn.message for turn in turns])


def _only_grew(call: Call, frame: Quoted, turns: Sequence[RecentTurn], before: Exchange) -> bool:
    """Only the turn that directly follows the earlier prompt can have been written from it."""
    is_same_start = _prompt_hash(call, frame, turns[: before.length]) == before.prompt
    return is_same_start and not any(has_thinking(turn.message) for turn in turns[before.length + 1 :])


def _context(frame: Quoted, turns: list[RecentTurn], incomplete: list[RecentTurn], cut: Cut | None) -> Context:
    pieces = [used for used in frame.context.used if used.type != "turn"]
    beside_turns = frame.context.tokens - sum(used.tokens for used in frame.context.used if used.type == "turn")
    dropped = frame.context.dropped + account.dropped_turns(incomplete, "incomplete_tool_call")
    if cut:
        dropped += account.dropped_range(cut.after + 1, cut.before - 1, "budget")
    changes = {
        "messages": [turn.message for turn in turns],
        "tokens": beside_turns + tokens_of(turns),
        "used": pieces + account.used_turns(turns),
        "dropped": dropped,
    }
    context = frame.context.model_copy(update=changes)
    if jsontext.escaped_size(jsontext.dumps(context)) > limits.RESPONSE_BYTES:
        raise TooLargeError("The prompt is larger than an answer can be (5 MB). Send smaller images and files.")
    return context


def make(call: Call, session: SessionView, body: ContextInput, own_part: str, kept: Stored[KeptFrame] | None) -> Made:
    head = session.head
    question, before = head.record.last_user_seq, head.record.exchange
    if before and before.question != question:
        before = None
    project_ref = project_of(call, body, head)
    options = [body.budget_tokens, body.timezone, project_ref]
    setup = fingerprint(call, own_part, options, sorted(call.caller.groups))
    cut = before.cut if before else None
    later = _loop_turns(session, question, cut)
    opened_to = tool_loop.end_of_opening(question, later)
    if before and (before.setup, before.opened_to) != (setup, opened_to):
        before = None

    withheld = withholdings(call, session.marks.result())
    frame, built = None, None
    if before and kept and before.deleted_turns == head.record.deleted_turns:
        frame = frames.unsealed(Sealer(call, setup, withheld, session, project_ref), kept)
    if frame:
        opening = session.up_to(opened_to).earlier(frames.seqs_in(frame), body.budget_tokens)
    else:
        frame, built = build_frame(call, session, body, opened_to)
        opening = built.turns

    exchange = Exchange(
        question=question,
        opened_to=opened_to,
        setup=setup,
        frame=frames.hash_of(call, frame),
        deleted_turns=head.record.deleted_turns,
        withheld=withheld,
        thinking_after=before.thinking_after if before else head.record.last_seq,
        cut=cut,
    )
    steps, incomplete = _with_loop(frame, later, exchange, body.budget_tokens)
    if before and not _only_grew(call, frame, [*opening, *chain(*steps)], before):
        exchange = exchange.model_copy(update={"thinking_after": head.record.last_seq})
        steps, incomplete = _with_loop(frame, later, exchange, body.budget_tokens)
    if cut := tool_loop.cut_for(steps, body.budget_tokens):
        exchange = exchange.model_copy(update={"cut": cut})
        later = [turn for turn in later if not cut.after < turn.seq < cut.before]
        steps, incomplete = _with_loop(frame, later, exchange, body.budget_tokens)

    turns = [*opening, *chain(*steps)]
    exchange = exchange.model_copy(update={"length": len(turns), "prompt": _prompt_hash(call, frame, turns)})
    return Made(_context(frame, turns, incomplete, exchange.cut), exchange, frame, built)
