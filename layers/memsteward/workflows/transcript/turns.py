"""The turns of a session or an episode, each with its sentences that are withheld."""

from memsteward.features.claims.marks import Effect, Marks, read_marks
from memsteward.features.claims.messages import without_withheld
from memsteward.features.claims.places import with_tool_output
from memsteward.features.claims.records import RESTORABLE
from memsteward.features.episodes.records import (
    EpisodeTurn,
    read_spoken,
    require_episode,
    turns_of,
)
from memsteward.features.sessions import turns
from memsteward.features.sessions.records import Head, SentTurn
from memsteward.features.sessions.spoken import Spoken
from memsteward.features.sessions.turns import DEFAULT_TURNS, After, show_turn
from memsteward.kernel import paging
from memsteward.kernel.background import read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.caller import SUPPORTING
from memsteward.kernel.records import Stored
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, Seq, as_time
from memsteward.models.episodes import EpisodeMessage
from memsteward.models.sessions import Turn, WithheldSentence


def withheld_in(
    call: Call, marks: Marks, turn: Spoken, claim: str | None = None
) -> list[tuple[WithheldSentence, Effect]]:
    """What one claim withholds of a turn, or any. A turn that is withheld as a whole is one entry."""
    verdict = marks.verdict(call, turn) if marks.withholds else None
    effects = verdict.withheld if verdict else []
    certain = {effect.start for effect in effects if effect.grounds not in RESTORABLE}
    by_id: dict[str, dict[int, Effect]] = {}
    for effect in sorted(effects, key=lambda effect: effect.mark.claim):
        if claim in (None, effect.mark.claim):
            by_id.setdefault(effect.id, {}).setdefault(effect.start, effect)
    found = []
    for name, by_start in by_id.items():
        first = by_start[min(by_start)]
        text = " ".join(dict.fromkeys(by_start[start].text for start in sorted(by_start)))
        sentence = WithheldSentence(id=f"{first.mark.claim}.{name}", text=text, restorable=certain.isdisjoint(by_start))
        found.append((sentence, first))
    return sorted(found, key=lambda pair: pair[1].start)


def list_turns(
    call: Call,
    session_id: str,
    last: Seq | None = None,
    after: After = 0,
    limit: Limit = DEFAULT_TURNS,
    cursor: str | None = None,
    for_model: bool = False,
) -> Listing[Turn]:
    """List turns, oldest first: all, the `last` few, or those `after` a seq.

    A turn names its withheld sentences in `withheld`. With `for_model`, and for the role `support`, they are taken out
    of it instead.
    """
    marks = read_ahead(call.backend.table, read_marks, call)

    def show(head: Head, turn: SentTurn) -> Turn:
        if for_model or call.caller.has_role(SUPPORTING):
            return show_turn(turn[0], without_withheld(call, marks.result(), head, turn))
        shown = show_turn(*turn)
        if marks.result().withholds:
            shown.withheld = [each for each, _ in withheld_in(call, marks.result(), with_tool_output(head, turn))]
        return shown

    return turns.page_of_turns(call, session_id, show, last, after, limit, cursor)


def list_episode_turns(
    call: Call, episode_id: str, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None
) -> Listing[EpisodeMessage]:
    """List an episode's turns, oldest first. Each names its withheld sentences."""
    head = require_episode(call, episode_id)
    marks = read_marks(call)

    def show(stored: Stored[EpisodeTurn]) -> EpisodeMessage | None:
        turn, said = stored.record, read_spoken(call, head.record, stored)
        if said is None:
            return None
        text, withheld = said.text, [each for each, _ in withheld_in(call, marks, said)]
        if call.caller.has_role(SUPPORTING):
            text, withheld = marks.served_text(call, said), []
        time = as_time(turn.occurred_at)
        return EpisodeMessage(
            seq=turn.seq, role=turn.role, name=turn.name, text=text, occurred_at=time, withheld=withheld
        )

    span = turns_of(head.key, head.record.incarnation).everything
    return paging.listing(call.table, EpisodeTurn, span, show, limit, cursor)
