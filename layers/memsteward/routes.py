"""The route table: which function serves each operation, and which roles may call it.

The stack, the entry points, the application and the client all read this one table.
"""

from dataclasses import dataclass

from memsteward import limits


@dataclass(frozen=True)
class Route:
    operation: str
    method: str
    path: str
    function: str
    roles: frozenset[str]
    feature: str

    @property
    def public(self) -> bool:
        return not self.roles

    @property
    def recalls(self) -> bool:
        """Whether it reads memories for a model, which shows that their user is active."""
        return self.operation in ("context", "search", "mcp")

    @property
    def opens_user(self) -> bool:
        """Whether the role `support` gets at one user's data by it, and is audited."""
        is_personal = self.operation == "get_consent" or self.feature not in ("access", "documents", "review")
        return "support" in self.roles and is_personal

    @property
    def most_bytes(self) -> int:
        """The limit of a request's body."""
        return limits.IMPORT_BYTES if self.operation == "import_records" else limits.REQUEST_BYTES

    @property
    def may_be_limited(self) -> bool:
        """A tenant's limit never stands in the way of an erasure, a withdrawal, a revocation or a look at the limit."""
        exempt = ("put_consent", "revoke_key", "revoke_current_key", "get_usage")
        return self.feature != "erasure" and self.operation not in exempt

    @property
    def status(self) -> int:
        """The status of an answer that has a body."""
        return 202 if self.operation == "request_erasure" else 200


PUBLIC: frozenset[str] = frozenset()
PERSONAL = frozenset({"agent", "user"})
READERS = PERSONAL | {"maintainer"}
MAINTAINER = frozenset({"maintainer"})
PRIVACY = frozenset({"privacy"})
SUBJECT_RIGHTS = PERSONAL | PRIVACY
ADMIN = frozenset({"admin"})
SUPPORT = frozenset({"support"})
# Held only by an erasure's receipt token.
RECEIPT = "receipt"

_SESSION = "/v1/sessions/{session_id}"
_CHECKPOINTS = f"{_SESSION}/checkpoints"
_MEMORY = "/v1/memories/{key}"
_NOTEBOOK = "/v1/notebooks/{project}"
_DOCUMENT = "/v1/documents/{document_id}"

# By the Lambda function and the feature that serve them.
_TABLE: dict[tuple[str, str], list[tuple[str, str, str, frozenset[str]]]] = {
    ("sessions", "transcript"): [
        ("list_sessions", "GET", "/v1/sessions", PERSONAL | SUPPORT),
        ("put_session", "PUT", _SESSION, PERSONAL),
        ("patch_session", "PATCH", _SESSION, PERSONAL),
        ("get_session", "GET", _SESSION, PERSONAL | SUPPORT),
        ("list_turns", "GET", f"{_SESSION}/turns", PERSONAL | SUPPORT),
        ("screen_history", "POST", f"{_SESSION}/screen", PERSONAL),
        ("list_scratch", "GET", f"{_SESSION}/scratch", PERSONAL),
    ],
    ("sessions", "summaries"): [
        ("get_summary", "GET", f"{_SESSION}/summary", PERSONAL | SUPPORT),
        ("put_summary", "PUT", f"{_SESSION}/summary", PERSONAL),
        ("regenerate_summary", "POST", f"{_SESSION}/summary/regenerate", PERSONAL),
    ],
    ("sessions", "sessions"): [
        ("append_turns", "POST", f"{_SESSION}/turns", PERSONAL),
        ("put_scratch", "PUT", f"{_SESSION}/scratch/{{key}}", PERSONAL),
        ("get_scratch", "GET", f"{_SESSION}/scratch/{{key}}", PERSONAL),
        ("delete_scratch", "DELETE", f"{_SESSION}/scratch/{{key}}", PERSONAL),
    ],
    ("sessions", "forgetting"): [
        ("delete_session", "DELETE", _SESSION, PERSONAL),
        ("delete_turn", "DELETE", f"{_SESSION}/turns/{{seq}}", PERSONAL),
        ("preview_cascade", "GET", f"{_SESSION}/cascade", PERSONAL),
    ],
    ("memories", "access"): [
        ("get_consent", "GET", "/v1/consent", SUBJECT_RIGHTS | SUPPORT),
        ("put_consent", "PUT", "/v1/consent", SUBJECT_RIGHTS),
    ],
    ("memories", "memories"): [
        ("list_memories", "GET", "/v1/memories", READERS | SUPPORT),
        ("put_memory", "PUT", _MEMORY, READERS | PRIVACY),
        ("get_memory", "GET", _MEMORY, READERS | PRIVACY | SUPPORT),
        ("forget_memory", "DELETE", _MEMORY, READERS | PRIVACY),
        ("memory_history", "GET", f"{_MEMORY}/history", READERS | SUPPORT),
        ("reaffirm_memory", "POST", f"{_MEMORY}/reaffirm", READERS),
        ("pin_memory", "POST", f"{_MEMORY}/pin", READERS),
        ("dispute_memory", "POST", f"{_MEMORY}/dispute", READERS),
        ("create_proposal", "POST", "/v1/proposals", PERSONAL),
        ("list_proposals", "GET", "/v1/proposals", PERSONAL | SUPPORT),
        ("approve_proposal", "POST", "/v1/proposals/{proposal_id}/approve", PERSONAL | SUPPORT),
        ("reject_proposal", "POST", "/v1/proposals/{proposal_id}/reject", PERSONAL | SUPPORT),
    ],
    ("memories", "transcript"): [
        ("list_episode_turns", "GET", "/v1/episodes/{episode_id}/turns", PERSONAL | SUPPORT),
    ],
    ("memories", "forgetting"): [
        ("forget", "POST", "/v1/forget", PERSONAL),
        ("list_withheld", "GET", "/v1/withheld", PERSONAL),
        ("restore_withheld", "DELETE", "/v1/withheld/{withheld_id}", PERSONAL),
        ("delete_withheld", "POST", "/v1/withheld/{withheld_id}/delete", PERSONAL),
        ("forget_and_offer", "POST", f"{_MEMORY}/forget", PERSONAL),
        ("withhold_turns", "POST", "/v1/episodes/{episode_id}/withhold", PERSONAL),
    ],
    ("memories", "overview"): [
        ("get_overview", "GET", "/v1/overview", READERS | PRIVACY | ADMIN | SUPPORT),
        ("list_openings", "GET", "/v1/openings", PERSONAL | SUPPORT),
    ],
    ("memories", "review"): [
        ("list_projects", "GET", "/v1/projects", READERS | SUPPORT),
        ("list_review", "GET", "/v1/review", SUPPORT | MAINTAINER),
        ("approve_review", "POST", "/v1/review/{review_id}/approve", SUPPORT | MAINTAINER),
        ("reject_review", "POST", "/v1/review/{review_id}/reject", SUPPORT | MAINTAINER),
    ],
    ("memories", "learning"): [
        ("extract_proposals", "POST", f"{_SESSION}/extract", PERSONAL),
        ("close_session", "POST", f"{_SESSION}/close", PERSONAL),
    ],
    ("memories", "episodes"): [
        ("archive_session", "POST", f"{_SESSION}/archive", PERSONAL),
        ("list_episodes", "GET", "/v1/episodes", PERSONAL | SUPPORT),
        ("get_episode", "GET", "/v1/episodes/{episode_id}", PERSONAL | SUPPORT),
        ("delete_episode", "DELETE", "/v1/episodes/{episode_id}", PERSONAL),
    ],
    ("notebooks", "notebooks"): [
        ("get_notebook", "GET", _NOTEBOOK, READERS),
        ("put_notebook", "PUT", _NOTEBOOK, MAINTAINER),
        ("delete_notebook", "DELETE", _NOTEBOOK, READERS),
        ("put_notebook_entry", "PUT", f"{_NOTEBOOK}/entries/{{key}}", READERS),
        ("delete_notebook_entry", "DELETE", f"{_NOTEBOOK}/entries/{{key}}", READERS),
        ("open_run", "POST", f"{_NOTEBOOK}/runs", READERS),
        ("close_run", "POST", f"{_NOTEBOOK}/runs/{{run_id}}/close", READERS),
    ],
    ("documents", "documents"): [
        ("list_documents", "GET", "/v1/documents", READERS),
        ("put_document", "PUT", _DOCUMENT, MAINTAINER),
        ("put_document_part", "POST", f"{_DOCUMENT}/parts", MAINTAINER),
        ("get_document", "GET", _DOCUMENT, READERS | SUPPORT),
        ("delete_document", "DELETE", _DOCUMENT, MAINTAINER),
        ("approve_document", "POST", f"{_DOCUMENT}/approve", MAINTAINER),
        ("reject_document", "POST", f"{_DOCUMENT}/reject", MAINTAINER),
        ("revoke_document", "POST", f"{_DOCUMENT}/revoke", MAINTAINER),
        ("get_document_folder", "GET", "/v1/document-folders/{path}", MAINTAINER),
        ("put_document_folder", "PUT", "/v1/document-folders/{path}", MAINTAINER),
    ],
    # Namespaces often hold user ids, so these take their addresses in the body, even to read.
    ("frameworks", "store"): [
        ("put_store_item", "PUT", "/v1/store", PERSONAL),
        ("get_store_item", "POST", "/v1/store/get", PERSONAL),
        ("delete_store_item", "POST", "/v1/store/delete", PERSONAL),
        ("search_store", "POST", "/v1/store/search", PERSONAL),
        ("list_store_namespaces", "POST", "/v1/store/namespaces", PERSONAL),
    ],
    ("frameworks", "checkpoints"): [
        ("put_checkpoint", "PUT", _CHECKPOINTS, PERSONAL),
        ("get_checkpoint", "POST", f"{_CHECKPOINTS}/get", PERSONAL),
        ("list_checkpoints", "POST", f"{_CHECKPOINTS}/list", PERSONAL),
        ("delete_checkpoints", "POST", f"{_CHECKPOINTS}/delete", PERSONAL),
        ("append_checkpoint_write", "POST", f"{_CHECKPOINTS}/writes", PERSONAL),
        ("list_checkpoint_writes", "POST", f"{_CHECKPOINTS}/writes/list", PERSONAL),
        ("put_blob", "POST", f"{_SESSION}/blobs", PERSONAL),
        ("get_blob", "POST", f"{_SESSION}/blobs/get", PERSONAL),
    ],
    ("retrieval", "search"): [
        ("search", "POST", "/v1/search", READERS),
    ],
    ("retrieval", "context"): [
        ("context", "POST", "/v1/context", READERS),
        ("list_reply_sources", "GET", f"{_SESSION}/sources", PERSONAL | SUPPORT),
        ("explain_reply", "GET", f"{_SESSION}/turns/{{seq}}/sources", PERSONAL | SUPPORT),
    ],
    ("retrieval", "chat"): [
        ("next_prompt", "POST", f"{_SESSION}/prompt", PERSONAL),
        ("record_reply", "POST", f"{_SESSION}/reply", PERSONAL),
    ],
    ("privacy", "export"): [
        ("export", "GET", "/v1/export", SUBJECT_RIGHTS),
        ("export_readable", "GET", "/v1/export/readable", SUBJECT_RIGHTS),
        ("import_records", "POST", "/v1/import", frozenset({"agent", "privacy"})),
    ],
    ("privacy", "erasure"): [
        ("request_erasure", "POST", "/v1/erasures", SUBJECT_RIGHTS),
        ("list_erasures", "GET", "/v1/erasures", SUBJECT_RIGHTS),
        ("get_erasure", "GET", "/v1/erasures/{erasure_id}", SUBJECT_RIGHTS | {RECEIPT}),
        ("lift_block", "DELETE", "/v1/erasures/{erasure_id}/block", PRIVACY),
        ("receipt_key", "GET", "/v1/receipt-key", PUBLIC),
    ],
    ("privacy", "holds"): [
        ("place_hold", "POST", "/v1/holds", PRIVACY),
        ("list_holds", "GET", "/v1/holds", PRIVACY),
        ("release_hold", "DELETE", "/v1/holds/{hold_id}", PRIVACY),
        ("export_hold", "GET", "/v1/holds/{hold_id}/export", PRIVACY),
    ],
    ("panel", "panel"): [
        ("panel", "GET", "/panel", PUBLIC),
        ("panel_asset", "GET", "/panel/{name}", PUBLIC),
    ],
    ("mcp", "tools"): [
        ("mcp", "POST", "/mcp", READERS),
    ],
    ("mcp", "discovery"): [
        ("mcp_resource_metadata", "GET", "/.well-known/oauth-protected-resource/mcp", PUBLIC),
        ("resource_metadata", "GET", "/.well-known/oauth-protected-resource", PUBLIC),
    ],
    ("admin", "access"): [
        ("health", "GET", "/health", PUBLIC),
        ("ready", "GET", "/ready", PUBLIC),
        ("openapi", "GET", "/openapi.json", PUBLIC),
        ("whoami", "GET", "/v1/whoami", READERS | PRIVACY | ADMIN | SUPPORT),
        ("create_key", "POST", "/v1/keys", ADMIN | {"agent"}),
        ("list_keys", "GET", "/v1/keys", ADMIN),
        # It stands before the route that would take `current` for an id.
        ("revoke_current_key", "DELETE", "/v1/keys/current", READERS | PRIVACY | ADMIN | SUPPORT),
        ("revoke_key", "DELETE", "/v1/keys/{key_id}", ADMIN),
        ("rotate_key", "POST", "/v1/keys/{key_id}/rotate", ADMIN),
        ("put_project", "PUT", "/v1/projects/{project}", MAINTAINER),
        ("get_settings", "GET", "/v1/settings", ADMIN),
        ("patch_settings", "PATCH", "/v1/settings", ADMIN),
        ("get_usage", "GET", "/v1/usage", ADMIN),
        ("list_users", "GET", "/v1/users", PRIVACY),
        ("list_audit", "GET", "/v1/audit", ADMIN | PRIVACY),
    ],
}

ROUTES: dict[str, Route] = {
    operation: Route(operation, method, path, function, roles, feature)
    for (function, feature), rows in _TABLE.items()
    for operation, method, path, roles in rows
}
HTTP_FUNCTIONS: tuple[str, ...] = tuple(dict.fromkeys(function for function, _ in _TABLE))
