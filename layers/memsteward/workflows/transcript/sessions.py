"""The session record: making, reading and changing it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from memsteward import jsontext, limits
from memsteward.errors import InvalidRequestError
from memsteward.features.claims.marks import read_marks
from memsteward.features.sessions import records, scratch
from memsteward.features.sessions.details import details_from, input_fields, stored_fields
from memsteward.features.sessions.origins import origin_of
from memsteward.features.sessions.records import Head, SessionDetails, SessionHead
from memsteward.kernel import paging, projects
from memsteward.kernel.background import read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.caller import SUPPORTING
from memsteward.kernel.records import Stored, changed, decode, decode_optional, load, pages
from memsteward.kernel.resources import alive, etag_of
from memsteward.kernel.transaction import Transaction, replay_fields, transact
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, as_time, validated
from memsteward.models.privacy import ExportRecord
from memsteward.models.sessions import MergePatch, Session, SessionInput
from memsteward.workflows.context.replies import memories_used


def _shown(call: Call, head: Head, fields: dict[str, Any], used: Any) -> Session:
    record = head.record
    return Session(
        **fields,
        id=record.id,
        agent=record.agent,
        version=record.version,
        etag=record.etag,
        created_at=as_time(record.cap.renewed_at),
        updated_at=as_time(record.life.renewed_at),
        expires_at=as_time(record.expires_at(call.tenant)),
        turn_count=record.turn_count,
        memories_used=used,
    )


def get_session(call: Call, session_id: str) -> Session:
    """Read a session."""
    return next(_show_together(call, [records.require_session(call, session_id)]))


def list_sessions(call: Call, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None) -> Listing[Session]:
    """List the user's sessions, in no particular order."""
    span = records.sessions_area(call).heads

    def entries() -> Iterator[tuple[str, Session]]:
        for page in pages(call.table, paging.resume(span, cursor), size=max(limit + 1, 50)):
            heads = (decode(SessionHead, item) for item in page)
            listed = [head for head in heads if alive(call, head) and call.caller.lists(head.record.agent)]
            for head, session in zip(listed, _show_together(call, listed), strict=True):
                yield paging.cursor_at(span, head.key.sort), session

    return paging.fill(entries(), limit)


def _for_support(call: Call, head: Head, details: SessionDetails) -> dict[str, Any]:
    """A state is a program's own. It may hold anything in any form, also what was deleted or waits as sensitive."""
    return {"goal": read_marks(call).goal_text(call, head, details) or None, "state": {}}


def _show_together(call: Call, heads: Sequence[Head]) -> Iterator[Session]:
    """Their reads run side by side. A state too large for its item is read only when its turn comes."""
    if not heads:
        return
    found = read_ahead(call.backend.table, call.table.get_many, [records.details_key(head) for head in heads])
    for head, used in zip(heads, memories_used(call)(heads), strict=True):
        details = decode_optional(SessionDetails, found.result().get(records.details_key(head)))
        fields = stored_fields(call, head, details)
        if details and call.caller.has_role(SUPPORTING):
            fields |= _for_support(call, head, details.record)
        yield _shown(call, head, fields, used)


def _write(
    call: Call,
    session_id: str,
    fields: Callable[[Head | None, Stored[SessionDetails] | None], SessionInput],
    sent: SessionInput | None = None,
) -> Session:
    def plan(transaction: Transaction) -> Session:
        stored, living = records.open_session(transaction, session_id)
        call.conditions.check(etag_of(living))
        old = load(call.table, SessionDetails, records.details_key(living)) if living else None
        body = fields(living, old)
        record = living.record if living else records.new_session(call, session_id)
        project_ref = call.tenant.ref("project", body.project) if body.project else None
        # An agent's context for this session will hold whatever project it names.
        if body.project and project_ref != record.project_ref:
            projects.granted_ref(call, body.project)
        if record.project_ref not in (None, project_ref):
            record = changed(record, project_left_at=record.last_seq)
        record = changed(record, version=record.version + 1, ttl_seconds=body.ttl_seconds, project_ref=project_ref)
        record = changed(record, has_writings=record.has_writings or bool(body.goal))
        head = records.save_session(transaction, stored, record)

        before = old.record if old else SessionDetails()
        details = details_from(call.now, before, body)
        state = jsontext.bounded(body.state, limits.STATE_BYTES, "state")
        transaction.put(records.details_key(head), details, state, replaces=old, ttl=record.native_ttl)
        if before.anchor_marks.items() - details.anchor_marks.items():
            scratch.drop_outdated_notes(transaction, head)
        used = memories_used(call)([head])[0] if living else []
        answer = _shown(call, head, input_fields(head, details, body.state), used)
        transaction.result = replay_fields(answer, "created_at", "turn_count", "agent")
        return answer

    def replay(result: dict[str, Any]) -> Session:
        # The first answer's etag, so that a later If-Match cannot overwrite what others wrote in between.
        content = sent or get_session(call, session_id)
        return Session.model_validate({"memories_used": [], **content.model_dump(), **result, "id": session_id})

    return transact(call, "user", plan, replay)


def put_session(call: Call, session_id: str, body: SessionInput) -> Session:
    """Create a session, or replace its fields. Its turns stay."""
    return _write(call, session_id, lambda *_: body, body)


def patch_session(call: Call, session_id: str, body: MergePatch) -> Session:
    """Change some of a session's fields.

    The body is an RFC 7396 merge patch, which reads null as removal, so it cannot set a value to null.
    """
    if unknown := body.root.keys() - SessionInput.model_fields.keys():
        raise InvalidRequestError(f"{jsontext.readable(min(unknown))[:200]}: unknown field")

    def patched(head: Head | None, details: Stored[SessionDetails] | None) -> SessionInput:
        current = stored_fields(call, head or records.require_session(call, session_id), details)
        return validated(SessionInput, jsontext.merge_patch(current, body.root))

    return _write(call, session_id, patched)


def export_session(call: Call, head: Head) -> Iterator[ExportRecord]:
    if alive(call, head):
        ends_by = as_time(call.tenant.end_of(head.record.cap, "session_max_seconds"))
        more = {"origin": origin_of(call, head), "last_seq": head.record.last_seq, "ends_by": ends_by}
        more["archive_after"] = head.record.archive_after
        details = scratch.details_of(call, head)
        if details.goal:
            more["goal_set_at"] = as_time(details.goal_set_at)
        yield ExportRecord(type="session", data=next(_show_together(call, [head])).model_dump(exclude={"etag"}) | more)
