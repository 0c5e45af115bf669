"""What a request asks of its write: the version that it expects, and that a retry applies once."""

from dataclasses import dataclass
from typing import NamedTuple

from memsteward.errors import VersionConflictError


class Idempotency(NamedTuple):
    key: str
    # The method, path, query and body.
    request: bytes


@dataclass(frozen=True)
class Conditions:
    if_match: str | None = None
    if_none_match: str | None = None
    idempotency: Idempotency | None = None

    def check(self, etag: str | None) -> None:
        """Hold the request's preconditions against a resource's etag, or None if there is no resource."""
        if self.if_match is not None and not etag_matches(self.if_match, etag):
            raise VersionConflictError("It has changed or gone since you read it. Read it again and retry.")
        if self.if_none_match is not None and etag_matches(self.if_none_match, etag):
            raise VersionConflictError("It already exists. Read it, or drop If-None-Match.")


def etag_matches(header: str, etag: str | None) -> bool:
    offered = {tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")}
    return etag is not None and ("*" in offered or etag.strip('"') in offered)


NO_CONDITIONS = Conditions()
