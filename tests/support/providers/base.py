"""What the stand-ins share: the script, the log of requests and the check against an SDK's own types."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import get_args

from pydantic import ConfigDict, TypeAdapter, ValidationError


@dataclass(frozen=True)
class Reply:
    text: str = ""
    # The name and the input of each tool to call.
    calls: Sequence[tuple[str, dict]] = ()
    # Today's models think by default. "redacted" gives a block that has no text.
    thinks: bool | str = True
    # Only OpenAI has a field for this.
    refusal: str | None = None


class RefusalError(Exception):
    pass


def require(condition, message):
    if not condition:
        raise RefusalError(message)


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def names_in(literal):
    """The strings of a `Literal`, also of one in a union."""
    return {literal} if isinstance(literal, str) else {name for part in get_args(literal) for name in names_in(part)}


@cache
def _adapter(params):
    return TypeAdapter(list[params], config=ConfigDict(arbitrary_types_allowed=True))


def _consumed(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {name: _consumed(child) for name, child in value.items()}
    return [_consumed(child) for child in value] if isinstance(value, list | Iterator) else value


def require_type(params, value):
    try:
        checked = _consumed(_adapter(params).validate_python([value]))
    except ValidationError as error:
        raise RefusalError(f"Input does not match the schema: {str(error)[:600]}") from None
    # Pydantic drops a field that the SDK's types lack.
    require(checked == [value], "Extra inputs are not permitted")


class StandIn:
    """Call it with a chat's arguments, or point `sdk` or any other client at `url`."""

    provider: str
    serves: str
    default_model: str

    def __init__(self, model=None):
        self.model, self.url = model or self.default_model, None
        # The bodies of the requests that were answered, and why each of the others was refused.
        self.requests, self.refusals = [], []
        # What it says when the script has run out.
        self.default = Reply("Noted.")
        self._replies, self._numbers = [], count(1)

    def script(self, *replies):
        """Adds replies: each a `Reply`, a text, or a function from the request's body to either."""
        self._replies += replies
        return self

    def respond(self, path, body):
        request = self.whole(json.loads(body))
        is_streamed = request.pop("stream", False) or path.endswith("-stream")
        request.pop("stream_options", None)
        try:
            self.check(request, path)
        except RefusalError as refusal:
            self.refusals.append(str(refusal))
            return 400, self.error(str(refusal))
        self.requests.append(request)
        reply = self._replies.pop(0) if self._replies else self.default
        if callable(reply):
            reply = reply(request)
        answer = self.answer(request, Reply(reply) if isinstance(reply, str) else reply, path)
        return 200, self.as_stream(answer) if is_streamed else answer

    def whole(self, request):
        """The request with any history that the provider holds for it."""
        return request

    def new_id(self, prefix):
        return f"{prefix}_{next(self._numbers)}"
