"""What every adapter needs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from memsteward.client import Memsteward
from memsteward.client.chat import warn_not_archived
from memsteward.errors import ConsentRequiredError, MemstewardError, NotFoundError
from memsteward.models.sessions import Turn

T = TypeVar("T")


def after_last(items: Sequence[T], test: Callable[[T], bool]) -> int:
    """The place after the last item that passes, or 0 if none does."""
    return max((place for place, item in enumerate(items, 1) if test(item)), default=0)


def blocking(client: Memsteward) -> Memsteward:
    """Frameworks mix blocking and awaited calls on one object, so adapters await by running in a thread."""
    if not isinstance(client, Memsteward):
        raise TypeError(f"Pass a Memsteward, not {type(client).__name__}. The adapter's async methods work with it.")
    return client


def archive_if_allowed(client: Memsteward, session_id: str) -> None:
    """The turns are safe even if this fails, and the next archive takes them along."""
    try:
        client.archive_session(session_id, since_consent=True)
    except ConsentRequiredError:
        pass
    except MemstewardError as error:
        warn_not_archived(error.detail)


def turns_of(client: Memsteward, session_id: str, last: int | None = None) -> list[Turn]:
    with suppress(NotFoundError):
        return list(client.paginate(client.list_turns, session_id, last=last, for_model=True))
    return []


def archived_texts(client: Memsteward, session_id: str) -> dict[str, str]:
    """From the text of each archived turn to the same without its withheld sentences."""
    texts = {}
    with suppress(NotFoundError):
        for turn in client.paginate(client.list_episode_turns, session_id, limit=1000):
            left = turn.text
            for sentence in turn.withheld:
                # One entry may stand for sentences that are not neighbours.
                left = left.replace(sentence.text, "") if sentence.text in left else ""
            texts[turn.text] = left.strip()
    return texts
