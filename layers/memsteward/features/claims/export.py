"""Marks in an export, and back from one. Keyed hashes mean nothing in another tenant, so each text carries its own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic import Field

from memsteward.errors import InvalidRequestError, LimitExceededError
from memsteward.features.claims.marking import fitting, load_mark, save_mark
from memsteward.features.claims.marks import Effect, read_marks
from memsteward.features.claims.messages import effects_in_data
from memsteward.features.claims.places import with_tool_output
from memsteward.features.claims.records import (
    WRITTEN,
    ClaimId,
    Finding,
    Mark,
    Place,
    Standing,
    sentence_id,
    whole_turn_id,
)
from memsteward.features.claims.writings import Writing
from memsteward.features.episodes.export import episode_of
from memsteward.features.episodes.records import EpisodeTurn, as_spoken
from memsteward.features.sessions.origins import Origin, incarnation_here, portable
from memsteward.features.sessions.records import TurnRecord, find_session, session_of, turn_key
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.call import Call
from memsteward.kernel.portability import EXISTS
from memsteward.kernel.records import Stored, changed, payloads, value_of
from memsteward.kernel.transaction import Transaction
from memsteward.models.common import Id, Output, Seq, Time, as_time, optional_time, validated
from memsteward.models.forgetting import Grounds
from memsteward.models.privacy import ExportRecord


class _Sentence(Output):
    text: str
    evidence: Grounds


class _ExportedMark(Output):
    # These three name a turn. Without them, the sentences are those of a writing.
    session_id: Id | None = None
    said_in: Origin | None = None
    seq: Seq | None = None
    # The agent whose request it was, if that reaches only its own.
    only_for: Id | None = None
    claim: ClaimId
    standing: Standing
    marked_at: Time | None = None
    until: Time | None = None
    # Without any, the mark is on the whole turn.
    sentences: list[_Sentence] = Field(default_factory=list)


def _records(effects: Iterable[Effect], where: dict[str, Any]) -> Iterator[ExportRecord]:
    by_claim: dict[str, list[Effect]] = defaultdict(list)
    for effect in effects:
        by_claim[effect.mark.claim].append(effect)
    for claim, own in sorted(by_claim.items()):
        mark = own[0].mark
        sentences = dict.fromkeys((effect.text, effect.grounds) for effect in own)
        data = {
            "claim": claim,
            "standing": mark.standing,
            "marked_at": as_time(mark.at),
            "until": optional_time(mark.until),
            "sentences": [{"text": text, "evidence": grounds} for text, grounds in sentences],
        }
        yield ExportRecord(type="mark", data=where | data | ({"only_for": mark.owner} if mark.owner else {}))


def _marks_on(call: Call, turn: Spoken, in_data: Sequence[Effect] = ()) -> Iterator[ExportRecord]:
    verdict = read_marks(call).verdict(call, turn)
    if effects := [*(verdict.effects if verdict else ()), *in_data]:
        said_in = portable(call, turn.session_id, turn.session)
        yield from _records(effects, {"session_id": turn.session_id, "said_in": said_in, "seq": turn.seq})


def marks_on_writings(call: Call, writings: Iterable[Writing]) -> Iterator[ExportRecord]:
    marks = read_marks(call)
    if marks.affect_writings:
        yield from _records((effect for each in writings for effect in marks.effects_on(call, each)), {})


def marks_on_turn(call: Call, turn: Stored[TurnRecord]) -> Iterator[ExportRecord]:
    head = session_of(call, turn.key)
    if head and turn.record.seq <= head.record.last_seq:
        sent = (turn, value_of(call.table, turn))
        yield from _marks_on(call, with_tool_output(head, sent), effects_in_data(call, read_marks(call), head, sent))


def marks_on_archived_turn(call: Call, stored: Stored[EpisodeTurn]) -> Iterator[ExportRecord]:
    head = episode_of(call, stored)
    if head is None:
        return
    turn = as_spoken(head, stored.record, payloads(call.table, [stored])[0].decode())
    marks = list(_marks_on(call, turn))
    # A turn that is still in its session has its marks exported there.
    if marks and not _is_in_its_session(call, turn):
        yield from marks


def _is_in_its_session(call: Call, turn: Spoken) -> bool:
    head = find_session(call, turn.session_id)
    return bool(head and head.record.incarnation == turn.session and call.table.get(turn_key(head, turn.seq)))


def _findings(call: Call, exported: _ExportedMark) -> list[Finding]:
    session_id, said_in, seq = exported.session_id, exported.said_in, exported.seq
    if session_id and said_in and seq:
        place = Place(session_id, incarnation_here(call, session_id, said_in), seq)
    elif exported.sentences and not (session_id or said_in or seq):
        place = WRITTEN
    else:
        raise InvalidRequestError("A mark needs `session_id`, `said_in` and `seq`, or else only `sentences`.")
    if not exported.sentences:
        return [Finding(whole_turn_id(call, place), place, "cited")]
    return [Finding(sentence_id(call, place, each.text), place, each.evidence) for each in exported.sentences]


def import_mark(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported = validated(_ExportedMark, data)
    at = exported.marked_at.timestamp() if exported.marked_at else call.now
    until = exported.until.timestamp() if exported.until else None
    here = load_mark(call, exported.claim)
    mark = Mark(claim=exported.claim, standing=exported.standing, at=at, until=until, owner=exported.only_for)
    if here:
        mark = here.record
    known = {finding.id for finding in mark.findings}
    new = [finding for finding in _findings(call, exported) if finding.id not in known]
    if not new:
        return EXISTS
    findings = [*mark.findings, *new]
    if fitting(findings) != findings:
        raise LimitExceededError("No more sentences can be imported for this claim.")
    agents = sorted({*mark.agents, call.caller.agent} if call.caller.agent else mark.agents)
    # An exported summary was made under the same marks, so none is withdrawn.
    save_mark(transaction, here, changed(mark, findings=findings, agents=agents))
    return None
