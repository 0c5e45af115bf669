"""Finding the replies that drew on a claim. They give it away with less of it than a turn needs to state it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsteward.features.claims import matching, rules
from memsteward.features.claims.candidates import Assessed, Candidates
from memsteward.features.claims.places import read_places
from memsteward.features.claims.records import Finding, Mark, Place, sentence_id
from memsteward.features.claims.words import Sentence, plain_terms, stem_of
from memsteward.features.sessions.drawn_on import drawn_on_by
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.call import Call
from memsteward.kernel.records import changed
from memsteward.text.sentences import sentences as split_sentences

# A turn of the user with this likeness is taken to state the claim, so that its reply is held to the lower bar.
_SURELY_STATES = 0.6
_MOST_REPLIES_READ = 40


class Echo(NamedTuple):
    """A reply's sentence that repeats a name or a number from a withheld one."""

    finding: Finding
    # The id of that sentence.
    origin: str


def _shown_the_memory(
    call: Call, memory: str, mark: Mark, found: Candidates, replies: Sequence[Spoken]
) -> Iterator[Spoken]:
    """The replies whose context or `recall` held the memory, or may have."""
    for session in {turn.session for turn in replies}:
        own = [turn for turn in replies if turn.session == session]
        head = found.sessions.get(session)
        if head is None:
            # The record ended with its session. Any context of that time may have held the memory.
            yield from own
            continue
        records = drawn_on_by(call, head, [turn.seq for turn in own])
        for turn in own:
            references = records[turn.seq].references if turn.seq in records else frozenset()
            # A framework that holds the history asks for its context without a session, so none is on record.
            is_unknown = all(each.part == "recalled" for each in references) and turn.said_at > mark.served_from
            is_noted = any(each.type == "memory" and each.sort == memory for each in references)
            if is_noted or (is_unknown and mark.withholds):
                yield turn


def following(call: Call, memory: str | None, mark: Mark, found: Candidates) -> set[Place]:
    """The replies that had the claim before them: in the turn that they answer, or in their context."""
    wording, texts, cosines = mark.wording, found.texts, found.cosines
    places, unexplained = set(), []
    for place, text in texts.items():
        turn = found.turns[place]
        if not (rules.is_reply(turn) and any(wording.touched_in(s, cosines.get(s.text)) for s in text.sentences)):
            continue
        before = place.later(-1)
        asked = texts[before].sentences if before in texts and found.turns[before].role == "user" else []
        is_stated = any(wording.likeness(each, cosines.get(each.text)) >= _SURELY_STATES for each in asked)
        if is_stated or rules.answers_the_claim(mark, turn):
            places.add(place)
        elif turn.said_at >= mark.served_from:
            unexplained.append(turn)
    if memory:
        places.update(map(Place.of, _shown_the_memory(call, memory, mark, found, unexplained)))
    return places


def repeating_a_source(mark: Mark, found: Candidates) -> Iterator[Sentence]:
    """A cited turn may put the claim in quite other words. Its reply then repeats those, and not the claim's."""
    for place in mark.sources if mark.withholds else ():
        cited, reply = found.texts.get(place), found.texts.get(place.later(1))
        if not (cited and reply and rules.is_reply(found.turns[place.later(1)])):
            continue
        if not mark.wording.most_alike(cited, found.cosines):
            rare = {stem_of(term) for term in matching.claim_terms(cited.text) if found.frequencies.is_rare(term)}
            yield from (each for each in reply.sentences if not rare.isdisjoint(each.stems))


def echoes(call: Call, mark: Mark, found: Candidates, sentences: Sequence[Assessed]) -> Iterator[Echo]:
    """A claim without sources may name only a subject, as "my salary" does. The reply then repeats the figure."""
    if mark.sources or not mark.withholds:
        return
    origins = []
    for each in sentences:
        if each.grounds == "alike" and each.turn.role == "user" and each.likeness >= matching.ALIKE:
            telling = {
                term for term in matching.particulars(each.text) if len(term) > 1 and found.frequencies.is_rare(term)
            }
            if telling:
                origins.append((each, telling, Place.of(each.turn).later(1)))
    del origins[_MOST_REPLIES_READ:]
    unread = {place for *_, place in origins} - found.turns.keys()
    agents = sorted({each.turn.agent for each, *_ in origins if each.turn.agent})
    turns = found.turns | read_places(call, changed(mark, agents=agents), unread)
    withheld = {each.id for each in sentences if each.grounds}
    for origin, telling, place in origins:
        reply = turns.get(place)
        if reply is None or not (rules.is_reply(reply) and rules.is_within_reach(mark, reply)):
            continue
        for text in split_sentences(reply.text):
            name = sentence_id(call, reply, text)
            if name not in withheld and not telling.isdisjoint(plain_terms(text)):
                yield Echo(Finding(name, place, "drawn_on"), origin.id)


def awaited(found: Candidates, sentences: Sequence[Assessed]) -> dict[str, int]:
    """The sessions in which the user has just named the claim, as in asking to forget it, and awaits the reply."""
    last_seqs = {}
    for each in sentences:
        head = found.sessions.get(each.turn.session)
        if each.grounds and head and each.turn.seq == head.record.last_user_seq:
            last = found.turns.get(Place.of(each.turn)._replace(seq=head.record.last_seq))
            if last and last.role != "assistant":
                last_seqs[each.turn.session] = last.seq
    return last_seqs
