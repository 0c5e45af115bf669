"""The route table: which function serves each operation, and which roles may call it.

The stack, the entry points, the application and the client all read this one table.
"""

from dataclasses import dataclass
from typing import Self

from memsteward import limits


@dataclass(frozen=True)
class Route:
    operation: str
    method: str
    path: str
    function: str
    roles: frozenset[str]
    # The package that serves it, and the module there that has a function named like the operation.
    package: str
    module: str

    @classmethod
    def of(cls, name: str, method: str, path: str, function: str, roles: frozenset[str], package: str) -> Self:
        """`name` is `module.operation`. A route that an entry point answers itself has no module."""
        module, _, operation = name.rpartition(".")
        return cls(operation, method, path, function, roles, package, module)

    @property
    def feature(self) -> str:
        return self.package.rpartition(".")[2]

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

# By the Lambda function and the package that serve them.
_TABLE: dict[tuple[str, str], list[tuple[str, str, str, frozenset[str]]]] = {
    ("sessions", "workflows.transcript"): [
        ("sessions.list_sessions", "GET", "/v1/sessions", PERSONAL | SUPPORT),
        ("sessions.put_session", "PUT", _SESSION, PERSONAL),
        ("sessions.patch_session", "PATCH", _SESSION, PERSONAL),
        ("sessions.get_session", "GET", _SESSION, PERSONAL | SUPPORT),
        ("turns.list_turns", "GET", f"{_SESSION}/turns", PERSONAL | SUPPORT),
        ("screening.screen_history", "POST", f"{_SESSION}/screen", PERSONAL),
        ("notes.list_scratch", "GET", f"{_SESSION}/scratch", PERSONAL),
    ],
    ("sessions", "features.summaries"): [
        ("operations.get_summary", "GET", f"{_SESSION}/summary", PERSONAL | SUPPORT),
        ("operations.put_summary", "PUT", f"{_SESSION}/summary", PERSONAL),
        ("operations.regenerate_summary", "POST", f"{_SESSION}/summary/regenerate", PERSONAL),
    ],
    ("sessions", "features.sessions"): [
        ("turns.append_turns", "POST", f"{_SESSION}/turns", PERSONAL),
        ("scratch.put_scratch", "PUT", f"{_SESSION}/scratch/{{key}}", PERSONAL),
        ("scratch.get_scratch", "GET", f"{_SESSION}/scratch/{{key}}", PERSONAL),
        ("scratch.delete_scratch", "DELETE", f"{_SESSION}/scratch/{{key}}", PERSONAL),
    ],
    ("sessions", "workflows.forgetting"): [
        ("operations.delete_session", "DELETE", _SESSION, PERSONAL),
        ("operations.delete_turn", "DELETE", f"{_SESSION}/turns/{{seq}}", PERSONAL),
        ("operations.preview_cascade", "GET", f"{_SESSION}/cascade", PERSONAL),
    ],
    ("memories", "features.access"): [
        ("consent.get_consent", "GET", "/v1/consent", SUBJECT_RIGHTS | SUPPORT),
        ("consent.put_consent", "PUT", "/v1/consent", SUBJECT_RIGHTS),
    ],
    ("memories", "features.memories"): [
        ("operations.list_memories", "GET", "/v1/memories", READERS | SUPPORT),
        ("operations.put_memory", "PUT", _MEMORY, READERS | PRIVACY),
        ("operations.get_memory", "GET", _MEMORY, READERS | PRIVACY | SUPPORT),
        ("operations.forget_memory", "DELETE", _MEMORY, READERS | PRIVACY),
        ("operations.memory_history", "GET", f"{_MEMORY}/history", READERS | SUPPORT),
        ("operations.reaffirm_memory", "POST", f"{_MEMORY}/reaffirm", READERS),
        ("operations.pin_memory", "POST", f"{_MEMORY}/pin", READERS),
        ("operations.dispute_memory", "POST", f"{_MEMORY}/dispute", READERS),
        ("proposals.create_proposal", "POST", "/v1/proposals", PERSONAL),
        ("proposals.list_proposals", "GET", "/v1/proposals", PERSONAL | SUPPORT),
        ("decisions.approve_proposal", "POST", "/v1/proposals/{proposal_id}/approve", PERSONAL | SUPPORT),
        ("decisions.reject_proposal", "POST", "/v1/proposals/{proposal_id}/reject", PERSONAL | SUPPORT),
    ],
    ("memories", "workflows.transcript"): [
        ("turns.list_episode_turns", "GET", "/v1/episodes/{episode_id}/turns", PERSONAL | SUPPORT),
    ],
    ("memories", "workflows.forgetting"): [
        ("withholding.forget", "POST", "/v1/forget", PERSONAL),
        ("withheld.list_withheld", "GET", "/v1/withheld", PERSONAL),
        ("withheld.restore_withheld", "DELETE", "/v1/withheld/{withheld_id}", PERSONAL),
        ("withheld.delete_withheld", "POST", "/v1/withheld/{withheld_id}/delete", PERSONAL),
        ("withholding.forget_and_offer", "POST", f"{_MEMORY}/forget", PERSONAL),
        ("withholding.withhold_turns", "POST", "/v1/episodes/{episode_id}/withhold", PERSONAL),
    ],
    ("memories", "workflows.overview"): [
        ("operations.get_overview", "GET", "/v1/overview", READERS | PRIVACY | ADMIN | SUPPORT),
        ("openings.list_openings", "GET", "/v1/openings", PERSONAL | SUPPORT),
    ],
    ("memories", "workflows.review"): [
        ("projects.list_projects", "GET", "/v1/projects", READERS | SUPPORT),
        ("operations.list_review", "GET", "/v1/review", SUPPORT | MAINTAINER),
        ("operations.approve_review", "POST", "/v1/review/{review_id}/approve", SUPPORT | MAINTAINER),
        ("operations.reject_review", "POST", "/v1/review/{review_id}/reject", SUPPORT | MAINTAINER),
    ],
    ("memories", "workflows.learning"): [
        ("extraction.extract_proposals", "POST", f"{_SESSION}/extract", PERSONAL),
        ("close.close_session", "POST", f"{_SESSION}/close", PERSONAL),
    ],
    ("memories", "features.episodes"): [
        ("archive.archive_session", "POST", f"{_SESSION}/archive", PERSONAL),
        ("operations.list_episodes", "GET", "/v1/episodes", PERSONAL | SUPPORT),
        ("operations.get_episode", "GET", "/v1/episodes/{episode_id}", PERSONAL | SUPPORT),
        ("deletion.delete_episode", "DELETE", "/v1/episodes/{episode_id}", PERSONAL),
    ],
    ("notebooks", "features.notebooks"): [
        ("operations.get_notebook", "GET", _NOTEBOOK, READERS),
        ("operations.put_notebook", "PUT", _NOTEBOOK, MAINTAINER),
        ("operations.delete_notebook", "DELETE", _NOTEBOOK, READERS),
        ("operations.put_notebook_entry", "PUT", f"{_NOTEBOOK}/entries/{{key}}", READERS),
        ("operations.delete_notebook_entry", "DELETE", f"{_NOTEBOOK}/entries/{{key}}", READERS),
        ("runs.open_run", "POST", f"{_NOTEBOOK}/runs", READERS),
        ("runs.close_run", "POST", f"{_NOTEBOOK}/runs/{{run_id}}/close", READERS),
    ],
    ("documents", "features.documents"): [
        ("operations.list_documents", "GET", "/v1/documents", READERS),
        ("drafts.put_document", "PUT", _DOCUMENT, MAINTAINER),
        ("drafts.put_document_part", "POST", f"{_DOCUMENT}/parts", MAINTAINER),
        ("operations.get_document", "GET", _DOCUMENT, READERS | SUPPORT),
        ("operations.delete_document", "DELETE", _DOCUMENT, MAINTAINER),
        ("operations.approve_document", "POST", f"{_DOCUMENT}/approve", MAINTAINER),
        ("operations.reject_document", "POST", f"{_DOCUMENT}/reject", MAINTAINER),
        ("operations.revoke_document", "POST", f"{_DOCUMENT}/revoke", MAINTAINER),
        ("folders.get_document_folder", "GET", "/v1/document-folders/{path}", MAINTAINER),
        ("folders.put_document_folder", "PUT", "/v1/document-folders/{path}", MAINTAINER),
    ],
    # Namespaces often hold user ids, so these take their addresses in the body, even to read.
    ("frameworks", "features.store"): [
        ("operations.put_store_item", "PUT", "/v1/store", PERSONAL),
        ("operations.get_store_item", "POST", "/v1/store/get", PERSONAL),
        ("operations.delete_store_item", "POST", "/v1/store/delete", PERSONAL),
        ("search.search_store", "POST", "/v1/store/search", PERSONAL),
        ("search.list_store_namespaces", "POST", "/v1/store/namespaces", PERSONAL),
    ],
    ("frameworks", "features.checkpoints"): [
        ("operations.put_checkpoint", "PUT", _CHECKPOINTS, PERSONAL),
        ("queries.get_checkpoint", "POST", f"{_CHECKPOINTS}/get", PERSONAL),
        ("queries.list_checkpoints", "POST", f"{_CHECKPOINTS}/list", PERSONAL),
        ("operations.delete_checkpoints", "POST", f"{_CHECKPOINTS}/delete", PERSONAL),
        ("operations.append_checkpoint_write", "POST", f"{_CHECKPOINTS}/writes", PERSONAL),
        ("queries.list_checkpoint_writes", "POST", f"{_CHECKPOINTS}/writes/list", PERSONAL),
        ("blobs.put_blob", "POST", f"{_SESSION}/blobs", PERSONAL),
        ("blobs.get_blob", "POST", f"{_SESSION}/blobs/get", PERSONAL),
    ],
    ("retrieval", "workflows.search"): [
        ("operations.search", "POST", "/v1/search", READERS),
    ],
    ("retrieval", "workflows.context"): [
        ("operations.context", "POST", "/v1/context", READERS),
        ("replies.list_reply_sources", "GET", f"{_SESSION}/sources", PERSONAL | SUPPORT),
        ("why.explain_reply", "GET", f"{_SESSION}/turns/{{seq}}/sources", PERSONAL | SUPPORT),
    ],
    ("retrieval", "workflows.chat"): [
        ("operations.next_prompt", "POST", f"{_SESSION}/prompt", PERSONAL),
        ("operations.record_reply", "POST", f"{_SESSION}/reply", PERSONAL),
    ],
    ("privacy", "workflows.export"): [
        ("operations.export", "GET", "/v1/export", SUBJECT_RIGHTS),
        ("operations.export_readable", "GET", "/v1/export/readable", SUBJECT_RIGHTS),
        ("imports.import_records", "POST", "/v1/import", frozenset({"agent", "privacy"})),
    ],
    ("privacy", "workflows.erasure"): [
        ("operations.request_erasure", "POST", "/v1/erasures", SUBJECT_RIGHTS),
        ("operations.list_erasures", "GET", "/v1/erasures", SUBJECT_RIGHTS),
        ("operations.get_erasure", "GET", "/v1/erasures/{erasure_id}", SUBJECT_RIGHTS | {RECEIPT}),
        ("operations.lift_block", "DELETE", "/v1/erasures/{erasure_id}/block", PRIVACY),
        ("receipts.receipt_key", "GET", "/v1/receipt-key", PUBLIC),
    ],
    ("privacy", "workflows.holds"): [
        ("operations.place_hold", "POST", "/v1/holds", PRIVACY),
        ("operations.list_holds", "GET", "/v1/holds", PRIVACY),
        ("operations.release_hold", "DELETE", "/v1/holds/{hold_id}", PRIVACY),
        ("export.export_hold", "GET", "/v1/holds/{hold_id}/export", PRIVACY),
    ],
    ("panel", "panel"): [
        ("panel", "GET", "/panel", PUBLIC),
        ("panel_asset", "GET", "/panel/{name}", PUBLIC),
    ],
    ("mcp", "workflows.tools"): [
        ("operations.mcp", "POST", "/mcp", READERS),
    ],
    ("mcp", "discovery"): [
        ("mcp_resource_metadata", "GET", "/.well-known/oauth-protected-resource/mcp", PUBLIC),
        ("resource_metadata", "GET", "/.well-known/oauth-protected-resource", PUBLIC),
    ],
    ("admin", "features.access"): [
        ("about.health", "GET", "/health", PUBLIC),
        ("about.ready", "GET", "/ready", PUBLIC),
        ("about.openapi", "GET", "/openapi.json", PUBLIC),
        ("operations.whoami", "GET", "/v1/whoami", READERS | PRIVACY | ADMIN | SUPPORT),
        ("operations.create_key", "POST", "/v1/keys", ADMIN | {"agent"}),
        ("operations.list_keys", "GET", "/v1/keys", ADMIN),
        # It stands before the route that would take `current` for an id.
        ("operations.revoke_current_key", "DELETE", "/v1/keys/current", READERS | PRIVACY | ADMIN | SUPPORT),
        ("operations.revoke_key", "DELETE", "/v1/keys/{key_id}", ADMIN),
        ("operations.rotate_key", "POST", "/v1/keys/{key_id}/rotate", ADMIN),
        ("projects.put_project", "PUT", "/v1/projects/{project}", MAINTAINER),
        ("settings.get_settings", "GET", "/v1/settings", ADMIN),
        ("settings.patch_settings", "PATCH", "/v1/settings", ADMIN),
        ("usage.get_usage", "GET", "/v1/usage", ADMIN),
        ("users.list_users", "GET", "/v1/users", PRIVACY),
        ("audit.list_audit", "GET", "/v1/audit", ADMIN | PRIVACY),
    ],
}

_ROUTES = [
    Route.of(name, method, path, function, roles, package)
    for (function, package), rows in _TABLE.items()
    for name, method, path, roles in rows
]
ROUTES: dict[str, Route] = {route.operation: route for route in _ROUTES}
HTTP_FUNCTIONS: tuple[str, ...] = tuple(dict.fromkeys(function for function, _ in _TABLE))
