"""What the hooks do when a session starts, when the user sends a request, and when the agent has replied."""

import time

from memsteward.cli.coding import recall
from memsteward.cli.coding.conversation import Conversation
from memsteward.cli.coding.events import Event, Json
from memsteward.cli.coding.runs import SessionRun
from memsteward.cli.coding.workplace import Workplace
from memsteward.domain import briefing
from memsteward.domain.notebook_text import UNCLOSED
from memsteward.text import tokens

_WRITE_BACK = "Write back to the project's notebook before you stop."
# Agents also send their own notices through the prompt hook.
_NOT_THE_USER = (_WRITE_BACK, "<task-notification>")
_MORE = "memsteward remembers this besides. Policy is mandatory. Use the rest only where it bears on the request."
_PROMPT_BUDGET_TOKENS = 8000
_PROMPT_CHARACTERS = 4000
_QUERY_CHARACTERS = 4000
# With a floor of its own, a context leaves out the personal memories that have nothing to do with the request.
_LEAST_RELEVANCE = 0.2


def _is_open(place: Workplace, run: SessionRun | None) -> bool:
    if run is None or run.closed_at is not None:
        return False
    opened = place.target.find_open_run(place.client, run.id)
    if opened is None:
        return False
    # MCP over HTTP writes the status under a run of its own. Such a write counts as this session's write-back, unless
    # another session on this machine made it.
    return opened.opener_wrote_at is None or place.target.was_written_here(opened.opener_wrote_at)


def _how_to_write_back(place: Workplace, run_id: str) -> str:
    refused = "Point to code by path and to people by role: pasted code, personal data and credentials are refused."
    if place.binding.agents:
        return (
            "Record decisions, dead ends and project terms with memsteward's tool `write_notebook`, and where the "
            f"work stands with `set_notebook_status`. {refused}"
        )
    add = place.target.command("add decision|dead_end|term KEY TEXT --reason WHY")
    close = place.target.command(f"close --run {run_id} --task WHERE_IT_STANDS --next NEXT_STEP")
    return (
        f"Decisions, dead ends and project terms are recorded with:\n  {add}\n"
        f"The status is written back, with a --blocker for each blocker, by:\n  {close}\n{refused}"
    )


def on_start(place: Workplace, event: Event) -> Json:
    """This also fires after compaction and on resuming, where the session keeps the run that it has."""
    target, closing = place.target, []
    # Opening a run makes the notebook, after which there is nothing to hint at.
    hint = place.adoption_hint()
    run = target.run_of(event.session)
    if run is None or not _is_open(place, run):
        opened = place.client.open_run(target.project, scope=target.scope)
        run = SessionRun(opened.id)
        if opened.last_run_unclosed:
            closing.append(UNCLOSED)
    target.remember(event.session, run)
    pieces = recall.standing(place)
    opening = briefing.OPENING if pieces else f"memsteward remembers nothing about {target.project} yet."
    text, told = briefing.fit(pieces, [opening], [*closing, _how_to_write_back(place, run.id)])
    Conversation(place, event.session).note_told(told)
    return event.with_context("SessionStart", text) | (event.warning(hint) if hint else {})


def on_prompt(place: Workplace, event: Event) -> Json:
    """The agent keeps what it was told, so each piece is given once in a session."""
    request = event.text("prompt")
    place.target.begin_turn(event.session)
    if not request.strip() or request.lstrip().startswith(_NOT_THE_USER):
        return {}
    conversation = Conversation(place, event.session)
    told = conversation.told()
    stored = conversation.add_request(request)
    found = recall.context(
        place,
        _PROMPT_BUDGET_TOKENS + 2 * tokens.estimate(stored),
        session_id=conversation.id if stored else None,
        query=request[:_QUERY_CHARACTERS],
        min_relevance=_LEAST_RELEVANCE,
    )
    # Where nothing notes what the start hook gave, it is not repeated.
    standing = briefing.pieces_of(found.system) if conversation.is_kept else []
    # The agent has its own earlier turns.
    matching = [piece for piece in briefing.pieces_of(found.retrieved) if piece.id != conversation.id]
    rules = conversation.news(standing, told)
    news = rules + conversation.news(matching, told)
    text, given = briefing.fit(news, [_MORE], most=briefing.MOST_CHARACTERS if rules else _PROMPT_CHARACTERS)
    # This also names the session's project, for which learning keeps the user's conventions.
    conversation.note_told(given, told)
    return event.with_context("UserPromptSubmit", text if given else "")


def on_reply(place: Workplace, event: Event) -> Json:
    """Cursor gives each reply an event of its own, and leaves it out of the stop's."""
    Conversation(place, event.session).finish_exchange(event.text("text"))
    return {}


def on_stop(place: Workplace, event: Event, every_seconds: float = 1800) -> Json:
    """This fires after every reply, so a session that has written back is left alone for a while."""
    target = place.target
    target.end_turn(event.session)
    if not event.was_sent_back:
        Conversation(place, event.session).finish_exchange(event.text("last_assistant_message"))
    run = target.run_of(event.session)
    is_open = _is_open(place, run)
    if run and not is_open and not run.is_settled:
        target.remember(event.session, SessionRun(run.id, run.closed_at or time.time(), True))
        return {}
    is_recent = run and run.closed_at and time.time() - run.closed_at < every_seconds
    if event.was_sent_back or event.was_cut_short or is_recent:
        return {}
    if run is None or not is_open:
        run = SessionRun(place.client.open_run(target.project, scope=target.scope).id)
    target.remember(event.session, run)
    target.begin_turn(event.session)
    return event.sending_back(f"{_WRITE_BACK}\n{_how_to_write_back(place, run.id)}")
