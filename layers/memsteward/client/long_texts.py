"""Cutting a document's text into the parts in which it is sent."""

import hashlib
from typing import Any

from memsteward import limits
from memsteward.client.encoding import request_json
from memsteward.errors import InvalidRequestError, TooLargeError

# This fits a request even if every character needs an escape, and is indexed in one step.
PART_BYTES = 512 * limits.KB


def in_parts(text: str) -> list[dict[str, Any]]:
    """The fields `text` and `part` of each request. A text that fits one request has no `part`."""
    if not isinstance(text, str) or _fits(text):
        return [{"text": text}]
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise InvalidRequestError("text: it must be valid Unicode; this one has half a surrogate pair.") from None
    if len(data) > limits.DOCUMENT_BYTES:
        raise TooLargeError(f"text is {len(data)} bytes; the limit is {limits.DOCUMENT_BYTES}. Shorten or split it.")
    sha256, start, parts = hashlib.sha256(data).hexdigest(), 0, []
    while start < len(data):
        end = _end_of_part(data, start)
        parts.append({"text": data[start:end].decode(), "part": {"sha256": sha256, "offset": start}})
        start = end
    return parts


def _fits(text: str) -> bool:
    return len(text) <= limits.DOCUMENT_PART_BYTES and len(request_json(text)) <= limits.DOCUMENT_PART_BYTES


def _end_of_part(data: bytes, start: int) -> int:
    """After a line if one ends in its second half, or else after a word or a character."""
    end = start + PART_BYTES
    if end >= len(data):
        return len(data)
    for separator in (b"\n", b" "):
        if (found := data.rfind(separator, start + PART_BYTES // 2, end)) >= 0:
            return found + 1
    # In UTF-8, a byte that starts with the bits 10 continues a character.
    while data[end] >> 6 == 0b10:
        end -= 1
    return end
