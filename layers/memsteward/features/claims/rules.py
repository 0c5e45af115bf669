"""Which sentences of a turn one mark affects. Only the mark's places and hashes take part, so it needs no read."""

from collections.abc import Sequence

from memsteward.features.claims.matching import STATES
from memsteward.features.claims.records import Mark
from memsteward.features.claims.words import Sentence, Text
from memsteward.features.sessions.spoken import UNTRACED, Spoken
from memsteward.models.forgetting import Grounds
from memsteward.text.sentences import is_question

# The reply to a turn lies within this many turns of it, which leaves room for one call of a tool.
REPLY_TURNS = 3
# A reply is stored up to this long after the context from which it was written.
_REPLY_SECONDS = 60
# An archived turn's time is rounded.
_ROUNDING_SECONDS = 0.001
SUMMARY = "summary"


def is_reply(turn: Spoken) -> bool:
    return turn.role not in ("user", SUMMARY)


def _was_said_before(mark: Mark, turn: Spoken, time: float) -> bool:
    return turn.said_at < time - _ROUNDING_SECONDS or turn.seq <= mark.last_seqs.get(turn.session, -1)


def is_within_reach(mark: Mark, turn: Spoken) -> bool:
    """Whether the turn is one in which the claim is looked for, by its agent, its role and its time."""
    if mark.reach == "sources" or not mark.binds(turn.agent):
        return False
    if turn.role == "user":
        return mark.reach == "everything" and _was_said_before(mark, turn, mark.stated_until)
    if mark.reach == "replies" and turn.said_at < mark.served_from:
        return False
    return _was_said_before(mark, turn, mark.at + _REPLY_SECONDS if is_reply(turn) else mark.at)


def is_written(turn: Spoken) -> bool:
    """Whether it is a text of a writing."""
    return not turn.session


def reaches_writing(mark: Mark, turn: Spoken) -> bool:
    """Whether the mark's findings hold for a writing. The same sentence, written later, is a new statement."""
    return mark.binds(turn.agent) and _was_said_before(mark, turn, mark.at)


def _is_in_cited_session(mark: Mark, turn: Spoken) -> bool:
    """Whether a source stands for the whole session of an earlier turn, or a reply follows a source by turn."""
    for place in mark.sources:
        if turn.session.startswith(UNTRACED) and place.session_id == turn.session_id:
            return True
        if place.session != turn.session:
            continue
        if place.seq is None and _was_said_before(mark, turn, mark.stated_until):
            return True
        if mark.by_turn and turn.role == "assistant" and turn.seq > (place.seq or 0):
            return True
    return False


def is_cited(mark: Mark, turn: Spoken) -> bool:
    return turn.role != SUMMARY and (turn.session_id, turn.session, turn.seq) in mark.sources


def answers_the_claim(mark: Mark, turn: Spoken) -> bool:
    """Whether the turn is the reply to a cited turn, or to an exchange about the claim that was still open."""
    seqs = [place.seq for place in mark.sources if place.session == turn.session]
    seqs.append(mark.awaited.get(turn.session))
    return is_reply(turn) and any(seq is not None and 0 < turn.seq - seq <= REPLY_TURNS for seq in seqs)


def can_state(mark: Mark, turn: Spoken, sentence: Sentence) -> bool:
    """A question, the new value or a remark on someone else is not superseded. It can still give a secret away."""
    if mark.standing != "superseded":
        return True
    if turn.role == "user" and (is_question(sentence.text) or mark.wording.is_of_someone_else(sentence)):
        return False
    return mark.change is None or mark.change.outdates(sentence)


def cited_sentences(mark: Mark, text: Text) -> Sequence[Sentence]:
    if mark.by_turn:
        return text.sentences
    return mark.wording.most_alike(text, {}) or text.sentences


def _guessed(mark: Mark, turn: Spoken, text: Text) -> dict[Sentence, Grounds]:
    answers, is_near = answers_the_claim(mark, turn), _is_in_cited_session(mark, turn)
    if not (answers or is_near or is_within_reach(mark, turn)):
        return {}
    found: dict[Sentence, Grounds] = {}
    is_whole_reply = is_reply(turn) and len(text.sentences) == 1
    units = [*text.sentences, text.whole] if mark.by_turn and (answers or is_near) else text.sentences
    for sentence in units:
        if not can_state(mark, turn, sentence):
            continue
        has_most = is_near and mark.wording.share(sentence) >= STATES
        if answers and mark.wording.touched_in(sentence):
            found[sentence] = "drawn_on"
        elif has_most or mark.wording.stated_in(sentence, is_whole_reply=is_whole_reply):
            found[sentence] = "alike"
    if mark.by_turn and found:
        return dict.fromkeys(text.sentences, "alike")
    return found


def by_hashes(mark: Mark, turn: Spoken, text: Text) -> dict[Sentence, Grounds]:
    """The sentences that the mark's wording and phrases find, whether or not its inquiry has read the turn."""
    found = {} if mark.standing == "cited" else _guessed(mark, turn, text)
    if mark.phrases and (is_within_reach(mark, turn) or answers_the_claim(mark, turn)):
        found |= dict.fromkeys(text.naming(mark.phrases), "named")
    return found
