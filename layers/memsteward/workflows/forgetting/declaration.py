"""What forgetting serves."""

from functools import partial

from memsteward.features.claims.expiry import expire_mark
from memsteward.features.claims.records import Mark
from memsteward.features.memories.excerpts import is_quoted
from memsteward.features.notebooks.derived import relies_on
from memsteward.kernel.call import Call
from memsteward.kernel.registry import Feature, Kind
from memsteward.workflows.forgetting import operations, withheld, withholding, writings


def _is_quoted(call: Call, mark: Mark) -> bool:
    return is_quoted(call, mark) or relies_on(call, mark) or writings.relies_on(call, mark)


FEATURE = Feature(
    operations=[
        operations.delete_session,
        operations.delete_turn,
        operations.preview_cascade,
        withholding.forget,
        withholding.forget_and_offer,
        withholding.withhold_turns,
        withheld.list_withheld,
        withheld.restore_withheld,
        withheld.delete_withheld,
    ],
    kinds=[Kind(Mark, expire=partial(expire_mark, is_quoted=_is_quoted))],
    export_after=writings.EXPORTERS,
    writings=writings.gather,
)
