"""Taking what is withheld or deleted out of a history that a framework or an app holds itself.

Such a history has the session's turns and also texts that were never stored, such as tool calls and summaries. Those
are judged by the turns that they stand between.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.claims.messages import cut_text, without_withheld
from memsteward.features.claims.places import with_tool_output
from memsteward.features.claims.writings import PLACEHOLDER, written
from memsteward.features.episodes.records import EpisodeHead, archived_turns, find_episode
from memsteward.features.episodes.turn_text import is_recalled
from memsteward.features.sessions import records
from memsteward.features.sessions.records import Head, SentTurn
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored
from memsteward.models.sessions import Screened, ScreenInput
from memsteward.providers.messages import spoken_text


class _Turn(NamedTuple):
    said: Spoken
    sent: str
    served: str


def _key(text: str) -> str:
    """Frameworks join a message's blocks in different ways."""
    return "".join(text.split())


def _turn(call: Call, marks: Marks, head: Head, turn: SentTurn) -> _Turn:
    said, left = with_tool_output(head, turn), without_withheld(call, marks, head, turn)
    served = spoken_text(left) or with_tool_output(head, (turn[0], left)).text
    return _Turn(said, spoken_text(turn[1]) or said.text, served)


def _matches(keys: Sequence[str], turns: Sequence[_Turn]) -> tuple[dict[int, _Turn], list[int]]:
    """The turn at each place that has one, and the places that no other turn or text could be taken for."""
    by_key: dict[str, list[_Turn]] = defaultdict(list)
    for turn in turns:
        # A framework that restores its history from the session has the served wording.
        for key in {_key(turn.sent), _key(turn.served)} - {""}:
            by_key[key].append(turn)
    counts = Counter(keys)
    certain = [place for place, key in enumerate(keys) if counts[key] == len(by_key[key]) == 1]
    # A trimmed history keeps its end, so equal texts are paired from there.
    found = {place: by_key[keys[place]].pop() for place in reversed(range(len(keys))) if by_key[keys[place]]}
    return found, certain


def _deleted_at(call: Call, session_id: str, head: Head | None) -> float | None:
    """When an earlier session of this id last lost some or all of its words."""
    key, living = records.session_key(call, session_id), head.record.incarnation if head else None
    notes = [*deletions.notes_on(call, key, "session_deleted"), *deletions.notes_on(call, key, "turn_deleted")]
    earlier = (note for note in notes if living not in note.details["sessions"])
    return max((note.at for note in earlier if not note.details["keep_archive"]), default=None)


def _earlier_episode(call: Call, session_id: str, head: Head | None) -> Stored[EpisodeHead] | None:
    """The episode, if it has turns of an earlier session of this id. A history can outlive its session."""
    episode = find_episode(call, session_id)
    is_same = episode and head and episode.record.session == head.record.incarnation
    return None if episode and is_same and not episode.record.earlier_turns else episode


def _earlier_turns(call: Call, marks: Marks, episode: Stored[EpisodeHead], head: Head | None) -> dict[str, _Turn]:
    living = head.record.incarnation if head else None
    earlier = (said for _, said in archived_turns(call, episode) if said.session != living)
    turns = [_Turn(said, said.text, marks.served_text(call, said)) for said in earlier]
    # Of equal texts, the one that has lost most counts.
    turns.sort(key=lambda turn: -len(turn.served))
    # A history that was screened before has the served wording.
    by_served = {_key(turn.served): turn for turn in turns if turn.served}
    return by_served | {_key(turn.sent): turn for turn in turns}


def _losses(head: Head | None, turns: Sequence[_Turn], deleted_at: float | None) -> dict[int, str]:
    """A name for each turn that is deleted or partly withheld. A deleted session counts as a turn before the first."""
    losses = {0: f"0:{deleted_at}"} if deleted_at else {}
    by_seq = {turn.said.seq: turn for turn in turns}
    for seq in range(1, head.record.last_seq + 1 if head else 0):
        turn = by_seq.get(seq)
        if turn is None:
            losses[seq] = f"{seq}:{deleted_at}:deleted"
        elif turn.sent != turn.served:
            losses[seq] = f"{seq}:{deleted_at}:{len(turn.served)}"
    return losses


def _unstored(call: Call, marks: Marks, text: str, after: Spoken | None) -> str:
    """It is as old as the turn before it. With none, it is older than every mark."""

    def cut(part: str) -> str:
        if is_recalled(part) and (after is None or marks.withholds_since(after)):
            return ""
        if after is None:
            return marks.served_text(call, written(part, 0, call.caller.agent))
        return marks.served_text(call, after._replace(text=part, role="assistant", documents=()), is_part=True)

    return cut_text(text, cut) if marks.withholds else text


def screen_history(call: Call, session_id: str, body: ScreenInput) -> Screened:
    """Say what a model may be shown of a history that the caller holds. Nothing is stored.

    A text that is one of the session's turns loses its withheld sentences, and follows the documents that it drew on.
    Any other, such as a summary or a tool's result, is withheld whole if it stands for a deleted turn, or for or beside
    one with withheld sentences. The archived turns of an earlier session of this id count as turns, and the rest of
    what precedes the first turn stands for any that it lost. JSON stays JSON.
    """
    marks, head = read_marks(call), records.find_session(call, session_id)
    deleted_at = _deleted_at(call, session_id, head)
    has_changed = head and (head.record.deleted_turns or head.record.drew_on_documents)
    episode = _earlier_episode(call, session_id, head)
    is_needed = bool(marks.withholds or has_changed or deleted_at or (episode and episode.record.drew_on_documents))
    if not (is_needed and body.texts):
        return Screened(is_needed=is_needed, texts=body.texts)
    turns = [_turn(call, marks, head, turn) for turn in records.read_turns(call, head)] if head else []
    earlier = _earlier_turns(call, marks, episode, head) if episode else {}
    keys = [_key(text) for text in body.texts]
    found, certain = _matches(keys, turns)
    losses, known = _losses(head, turns, deleted_at), set(body.losses)
    summarised = set(earlier.values()) - {earlier.get(key) for key in keys}
    if cut := sum(len(turn.sent) - len(turn.served) for turn in summarised):
        losses[0] = f"0:{deleted_at}:{cut}"
    new_losses = {seq for seq, name in losses.items() if name not in known}
    lost, places = sorted(new_losses - {turn.said.seq for turn in found.values()}), sorted(found)

    def stands_for_lost_turn(place: int) -> bool:
        following = bisect_left(certain, place)
        start = found[certain[following - 1]].said.seq if following else -1
        end = found[certain[following]].said.seq if following < len(certain) else math.inf
        return bisect_right(lost, start) < bisect_left(lost, end)

    def is_in_withheld_exchange(place: int) -> bool:
        """A tool call may reword the turn that it follows, and a reply may reword the tool's result."""
        following = bisect_left(places, place)
        before = [found[each] for each in places[max(following - 1, 0) : following]]
        replies = [found[each] for each in places[following : following + 1] if found[each].said.role == "assistant"]
        return any(turn.said.seq in new_losses for turn in [*before, *replies])

    shown, previous = [], None
    for place, text in enumerate(body.texts):
        if turn := found.get(place):
            shown.append(text if turn.sent == turn.served else turn.served)
            previous = turn.said
        elif turn := earlier.get(keys[place]):
            shown.append(text if turn.sent == turn.served else turn.served or PLACEHOLDER)
        elif stands_for_lost_turn(place) or is_in_withheld_exchange(place):
            shown.append(cut_text(text, lambda _: ""))
        else:
            shown.append(_unstored(call, marks, text, previous))
    return Screened(is_needed=True, texts=shown, losses=list(losses.values()))
