"""Python values to a request's JSON, and binary content in turns to base64."""

import base64
import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from memsteward.errors import InvalidRequestError, LimitExceededError


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True, exclude_unset=True)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise InvalidRequestError(f"A value of type {type(value).__name__} is not JSON. Convert it first.")


_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)


def _require_text_keys(value: object) -> None:
    """The encoder would turn other keys into text, and so change the value or merge two of its fields."""
    if isinstance(value, Mapping):
        if not all(isinstance(name, str) for name in value):
            raise TypeError("the keys of an object must be text")
        value = list(value.values())
    for child in value if isinstance(value, list | tuple) else ():
        if not isinstance(child, str | int | float):
            _require_text_keys(child)


def request_json(body: object) -> bytes:
    try:
        # Half a surrogate pair has no UTF-8 form; its backslash form is its JSON escape.
        text = _encoder.encode(body).encode(errors="backslashreplace")
        _require_text_keys(body)
        return text
    except RecursionError:
        raise LimitExceededError("The value is nested too deeply. Flatten it.") from None
    except (ValueError, TypeError) as error:
        raise InvalidRequestError(f"The value cannot be sent as JSON: {error}.") from None


def given(**fields: object) -> dict[str, Any]:
    """The fields that the caller set, so that the server's defaults apply to the rest."""
    return {name: value for name, value in fields.items() if value is not None}


def with_base64(value: Any) -> Any:
    """A copy of turns with their bytes as base64 text."""
    if isinstance(value, BaseModel):
        return with_base64(_plain(value))
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, Mapping):
        return {name: with_base64(child) for name, child in value.items()}
    return [with_base64(child) for child in value] if isinstance(value, list | tuple) else value
