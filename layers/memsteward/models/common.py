from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    model_validator,
)
from pydantic_core import core_schema

from memsteward import jsontext, limits
from memsteward.errors import InvalidRequestError, LimitExceededError, MemstewardError
from memsteward.models.ids import check_id

# More than any model has, so a body that is cut to this many is still refused.
_MOST_FIELDS = 50
_LAST_SECOND = 253_402_300_799
_IN_A_CLIENT = "client"


def _stop_at_first_fault(schema: Any) -> None:
    if isinstance(schema, dict) and schema.get("type") in ("list", "dict"):
        schema["fail_fast"] = True
    for inner in schema.values() if isinstance(schema, dict) else schema:
        if isinstance(inner, dict | list):
            _stop_at_first_fault(inner)


class Input(BaseModel):
    """Pydantic would collect every fault of a body, and a million faults take a gigabyte. These stop early."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        schema = handler(source)
        _stop_at_first_fault(schema)
        return schema

    @model_validator(mode="before")
    @classmethod
    def _few_unknown_fields(cls, sent: Any) -> Any:
        if isinstance(sent, dict) and len(sent) > _MOST_FIELDS and cls.model_config.get("extra") == "forbid":
            return dict(islice(sent.items(), _MOST_FIELDS))
        return sent


def _any_text_in_a_client(value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> object:
    if info.context == _IN_A_CLIENT and isinstance(value, str):
        return value
    return validate(value)


def _open_enums(schema: Any) -> None:
    """Wrap each `Literal` of a schema, once. The server still refuses other values, as in a tenant's settings."""
    if isinstance(schema, list):
        for inner in schema:
            _open_enums(inner)
    if not isinstance(schema, dict) or schema.get("type") == "function-wrap":
        return
    if schema.get("type") == "literal":
        literal = schema.copy()
        schema.clear()
        schema.update(core_schema.with_info_wrap_validator_function(_any_text_in_a_client, literal))
    else:
        _open_enums(list(schema.values()))


class Output(BaseModel):
    """A server may gain fields and enum values. A client ignores such a field, and keeps such a value as text."""

    model_config = ConfigDict(defer_build=True, json_schema_serialization_defaults_required=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        schema = handler(source)
        _open_enums(schema)
        return schema

    @classmethod
    def from_answer(cls, answer: object) -> Self:
        return cls.model_validate(answer, context=_IN_A_CLIENT)


def _id(text: str) -> str:
    try:
        return check_id(text)
    except InvalidRequestError as error:
        raise ValueError(error.detail) from None


def _not_a_number(value: object) -> object:
    if isinstance(value, datetime) or (isinstance(value, str) and "-" in value[1:]):
        return value
    raise ValueError("a time must be RFC 3339 text, such as 2026-01-31T09:00:00Z")


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC)
    except OverflowError:
        raise ValueError("the time is outside the years 1 to 9999") from None


def _within_the_calendar(time: datetime) -> datetime:
    _in_utc(time)
    return time


def _small_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    jsontext.bounded(metadata, limits.METADATA_BYTES, "metadata")
    return metadata


Id = Annotated[str, Field(min_length=1, max_length=limits.ID_BYTES), AfterValidator(_id)]
Json = Annotated[Any, AfterValidator(jsontext.check_depth)]
JsonObject = Annotated[dict[str, Any], AfterValidator(jsontext.check_depth)]
Metadata = Annotated[JsonObject, AfterValidator(_small_metadata)]
Time = Annotated[AwareDatetime, BeforeValidator(_not_a_number), AfterValidator(_in_utc)]
# A time that keeps the offset that it was given with.
LocalTime = Annotated[AwareDatetime, BeforeValidator(_not_a_number), AfterValidator(_within_the_calendar)]
Seconds = Annotated[int, Field(strict=True, ge=1, le=limits.TTL_SECONDS)]
Groups = Annotated[list[Id], Field(max_length=limits.GROUPS)]
Seq = Annotated[int, Field(ge=1, lt=10**12)]
Limit = Annotated[int, Field(ge=1, le=1000)]
DEFAULT_LIMIT = 100

ContextPart = Literal["system", "retrieved", "recalled"]
T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


class Listing(Output, Generic[T]):
    items: list[T]
    next: str | None = None


class Problem(Output):
    """RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str


def as_time(seconds: float) -> datetime:
    # The last microseconds of the year 9999 round up to a year that does not exist.
    return datetime.fromtimestamp(min(seconds, _LAST_SECOND), UTC)


def optional_time(seconds: float | None) -> datetime | None:
    return None if seconds is None else as_time(seconds)


def invalid(errors: Iterable[Mapping[str, Any]]) -> MemstewardError:
    """Pydantic's findings as one error that names each field and repeats no value."""
    found = list(errors)[:5]
    parts = []
    for error in found:
        path = list(error["loc"])
        if len(path) > 1 and path[0] in ("body", "query", "path"):
            del path[0]
        field = jsontext.readable(".".join(str(step) for step in path))[:200] or "body"
        reason = "unknown field" if error["type"] == "extra_forbidden" else error["msg"]
        parts.append(f"{field}: {reason.removeprefix('Value error, ')}")
    over_limit = any(error["type"] == "too_long" for error in found)
    return (LimitExceededError if over_limit else InvalidRequestError)("; ".join(parts))


def validated(model: type[M], value: object, *, known_fields_only: bool = False) -> M:
    try:
        return model.model_validate(value, extra="forbid" if known_fields_only else None)
    except ValidationError as error:
        raise invalid(error.errors()) from None
