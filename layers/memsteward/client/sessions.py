"""Sessions, turns, summaries and the scratchpad."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, Unpack

from memsteward.client.base import Base, Conditions, IfMatch, Once
from memsteward.client.encoding import given, with_base64
from memsteward.client.plans import Plan, operation
from memsteward.errors import InvalidRequestError
from memsteward.models.common import Listing
from memsteward.models.forgetting import Cascade
from memsteward.models.sessions import Appended, Closed, Note, Screened, Session, Summary, Turn, TurnInput
from memsteward.providers.converse import restore_bytes


class SessionChanges(TypedDict, total=False):
    goal: str | None
    project: str | None
    anchors: Mapping[str, str | None] | None
    state: Mapping[str, Any] | None
    model_id: str | None
    policy_version: str | None
    ttl_seconds: int | None


class Sessions(Base):
    @operation
    def list_sessions(self, *, limit: int | None = None, cursor: str | None = None) -> Plan[Listing[Session]]:
        """A page of the user's sessions, in no particular order."""
        return self._ask(Listing[Session], "list_sessions", query={"limit": limit, "cursor": cursor})

    @operation
    def put_session(
        self,
        session_id: str,
        *,
        goal: str | None = None,
        project: str | None = None,
        anchors: Mapping[str, str] | None = None,
        state: Mapping[str, Any] | None = None,
        model_id: str | None = None,
        policy_version: str | None = None,
        ttl_seconds: int | None = None,
        **options: Unpack[Conditions],
    ) -> Plan[Session]:
        """Create a session, or replace its fields. Its turns stay."""
        body = given(goal=goal, project=project, anchors=anchors, state=state)
        body |= given(model_id=model_id, policy_version=policy_version, ttl_seconds=ttl_seconds)
        return self._ask(Session, "put_session", session_id, body=body, options=options)

    @operation
    def patch_session(
        self,
        session_id: str,
        *,
        if_match: str | None = None,
        idempotency_key: str | None = None,
        **changes: Unpack[SessionChanges],
    ) -> Plan[Session]:
        """Change the fields that are named. Objects are merged, and None removes a field at any depth."""
        options = {"if_match": if_match, "idempotency_key": idempotency_key}
        return self._ask(Session, "patch_session", session_id, body=changes, options=options)

    @operation
    def get_session(self, session_id: str) -> Plan[Session]:
        return self._ask(Session, "get_session", session_id)

    @operation
    def delete_session(
        self, session_id: str, *, cascade: bool = False, keep_archive: bool = False, **options: Unpack[IfMatch]
    ) -> Plan[None]:
        """Its episode goes too, unless you `keep_archive`. With `cascade`, so do the memories that came from it."""
        query = {"cascade": cascade, "keep_archive": keep_archive}
        return self._send("delete_session", session_id, query=query, options=options)

    @operation
    def preview_cascade(self, session_id: str, *, seq: int | None = None) -> Plan[Cascade]:
        """A dry run: what deleting the session, or its turn `seq`, with `cascade` would remove."""
        return self._ask(Cascade, "preview_cascade", session_id, query=given(seq=seq))

    @operation
    def close_session(
        self, session_id: str, *, archive: bool = False, extract: bool = False, **options: Unpack[Once]
    ) -> Plan[Closed]:
        """End a run: archive and extract if asked to, then clear the scratchpad."""
        body = {"archive": archive, "extract": extract}
        return self._ask(Closed, "close_session", session_id, body=body, options=options)

    @operation
    def append_turns(
        self, session_id: str, turns: Iterable[Mapping[str, Any] | TurnInput], **options: Unpack[Conditions]
    ) -> Plan[Appended]:
        """Add messages in OpenAI's, Anthropic's or Bedrock Converse's form, all or none. They may hold bytes."""
        if isinstance(turns, str | Mapping | TurnInput):
            raise InvalidRequestError('turns: pass a list, such as [{"role": "user", "content": "Hello"}].')
        body = {"turns": with_base64(list(turns))}
        return self._ask(Appended, "append_turns", session_id, body=body, options=options)

    @operation
    def list_turns(
        self,
        session_id: str,
        *,
        last: int | None = None,
        after: int | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        for_model: bool = False,
    ) -> Plan[Listing[Turn]]:
        """A page of turns, oldest first: of all, the `last` few, or those `after` a seq.

        With `for_model`, their withheld sentences are taken out.
        """
        query = given(last=last, after=after, limit=limit, cursor=cursor, for_model=for_model)
        page = yield from self._ask(Listing[Turn], "list_turns", session_id, query=query)
        for turn in page.items:
            restore_bytes(turn.content)
        return page

    @operation
    def screen_history(
        self, session_id: str, texts: Iterable[str] = (), *, losses: Iterable[str] = ()
    ) -> Plan[Screened]:
        """The texts of a history that you hold yourself, without what has been withheld or deleted."""
        if isinstance(texts, str) or isinstance(losses, str):
            raise InvalidRequestError("texts and losses: pass lists, not one text.")
        body = {"texts": list(texts), "losses": list(losses)}
        return self._ask(Screened, "screen_history", session_id, body=body)

    @operation
    def delete_turn(
        self,
        session_id: str,
        seq: int,
        *,
        cascade: bool = False,
        keep_archive: bool = False,
        **options: Unpack[IfMatch],
    ) -> Plan[None]:
        """Its archived copy goes too, unless you `keep_archive`. With `cascade`, so does what was learnt from it."""
        query = {"cascade": cascade, "keep_archive": keep_archive}
        return self._send("delete_turn", session_id, seq, query=query, options=options)

    @operation
    def get_summary(self, session_id: str) -> Plan[Summary]:
        return self._ask(Summary, "get_summary", session_id)

    @operation
    def put_summary(
        self,
        session_id: str,
        text: str,
        *,
        from_seq: int | None = None,
        to_seq: int | None = None,
        source_hash: str | None = None,
        model_id: str | None = None,
        **options: Unpack[Once],
    ) -> Plan[Summary]:
        """Supply the summary yourself. Later turns are folded into it."""
        body = given(text=text, from_seq=from_seq, to_seq=to_seq, source_hash=source_hash, model_id=model_id)
        return self._ask(Summary, "put_summary", session_id, body=body, options=options)

    @operation
    def regenerate_summary(self, session_id: str, **options: Unpack[Once]) -> Plan[Summary]:
        return self._ask(Summary, "regenerate_summary", session_id, options=options)

    @operation
    def list_scratch(
        self, session_id: str, *, limit: int | None = None, cursor: str | None = None, for_model: bool = False
    ) -> Plan[Listing[Note]]:
        query = given(limit=limit, cursor=cursor, for_model=for_model)
        return self._ask(Listing[Note], "list_scratch", session_id, query=query)

    @operation
    def put_scratch(
        self,
        session_id: str,
        key: str,
        value: Any,
        *,
        depends_on: Mapping[str, str] | None = None,
        ttl_seconds: int | None = None,
        **options: Unpack[Conditions],
    ) -> Plan[Note]:
        """Write a note. It lasts while the session's anchors have the values in `depends_on`."""
        body = {"value": value, **given(depends_on=depends_on, ttl_seconds=ttl_seconds)}
        return self._ask(Note, "put_scratch", session_id, key, body=body, options=options)

    @operation
    def get_scratch(self, session_id: str, key: str) -> Plan[Note]:
        return self._ask(Note, "get_scratch", session_id, key)

    @operation
    def delete_scratch(self, session_id: str, key: str, **options: Unpack[IfMatch]) -> Plan[None]:
        return self._send("delete_scratch", session_id, key, options=options)
