from memsteward.client.base import Base
from memsteward.client.encoding import given
from memsteward.client.plans import Plan, operation
from memsteward.models.common import Listing
from memsteward.models.overview import Conversations, Opening, Overview, ReplyExplanation, ReplySources


class Overviews(Base):
    @operation
    def get_overview(self) -> Plan[Overview]:
        """What the key may do, and what is waiting for its user."""
        return self._ask(Overview, "get_overview")

    @operation
    def list_openings(
        self, *, of: Conversations = "sessions", limit: int | None = None, cursor: str | None = None
    ) -> Plan[Listing[Opening]]:
        """A page of what the user said first in each session or episode."""
        return self._ask(Listing[Opening], "list_openings", query=given(of=of, limit=limit, cursor=cursor))

    @operation
    def list_reply_sources(
        self, session_id: str, *, limit: int | None = None, cursor: str | None = None
    ) -> Plan[Listing[ReplySources]]:
        """A page of what a session's contexts held, at each change. A reply drew on each part's last entry."""
        query = given(limit=limit, cursor=cursor)
        return self._ask(Listing[ReplySources], "list_reply_sources", session_id, query=query)

    @operation
    def explain_reply(self, session_id: str, seq: int) -> Plan[ReplyExplanation]:
        """Why did it say that? The versions of memories and documents that the prompt before a turn held."""
        return self._ask(ReplyExplanation, "explain_reply", session_id, seq)
