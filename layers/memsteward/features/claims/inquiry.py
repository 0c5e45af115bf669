"""The inquiry into a claim: which sentences state it. It runs while the claim's text is still at hand."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from pydantic import Field

from memsteward.features.claims import gathering, matching, meaning, replies, rules, unsaid
from memsteward.features.claims.candidates import Assessed, Candidates, Effort, find_candidates
from memsteward.features.claims.matching import ALIKE, DOUBTFUL, DOUBTFUL_MEANING, Wording
from memsteward.features.claims.places import read_places
from memsteward.features.claims.records import Finding, Mark, Place, sentence_id, term_hash
from memsteward.features.claims.words import Sentence, Text
from memsteward.features.claims.writings import Gathered, Wanted, Writing
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.call import Call
from memsteward.kernel.records import changed
from memsteward.kernel.transaction import Job
from memsteward.models.forgetting import Grounds
from memsteward.ports import Embedder
from memsteward.retrieval.query import EmbeddedQuery

_MOST_DOUBTFUL, _MOST_SOURCES_READ = 20, 40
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


@dataclass
class Outcome:
    # With the wording that the user's own turns give the claim.
    mark: Mark
    # The likeliest first.
    sentences: list[Assessed]
    echoes: list[replies.Echo]
    turns: Mapping[Place, Spoken]
    # Whether it read every turn that is not archived.
    is_complete: bool
    embedder_failed: bool
    # All of the user's writings, if it read them all, and the number of sessions that it looked in.
    every_writing: tuple[list[Writing], int] | None = None

    def findings(self) -> list[Finding]:
        found = [each.finding() for each in self.sentences if each.grounds]
        found += [echo.finding for echo in self.echoes]
        if self.mark.standing != "forgotten":
            return found
        served = (each for each in self.sentences if not (each.grounds or rules.is_written(each.turn)))
        doubtful = [each for each in served if each.likeness >= DOUBTFUL or (each.cosine or 0) >= DOUBTFUL_MEANING]
        return found + [each.finding() for each in doubtful[:_MOST_DOUBTFUL]]


def _add_texts(call: Call, mark: Mark, found: Candidates) -> None:
    """Read the cited turns and the turn after each too, and split all that the mark can affect into sentences."""
    cited = [place for place in mark.sources if place.seq][-_MOST_SOURCES_READ:]
    places = {place.later(step) for place in cited for step in (0, 1)}
    found.turns |= read_places(call, mark, places - found.turns.keys())
    hashed = term_hash(call)
    for place, turn in found.turns.items():
        if rules.is_within_reach(mark, turn) or rules.is_cited(mark, turn) or rules.answers_the_claim(mark, turn):
            found.texts[place] = Text(turn.text, hashed)


def _add_cosines(mark: Mark, found: Candidates, embed: Embed) -> bool:
    """Embed those sentences first whose cosine is likeliest to matter. Returns whether the embedder failed."""
    ranked = []
    for place, text in found.texts.items():
        turn = found.turns[place]
        # A turn without a vector has had no chance to show its meaning.
        of_turn = found.turn_cosines.get(place, DOUBTFUL)
        if rules.is_cited(mark, turn) or rules.answers_the_claim(mark, turn):
            of_turn += 1
        ranked += [(of_turn + mark.wording.share(each), turn.said_at, each.text) for each in text.sentences]
    embedded = embed(sentence for *_, sentence in sorted(ranked, reverse=True))
    found.cosines = dict(embedded or {})
    for place, text in found.texts.items():
        # A sentence that was not embedded is taken to be as near as its turn, and else as unrelated.
        if embedded or place in found.turn_cosines:
            for sentence in text.sentences:
                found.cosines.setdefault(sentence.text, found.turn_cosines.get(place, 0))
    return embedded is None


def _nearest(mark: Mark, found: Candidates) -> set[Sentence]:
    """The sentences of the turns that stand out from all the others. Among few turns any would, so a word must."""
    if not mark.withholds or mark.reach != "everything":
        return set()
    if not found.frequencies.has_many_turns:
        sentences = (each for text in found.texts.values() for each in text.sentences)
        return set(filter(mark.wording.has_its_subject_in, sentences))
    # People say "I" for themselves, so a speaker's name is mostly in the other side's turns.
    wording = mark.wording.without(found.speakers)
    of_turns: dict[Text, float] = {}
    of_sentences: dict[Sentence, float] = {}
    for place, text in found.texts.items():
        is_by_other = place in found.by_others
        if len(text.sentences) <= matching.SHORT_TURN_SENTENCES:
            of_turns[text] = wording.nearness(text.whole, found.cosine_of_turn(place), is_by_other)
        else:
            of_sentences |= {s: wording.nearness(s, found.cosines.get(s.text), is_by_other) for s in text.sentences}
    best = max([*of_turns.values(), *of_sentences.values()], default=0)
    least = max(matching.LEAST_NEARNESS, matching.NEAR_THE_BEST * best)
    nearest = {sentence for sentence, nearness in of_sentences.items() if nearness >= least}
    for text, nearness in of_turns.items():
        if nearness >= least:
            nearest.update(wording.most_alike(text, found.cosines, least=0))
    return nearest


def _guesses(mark: Mark, found: Candidates, place: Place, follows: bool) -> dict[Sentence, Grounds]:
    """What a turn's own words and meaning suggest. `follows` says that it is a reply that had the claim before it."""
    wording, turn, text = mark.wording, found.turns[place], found.texts[place]
    guesses: dict[Sentence, Grounds] = {}
    is_short = len(text.sentences) <= matching.SHORT_TURN_SENTENCES
    if mark.withholds and is_short and wording.likeness(text.whole, found.cosine_of_turn(place)) >= ALIKE:
        guesses = dict.fromkeys(wording.most_alike(text, found.cosines), "alike")
    for sentence in text.sentences:
        cosine = found.cosines.get(sentence.text)
        if cosine is None and not follows and wording.has_only_the_verb_in(sentence):
            guesses.pop(sentence, None)
        elif follows and wording.touched_in(sentence, cosine):
            guesses[sentence] = "drawn_on"
        # Nobody is shown what a revision marks, so it needs more than one shared word.
        elif wording.likeness(sentence, cosine) >= ALIKE and (mark.withholds or wording.has_several_in(sentence)):
            guesses[sentence] = "alike"
    return {sentence: grounds for sentence, grounds in guesses.items() if rules.can_state(mark, turn, sentence)}


def _in_turns(call: Call, job: Inquiry, mark: Mark, found: Candidates) -> Iterator[Assessed]:
    following, nearest = replies.following(call, job.memory, mark, found), _nearest(mark, found)
    # What only the other turns suggest of a sentence.
    by_comparison: dict[Sentence, Grounds] = dict.fromkeys(nearest, "alike")
    by_comparison |= dict.fromkeys(replies.repeating_a_source(mark, found), "drawn_on")
    doubt = unsaid.doubt_about(call, job.text, mark, found)
    by_chance = doubt is not None and doubt.are_near_by_chance(nearest, found)
    for place, text in found.texts.items():
        turn = found.turns[place]
        by_hashes = rules.by_hashes(mark, turn, text)
        own = _guesses(mark, found, place, place in following) | by_hashes
        if rules.is_cited(mark, turn):
            own |= dict.fromkeys(mark.wording.most_alike(text, found.cosines) or text.sentences, "cited")
        for each in text.sentences:
            cosine, grounds = found.cosines.get(each.text), own.get(each) or by_comparison.get(each)
            likeness = mark.wording.likeness(each, cosine)
            if not (grounds or likeness > 0):
                continue
            assessed = Assessed(turn, each.text, sentence_id(call, turn, each.text), likeness, grounds, cosine)
            is_guess = grounds == "alike" and each not in by_hashes
            if doubt and is_guess and ((by_chance and each not in own) or doubt.is_beside_the_point(each, cosine)):
                assessed = assessed._replace(grounds=None, is_spared=True)
            yield assessed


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
    if wording.likeness(sentence, cosine) >= ALIKE:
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
                name = sentence_id(call, turn, each.text)
                assessed.append(Assessed(turn, each.text, name, likeness, grounds, cosine))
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
    found = find_candidates(call, mark, query, job.phrases, effort, neighbours=neighbours)
    mark = changed(mark, wording=Wording.of(job.text, term_hash(call), found.frequencies))
    embed = partial(meaning.cosines, embedder, query, most=effort.embedded)
    _add_texts(call, mark, found)
    embedder_failed = _add_cosines(mark, found, embed)
    sentences = list(_in_turns(call, job, mark, found))
    mark = changed(mark, awaited=replies.awaited(found, sentences) | mark.awaited)
    echoes = list(replies.echoes(call, mark, found, sentences))
    outcome = Outcome(mark, sentences, echoes, found.turns, found.is_complete, embedder_failed)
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
