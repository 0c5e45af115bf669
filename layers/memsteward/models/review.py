from memsteward.models.common import Output
from memsteward.models.memories import Proposal


class ReviewItem(Output):
    # For `POST /v1/review/{review_id}/approve` and `/reject`.
    id: str
    # Whose it is. Null for a maintainer, and for a user who has only ever used their own JWT.
    user: str | None = None
    # A maintainer gets it without its sources, its reason and its agent.
    proposal: Proposal
