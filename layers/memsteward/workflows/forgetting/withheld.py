"""Listing what is withheld, restoring a guess, and deleting a sentence's turn from the transcript."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

from memsteward.errors import ConflictError, ForbiddenError, InvalidRequestError, NotFoundError
from memsteward.features.claims.marking import load_mark, save_mark
from memsteward.features.claims.marks import Effect, Marks, read_marks
from memsteward.features.claims.places import read_places
from memsteward.features.claims.records import RESTORABLE, Mark, Place, lineage_of
from memsteward.features.claims.writings import Writing
from memsteward.features.memories import siblings
from memsteward.features.memories.records import MemoryHead, WithheldFor, is_listed
from memsteward.features.memories.scope import ScopeView
from memsteward.features.notebooks.authors import follow_marks
from memsteward.features.notebooks.derived import withheld_entries
from memsteward.features.sessions.records import find_session
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel import paging
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, ref_of
from memsteward.kernel.transaction import Transaction, earlier_result, no_answer, transact
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, as_time
from memsteward.models.forgetting import Grounds, Withheld
from memsteward.workflows.forgetting.operations import delete_turn
from memsteward.workflows.forgetting.writings import every_writing, surveyed_writings, writings_to_list
from memsteward.workflows.transcript.turns import withheld_in

SHOWN_CHARACTERS = 500
_MEMORY, _NOTEBOOK, _WRITING = "memory.", "notebook.", "writing."
_PLACE_OF_A_WRITING = ("type", "key", "session_id", "project", "scope", "namespace", "agent")
_ID = re.compile(r"[0-9a-z.-]{1,200}")


def _not_found() -> NotFoundError:
    return NotFoundError("Nothing is withheld under this id; it may have been restored or deleted.")


def _entry(withheld_id: str, text: str, why: WithheldFor, **where: Any) -> Withheld:
    """`where` has its type, and the fields by which a thing of that type is found."""
    return Withheld(
        id=withheld_id,
        text=text[:SHOWN_CHARACTERS],
        standing=why.standing,
        evidence=why.grounds,
        restorable=why.grounds in RESTORABLE,
        withheld_at=as_time(why.at),
        **where,
    )


def sentences_withheld(call: Call, marks: Marks, mark: Mark, places: Collection[Place]) -> Iterator[Withheld]:
    """Those that the mark withholds at these places, in the turns that the caller may read."""
    turns = read_places(call, mark, places)
    for turn in (turns[place] for place in places if place in turns and call.caller.lists(turns[place].agent)):
        where = {"session_id": turn.session_id, "seq": turn.seq, "role": turn.role, "agent": turn.agent}
        for sentence, effect in withheld_in(call, marks, turn, mark.claim):
            entry = _entry(sentence.id, sentence.text, WithheldFor.of(mark, effect.grounds), type="turn", **where)
            # Another mark may withhold the same sentence on firmer grounds.
            entry.restorable = sentence.restorable
            yield entry


def memories_withheld(call: Call, claim: str | None = None) -> list[Withheld]:
    found = []
    for memory in siblings.withheld_memories(call):
        record = memory.head.record
        if claim in (None, *record.withheld_by) and is_listed(call, record):
            firmest = min(record.withheld_by.values(), key=lambda why: why.grounds in RESTORABLE)
            where = {"key": record.key, "scope": record.scope, "agent": record.agent}
            found.append(_entry(_MEMORY + ref_of(memory.head.key), memory.text, firmest, type="memory", **where))
    return found


def notebook_entries_withheld(call: Call, marks: Marks, claim: str | None = None) -> list[Withheld]:
    """Those that were learnt from a withheld sentence, each under the earliest mark that withholds it."""
    if not withheld_entries(call, marks):
        return []
    found: dict[str, Withheld] = {}
    withholding = [mark for mark in marks.withholding if claim in (None, mark.claim)]
    for mark in sorted(withholding, key=lambda mark: mark.at):
        for project, entry in withheld_entries(call, marks.only(mark.claim)):
            entry_id = _NOTEBOOK + call.tenant.ref("notebook_entry", f"{project}#{entry.key}")
            why = WithheldFor.of(mark, "alike")
            shown = _entry(entry_id, entry.text, why, type="notebook_entry", key=entry.key, project=project)
            shown.restorable = False
            found.setdefault(entry_id, shown)
    return list(found.values())


def _in_writings(call: Call, marks: Marks, writings: Iterable[Writing]) -> Iterator[tuple[Writing, list[Effect]]]:
    """Each withheld sentence of the writings that the caller may read, with what each mark does to it."""
    for writing in writings:
        is_common = writing.agent is None and (writing.project or writing.type == "memory_version")
        if not (is_common or call.caller.lists(writing.agent)):
            continue
        by_sentence: dict[str, list[Effect]] = defaultdict(list)
        for effect in marks.withheld_from(call, writing):
            if effect.mark.owner is None or call.caller.lists(effect.mark.owner):
                by_sentence[effect.id].append(effect)
        yield from ((writing, effects) for effects in by_sentence.values())


def writings_withheld(call: Call, marks: Marks, writings: Iterable[Writing], lineage: str = "") -> list[Withheld]:
    """In the order of their ids. A sentence has one id wherever it is written, so its first place stands for all."""
    found: dict[str, Withheld] = {}
    for writing, effects in _in_writings(call, marks, writings):
        if lineage and all(lineage_of(effect.mark.claim) != lineage for effect in effects):
            continue
        firmest = min(effects, key=lambda effect: effect.grounds in RESTORABLE)
        where = {name: getattr(writing, name) for name in _PLACE_OF_A_WRITING}
        shown = _entry(_WRITING + firmest.id, firmest.text, WithheldFor.of(firmest.mark, firmest.grounds), **where)
        found.setdefault(shown.id, shown)
    return [found[name] for name in sorted(found)]


def _every_entry(call: Call, after: str) -> Iterator[Withheld]:
    """In the order of their ids. A sentence that several marks withhold is listed under the first."""
    marks = read_marks(call)
    listed: set[str] = set()
    for mark in sorted(marks.withholding, key=lambda mark: mark.claim):
        if mark.claim < after.partition(".")[0]:
            listed.update(
                each.id for each in mark.findings if not (each.doubtful or mark.has_let_go(each.id, each.grounds))
            )
            continue
        for entry in sorted(sentences_withheld(call, marks, mark, mark.places), key=lambda entry: entry.id):
            name = entry.id.partition(".")[2]
            if entry.id > after and name not in listed:
                yield entry
            listed.add(name)
    others = [*memories_withheld(call), *notebook_entries_withheld(call, marks)]
    yield from sorted((each for each in others if each.id > after), key=lambda each: each.id)
    if marks.withholds:
        yield from (each for each in writings_withheld(call, marks, writings_to_list(call, marks)) if each.id > after)


def list_withheld(call: Call, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None) -> Listing[Withheld]:
    """List the sentences and memories that are withheld from models, those of one claim together."""
    after = paging.position_in(cursor, str) if cursor else ""
    return paging.fill(((paging.cursor_for(entry.id), entry) for entry in _every_entry(call, after)), limit)


def _require_memory(call: Call, view: ScopeView, withheld_id: str) -> Stored[MemoryHead]:
    head = siblings.find_by_ref(view, withheld_id.removeprefix(_MEMORY)) if _ID.fullmatch(withheld_id) else None
    if not (head and head.record.withheld_by and is_listed(call, head.record)):
        raise _not_found()
    return head


def _turn_of(call: Call, marks: Marks, withheld_id: str) -> Spoken:
    claim, _, name = withheld_id.partition(".")
    mark = next((mark for mark in marks.all if mark.claim == claim), None)
    if mark is None:
        raise _not_found()
    places = [finding.place for finding in mark.findings if finding.id == name] or mark.sources
    for turn in read_places(call, mark, places).values():
        ids = (sentence.id for sentence, _ in withheld_in(call, marks, turn, claim))
        if call.caller.lists(turn.agent) and withheld_id in ids:
            return turn
    raise _not_found()


def _note_restored(transaction: Transaction, claim: str, name: str) -> None:
    stored = load_mark(transaction.call, claim)
    if stored and name not in stored.record.restored:
        places = [finding.place for finding in stored.record.findings if finding.id == name]
        save_mark(transaction, stored, changed(stored.record, restored=[*stored.record.restored, name]), places)


def _require_guesses(grounds: Iterable[Grounds]) -> None:
    if any(each not in RESTORABLE for each in grounds):
        raise ConflictError("This was cited or named, so it is no guess and cannot be restored. Say it again instead.")


def _restore_memory(withheld_id: str, transaction: Transaction) -> None:
    call = transaction.call
    view = ScopeView.of_user(call)
    head = _require_memory(call, view, withheld_id)
    if call.caller.agent and head.record.agent is None:
        raise ForbiddenError("This memory is common to all of the user's agents, so a named one cannot restore it.")
    _require_guesses(why.grounds for why in head.record.withheld_by.values())
    for claim in head.record.withheld_by:
        _note_restored(transaction, claim, ref_of(head.key))
    siblings.let_go(transaction, view, head, head.record.withheld_by)


def _restore_sentence(withheld_id: str, transaction: Transaction) -> None:
    call = transaction.call
    marks = read_marks(call)
    turn = _turn_of(call, marks, withheld_id)
    verdict = marks.verdict(call, turn)
    in_turn = verdict.withheld if verdict else []
    starts = {effect.start for effect in in_turn if withheld_id.endswith(f".{effect.id}")}
    effects = [effect for effect in in_turn if effect.start in starts]
    _require_guesses(effect.grounds for effect in effects)
    for claim, name in {(effect.mark.claim, effect.id) for effect in effects}:
        _note_restored(transaction, claim, name)


def _restore_writing(withheld_id: str, transaction: Transaction) -> None:
    call = transaction.call
    marks = read_marks(call)
    found = _in_writings(call, marks, surveyed_writings(call, marks) or every_writing(call))
    effects = [effect for _, each in found for effect in each if _WRITING + effect.id == withheld_id]
    if not effects:
        raise _not_found()
    _require_guesses(effect.grounds for effect in effects)
    if call.caller.agent and any(effect.mark.owner is None for effect in effects):
        raise ForbiddenError("This is withheld from all of the user's agents, so a named one cannot restore it.")
    for claim in {effect.mark.claim for effect in effects}:
        _note_restored(transaction, claim, effects[0].id)


def restore_withheld(call: Call, withheld_id: str) -> None:
    """Serve a sentence or a memory again that was withheld on a guess. The judge does not withhold it again."""
    if withheld_id.startswith(_NOTEBOOK):
        raise ConflictError("This entry follows the sentence that it was learnt from. Restore that, or write it again.")
    if withheld_id.startswith(_MEMORY):
        transact(call, "user", partial(_restore_memory, withheld_id), no_answer)
    elif withheld_id.startswith(_WRITING):
        transact(call, "user", partial(_restore_writing, withheld_id), no_answer)
        follow_marks(call)
    else:
        transact(call, "user", partial(_restore_sentence, withheld_id), no_answer)


def delete_withheld(call: Call, withheld_id: str) -> None:
    """Delete the whole turn that holds a withheld sentence, from its session and from the archive."""
    if withheld_id.startswith(_MEMORY):
        raise InvalidRequestError("This is a memory. Forget it under its key.")
    if withheld_id.startswith(_WRITING):
        raise InvalidRequestError("This is not in a turn. Rewrite or delete the note, entry or item that holds it.")
    if earlier_result(call, "user") is not None:
        return
    turn = _turn_of(call, read_marks(call), withheld_id)
    owner = call.as_agent(turn.agent)
    living = find_session(owner, turn.session_id)
    if living and living.record.incarnation != turn.session and turn.seq <= living.record.last_seq:
        raise ConflictError("A newer session has taken this turn's id and number. Delete the episode instead.")
    delete_turn(owner, turn.session_id, turn.seq)
