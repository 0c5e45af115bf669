"""What learning stores."""

from memsteward.features.sessions.learning import Archive, Learn
from memsteward.kernel import daily_calls
from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.learning import follow_up, jobs

FEATURE = Feature(
    kinds=[
        Kind(Learn, run=jobs.learn),
        Kind(Archive, run=jobs.archive),
        Kind(follow_up.FollowUp, run=follow_up.finish),
        Kind(daily_calls.CallCount),
    ],
)
