"""The inquiry into a claim: which sentences state it. It runs while the claim's text is still at hand."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pydantic import Field

from memsteward.features.claims import gathering, matching, meaning, rules, unsaid
from memsteward.features.claims.candidates import Candidates, Effort, gather
from memsteward.features.claims.matching import Wording
from memsteward.features.claims.places import read_places
from memsteward.features.claims.records import Finding, Mark, Place, sentence_id, term_hash
from memsteward.features.claims.words import Sentence, Text, plain_terms, stem_of
from memsteward.features.claims.writings import Gathered, Wanted, Writing
from memsteward.features.sessions.drawn_on import drawn_on_by
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.call import Call
from memsteward.kernel.records import changed
from memsteward.kernel.transaction import Job
from memsteward.models.forgetting import Grounds
from memsteward.ports import Embedder
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.text.sentences import sentences as split_sentences

_MOST_DOUBTFUL, _MOST_SOURCES_READ = 20, 40
# A turn of the user with this likeness is taken to state the claim, so that its reply is held to the lower bar.
_SURELY_STATES = 0.6
# Gives the cosines of the first of these sentences with the claim, or None if the embedder failed.
Embed = Callable[[Iterable[str]], dict[str, float] | None]


class Inquiry(Job):
    """Unlike any other job it holds text, so it ends after a day whatever happens."""

    KIND = "claim_inquiry"

    claim: str
    text: str
    phrases: list[str] = Field(default_factory=list)
    # The sort key of the memory's head, by which the record of a reply names it.
    memory: str | None = None
    # The `at` of the mark that it was opened for.
    at: float
    opened_at: float
    ends_dispute: bool = False


class Assessed(NamedTuple):
    turn: Spoken
    text: str
    id: str
    likeness: float
    # None for a sentence that is not affected.
    grounds: Grounds | None
    cosine: float | None = None
    # It would be withheld as alike, but the claim seems never to have been said. The judge is still shown it.
    is_spared: bool = False

    @property
    def order(self) -> tuple[float, str, int, int]:
        """As it was said. No random id takes part, so the same turns give the judge the same prompt."""
        return self.turn.said_at, self.turn.session_id, self.turn.seq, self.turn.text.find(self.text)

    def finding(self) -> Finding:
        return Finding(self.id, Place.of(self.turn), self.grounds or "alike", doubtful=self.grounds is None)


class Echo(NamedTuple):
    """A reply's sentence that repeats a name or a number from a withheld one."""

    finding: Finding
    # The id of that sentence.
    origin: str


@dataclass
class Outcome:
    # With the wording that the user's own turns give the claim.
    mark: Mark
    # The likeliest first.
    sentences: list[Assessed]
    turns: Mapping[Place, Spoken]
    # Whether it read every turn that is not archived.
    is_complete: bool
    embedder_failed: bool
    echoes: Sequence[Echo] = ()
    # All of the user's writings, if it read them all, and the number of sessions that it looked in.
    every_writing: tuple[list[Writing], int] | None = None

    def findings(self) -> list[Finding]:
        found = [each.finding() for each in self.sentences if each.grounds]
        found += [echo.finding for echo in self.echoes]
        if self.mark.standing != "forgotten":
            return found
        served = (each for each in self.sentences if not (each.grounds or rules.is_written(each.turn)))
        doubtful = [each for each in served if matching.is_doubtful(each.likeness, each.cosine)]
        return found + [each.finding() for each in doubtful[:_MOST_DOUBTFUL]]


def _add_sources(call: Call, mark: Mark, found: Candidates) -> None:
    """The cited turns, and the turn after each."""
    cited = [place for place in mark.sources if place.seq][-_MOST_SOURCES_READ:]
    places = {place._replace(seq=(place.seq or 0) + step) for place in cited for step in (0, 1)}
    found.turns |= read_places(call, mark, places - found.turns.keys())


def _by_promise(mark: Mark, found: Candidates, texts: Mapping[Place, Text]) -> Iterator[str]:
    """The sentences, with those first whose cosine is likeliest to matter."""
    ranked = []
    for place, text in texts.items():
        turn = found.turns[place]
        is_near = rules.is_cited(mark, turn) or rules.answers_the_claim(mark, turn)
        # A turn without a vector has had no chance to show its meaning.
        of_turn = found.cosines.get(place, matching.DOUBTFUL) + is_near
        ranked += [(of_turn + mark.wording.share(each), turn.said_at, each.text) for each in text.sentences]
    return (sentence for *_, sentence in sorted(ranked, reverse=True))


def _drew_on(call: Call, job: Inquiry, mark: Mark, found: Candidates, replies: Sequence[Spoken]) -> set[Place]:
    """The replies whose context or `recall` held the memory, or may have."""
    places: set[Place] = set()
    replies = [turn for turn in replies if turn.said_at >= mark.served_from] if job.memory else []
    for session in {turn.session for turn in replies}:
        own = [turn for turn in replies if turn.session == session]
        head = found.sessions.get(session)
        if head is None:
            # The record ended with its session. Any context of that time may have held the memory.
            places.update(map(Place.of, own))
            continue
        records = drawn_on_by(call, head, [turn.seq for turn in own])
        for turn in own:
            references = records[turn.seq].references if turn.seq in records else frozenset()
            # A framework that holds the history asks for its context without a session, so none is on record.
            is_unknown = all(each.part == "recalled" for each in references) and turn.said_at > mark.served_from
            is_noted = any(each.type == "memory" and each.sort == job.memory for each in references)
            if is_noted or (is_unknown and mark.withholds):
                places.add(Place.of(turn))
    return places


def _grounds(
    mark: Mark, turn: Spoken, text: Text, cosines: Mapping[str, float], of_turn: float | None, follows: bool
) -> dict[Sentence, Grounds]:
    """`follows` says that the turn is a reply that had the claim before it."""
    wording = mark.wording
    found: dict[Sentence, Grounds] = {}
    # Nobody is shown what a revision marks, so it needs more than one shared word.
    withholds = mark.withholds
    is_short = len(text.sentences) <= matching.SHORT_TURN_SENTENCES
    if withholds and is_short and wording.likeness(text.whole, of_turn) >= matching.ALIKE:
        found = dict.fromkeys(wording.standing_out(text, cosines), "alike")
    for sentence in text.sentences:
        cosine = cosines.get(sentence.text)
        if cosine is None and not follows and wording.has_only_the_verb_in(sentence):
            found.pop(sentence, None)
        elif follows and wording.touched_in(sentence, cosine):
            found[sentence] = "drawn_on"
        elif wording.likeness(sentence, cosine) >= matching.ALIKE and (withholds or wording.has_several_in(sentence)):
            found[sentence] = "alike"
    found = {sentence: grounds for sentence, grounds in found.items() if rules.can_state(mark, turn, sentence)}
    found |= rules.by_hashes(mark, turn, text)
    if rules.is_cited(mark, turn):
        found |= dict.fromkeys(wording.standing_out(text, cosines) or text.sentences, "cited")
    return found


def _echoes(mark: Mark, found: Candidates, texts: Mapping[Place, Text], cosines: Mapping[str, float]) -> set[Sentence]:
    """A cited turn may put the claim in quite other words. Its reply then repeats those, and not the claim's."""
    echoes: set[Sentence] = set()
    for place in mark.sources if mark.withholds else ():
        cited, following = texts.get(place), place._replace(seq=(place.seq or 0) + 1)
        if not (cited and following in texts and rules.is_reply(found.turns[following])):
            continue
        if not mark.wording.standing_out(cited, cosines):
            rare = {stem_of(term) for term in matching.claim_terms(cited.text) if found.frequencies.is_rare(term)}
            echoes.update(each for each in texts[following].sentences if not rare.isdisjoint(each.stems))
    return echoes


def _repeated_particulars(call: Call, mark: Mark, found: Candidates, sentences: Sequence[Assessed]) -> Iterator[Echo]:
    """A claim without sources may name only a subject, as "my salary" does. The reply then repeats the figure."""
    if mark.sources or not mark.withholds:
        return
    origins = []
    for each in sentences:
        if each.grounds == "alike" and each.turn.role == "user" and each.likeness >= matching.ALIKE:
            rare = {term for term in matching.particulars(each.text) if found.frequencies.is_rare(term)}
            if telling := {term for term in rare if len(term) > 1}:
                origins.append((each, telling, Place.of(each.turn)._replace(seq=each.turn.seq + 1)))
    del origins[_MOST_SOURCES_READ:]
    unread = {place for *_, place in origins} - found.turns.keys()
    agents = sorted({each.turn.agent for each, *_ in origins if each.turn.agent})
    turns = found.turns | (read_places(call, changed(mark, agents=agents), unread) if unread else {})
    withheld = {each.id for each in sentences if each.grounds}
    for origin, telling, place in origins:
        reply = turns.get(place)
        if reply is None or not (rules.is_reply(reply) and rules.is_within_reach(mark, reply)):
            continue
        for text in split_sentences(reply.text):
            name = sentence_id(call, reply, text)
            if name not in withheld and not telling.isdisjoint(plain_terms(text)):
                yield Echo(Finding(name, place, "drawn_on"), origin.id)


def _cosine_of_turn(found: Candidates, place: Place, text: Text, cosines: Mapping[str, float]) -> float | None:
    if place in found.cosines:
        return found.cosines[place]
    return max((cosines[each.text] for each in text.sentences if each.text in cosines), default=None)


def _speakers(call: Call, found: Candidates) -> set[str]:
    return {term_hash(call)(stem_of(term)) for term in found.speaker_terms}


def _nearest(
    call: Call, mark: Mark, found: Candidates, texts: Mapping[Place, Text], cosines: Mapping[str, float]
) -> set[Sentence]:
    """The sentences of the turns that stand out from all the others. Among few turns any would, so a word must."""
    if not mark.withholds or mark.reach != "everything":
        return set()
    if found.frequencies.turns < matching.MANY_TURNS:
        return {each for text in texts.values() for each in text.sentences if mark.wording.has_its_subject_in(each)}
    # People say "I" for themselves, so a speaker's name is mostly in the other side's turns.
    wording = mark.wording.without(_speakers(call, found))
    parts: dict[Text | Sentence, float] = {}
    for place, text in texts.items():
        is_by_other = place in found.by_others
        if len(text.sentences) <= matching.SHORT_TURN_SENTENCES:
            cosine = _cosine_of_turn(found, place, text, cosines)
            parts[text] = wording.nearness(text.whole, cosine, is_by_other)
        else:
            parts |= {s: wording.nearness(s, cosines.get(s.text), is_by_other) for s in text.sentences}
    least = matching.least_nearness(parts.values())
    nearest: set[Sentence] = set()
    for part, nearness in parts.items():
        if nearness >= least and isinstance(part, Text):
            nearest.update(wording.standing_out(part, cosines, least=0))
        elif nearness >= least and isinstance(part, Sentence):
            nearest.add(part)
    return nearest


def _doubt(
    call: Call,
    job: Inquiry,
    mark: Mark,
    found: Candidates,
    texts: Mapping[Place, Text],
) -> unsaid.Doubt | None:
    """None for a claim that is taken to have been said."""
    if mark.sources or not mark.withholds:
        return None
    speakers = _speakers(call, found)
    missing = unsaid.unsaid_words(mark.wording.without(speakers), [text.whole for text in texts.values()])
    names = {term_hash(call)(stem_of(term)) for term in matching.name_terms(job.text)}
    return unsaid.Doubt(mark.wording, speakers, lacks_a_name=bool(missing & names)) if missing else None


def _are_near_by_chance(
    doubt: unsaid.Doubt,
    nearest: set[Sentence],
    found: Candidates,
    texts: Mapping[Place, Text],
    cosines: Mapping[str, float],
) -> bool:
    """Among few turns, the nearest were chosen by a telling word and not by their rank."""
    if found.frequencies.turns < matching.MANY_TURNS:
        return False
    for place, text in texts.items():
        own = [each for each in text.sentences if each in nearest]
        is_relevant = any(not doubt.is_beside_the_point(each, cosines.get(each.text)) for each in own)
        if is_relevant and doubt.is_lifted_by(text.whole, _cosine_of_turn(found, place, text, cosines)):
            return False
    return True


def _awaited(found: Candidates, sentences: Sequence[Assessed]) -> dict[str, int]:
    """The sessions in which the user has just named the claim, as in asking to forget it, and awaits the reply."""
    awaited = {}
    for each in sentences:
        head = found.sessions.get(each.turn.session)
        if each.grounds and head and each.turn.seq == head.record.last_user_seq:
            last = found.turns.get(Place.of(each.turn)._replace(seq=head.record.last_seq))
            if last and last.role != "assistant":
                awaited[each.turn.session] = last.seq
    return awaited


def _following(
    call: Call, job: Inquiry, mark: Mark, found: Candidates, texts: Mapping[Place, Text], cosines: Mapping[str, float]
) -> set[Place]:
    """The replies that had the claim before them: in the turn that they answer, or in their context."""
    wording, places, unexplained = mark.wording, set(), []
    for place, text in texts.items():
        turn = found.turns[place]
        if not (rules.is_reply(turn) and any(wording.touched_in(s, cosines.get(s.text)) for s in text.sentences)):
            continue
        before = place._replace(seq=turn.seq - 1)
        asked = texts[before].sentences if before in texts and found.turns[before].role == "user" else []
        is_stated = any(wording.likeness(each, cosines.get(each.text)) >= _SURELY_STATES for each in asked)
        if is_stated or rules.answers_the_claim(mark, turn):
            places.add(place)
        else:
            unexplained.append(turn)
    return places | _drew_on(call, job, mark, found, unexplained)


def _in_turns(
    call: Call, job: Inquiry, mark: Mark, found: Candidates, texts: Mapping[Place, Text], cosines: Mapping[str, float]
) -> list[Assessed]:
    following = _following(call, job, mark, found, texts, cosines)
    nearest, echoes = _nearest(call, mark, found, texts, cosines), _echoes(mark, found, texts, cosines)
    by_others: dict[Sentence, Grounds] = dict.fromkeys(nearest, "alike")
    by_others |= dict.fromkeys(echoes, "drawn_on")
    doubt = _doubt(call, job, mark, found, texts)
    by_chance = doubt is not None and _are_near_by_chance(doubt, nearest, found, texts, cosines)
    sentences = []
    for place, text in texts.items():
        turn = found.turns[place]
        own = _grounds(mark, turn, text, cosines, _cosine_of_turn(found, place, text, cosines), place in following)
        for each in text.sentences:
            cosine, grounds = cosines.get(each.text), own.get(each) or by_others.get(each)
            likeness = mark.wording.likeness(each, cosine)
            if not (grounds or likeness > 0):
                continue
            assessed = Assessed(turn, each.text, sentence_id(call, turn, each.text), likeness, grounds, cosine)
            is_guess = grounds == "alike" and each not in rules.by_hashes(mark, turn, text)
            if doubt and is_guess and ((by_chance and each not in own) or doubt.is_beside_the_point(each, cosine)):
                assessed = assessed._replace(grounds=None, is_spared=True)
            sentences.append(assessed)
    return sentences


def _texts_of(mark: Mark, gathered: Gathered, characters: int) -> tuple[dict[Spoken, Writing], bool]:
    """Their texts that are within the mark's reach, and whether those are all."""
    found, is_complete = {}, gathered.is_complete
    for writing in (each.read_by(mark.owner) for each in gathered.writings):
        for turn in (writing.as_turn(text) for text in writing.texts):
            if len(turn.text) > characters:
                is_complete = False
            elif rules.is_within_reach(mark, turn):
                characters -= len(turn.text)
                found[turn] = writing
    return found, is_complete


def _grounds_in_writing(wording: Wording, sentence: Sentence, cosine: float | None, follows: bool) -> Grounds | None:
    if wording.has_only_the_verb_in(sentence) and (cosine or 0) < matching.SAME_OBJECT:
        return None
    if wording.likeness(sentence, cosine) >= matching.ALIKE:
        return "alike"
    return "drawn_on" if follows and wording.touched_in(sentence, cosine) else None


def _in_writings(
    call: Call, job: Inquiry, mark: Mark, writings: Mapping[Spoken, Writing], embed: Embed
) -> tuple[list[Assessed], bool]:
    """Their sentences, and whether the embedder failed."""
    hashed, wording = term_hash(call), mark.wording
    texts = {turn: Text(turn.text, hashed) for turn in writings}
    by_promise = sorted((each for text in texts.values() for each in text.sentences), key=wording.share, reverse=True)
    embedded = embed(sentence.text for sentence in by_promise)
    assessed = []
    for turn, text in texts.items():
        follows = bool(job.memory) and turn.said_at > mark.served_from and not writings[turn].is_stated
        by_hashes = rules.by_hashes(mark, turn, text)
        for each in text.sentences:
            cosine = embedded.get(each.text, 0) if embedded else None
            grounds = by_hashes.get(each) or _grounds_in_writing(wording, each, cosine, follows)
            likeness = wording.likeness(each, cosine)
            if grounds or likeness > 0:
                assessed.append(
                    Assessed(turn, each.text, sentence_id(call, turn, each.text), likeness, grounds, cosine)
                )
    return assessed, embedded is None


def examine(
    call: Call,
    job: Inquiry,
    mark: Mark,
    query: EmbeddedQuery,
    embedder: Embedder | None,
    effort: Effort,
    *,
    neighbours: bool = False,
) -> Outcome:
    found = gather(call, mark, query, job.phrases, effort, neighbours=neighbours)
    _add_sources(call, mark, found)
    hashed = term_hash(call)
    mark = changed(mark, wording=Wording.of(job.text, hashed, found.frequencies))
    texts = {
        place: Text(turn.text, hashed)
        for place, turn in found.turns.items()
        if rules.is_within_reach(mark, turn) or rules.is_cited(mark, turn) or rules.answers_the_claim(mark, turn)
    }
    embed = partial(meaning.cosines, embedder, query, most=effort.embedded)
    embedded = embed(_by_promise(mark, found, texts))
    cosines = dict(embedded or {})
    for place, text in texts.items():
        # A sentence that was not embedded is taken to be as near as its turn, and else as unrelated.
        for sentence in text.sentences if embedded or place in found.cosines else ():
            cosines.setdefault(sentence.text, found.cosines.get(place, 0))
    sentences = _in_turns(call, job, mark, found, texts, cosines)
    mark = changed(mark, awaited=_awaited(found, sentences) | mark.awaited)
    outcome = Outcome(mark, sentences, found.turns, found.is_complete, embedded is None)
    outcome.echoes = list(_repeated_particulars(call, mark, found, sentences))
    if effort.writings:
        gathered = gathering.gather(call, Wanted(list(found.sessions.values()), effort.writings, query))
        if gathered.is_complete and found.has_every_session:
            outcome.every_writing = gathered.writings, len(found.sessions)
        writings, are_all = _texts_of(mark, gathered, effort.characters)
        in_writings, embedder_failed = _in_writings(call, job, mark, writings, embed)
        outcome.sentences += in_writings
        outcome.is_complete &= are_all
        outcome.embedder_failed |= embedder_failed
    outcome.sentences.sort(key=lambda each: (-each.likeness, each.order))
    return outcome
