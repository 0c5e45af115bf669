"""Strands' memory store, over the user's real memories."""

import hashlib
from asyncio import to_thread
from collections.abc import Sequence
from typing import Any

from strands import tool
from strands.memory import ExtractionConfig, MemoryEntry, MemoryStore, SearchOptions
from strands.types.tools import AgentTool

from memsteward.client import Memsteward
from memsteward.client.tools import call_tool
from memsteward.integrations._support import blocking
from memsteward.integrations.strands.repository import asked_in
from memsteward.models.memories import Proposal
from memsteward.models.retrieval import LONGEST_QUERY, Hit, HitType
from memsteward.models.tool_specs import FORGET, Setting

_DEFAULT_RESULTS, _MOST_RESULTS = 5, 100
_NOTHING: dict[str, Any] = {"type": {"$in": []}}
_ORIGIN = {"type", "id", "scope", "score", "kind", "seq", "role", "name", "occurred_at", "updated_at", "valid_from"}


def _label(hit: Hit) -> str:
    """Strands shows the model an entry's text alone, so the text must say what it is and when it was said."""
    fields = hit.model_dump(mode="json", exclude_none=True)
    date = fields.get("occurred_at") or fields.get("valid_from") or fields.get("updated_at") or ""
    speaker = f"{hit.name} ({hit.role})" if hit.name else hit.role
    what = {"memory": hit.kind, "episode": f"said by {speaker}", "document": f"from {hit.title or hit.id}"}[hit.type]
    doubts = [doubt.replace("_", " ") for doubt in ("superseded", "needs_confirmation") if fields.get(doubt)]
    return " ".join(", ".join(filter(None, [what, date[:10], *doubts])).replace("]", ")").split())


class MemstewardMemoryStore(MemoryStore):
    """Pass it to `MemoryManager`. What it adds is a model's write: it needs consent, and review where that is on.

    `search` covers the user's memories and episodes, shared memories and approved documents, or only its `types`.
    Each entry opens with what it is and its date, such as `[said by Ada (user), 2026-03-09]`. Policy and preferences
    come first whatever the query, as one entry of at most `standing_tokens`; 0 leaves it out.

    With `session_id`, what `add` writes cites that session. The agent also gets a `forget_memory` tool, unless
    `writable` is false.
    """

    def __init__(
        self,
        client: Memsteward,
        *,
        name: str = "memsteward",
        description: str | None = "What is remembered about this user.",
        types: Sequence[HitType] = ("memory", "episode", "document"),
        project: str | None = None,
        max_search_results: int | None = None,
        writable: bool = True,
        extraction: ExtractionConfig | bool | None = None,
        session_id: str | None = None,
        standing_tokens: int = 2000,
    ) -> None:
        self._session_id, self._standing_tokens = session_id, standing_tokens
        self._client, self._types, self._project = blocking(client), types, project
        self.name, self.description, self.max_search_results = name, description, max_search_results
        self.writable, self.extraction = writable, extraction

    def _entry(self, hit: Hit) -> MemoryEntry:
        origin = hit.model_dump(mode="json", include=_ORIGIN, exclude_none=True)
        return MemoryEntry(f"[{_label(hit)}] {hit.text}", self.name, hit.metadata | origin)

    def _standing(self, reply_in: str | None) -> list[MemoryEntry]:
        """Policy and preferences hold whatever is asked. They are one entry, since Strands injects only a few."""
        if not self._standing_tokens:
            return []
        # The filter leaves `retrieved` empty, so that the reply is not said to draw on what it was never shown.
        options: dict[str, Any] = {"project": self._project, "types": self._types, "filter": _NOTHING}
        text = self._client.context(self._standing_tokens, reply_in=reply_in, **options).system
        return [MemoryEntry(text, self.name, {"type": "standing"})] if text else []

    def _search(self, query: str, limit: int) -> list[MemoryEntry]:
        user, reply_in = asked_in.get() or (None, self._session_id)
        if user != self._client.user:
            reply_in = self._session_id
        standing = self._standing(reply_in)
        found = self._client.search(query, types=self._types, project=self._project, limit=limit, reply_in=reply_in)
        return [*standing, *map(self._entry, found.items)]

    async def search(self, query: str, options: SearchOptions | None = None) -> list[MemoryEntry]:
        limit = (options or {}).get("max_search_results") or self.max_search_results or _DEFAULT_RESULTS
        if not query.strip():
            return []
        return await to_thread(self._search, query[:LONGEST_QUERY], min(limit, _MOST_RESULTS))

    async def add(self, content: str, metadata: dict[str, Any] | None = None) -> Proposal:
        # Strands may deliver a write twice. Under a key made from the text, the second only renews the first.
        key = "note-" + hashlib.sha256(content.encode(errors="replace")).hexdigest()[:12]
        sources = None if self._session_id is None else [{"session_id": self._session_id}]
        return await to_thread(
            lambda: self._client.create_proposal(key, content, sources=sources, metadata=metadata, from_tool_call=True)
        )

    def get_tools(self) -> list[AgentTool]:
        """A memory store has no delete of its own."""

        @tool
        def forget_memory(
            memory_id: str | None = None, about: str | None = None, phrases: list[str] | None = None
        ) -> str:
            """Forget a memory or something that was said, when the user asks for that or it is wrong.

            Args:
                memory_id: The `id` in the metadata of a search result whose `type` is `memory`.
                about: Something that was said and has no memory, as a statement.
                phrases: Exact names or codes that must not appear again. This cannot be undone.
            """
            asked = {"key": memory_id, "about": about, "phrases": phrases}
            result = self._client._run(call_tool(self._client, Setting(), FORGET.name, asked))
            return str(result["content"][0]["text"])

        return [forget_memory] if self.writable else []
