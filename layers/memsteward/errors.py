"""The errors of the wire contract. Services raise them, and the client raises the same types."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar


class MemstewardError(Exception):
    """`detail` says what to do. It never repeats stored or submitted content."""

    code: ClassVar[str] = "internal_error"
    status: ClassVar[int] = 500

    def __init__(self, detail: str) -> None:
        super().__init__(detail)
        self.detail = detail


class MalformedRequestError(MemstewardError):
    """The request cannot be read, for instance because its body is not JSON."""

    code, status = "malformed_request", 400


class UnauthenticatedError(MemstewardError):
    """The key or token is missing, wrong, expired or revoked."""

    code, status = "unauthenticated", 401


class ForbiddenError(MemstewardError):
    """The credential lacks the role, or may not act for this user."""

    code, status = "forbidden", 403


class ConsentRequiredError(MemstewardError):
    """The user has not consented to this kind of memory."""

    code, status = "consent_required", 403


class NotFoundError(MemstewardError):
    """It does not exist, has expired, or is not the caller's to see."""

    code, status = "not_found", 404


class ErasureInProgressError(MemstewardError):
    """The user is being erased, and cannot be written for until that completes."""

    code, status = "erasure_in_progress", 409


class UserErasedError(MemstewardError):
    """The user was erased with `block`."""

    code, status = "user_erased", 409


class AnchorChangedError(MemstewardError):
    """An anchor that the note depends on has changed since the writer read it."""

    code, status = "anchor_changed", 409


class ConflictError(MemstewardError):
    """The request does not fit what is stored, or its `Idempotency-Key` was used for another request."""

    code, status = "conflict", 409


class VersionConflictError(MemstewardError):
    """`If-Match` or `If-None-Match` does not hold."""

    code, status = "version_conflict", 412


class TooLargeError(MemstewardError):
    """The request, or a value in it, has too many bytes."""

    code, status = "too_large", 413


class InvalidRequestError(MemstewardError):
    """A field or a query parameter is wrong or unknown, or there is a body where none is taken."""

    code, status = "invalid_request", 422


class UserRequiredError(MemstewardError):
    """The request is about one user, and names none."""

    code, status = "user_required", 422


class SecretDetectedError(MemstewardError):
    """The text seems to hold a credential. The detail names its kind, and not its value."""

    code, status = "secret_detected", 422


class BudgetTooSmallError(MemstewardError):
    """What a context must hold does not fit. The detail says how many tokens it needs."""

    code, status = "budget_too_small", 422


class LimitExceededError(MemstewardError):
    """There would be more of something than its limit allows."""

    code, status = "limit_exceeded", 422


class ThrottledError(MemstewardError):
    """Too many requests or writes at once. Try again after `Retry-After`."""

    code, status = "throttled", 429

    def __init__(self, detail: str, retry_after: int = 1) -> None:
        super().__init__(detail)
        # In seconds.
        self.retry_after = retry_after


class UnavailableError(MemstewardError):
    """A service is down or slow. A write may have been applied, so repeat it with the same `Idempotency-Key`."""

    code, status = "unavailable", 503


ERRORS_BY_CODE: dict[str, type[MemstewardError]] = {error.code: error for error in MemstewardError.__subclasses__()}


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Starts the detail of an error with the place that it is about, such as a line of a file."""
    try:
        yield
    except MemstewardError as error:
        raise type(error)(f"{place}: {error.detail}") from None
