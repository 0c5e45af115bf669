"""The fields of a session that its writer sets."""

from typing import Any

from memsteward.features.sessions.records import Head, SessionDetails, details_key
from memsteward.kernel import projects
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, random_id, value_of
from memsteward.kernel.transaction import Transaction
from memsteward.models.sessions import SessionInput


def input_fields(head: Head, details: SessionDetails, state: dict[str, Any]) -> dict[str, Any]:
    """What a PUT would have to send to leave the session as it is."""
    stored = details.model_dump(include=set(SessionInput.model_fields))
    return stored | {"state": state, "ttl_seconds": head.record.ttl_seconds}


def stored_fields(call: Call, head: Head, details: Stored[SessionDetails] | None) -> dict[str, Any]:
    if details is None:
        return input_fields(head, SessionDetails(), {})
    return input_fields(head, details.record, value_of(call.table, details))


def details_from(now: float, before: SessionDetails, body: SessionInput) -> SessionDetails:
    marks = {
        name: before.anchor_marks[name] if before.anchors.get(name) == value else random_id()
        for name, value in body.anchors.items()
    }
    return SessionDetails(
        **body.model_dump(include=set(SessionDetails.model_fields)),
        anchor_marks=marks,
        goal_set_at=before.goal_set_at if before.goal == body.goal else now,
    )


def said_in_project(transaction: Transaction, head: Head, project: str, *, is_new: bool) -> Head:
    """For turns that come with a project. A new session takes it, and another project's session does not share them."""
    record, project_ref = head.record, projects.granted_ref(transaction.call, project)
    if is_new:
        transaction.put(details_key(head), SessionDetails(project=project), b"{}", ttl=record.native_ttl)
        return Stored(head.item, changed(record, project_ref=project_ref))
    if record.project_ref == project_ref:
        return head
    return Stored(head.item, changed(record, project_left_at=record.last_seq))
