"""An agent's conversation as a session: what was said in it, and what the agent has been told already."""

from collections.abc import Iterable
from contextlib import suppress

from memsteward.cli.coding.runs import digest
from memsteward.cli.coding.workplace import Workplace
from memsteward.domain.pieces import Piece
from memsteward.errors import ConflictError, ConsentRequiredError, ForbiddenError, NotFoundError, UserRequiredError
from memsteward.text.terms import overlap, terms

_MOST_TOLD = 1000
# More than this is a pasted log or file, and only its start is kept.
_MOST_CHARACTERS = 100_000


def _fingerprint(piece: Piece) -> str:
    return digest(piece.tags, piece.rendered)[:12]


def _session_id(session: str) -> str:
    return f"coding-{session}"


def calling_session(place: Workplace, words: str) -> str | None:
    """The stored session that calls a tool with these words, which MCP does not say.

    Of several that are at work in one tree, it is the one whose last request is most like the words.
    """
    likeness: dict[str, float] = {}
    for session_id in map(_session_id, place.target.sessions_at_work()):
        with suppress(NotFoundError, ForbiddenError, UserRequiredError):
            turns = place.client.list_turns(session_id, last=2).items
            requests = [str(turn.content) for turn in turns if turn.role == "user"] or [""]
            likeness[session_id] = overlap(set(terms(words)), set(terms(requests[-1])))
    return max(likeness, key=likeness.__getitem__, default=None)


class Conversation:
    """It stores nothing without a user who has consented to memories or episodes."""

    def __init__(self, place: Workplace, session: str) -> None:
        self._client, self._project = place.client, place.target.project
        self.id = _session_id(session)
        self.is_kept = False
        with suppress(UserRequiredError, ForbiddenError):
            consent = self._client.get_consent()
            self.is_kept = bool(session) and (consent.memories or consent.episodes)

    def told(self) -> list[str]:
        """Fingerprints of pieces. They lie in the session's state, so that an erasure takes them too."""
        if not self.is_kept:
            return []
        try:
            return list(self._client.get_session(self.id).state.get("told", []))
        except NotFoundError:
            return []

    @staticmethod
    def news(pieces: Iterable[Piece], told: Iterable[str]) -> list[Piece]:
        known = set(told)
        return [piece for piece in pieces if _fingerprint(piece) not in known]

    def note_told(self, pieces: Iterable[Piece], before: Iterable[str] = ()) -> None:
        if not self.is_kept:
            return
        state = {"told": [*before, *map(_fingerprint, pieces)][-_MOST_TOLD:]}
        try:
            self._client.put_session(self.id, project=self._project, state=state)
        except ForbiddenError:
            # The key has no grant for the project.
            self._client.put_session(self.id, state=state)

    def add_request(self, text: str) -> str:
        """Returns what is stored."""
        kept = text[:_MOST_CHARACTERS] if self.is_kept else ""
        if kept:
            self._client.append_turns(self.id, [{"role": "user", "content": kept}])
        return kept

    def finish_exchange(self, reply: str) -> None:
        """Store the reply, unless its question is gone, and let later sessions recall both."""
        if not self.is_kept:
            return
        with suppress(ConflictError, ConsentRequiredError, NotFoundError):
            if reply.strip():
                self._client.record_reply(self.id, [{"role": "assistant", "content": reply[:_MOST_CHARACTERS]}])
            else:
                self._client.archive_session(self.id, since_consent=True)
