"""Sessions in an export, with their turns, summaries and scratch notes, and back from one."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import Field

from memsteward import jsontext, limits
from memsteward.domain.expiry import Life
from memsteward.features.sessions import records, scratch
from memsteward.features.sessions.details import details_from, stored_fields
from memsteward.features.sessions.drawn_on import ExportedDocuments
from memsteward.features.sessions.origins import (
    NOT_IMPORTED,
    ExportedPart,
    Origin,
    SessionOrigin,
    exported_part,
    load_origin,
    origin_key,
    origin_of,
    same_session,
    session_for,
)
from memsteward.features.sessions.records import Head, SessionDetails, SessionHead, SummaryRecord, TurnRecord
from memsteward.features.sessions.scratch import NoteRecord
from memsteward.features.sessions.summaries import ask_for
from memsteward.kernel import guards, projects
from memsteward.kernel.call import Call
from memsteward.kernel.portability import DIFFERS, EXISTS, EXPIRED, REMOVED, as_input, carried_life, compared
from memsteward.kernel.records import Stored, changed, load, load_many, random_id, value_of
from memsteward.kernel.resources import Resource, parts
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.common import Id, Output, Seq, Time, as_time, validated
from memsteward.models.privacy import ExportRecord
from memsteward.models.sessions import ScratchInput, SessionInput, SummaryInput, TurnInput
from memsteward.providers.messages import is_real_user_turn

_TURNS_PER_WRITE = 50
_TURN_MARKS = {"copy_in", "skip_learning", "skip_summary"}


class _Session(Output):
    id: Id
    origin: Origin
    version: Seq
    last_seq: Annotated[int, Field(ge=0, lt=10**11)]
    created_at: Time
    updated_at: Time
    expires_at: Time
    ends_by: Time
    archive_after: Annotated[int, Field(ge=0, lt=10**11)] = 0
    goal_set_at: Time | None = None


class _Turn(ExportedPart):
    seq: Annotated[int, Field(ge=1, lt=10**11)]
    appended_at: Time
    # The export adds it to every record of an agent. It is no part of the turn.
    agent: Id | None = None
    copy_in: Annotated[str, Field(pattern=r"^event#[0-9a-f-]{1,64}$")] | None = None
    skip_learning: bool = False
    skip_summary: bool = False
    drew_on_documents: ExportedDocuments | None = None


class _Summary(ExportedPart):
    to_seq: Seq
    updated_at: Time


class _Note(ExportedPart):
    key: Id
    version: Seq
    updated_at: Time
    expires_at: Time


def export_turn(call: Call, turn: Stored[TurnRecord]) -> Iterator[ExportRecord]:
    if records.has_ended(call, turn.record.life):
        return
    if (head := records.session_of(call, turn.key)) and turn.record.seq <= head.record.last_seq:
        position = {"seq": turn.record.seq, "appended_at": as_time(turn.record.appended_at)}
        position |= turn.record.model_dump(include=_TURN_MARKS, exclude_defaults=True)
        position |= ExportedDocuments.fields_for(call, turn.record.documents)
        sent = value_of(call.table, turn)
        yield exported_part(call, head, "turn", position | sent)


def import_session(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported, body = validated(_Session, data), as_input(SessionInput, data)
    state = jsontext.bounded(body.state, limits.STATE_BYTES, "state")
    record = SessionHead(
        id=exported.id,
        agent=call.caller.agent,
        incarnation=random_id(),
        version=exported.version,
        life=carried_life(call, "session_idle_seconds", exported.updated_at, exported.expires_at, body.ttl_seconds),
        cap=carried_life(call, "session_max_seconds", exported.created_at, exported.ends_by),
        ttl_seconds=body.ttl_seconds,
        project_ref=projects.granted_ref(call, body.project) if body.project else None,
        # Taken at once, so that a turn added during the import gets a seq of its own.
        last_seq=exported.last_seq,
        archive_after=exported.archive_after,
    )
    if (expires_at := record.expires_at(call.tenant)) <= call.now:
        return EXPIRED
    stored, living = records.open_session(transaction, exported.id)
    if living:
        here = stored_fields(call, living, load(call.table, SessionDetails, records.details_key(living)))
        same = jsontext.same(jsontext.dumps(here), jsontext.dumps(body))
        return EXISTS if same and origin_of(call, living) == exported.origin else DIFFERS
    ttl = record.native_ttl
    head = transaction.put(records.session_key(call, record.id), record, replaces=stored, due=expires_at, ttl=ttl)
    goal_set_at = exported.goal_set_at.timestamp() if exported.goal_set_at else record.life.renewed_at
    details = details_from(min(goal_set_at, call.now), SessionDetails(), body)
    transaction.put(records.details_key(head), details, state, ttl=ttl)
    transaction.put(origin_key(head), SessionOrigin(origin=exported.origin, last_seq=exported.last_seq), ttl=ttl)
    return None


def _as_sent(data: dict[str, Any]) -> TurnInput:
    return validated(TurnInput, {name: value for name, value in data.items() if name not in _Turn.model_fields})


def import_turns(call: Call, lines: Sequence[dict[str, Any]]) -> list[str | None]:
    first, *others = (validated(_Turn, data) for data in lines[:_TURNS_PER_WRITE])
    session, batch = (first.session_id, first.session_origin), [first]
    for exported in others:
        if (exported.session_id, exported.session_origin) != session or exported.seq <= batch[-1].seq:
            break
        batch.append(exported)
    turns = [(exported, _as_sent(data)) for exported, data in zip(batch, lines, strict=False)]

    def plan(transaction: Transaction) -> list[str | None]:
        if (head := same_session(call, *session)) is None:
            return [NOT_IMPORTED] * len(turns)
        return _add_turns(transaction, head, turns)

    return transact(call, "user", plan)


def _life_of_copy(call: Call, head: Head, copy_in: str | None) -> Life | None:
    copy = load(call.table, Resource, parts(head).key(copy_in)) if copy_in else None
    return copy.record.life if copy else None


def _add_turns(transaction: Transaction, head: Head, turns: Sequence[tuple[_Turn, TurnInput]]) -> list[str | None]:
    """The turns' numbers rise."""
    call, record = transaction.call, head.record
    stored_origin = load_origin(call, head)
    origin = stored_origin.record if stored_origin else None
    found = load_many(call.table, TurnRecord, [records.turn_key(head, exported.seq) for exported, _ in turns])
    reasons: list[str | None] = []
    for exported, turn in turns:
        seq, payload, key = exported.seq, turn.encoded(), records.turn_key(head, exported.seq)
        if key in found:
            reasons.append(compared(call, found[key], payload))
        elif origin is None or seq <= origin.loaded_to:
            reasons.append(REMOVED)
        elif seq > origin.last_seq and record.last_seq != origin.last_seq:
            # Turns that were added here have taken the numbers after the imported ones.
            reasons.append(DIFFERS)
        else:
            by_user = is_real_user_turn(turn.sent())
            opened_by = seq if by_user else min(record.last_user_seq, seq)
            marks = exported.model_dump(include=_TURN_MARKS)
            marks["life"] = _life_of_copy(call, head, exported.copy_in)
            appended_at = min(exported.appended_at.timestamp(), call.now)
            documents = ExportedDocuments.imported(call, exported.drew_on_documents)
            stored = TurnRecord(seq=seq, appended_at=appended_at, opened_by=opened_by, documents=documents, **marks)
            record = changed(record, drew_on_documents=record.drew_on_documents or bool(documents))
            transaction.put(key, stored, payload, ttl=record.native_ttl)
            origin = changed(origin, loaded_to=seq, last_seq=max(seq, origin.last_seq))
            counts = {"last_seq": max(seq, record.last_seq), "turn_count": record.turn_count + 1}
            record = changed(record, last_user_seq=max(record.last_user_seq, seq if by_user else 0), **counts)
            reasons.append(None)
    if stored_origin and origin and None in reasons:
        transaction.update(stored_origin, origin)
        transaction.update(head, record)
    return reasons


def import_summary(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported, body = validated(_Summary, data), as_input(SummaryInput, data)
    summary = SummaryRecord(
        text=guards.redacted(call, body.text),
        from_seq=body.from_seq,
        to_seq=exported.to_seq,
        source_hash=body.source_hash or "",
        model_id=body.model_id,
        updated_at=exported.updated_at.timestamp(),
    )
    head = session_for(call, exported)
    if head is None:
        return NOT_IMPORTED
    record = head.record
    if here := load(call.table, SummaryRecord, records.summary_key(head)):
        return EXISTS if here.record.text == summary.text else DIFFERS
    # An epoch means that a turn was deleted or a summary withdrawn here, and this text may quote it.
    if record.summary_epoch or summary.to_seq > record.last_seq:
        return REMOVED
    if record.drew_on_documents:
        # Nothing says which documents this text depends on, so it is made again from the turns.
        transaction.update(head, ask_for(transaction, changed(record, summary_epoch=1), summary.to_seq))
        return None
    transaction.put(records.summary_key(head), summary, ttl=record.native_ttl)
    transaction.update(head, changed(record, summary_to=summary.to_seq, summary_epoch=1))
    return None


def import_note(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported, body = validated(_Note, data), as_input(ScratchInput, data)
    payload = jsontext.bounded(body.value, limits.VALUE_BYTES, "value")
    guards.refuse_credentials(call, {exported.key: body.value})
    head = session_for(call, exported)
    if head is None:
        return NOT_IMPORTED
    details = scratch.details_of(call, head)
    old = load(call.table, NoteRecord, scratch.note_key(call, head, exported.key))
    if old and scratch.is_current(call, old, details):
        return compared(call, old, payload)
    # A note shows no lifetime of its own, so only its original end binds it.
    life = carried_life(call, "scratch_seconds", exported.updated_at, exported.expires_at, limits.TTL_SECONDS)
    ended = head.record.scratch_epoch or not body.depends_on.items() <= details.anchors.items()
    if ended or call.tenant.end_of(life, None) <= call.now:
        return EXPIRED
    note = NoteRecord(
        key=exported.key,
        depends_on=body.depends_on,
        anchor_marks={name: details.anchor_marks[name] for name in body.depends_on},
        incarnation=random_id(),
        version=exported.version,
        life=life,
    )
    transaction.check(head.key, head)
    scratch.save_note(transaction, head, note, payload, old)
    return None
