"""Why a past reply said what it did: the versions that its prompt held, read from where they are kept today."""

from typing import Any

from memsteward import jsontext
from memsteward.domain.drawn_on import Reference
from memsteward.errors import NotFoundError
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.documents import texts
from memsteward.features.documents.records import Head, Version
from memsteward.features.episodes import records as episodes
from memsteward.features.memories import history, past_claims
from memsteward.features.memories.records import MemoryContent, MemoryHead
from memsteward.features.memories.scope import ScopeView
from memsteward.features.sessions import drawn_on
from memsteward.features.sessions.records import TurnRecord, has_ended, require_session, turn_key
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, load, value_of
from memsteward.models.common import Seq, as_time
from memsteward.models.overview import DrawnSource, ReplyExplanation
from memsteward.workflows.search.references import Referents

Fields = dict[str, Any]
_GONE: Fields = {"state": "gone"}
_UNAVAILABLE: Fields = {"state": "unavailable"}
_SHOWN_CHARACTERS = 2000


def _shortened(text: str) -> Fields:
    return {"text": text[:_SHOWN_CHARACTERS], "shortened": len(text) > _SHOWN_CHARACTERS}


def _version_seen(call: Call, head: Stored[MemoryHead], number: int, at: float) -> Stored[MemoryContent] | None:
    """A backdated write takes the current version's number, and moves that version up by one."""
    if head.record.version == number:
        return head
    versions = {each.record.version: each for each in history.timeline(call, ScopeView.of_user(call), head)}
    while number in versions and versions[number].record.updated_at > at:
        number += 1
    return versions.get(number)


def _memory(call: Call, marks: Marks, referents: Referents, reference: Reference, at: float) -> Fields:
    head = referents.memory(reference, at)
    if head is None or head.record.withheld_by:
        return _GONE
    version = _version_seen(call, head, reference.numbers[0], at)
    if not all(call.caller.in_groups(each.record.groups) for each in (head, version) if each):
        return _UNAVAILABLE
    named = {"id": head.record.key, "scope": head.record.scope, "agent": head.record.agent}
    if version is None:
        return named | _UNAVAILABLE
    text = jsontext.readable(value_of(call.table, version))
    is_current = version is head and head.record.valid_until is None
    if not (is_current or reference.shared) and past_claims.withheld_by(call, marks, head.record, version):
        return _GONE
    state = "replaced"
    if is_current:
        state = "disputed" if head.record.disputed else "current"
    return named | _shortened(text) | {"state": state, "version": version.record.version}


def _episode(call: Call, marks: Marks, referents: Referents, reference: Reference, at: float) -> Fields:
    head = referents.episode(reference, at)
    if head is None:
        return _GONE
    turns = episodes.turns_of(head.key, head.record.incarnation)
    keys = [episodes.turn_key(turns, seq) for seq in reference.numbers if head.record.shows(seq)]
    said = {
        turn.seq: marks.served_text(call, episodes.as_spoken(head.record, turn, text))
        for _, turn, text in episodes.read_turns(call, keys)
        if not has_ended(call, turn.life)
    }
    said = {seq: text for seq, text in said.items() if text}
    if not said:
        return _GONE
    named = {"id": head.record.id, "agent": head.record.agent, "seqs": list(said)}
    return named | _shortened("\n".join(said.values())) | {"state": "current"}


def _lines_seen(call: Call, head: Head, version: Version, reference: Reference) -> Fields:
    seen = set(reference.lines)
    found: dict[int, str] = {}
    for part in texts.parts_with(call, head, version, seen):
        found |= texts.lines_of(texts.passages_of(call, head, version, part) or ())
    lines = [line for checksum, line in found.items() if checksum in seen]
    changed_lines = 0 if version.number in reference.numbers else len(seen) - len(lines)
    return {"changed_lines": changed_lines} | (_shortened("\n".join(lines)) if lines else {})


def _document(call: Call, _: Marks, referents: Referents, reference: Reference, at: float) -> Fields:
    """A replaced version's text is not kept, so the version in use tells which of its lines still stand."""
    head = referents.document(reference, at)
    if head is None:
        return _GONE
    record, is_maintainer = head.record, call.caller.has_role("maintainer")
    latest = record.approved or record.revoked_version
    if latest is None or not (is_maintainer or call.caller.in_groups(latest.groups)):
        return _UNAVAILABLE
    named = {"id": record.id, "title": latest.title}
    if record.approved is None:
        return named | {"state": "revoked"} | (_lines_seen(call, head, latest, reference) if is_maintainer else {})
    state = "current" if latest.number in reference.numbers else "replaced"
    return named | _lines_seen(call, head, latest, reference) | {"state": state, "current_version": latest.number}


_READERS = {"memory": _memory, "episode": _episode, "document": _document}


def explain_reply(call: Call, session_id: str, seq: Seq) -> ReplyExplanation:
    """Why did it say that? List what the prompt before this turn held, in the versions that the model saw.

    Nothing is copied for this, so what has since been forgotten, deleted or erased is only counted, as `gone`.
    """
    head = require_session(call, session_id)
    if load(call.table, TurnRecord, turn_key(head, seq)) is None:
        raise NotFoundError("The session has no such turn.")
    record = drawn_on.drawn_on_by(call, head, [seq]).get(seq)
    if record is None:
        return ReplyExplanation(seq=seq, at=None, sources=[])
    references, referents, marks = sorted(record.references), Referents(call), read_marks(call)
    referents.read(references)
    sources = []
    for reference in references:
        fields: Fields = {"part": reference.part, "type": reference.type}
        if reference.type != "episode":
            fields["version"] = max(reference.numbers, default=None)
        if read := _READERS.get(reference.type):
            fields |= read(call, marks, referents, reference, record.at)
        sources.append(DrawnSource.model_validate(fields))
    return ReplyExplanation(seq=seq, at=as_time(record.at), sources=sources)
