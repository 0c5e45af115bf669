"""What claims serve and store."""

from memsteward.features.claims import export, marking, survey
from memsteward.features.claims.records import MarksToken
from memsteward.features.episodes.records import EpisodeTurn
from memsteward.features.sessions.records import TurnRecord
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[
        Kind(MarksToken),
        Kind(survey.Survey, expire=survey.expire_survey),
        Kind(marking.ReviewSummaries, run=marking.review_summaries),
    ],
    importers={"mark": export.import_mark},
    export_after={TurnRecord.KIND: export.marks_on_turn, EpisodeTurn.KIND: export.marks_on_archived_turn},
)
