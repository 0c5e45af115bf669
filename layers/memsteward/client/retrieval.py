"""Search, context and the steps of a chat."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Unpack

from memsteward.client.base import Base, Conditions
from memsteward.client.encoding import given, with_base64
from memsteward.client.plans import Plan, operation
from memsteward.models.chat import Prompt, Replied
from memsteward.models.retrieval import Context, Estimator, HitType, SearchResult
from memsteward.providers.converse import restore_bytes


class Retrieval(Base):
    @operation
    def search(
        self,
        query: str,
        *,
        types: Sequence[HitType] | None = None,
        project: str | None = None,
        limit: int | None = None,
        filter: Mapping[str, Any] | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        as_of: datetime | str | None = None,
        min_relevance: float | None = None,
        timezone: str | None = None,
        reply_in: str | None = None,
    ) -> Plan[SearchResult]:
        """Search what the user and their groups may see. Without a user, only what is shared."""
        body = given(query=query, types=types, project=project, limit=limit, filter=filter, since=since, until=until)
        body |= given(as_of=as_of, min_relevance=min_relevance)
        return self._ask(SearchResult, "search", body=body | given(timezone=timezone, reply_in=reply_in))

    @operation
    def context(
        self,
        budget_tokens: int,
        *,
        session_id: str | None = None,
        reply_in: str | None = None,
        query: str | None = None,
        project: str | None = None,
        types: Sequence[HitType] | None = None,
        filter: Mapping[str, Any] | None = None,
        min_relevance: float | None = None,
        as_of: datetime | str | None = None,
        explain: bool = False,
        timezone: str | None = None,
        estimator: Estimator | None = None,
        sealed: str | None = None,
    ) -> Plan[Context]:
        """What to put in the next prompt, within a budget, with a list of what was used and dropped."""
        body = given(budget_tokens=budget_tokens, session_id=session_id, query=query, project=project, types=types)
        body |= given(as_of=as_of, filter=filter, min_relevance=min_relevance, explain=explain)
        body |= given(timezone=timezone, estimator=estimator, reply_in=reply_in, sealed=sealed)
        packed = yield from self._ask(Context, "context", body=body)
        for message in packed.messages:
            restore_bytes(message.get("content"))
        return packed

    @operation
    def next_prompt(
        self,
        session_id: str,
        turns: Sequence[Mapping[str, Any]] = (),
        *,
        budget_tokens: int | None = None,
        project: str | None = None,
        timezone: str | None = None,
        prompt_id: str | None = None,
        setup: str | None = None,
        **options: Unpack[Conditions],
    ) -> Plan[Prompt]:
        """Store a user's message or tools' results, and get the context for the next reply, as `chat` does."""
        body = given(turns=with_base64(list(turns)), budget_tokens=budget_tokens, project=project, timezone=timezone)
        body |= given(prompt_id=prompt_id, setup=setup)
        prompt = yield from self._ask(Prompt, "next_prompt", session_id, body=body, options=options)
        for message in prompt.context.messages:
            restore_bytes(message.get("content"))
        return prompt

    @operation
    def record_reply(
        self,
        session_id: str,
        turns: Sequence[Mapping[str, Any]],
        *,
        budget_tokens: int | None = None,
        project: str | None = None,
        timezone: str | None = None,
        prompt_id: str | None = None,
        context: Context | None = None,
        archive: bool | None = None,
        **options: Unpack[Conditions],
    ) -> Plan[Replied]:
        """Store a model's reply to `next_prompt`, and archive the session unless the reply calls tools."""
        body = given(turns=with_base64(list(turns)), budget_tokens=budget_tokens, project=project, timezone=timezone)
        body |= given(prompt_id=prompt_id, context=with_base64(context), archive=archive)
        return self._ask(Replied, "record_reply", session_id, body=body, options=options)
