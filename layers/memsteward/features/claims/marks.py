"""The verdict of a user's marks on a turn. A turn is never rewritten, so whoever uses one asks here first."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from memsteward.features.claims import rules
from memsteward.features.claims.documents import Documents, Fate
from memsteward.features.claims.records import (
    KEPT_TERMS,
    RESTORABLE,
    WRITTEN,
    Finding,
    Mark,
    MarksToken,
    Place,
    lineage_of,
    marks_area,
    sentence_id,
    term_hash,
    token_key,
    whole_turn_id,
)
from memsteward.features.claims.words import Hash, Sentence, Text, distinct_stems
from memsteward.features.claims.writings import Cut, Writing, as_served, cut_value, shows_name, written
from memsteward.features.sessions.records import Head, SessionDetails, SummaryRecord
from memsteward.features.sessions.scratch import NoteRecord
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, load, load_many, random_id, ref_of, scan
from memsteward.models.forgetting import Grounds

_MEMORY_PER_STORED_BYTE = 8
_KEPT_VERDICTS, _BYTES_PER_VERDICT = 2000, 500
_BYTES_PER_TERM = 200
_SHORT_CHARACTERS = 4000


class Effect(NamedTuple):
    """What one mark does to one sentence."""

    id: str
    text: str
    # Where it starts in its turn.
    start: int
    grounds: Grounds
    mark: Mark

    @property
    def withholds(self) -> bool:
        return self.mark.withholds


@dataclass(frozen=True)
class Verdict:
    effects: list[Effect]
    # The turn without its withheld sentences.
    text: str
    # The same without its superseded sentences too, which is what a summary may repeat.
    current_text: str
    # What became of a document that the turn drew on. It holds for the whole turn.
    fate: Fate | None = None
    # For a text of a writing, `text` with its superseded sentences marked.
    marked_text: str = ""

    @property
    def withheld(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.withholds]

    @cached_property
    def withheld_stems(self) -> set[str]:
        return set().union(*(distinct_stems(effect.text) for effect in self.withheld))

    @cached_property
    def served_stems(self) -> set[str]:
        return distinct_stems(self.text)

    @cached_property
    def superseded_by(self) -> Mark | None:
        """Of the marks that supersede a sentence that is still served, the earliest."""
        gone = {effect.start for effect in self.withheld}
        marks = (each.mark for each in self.effects if each.mark.standing == "superseded" and each.start not in gone)
        return min(marks, key=lambda mark: mark.until or 0, default=None)


def summary_as_turn(head: Head, summary: SummaryRecord, part: str | None = None) -> Spoken:
    record, text = head.record, summary.text if part is None else part
    return Spoken(record.id, record.incarnation, summary.to_seq, rules.SUMMARY, text, record.agent, summary.updated_at)


def _with_its_memory(mark: Mark, final: Mark | None) -> Mark:
    """An earlier claim of a memory that was forgotten is forgotten too, and from the same moment."""
    if final is None or final is mark:
        return mark
    last_seqs = mark.last_seqs | final.last_seqs
    return changed(mark, standing="forgotten", at=final.at, until=None, change=None, last_seqs=last_seqs)


class Marks:
    def __init__(self, marks: Iterable[Mark] = ()) -> None:
        stored = list(marks)
        final = {lineage_of(mark.claim): mark for mark in stored if mark.whole_memory}
        self.all = [_with_its_memory(mark, final.get(lineage_of(mark.claim))) for mark in stored]
        self.withholding = [mark for mark in self.all if mark.withholds]
        self.withholds = bool(self.withholding)
        self._owners = {mark.owner for mark in self.all if mark.standing != "cited"}
        self.supersedes = any(mark.standing == "superseded" for mark in self.all)
        self.affect_writings = self.withholds or self.supersedes
        # These hold positions in `all`, so that a turn is held only against the marks that can affect it.
        self._by_session_id: dict[str, set[int]] = defaultdict(set)
        self._by_session: dict[str, set[int]] = defaultdict(set)
        self._by_word: dict[str, set[int]] = defaultdict(set)
        self._by_first_word: dict[str, set[int]] = defaultdict(set)
        self._findings: dict[tuple[str, int | None], dict[int, list[Finding]]] = defaultdict(dict)
        # By the id of a sentence in a writing.
        self._written: dict[str, dict[int, Finding]] = defaultdict(dict)
        for number, mark in enumerate(self.all):
            self._index(number, mark)
        self._verdicts: dict[tuple[object, ...], Verdict | None] = {}
        # The tenant's `term_hash` once it is needed, which remembers the usual words.
        self._hashes: list[Hash] = []
        self._id = random_id()
        self._documents: Documents | None = None

    def with_documents(self, documents: Documents) -> "Marks":
        """Marks are kept between requests, and what one request knows of documents is not."""
        marks = copy(self)
        marks._documents = documents
        return marks

    def only(self, claim: str) -> "Marks":
        return Marks(mark for mark in self.all if mark.claim == claim)

    def documents(self, call: Call) -> Documents:
        return self._documents or Documents(call)

    def _index(self, number: int, mark: Mark) -> None:
        for place in mark.sources:
            self._by_session_id[place.session_id].add(number)
        for session in mark.awaited:
            self._by_session[session].add(number)
        for finding in mark.findings:
            if finding.doubtful:
                continue
            if finding.place == WRITTEN:
                self._written[finding.id][number] = finding
            else:
                self._findings[finding.place.session, finding.place.seq].setdefault(number, []).append(finding)
        if mark.standing == "cited" or mark.reach == "sources":
            return
        for phrase in mark.phrases:
            self._by_first_word[phrase.first_word].add(number)
        # A superseded sentence must hold a word that only the old claim has, if there is one.
        old_words = mark.change.old_only if mark.change and not mark.change.by_order else []
        for word in old_words or mark.wording.weights:
            self._by_word[word].add(number)

    def _bearing_on(self, turn: Spoken, text: Text) -> set[int]:
        numbers = {*self._by_session_id.get(turn.session_id, ()), *self._by_session.get(turn.session, ())}
        words = text.whole.words & self._by_word.keys() if self._by_word else ()
        for number in set().union(*(self._by_word[word] for word in words)) - numbers:
            if self.all[number].wording.may_be_stated_in(text.whole):
                numbers.add(number)
        for word in text.word_positions if self._by_first_word else ():
            numbers.update(self._by_first_word.get(word, ()))
        return numbers

    def _findings_in(self, call: Call, turn: Spoken, text: Text) -> dict[int, list[Finding]]:
        """By the number of their mark."""
        if turn.role != rules.SUMMARY:
            return self._findings.get((turn.session, turn.seq), {})
        found: dict[int, list[Finding]] = defaultdict(list)
        for sentence in text.sentences if self._written and rules.is_written(turn) else ():
            for number, finding in self._written.get(sentence_id(call, turn, sentence.text), {}).items():
                if rules.reaches_writing(self.all[number], turn):
                    found[number].append(finding)
        return found

    def _affected(
        self, call: Call, mark: Mark, findings: list[Finding], turn: Spoken, text: Text, is_part: bool
    ) -> list[Effect]:
        found = rules.by_hashes(mark, turn, text)
        is_cited = rules.is_cited(mark, turn)
        if not (found or findings or is_cited):
            return []
        ids = {sentence: sentence_id(call, turn, sentence.text) for sentence in text.sentences}
        effects = {sentence: (ids[sentence], grounds) for sentence, grounds in found.items()}
        if is_cited and not any(finding.grounds == "cited" for finding in findings):
            cited = mark.wording.most_alike(text, {}) if is_part else rules.cited_sentences(mark, text)
            effects |= {sentence: (ids[sentence], "cited") for sentence in cited}
        effects = {each: (id_, why) for each, (id_, why) in effects.items() if not mark.has_let_go(id_, why)}
        for finding in findings:
            if mark.has_let_go(finding.id, finding.grounds):
                continue
            matching = [sentence for sentence in text.sentences if ids[sentence] == finding.id]
            # A finding that matches no sentence is for the whole turn, or the turn reads differently here.
            for sentence in matching or ([] if is_part else text.sentences):
                if sentence not in effects or effects[sentence][1] in RESTORABLE:
                    effects[sentence] = (finding.id, finding.grounds)
        return [Effect(id_, each.text, each.start, grounds, mark) for each, (id_, grounds) in effects.items()]

    def _make_verdict(self, call: Call, turn: Spoken, is_part: bool) -> Verdict | None:
        if not self._hashes:
            self._hashes.append(term_hash(call))
        text = Text(turn.text, self._hashes[0])
        findings = self._findings_in(call, turn, text)
        effects = []
        for number in sorted(self._bearing_on(turn, text) | findings.keys()):
            effects += self._affected(call, self.all[number], findings.get(number, []), turn, text, is_part)
        if not effects:
            return None
        effects.sort(key=lambda effect: effect.start)
        withheld = _sentences_of(text, (effect for effect in effects if effect.withholds))
        superseded = _sentences_of(text, (effect for effect in effects if effect.mark.standing == "superseded"))
        marked = as_served(text, withheld, superseded) if rules.is_written(turn) else ""
        return Verdict(effects, text.without(withheld), text.without([*withheld, *superseded]), marked_text=marked)

    def verdict(self, call: Call, turn: Spoken, *, is_part: bool = False) -> Verdict | None:
        """None if nothing affects the turn. With `is_part`, the text is one block of it, or a tool's argument."""
        verdict = self._verdict_of_marks(call, turn, is_part)
        fate = self.documents(call).fate_of(turn) if turn.documents and turn.text else None
        if fate is None:
            return verdict
        verdict = verdict or Verdict([], turn.text, turn.text)
        return Verdict(verdict.effects, verdict.text if fate.standing == "superseded" else "", "", fate)

    def _verdict_of_marks(self, call: Call, turn: Spoken, is_part: bool) -> Verdict | None:
        if not (self.all and turn.text):
            return None
        key = (turn.session, turn.seq, turn.role, turn.agent, turn.said_at, hash(turn.text), is_part)
        if key in self._verdicts:
            return self._verdicts[key]
        if len(turn.text) > _SHORT_CHARACTERS:
            return self._verdict_on_long_turn(call, turn, is_part, (self._id, *key))
        found = self._make_verdict(call, turn, is_part)
        if len(self._verdicts) < _KEPT_VERDICTS:
            self._verdicts[key] = found
        return found

    def _verdict_on_long_turn(self, call: Call, turn: Spoken, is_part: bool, key: tuple[object, ...]) -> Verdict | None:
        """It is the slowest to make and the largest, so it is kept where its size is counted."""
        kept: tuple[Verdict | None] | None = call.backend.cache.get(key)
        if kept is None:
            kept = (self._make_verdict(call, turn, is_part),)
            size = _BYTES_PER_VERDICT + (_MEMORY_PER_STORED_BYTE * len(turn.text) if kept[0] else 0)
            call.backend.cache.put(key, kept, size)
        return kept[0]

    def withholds_since(self, turn: Spoken) -> bool:
        """Whether anything that the turn's agent could see has been withheld since it was said."""
        return any(mark.binds(turn.agent) and turn.said_at <= mark.at for mark in self.withholding)

    def withholds_whole(self, call: Call, turn: Spoken) -> bool:
        """Whether a mark withholds the turn as such, whatever it says."""
        whole = whole_turn_id(call, Place.of(turn))
        for number, findings in self._findings.get((turn.session, turn.seq), {}).items():
            if self.all[number].withholds and any(finding.id == whole for finding in findings):
                return True
        cited_by = (self.all[number] for number in self._by_session_id.get(turn.session_id, ()))
        return any(mark.by_turn and mark.withholds and rules.is_cited(mark, turn) for mark in cited_by)

    def served_text(self, call: Call, turn: Spoken, *, is_part: bool = False) -> str:
        verdict = self.verdict(call, turn, is_part=is_part) if self.withholds or turn.documents else None
        return verdict.text if verdict else turn.text

    def current_text(self, call: Call, turn: Spoken) -> str:
        verdict = self.verdict(call, turn)
        return verdict.current_text if verdict else turn.text

    def summary_text(self, call: Call, head: Head, summary: SummaryRecord, part: str | None = None) -> str:
        """A summary is rebuilt when a turn in it is found. This also covers one that alone states the claim."""
        if not self.documents(call).still_hold(summary.documents):
            return ""
        return self.current_text(call, summary_as_turn(head, summary, part))

    def cutter(self, call: Call, written_at: float, agent: str | None) -> Cut:
        """For the texts of one writing."""

        def cut(text: str) -> str:
            verdict = self.verdict(call, written(text, written_at, agent)) if self.affect_writings else None
            return verdict.marked_text if verdict else text

        return cut

    def goal_text(self, call: Call, head: Head, details: SessionDetails) -> str:
        return self.cutter(call, details.goal_set_at, head.record.agent)(details.goal or "")

    def shows_note(self, call: Call, head: Head, note: NoteRecord) -> bool:
        return shows_name(note.key, self.cutter(call, note.life.renewed_at, head.record.agent))

    def note_value(self, call: Call, head: Head, note: NoteRecord, value: object) -> object:
        cut = self.cutter(call, note.life.renewed_at, head.record.agent)
        return cut_value(value, cut, note.key) if self.affect_writings else value

    def withheld_from(self, call: Call, writing: Writing) -> list[Effect]:
        return [effect for effect in self.effects_on(call, writing) if effect.withholds]

    def effects_on(self, call: Call, writing: Writing) -> list[Effect]:
        """What is withheld of a writing from any of its readers, or is marked for them as superseded."""
        effects: list[Effect] = []
        for reader in {writing.read_by(agent).agent for agent in self._owners}:
            for text in dict.fromkeys([*writing.texts, *writing.names]):
                verdict = self.verdict(call, writing.as_turn(text)._replace(agent=reader))
                effects += verdict.effects if verdict else ()
        if writing.is_stated:
            # A claim has its own time of validity, and a mark that is only for replies does not reach it.
            return [effect for effect in effects if effect.withholds and effect.mark.reach != "replies"]
        return [effect for effect in effects if effect.mark.standing != "cited"]

    def withholds_at(self, call: Call, place: Place, sentences: Collection[str]) -> bool:
        """Whether one of a turn's sentences with these ids was found and is withheld; without ids, whether any is."""
        ids = {*sentences, whole_turn_id(call, place)}
        for number, findings in self._findings.get((place.session, place.seq), {}).items():
            mark = self.all[number]
            held = [each.id for each in findings if not mark.has_let_go(each.id, each.grounds)]
            if mark.withholds and any(name in ids or not sentences for name in held):
                return True
        return False

    def learnable_text(self, call: Call, turn: Spoken) -> str:
        """A user's sentence that only repeats a replaced claim is still read, since the rest of it may be new."""
        verdict = self.verdict(call, turn)
        if verdict is None:
            return turn.text
        if verdict.fate:
            return ""
        is_users = turn.role == "user"
        barred = (each for each in verdict.effects if each.withholds or each.grounds == "cited" or not is_users)
        text = Text(turn.text, term_hash(call))
        return text.without(_sentences_of(text, barred))

    def forgotten_since(self, call: Call, claim: str, stated_at: float) -> bool:
        """Whether a claim that was stated at this time was forgotten afterwards."""
        text = Text(claim, term_hash(call))
        for mark in self.all:
            bars_learning = mark.standing == "forgotten" and (mark.reach == "everything" or mark.bars_learning)
            applies = bars_learning and stated_at < mark.stated_until
            if not (applies and mark.binds(call.caller.agent)):
                continue
            if text.naming(mark.phrases) or mark.wording.share(text.whole) == 1:
                return True
        return False


def _sentences_of(text: Text, effects: Iterable[Effect]) -> list[Sentence]:
    starts = {effect.start for effect in effects}
    return [sentence for sentence in text.sentences if sentence.start in starts]


class _Cached(NamedTuple):
    revision: str
    by_ref: dict[str, Stored[Mark]]
    marks: Marks
    # Those that were read while a transaction was only partly visible.
    outdated: set[str]

    def refs_to_read(self, token: Stored[MarksToken]) -> set[str] | None:
        """None if the token no longer tells which marks were written since."""
        changes = set() if self.revision == token.item.revision else token.record.refs_since(self.revision)
        return None if changes is None else changes | self.outdated


def read_marks(call: Call) -> Marks:
    return _stored_marks(call).with_documents(Documents(call))


def _stored_marks(call: Call) -> Marks:
    """One read, unless a mark was written since this process last asked."""
    area = marks_area(call)
    token = load(call.table, MarksToken, token_key(call))
    if token is None:
        return Marks()
    cached: _Cached | None = call.backend.cache.get(area)
    refs = cached.refs_to_read(token) if cached else None
    if cached and refs is not None:
        if not refs:
            return cached.marks
        by_ref = {ref: mark for ref, mark in cached.by_ref.items() if ref not in refs}
        by_ref |= {ref_of(key): mark for key, mark in load_many(call.table, Mark, map(area.head, refs)).items()}
    else:
        by_ref = {ref_of(mark.key): mark for mark in scan(call.table, Mark, area.heads)}
    read = {ref: by_ref[ref].item if ref in by_ref else None for ref in token.record.replaced()}
    outdated = {ref for ref, item in read.items() if token.record.outdates(ref, item)}
    marks = Marks(mark.record for mark in by_ref.values())
    size = _MEMORY_PER_STORED_BYTE * sum(len(mark.item.fields) for mark in by_ref.values())
    size += _KEPT_VERDICTS * _BYTES_PER_VERDICT + KEPT_TERMS * _BYTES_PER_TERM
    call.backend.cache.put(area, _Cached(token.item.revision, by_ref, marks, outdated), size)
    return marks
