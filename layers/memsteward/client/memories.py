"""Consent, memories, proposals and episodes. A `scope` is `user`, `project:<id>` or `org`."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Unpack

from memsteward.client.base import Base, Conditions, IfMatch, Once
from memsteward.client.encoding import given
from memsteward.client.plans import Plan, operation
from memsteward.models.common import Listing
from memsteward.models.episodes import Archived, Episode, EpisodeMessage
from memsteward.models.memories import (
    Consent,
    Memory,
    MemoryKind,
    MemorySource,
    MemoryVersion,
    Proposal,
    ProposalStatus,
    SourceInput,
)

Sources = Sequence[Mapping[str, Any] | SourceInput]


class Memories(Base):
    @operation
    def get_consent(self) -> Plan[Consent]:
        return self._ask(Consent, "get_consent")

    @operation
    def put_consent(
        self,
        *,
        memories: bool | None = None,
        episodes: bool | None = None,
        notice: str | None = None,
        **options: Unpack[Once],
    ) -> Plan[Consent]:
        """Grant or withdraw consent; one left out stays as it is. Withdrawing deletes what it covered."""
        body = given(memories=memories, episodes=episodes, notice=notice)
        return self._ask(Consent, "put_consent", body=body, options=options)

    @operation
    def list_memories(
        self, *, scope: str = "user", limit: int | None = None, cursor: str | None = None
    ) -> Plan[Listing[Memory]]:
        """A page of a scope's memories, in no particular order."""
        return self._ask(Listing[Memory], "list_memories", query=given(scope=scope, limit=limit, cursor=cursor))

    @operation
    def put_memory(
        self,
        key: str,
        value: Any,
        *,
        scope: str = "user",
        kind: MemoryKind | None = None,
        always: bool | None = None,
        source: MemorySource | None = None,
        sources: Sources | None = None,
        keep_sources: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
        ttl_seconds: int | None = None,
        lasting: bool = False,
        mandatory: bool | None = None,
        groups: Sequence[str] | None = None,
        common: bool | None = None,
        valid_from: datetime | str | None = None,
        **options: Unpack[Conditions],
    ) -> Plan[Memory]:
        """Write or revise a memory. The same content renews it, and an older `valid_from` only joins its history.

        A revision keeps the `kind`, `groups`, `mandatory` and `always` that it leaves out, and the same value also its
        metadata and lifetime. `groups=[]` opens the memory to all, and `lasting` gives it the default lifetime again.
        """
        body = {"value": value, **given(kind=kind, source=source, sources=sources, metadata=metadata, common=common)}
        body |= given(keep_sources=keep_sources, ttl_seconds=ttl_seconds, mandatory=mandatory, groups=groups)
        body |= given(valid_from=valid_from, always=always)
        if lasting:
            body.setdefault("ttl_seconds", None)
        return self._ask(Memory, "put_memory", key, query={"scope": scope}, body=body, options=options)

    @operation
    def get_memory(self, key: str, *, scope: str = "user", as_of: datetime | str | None = None) -> Plan[Memory]:
        """A memory, or the version of it that held at `as_of`."""
        return self._ask(Memory, "get_memory", key, query=given(scope=scope, as_of=as_of))

    @operation
    def forget_memory(
        self, key: str, *, scope: str = "user", common: bool | None = None, **options: Unpack[IfMatch]
    ) -> Plan[None]:
        """Delete a memory, with its history."""
        return self._send("forget_memory", key, query=given(scope=scope, common=common), options=options)

    @operation
    def memory_history(
        self, key: str, *, scope: str = "user", limit: int | None = None, cursor: str | None = None
    ) -> Plan[Listing[MemoryVersion]]:
        """A page of a memory's versions, newest first."""
        query = given(scope=scope, limit=limit, cursor=cursor)
        return self._ask(Listing[MemoryVersion], "memory_history", key, query=query)

    @operation
    def reaffirm_memory(
        self, key: str, *, scope: str = "user", common: bool | None = None, **options: Unpack[IfMatch]
    ) -> Plan[Memory]:
        """Confirm that a memory still holds. This renews it and ends a dispute."""
        return self._ask(Memory, "reaffirm_memory", key, query=given(scope=scope, common=common), options=options)

    @operation
    def pin_memory(
        self,
        key: str,
        *,
        always: bool = True,
        scope: str = "user",
        common: bool | None = None,
        **options: Unpack[IfMatch],
    ) -> Plan[Memory]:
        """Put a memory in every context, or with `always=False` unpin it. Nothing else about it changes."""
        query = given(scope=scope, common=common)
        return self._ask(Memory, "pin_memory", key, query=query, body={"always": always}, options=options)

    @operation
    def dispute_memory(
        self,
        key: str,
        *,
        scope: str = "user",
        common: bool | None = None,
        reason: str | None = None,
        **options: Unpack[IfMatch],
    ) -> Plan[Memory]:
        """Withhold a memory from search and context until it is revised or reaffirmed."""
        body = given(reason=reason)
        return self._ask(
            Memory, "dispute_memory", key, query=given(scope=scope, common=common), body=body, options=options
        )

    @operation
    def create_proposal(
        self,
        key: str,
        value: Any,
        *,
        scope: str | None = None,
        sensitive: bool | None = None,
        kind: MemoryKind | None = None,
        sources: Sources | None = None,
        metadata: Mapping[str, Any] | None = None,
        reason: str | None = None,
        from_tool_call: bool = False,
        valid_from: datetime | str | None = None,
        retracts: bool | None = None,
        ttl_seconds: int | None = None,
        always: bool | None = None,
        **options: Unpack[Once],
    ) -> Plan[Proposal]:
        """Suggest a memory. One `from_tool_call` is written at once, unless the tenant has those reviewed."""
        body = {"key": key, "value": value, "from_tool_call": from_tool_call}
        body |= given(kind=kind, sources=sources, metadata=metadata, reason=reason, scope=scope, sensitive=sensitive)
        body |= given(valid_from=valid_from, retracts=retracts, ttl_seconds=ttl_seconds, always=always)
        return self._ask(Proposal, "create_proposal", body=body, options=options)

    @operation
    def list_proposals(
        self, *, status: ProposalStatus = "pending", limit: int | None = None, cursor: str | None = None
    ) -> Plan[Listing[Proposal]]:
        return self._ask(Listing[Proposal], "list_proposals", query=given(status=status, limit=limit, cursor=cursor))

    @operation
    def approve_proposal(self, proposal_id: str, **options: Unpack[Conditions]) -> Plan[Proposal]:
        """`if_match` and `if_absent` are about the memory that it would replace."""
        return self._ask(Proposal, "approve_proposal", proposal_id, options=options)

    @operation
    def reject_proposal(self, proposal_id: str, **options: Unpack[Once]) -> Plan[Proposal]:
        return self._ask(Proposal, "reject_proposal", proposal_id, options=options)

    @operation
    def extract_proposals(self, session_id: str, **options: Unpack[Once]) -> Plan[Listing[Proposal]]:
        """Have the server's language model suggest memories from a session."""
        return self._ask(Listing[Proposal], "extract_proposals", session_id, options=options)

    @operation
    def archive_session(self, session_id: str, *, since_consent: bool = False) -> Plan[Archived]:
        """Add a session's new turns to the episode of the same id, in as many requests as that takes.

        With `since_consent`, turns that were written before the consent last began stay out.
        """
        added, query = 0, given(since_consent=since_consent)
        while True:
            archived = yield from self._ask(Archived, "archive_session", session_id, query=query)
            added += archived.added
            if archived.complete:
                return archived.model_copy(update={"added": added})

    @operation
    def list_episodes(self, *, limit: int | None = None, cursor: str | None = None) -> Plan[Listing[Episode]]:
        return self._ask(Listing[Episode], "list_episodes", query={"limit": limit, "cursor": cursor})

    @operation
    def list_episode_turns(
        self, episode_id: str, *, limit: int | None = None, cursor: str | None = None
    ) -> Plan[Listing[EpisodeMessage]]:
        """A page of an episode's turns, oldest first."""
        query = given(limit=limit, cursor=cursor)
        return self._ask(Listing[EpisodeMessage], "list_episode_turns", episode_id, query=query)

    @operation
    def get_episode(self, episode_id: str) -> Plan[Episode]:
        return self._ask(Episode, "get_episode", episode_id)

    @operation
    def delete_episode(self, episode_id: str, **options: Unpack[Once]) -> Plan[None]:
        return self._send("delete_episode", episode_id, options=options)
