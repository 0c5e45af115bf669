"""When a mark may go, and what forgetting adds to an export."""

from functools import partial

from memsteward.features.claims.expiry import expire_mark
from memsteward.features.claims.records import Mark
from memsteward.features.memories.excerpts import is_quoted
from memsteward.features.notebooks.derived import relies_on
from memsteward.kernel.call import Call
from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.forgetting import writings


def _is_quoted(call: Call, mark: Mark) -> bool:
    return is_quoted(call, mark) or relies_on(call, mark) or writings.relies_on(call, mark)


FEATURE = Feature(
    kinds=[Kind(Mark, expire=partial(expire_mark, is_quoted=_is_quoted))],
    export_after=writings.EXPORTERS,
)
