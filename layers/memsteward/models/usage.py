from memsteward.models.common import Output


class DayUsage(Output):
    # In UTC, as 2027-01-15.
    day: str
    # Those that were authorised and within the limit, whatever their answer.
    requests: int = 0
    # Those that the tenant's limit refused.
    throttled: int = 0
    context_tokens: int = 0
    # Answered calls of the language model, and the tokens that its provider reported.
    model_calls: int = 0
    model_input_tokens: int = 0
    model_output_tokens: int = 0
    # Requests to a remote embedder, or runs of a local one.
    embedding_calls: int = 0


MEASURES = tuple(name for name in DayUsage.model_fields if name != "day")


class TenantUsage(Output):
    # Newest first. A day without use is left out.
    days: list[DayUsage]
    # The limit that the operator has set, if any.
    requests_per_minute: int | None
