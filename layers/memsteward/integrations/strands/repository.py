"""Strands' session repository. Messages are the session's turns, and the agents' state its checkpoints."""

import json
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from strands.multiagent import MultiAgentBase
from strands.session.session_repository import SessionRepository
from strands.types.content import Message
from strands.types.exceptions import SessionException
from strands.types.session import Session, SessionAgent, SessionMessage, decode_bytes_values, encode_bytes_values

from memsteward.client import Memsteward
from memsteward.errors import NotFoundError
from memsteward.integrations._checkpoints import Checkpoints
from memsteward.integrations._support import blocking, turns_of
from memsteward.integrations.strands.messages import identity, message_from, turn_from

_NO_AGENT = "The session has no such agent; it may have expired or been erased."
# The user and the session of the running agent's latest question, for the memory store that it then searches.
asked_in: ContextVar[tuple[str | None, str] | None] = ContextVar("memsteward_asked_in", default=None)


class MemstewardSessionRepository(SessionRepository):
    """Pass it to `RepositorySessionManager`. The sessions belong to the client's user.

    Messages become turns in Bedrock Converse's form. The agents of one session share its turns, and each restores
    only its own. When a guardrail redacts a message, the original is deleted, with what was archived or remembered
    from it, and the redaction becomes the latest turn.
    """

    def __init__(self, client: Memsteward) -> None:
        self._client = blocking(client)

    def _is_spoken(self, agent_id: str, message: Message) -> bool:
        return True

    def _save(self, session_id: str, kind: str, name: str, state: dict[str, Any]) -> None:
        Checkpoints(self._client, session_id, "strands").put(kind, name, [json.dumps(state).encode()])

    def _load(self, session_id: str, kind: str, name: str) -> dict[str, Any] | None:
        data = Checkpoints(self._client, session_id, "strands").read(kind, name)
        return None if data is None else dict(json.loads(data))

    def create_session(self, session: Session, **kwargs: Any) -> Session:
        if self.read_session(session.session_id):
            raise SessionException("The session already exists.")
        self._save(session.session_id, "session", "session", session.to_dict())
        return session

    def read_session(self, session_id: str, **kwargs: Any) -> Session | None:
        state = self._load(session_id, "session", "session")
        return None if state is None else Session.from_dict(state)

    def create_agent(self, session_id: str, session_agent: SessionAgent, **kwargs: Any) -> None:
        self._save(session_id, "agent", session_agent.agent_id, session_agent.to_dict())

    def read_agent(self, session_id: str, agent_id: str, **kwargs: Any) -> SessionAgent | None:
        state = self._load(session_id, "agent", agent_id)
        return None if state is None else SessionAgent.from_dict(state)

    def update_agent(self, session_id: str, session_agent: SessionAgent, **kwargs: Any) -> None:
        if (earlier := self.read_agent(session_id, session_agent.agent_id)) is None:
            raise SessionException(_NO_AGENT)
        self.create_agent(session_id, replace(session_agent, created_at=earlier.created_at))

    def create_message(self, session_id: str, agent_id: str, session_message: SessionMessage, **kwargs: Any) -> None:
        # Otherwise a running agent would begin to refill a session that has expired or been erased.
        if Checkpoints(self._client, session_id, "strands").get("agent", agent_id) is None:
            raise SessionException(_NO_AGENT)
        is_spoken = self._is_spoken(agent_id, session_message.to_message())
        self._client.append_turns(session_id, [turn_from(agent_id, session_message, is_spoken=is_spoken)])
        if is_spoken:
            asked_in.set((self._client.user, session_id))

    def read_message(self, session_id: str, agent_id: str, message_id: int, **kwargs: Any) -> SessionMessage | None:
        return next((one for one in self.list_messages(session_id, agent_id) if one.message_id == message_id), None)

    def update_message(self, session_id: str, agent_id: str, session_message: SessionMessage, **kwargs: Any) -> None:
        """Turns cannot change. The new one is appended, and only then is the old one deleted."""
        turns, wanted = turns_of(self._client, session_id), (agent_id, session_message.message_id)
        outdated = [turn for turn in turns if identity(turn) == wanted]
        if not outdated:
            raise SessionException("The session has no such message; it may have expired or been erased.")
        # Later turns are not copied behind it, since they would count as said again.
        is_in_place = turns[-1] is outdated[-1] and outdated[-1].role != "tool"
        self._client.append_turns(session_id, [turn_from(agent_id, session_message, is_spoken=is_in_place)])
        for turn in outdated:
            with suppress(NotFoundError):
                # What was archived or remembered from the redacted words goes with them.
                self._client.delete_turn(session_id, turn.seq, cascade=True)

    def list_messages(
        self, session_id: str, agent_id: str, limit: int | None = None, offset: int = 0, **kwargs: Any
    ) -> list[SessionMessage]:
        # Of two turns with one id, left by an interrupted update, the later stands.
        latest = {name: turn for turn in turns_of(self._client, session_id) if (name := identity(turn))}
        # Ids count from 0, so unlike a position they still give the offset after a turn was deleted.
        names = sorted(name for name in latest if name[0] == agent_id and name[1] >= offset)
        return [message_from(latest[name]) for name in names[:limit]]

    def create_multi_agent(self, session_id: str, multi_agent: MultiAgentBase, **kwargs: Any) -> None:
        self._save(session_id, "multi_agent", multi_agent.id, encode_bytes_values(multi_agent.serialize_state()))

    def read_multi_agent(self, session_id: str, multi_agent_id: str, **kwargs: Any) -> dict[str, Any] | None:
        state = self._load(session_id, "multi_agent", multi_agent_id)
        return None if state is None else dict(decode_bytes_values(state))

    def update_multi_agent(self, session_id: str, multi_agent: MultiAgentBase, **kwargs: Any) -> None:
        self.create_multi_agent(session_id, multi_agent)
