"""Mem0's memories, as its `get_all` and `search` answer and as its exports hold them."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

from memsteward.cli.moving_in.records import Entry, Json, LeftOut, Target
from memsteward.errors import InvalidRequestError

_LISTS = ("results", "memories", "items", "data")
# Mem0's fields that have no place of their own here, and so become metadata.
_KEPT = ("agent_id", "app_id", "run_id", "actor_id", "categories")


def _memories(value: Any, where: str, user: object = None) -> Iterator[Json | LeftOut]:
    if isinstance(value, list):
        for inner in value:
            yield from _memories(inner, where, user)
    elif isinstance(value, dict) and (name := next((n for n in _LISTS if isinstance(value.get(n), list)), None)):
        yield from _memories(value[name], where, value.get("user_id", user))
        if value.get("relations"):
            yield LeftOut(where, "the relations of Mem0's graph, which have no counterpart here")
    elif isinstance(value, dict):
        yield value | {"user_id": value.get("user_id") or value.get("userId") or user}
    else:
        yield LeftOut(where, "it is not an object")


def _entry(found: Json, where: str, target: Target) -> Entry:
    text, metadata = found.get("memory") or found.get("text") or found.get("content"), found.get("metadata") or {}
    if not (isinstance(text, str) and text.strip() and isinstance(metadata, dict)):
        raise InvalidRequestError("it has no text in `memory`, or its `metadata` is not an object")
    if found.get("deleted_at") or found.get("state") == "deleted":
        raise InvalidRequestError("it was deleted at the source")
    user = target.owner(found["user_id"] or metadata.get("user_id"))
    if found.get("agent_id"):
        target.warn_once("memories with an agent_id become common to the user's agents, and keep it as metadata.")
    source_id = str(found.get("id") or hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16])
    names = (("created_at", "createdAt"), ("updated_at", "updatedAt"), ("expiration_date", "expirationDate"))
    times = [target.time(found.get(python) or found.get(javascript)) for python, javascript in names]
    kept = {name: found[name] for name in _KEPT if found.get(name)}
    return Entry(user, where, [target.memory(source_id, text, times, kept | metadata)])


def read(values: Iterable[tuple[int, Any]], target: Target) -> Iterator[Entry | LeftOut]:
    number, more_pages = 0, False
    for line, value in values:
        more_pages = isinstance(value, dict) and bool(value.get("next"))
        for found in _memories(value, f"line {line}"):
            if isinstance(found, LeftOut):
                yield found
                continue
            number += 1
            where = f"memory {found.get('id') or number}"
            try:
                yield _entry(found, where, target)
            except InvalidRequestError as error:
                yield LeftOut(where, error.detail)
    if more_pages:
        yield LeftOut("the last page", "it has a `next`, so the file lacks the pages after it")
