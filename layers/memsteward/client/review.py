from memsteward.client.base import Base
from memsteward.client.encoding import given
from memsteward.client.plans import Plan, operation
from memsteward.models.common import Listing
from memsteward.models.review import ReviewItem


class Reviews(Base):
    @operation
    def list_review(
        self, *, project: str | None = None, limit: int | None = None, cursor: str | None = None
    ) -> Plan[Listing[ReviewItem]]:
        """A page of the proposals that wait, across users. A maintainer gets only those for projects."""
        return self._ask(Listing[ReviewItem], "list_review", query=given(project=project, limit=limit, cursor=cursor))

    @operation
    def approve_review(self, review_id: str) -> Plan[ReviewItem]:
        return self._ask(ReviewItem, "approve_review", review_id)

    @operation
    def reject_review(self, review_id: str) -> Plan[ReviewItem]:
        return self._ask(ReviewItem, "reject_review", review_id)
