"""A chat's two requests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from memsteward.errors import ConsentRequiredError, InvalidRequestError, MemstewardError
from memsteward.features.episodes.archive import archive_new_turns
from memsteward.features.sessions import drawn_on, records, summaries
from memsteward.features.sessions.details import said_in_project
from memsteward.features.sessions.exchange import Exchange
from memsteward.features.sessions.records import Head
from memsteward.features.sessions.turns import stage_turns
from memsteward.kernel.call import Call
from memsteward.kernel.conditions import NO_CONDITIONS
from memsteward.kernel.records import changed
from memsteward.kernel.resources import etag_of
from memsteward.kernel.transaction import Transaction, no_answer, transact
from memsteward.models.chat import Prompt, PromptInput, Replied, ReplyInput
from memsteward.models.retrieval import ContextInput
from memsteward.models.sessions import TurnInput
from memsteward.providers import messages
from memsteward.workflows.chat import frames, prompts
from memsteward.workflows.chat.questions import PromptId, require_question
from memsteward.workflows.context.operations import build, measure, sources_for
from memsteward.workflows.context.sealing import Quoted
from memsteward.workflows.context.session_view import EarlyReads, SessionView


def _context_input(session_id: str, body: PromptInput | ReplyInput) -> ContextInput:
    options = body.model_dump(include={"budget_tokens", "project", "timezone"})
    return ContextInput(session_id=session_id, **options)


def _in_local_time(call: Call, turns: Sequence[TurnInput], timezone: str | None) -> Sequence[TurnInput]:
    if timezone is None:
        return turns
    now = datetime.fromtimestamp(call.now, ZoneInfo(timezone))
    return [turn if turn.occurred_at else turn.model_copy(update={"occurred_at": now}) for turn in turns]


def _prompt_after(transaction: Transaction, session_id: str, body: PromptInput) -> Prompt:
    call, asked = transaction.call, _context_input(session_id, body)
    early = EarlyReads.start(call, session_id)
    stored, living = records.open_session(transaction, session_id)
    call.conditions.check(etag_of(living))
    if body.turns and not any(messages.is_real_user_turn(turn.sent()) for turn in body.turns):
        require_question(call, living, PromptId.parse(body.prompt_id))
    if body.turns:
        head, staged = stage_turns(transaction, session_id, living, _in_local_time(call, body.turns, body.timezone))
        if body.project:
            head = said_in_project(transaction, head, body.project, is_new=living is None)
    elif living:
        head, staged = living, []
    else:
        built = build(call, asked, sources_for(call, asked, early.marks), None)
        measure(call, built.context, body.budget_tokens, built.memory_ages)
        return Prompt(id=str(PromptId(call.root.erasures)), context=built.context)

    session = SessionView(call, head, early, body.timezone, staged)
    kept = frames.stored_frame(call, head)
    made = prompts.make(call, session, asked, body.setup, kept)
    record = drawn_on.note(transaction, head, session.last_drawn_on, made.frame.references)
    is_kept = made.built is None
    if made.built and made.is_in_loop:
        sealer = prompts.sealer_for(call, session, asked, made.exchange)
        is_kept = frames.keep(transaction, head, made.frame, sealer, kept)
    elif made.built:
        frames.hold_in_process(call, head, made.frame)
    if kept and not is_kept:
        transaction.delete(kept)
    record = changed(record, exchange=made.exchange.model_copy(update={"is_kept": is_kept}))
    records.save_session(transaction, stored, record)
    measure(call, made.context, body.budget_tokens, made.built.memory_ages if made.built else [])
    answers = PromptId(
        call.root.erasures, record.incarnation, record.last_user_seq, record.last_seq, made.exchange.prompt
    )
    return Prompt(id=str(answers), context=made.context)


def next_prompt(call: Call, session_id: str, body: PromptInput) -> Prompt:
    """Store a user's message or tools' results, and give the context for the model's next reply, all or nothing.

    After a question the context is packed as usual, without the thinking of earlier replies. While replies call
    tools, it only grows: `system`, `retrieved` and the earlier messages stay as they are. If any of that has been
    deleted, withheld or closed to the caller, it is packed again, and the loop's thinking so far is left out. The same
    can happen if an option or `setup` changes, or after an hour without a step.

    So a loop can outgrow `budget_tokens`. The results of one step are shortened to three quarters of what is left of
    the budget, or to a quarter of the budget if that is more. Once its steps pass the budget by 50,000 tokens, or by
    the budget if that is more, those after the first are left out, oldest first.
    """

    def again(_: object) -> Prompt:
        return next_prompt(replace(call, conditions=NO_CONDITIONS), session_id, body.model_copy(update={"turns": []}))

    return transact(call, "user", lambda transaction: _prompt_after(transaction, session_id, body), again)


def _frames_shown(call: Call, session: SessionView, exchange: Exchange, body: ReplyInput) -> Iterator[Quoted]:
    """What the frame may have been, the cheapest to get first."""
    if held := frames.held_in_process(call, session.head):
        yield held
    if body.context:
        noted = session.last_drawn_on
        yield Quoted(body.context, noted.references - noted.part("recalled") if noted else frozenset())
    yield prompts.build_frame(call, session, _context_input(session.head.record.id, body), exchange.opened_to)[0]


def _stays_open(transaction: Transaction, head: Head, exchange: Exchange, body: ReplyInput) -> Exchange:
    """Keep the frame before any tool can change what a new one would hold."""
    call, session_id = transaction.call, head.record.id
    if exchange.is_kept or exchange.deleted_turns != head.record.deleted_turns:
        return exchange
    session = SessionView(call, head, EarlyReads.start(call, session_id), body.timezone)
    sealer = prompts.sealer_for(call, session, _context_input(session_id, body), exchange)
    for frame in _frames_shown(call, session, exchange, body):
        if frames.hash_of(call, frame) == exchange.frame:
            return exchange.model_copy(update={"is_kept": frames.keep(transaction, head, frame, sealer, None)})
    return exchange


def _calls_tools(turns: Sequence[TurnInput]) -> bool:
    sent = [turn.sent() for turn in turns]
    return sum(len(messages.calls(turn)) - len(messages.results(turn)) for turn in sent) > 0


def _note_overtaken(transaction: Transaction, head: Head, answered: PromptId) -> None:
    """Other turns came between the prompt and its reply, so the latest record is another prompt's."""
    call, reply_seq = transaction.call, answered.last_seq + 1
    if own := drawn_on.drawn_on_by(call, head, [reply_seq]).get(reply_seq):
        latest = drawn_on.latest(call, head)
        drawn_on.note(transaction, head, latest, own.references.union(latest.references if latest else ()))


def _add_reply(transaction: Transaction, session_id: str, body: ReplyInput) -> None:
    call, answered = transaction.call, PromptId.parse(body.prompt_id)
    stored, living = records.open_session(transaction, session_id)
    call.conditions.check(etag_of(living))
    require_question(call, living, answered)
    turns = _in_local_time(call, body.turns, body.timezone)
    head, _ = stage_turns(transaction, session_id, living, turns, answered.last_seq if answered else None)
    record, exchange = head.record, head.record.exchange
    if living and answered and answered.last_seq != living.record.last_seq:
        _note_overtaken(transaction, living, answered)
    if exchange and answered and answered.prompt != exchange.prompt:
        # It was written from another prompt than the latest, whose own reply may still come.
        exchange = exchange.model_copy(update={"thinking_after": record.last_seq})
    elif living and exchange and _calls_tools(body.turns):
        exchange = _stays_open(transaction, living, exchange, body)
    else:
        exchange = None
        if kept := frames.stored_frame(call, head):
            transaction.delete(kept)
    if not _calls_tools(body.turns):
        # A summary that came in the middle of an exchange could not be used until its end.
        record = summaries.ask_if_behind(transaction, record)
    records.save_session(transaction, stored, changed(record, exchange=exchange))


def record_reply(call: Call, session_id: str, body: ReplyInput) -> Replied:
    """Store a model's reply. Unless it calls tools, also archive what was said since the consent last began.

    If the question has been erased or deleted meanwhile, the answer is `conflict` and nothing is stored.
    """
    if any(messages.is_real_user_turn(turn.sent()) for turn in body.turns):
        raise InvalidRequestError("turns: a reply has no message of the user's.")
    transact(call, "user", lambda transaction: _add_reply(transaction, session_id, body), no_answer)
    if not body.archive or _calls_tools(body.turns):
        return Replied()
    try:
        return Replied(archived=archive_new_turns(call, session_id, since_consent=True).is_complete)
    except ConsentRequiredError:
        return Replied()
    except MemstewardError as error:
        return Replied(archive_error=error.detail)
