"""Forgetting what was said, and looking after what is withheld."""

from collections.abc import Sequence
from typing import Unpack

from memsteward.client.base import Base, IfMatch, Once
from memsteward.client.encoding import given
from memsteward.client.plans import Plan, operation
from memsteward.models.common import Listing
from memsteward.models.forgetting import Forgotten, Withheld, Withholding


class Forgetting(Base):
    @operation
    def forget(
        self, about: str | None = None, *, phrases: Sequence[str] | None = None, **options: Unpack[Once]
    ) -> Plan[Withholding]:
        """Withhold whatever states `about` or holds one of `phrases`, in turns, summaries and memories."""
        return self._ask(Withholding, "forget", body=given(about=about, phrases=phrases), options=options)

    @operation
    def forget_and_offer(self, key: str, *, common: bool | None = None, **options: Unpack[IfMatch]) -> Plan[Forgotten]:
        """Forget one of the user's memories, and list what was withheld with it and what is in doubt."""
        return self._ask(Forgotten, "forget_and_offer", key, query=given(common=common), options=options)

    @operation
    def withhold_turns(self, episode_id: str, seqs: Sequence[int], **options: Unpack[Once]) -> Plan[None]:
        """Keep archived turns out of search, contexts, summaries and learning for good."""
        return self._send("withhold_turns", episode_id, body={"seqs": list(seqs)}, options=options)

    @operation
    def list_withheld(self, *, limit: int | None = None, cursor: str | None = None) -> Plan[Listing[Withheld]]:
        """A page of the sentences and memories that no model is shown."""
        return self._ask(Listing[Withheld], "list_withheld", query=given(limit=limit, cursor=cursor))

    @operation
    def restore_withheld(self, withheld_id: str, **options: Unpack[Once]) -> Plan[None]:
        """Serve again what was withheld on a guess."""
        return self._send("restore_withheld", withheld_id, options=options)

    @operation
    def delete_withheld(self, withheld_id: str, **options: Unpack[Once]) -> Plan[None]:
        """Delete the whole turn that holds a withheld sentence, from its session and from the archive."""
        return self._send("delete_withheld", withheld_id, options=options)
