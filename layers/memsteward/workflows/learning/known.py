"""The memories that a session's speaker already has, as far as that session's agent may see them."""

from contextlib import suppress

from memsteward.domain.claims import spelling
from memsteward.domain.memory_ranking import overlap
from memsteward.domain.terms import terms
from memsteward.errors import ThrottledError, UnavailableError
from memsteward.features.memories.cache import Entry, readable_entries
from memsteward.features.memories.records import org_area, project_area
from memsteward.kernel.call import Call
from memsteward.kernel.embedding import embed_query_if_allowed
from memsteward.kernel.indexes import EmbeddedQuery, active_embedder

_MOST_SHOWN = 100
_SHOWN_CHARACTERS = 300
_QUERY_CHARACTERS = 8000
_SAME_SUBJECT = 0.5


def _embedded(call: Call, text: str) -> EmbeddedQuery:
    with suppress(UnavailableError, ThrottledError):
        embedder = active_embedder(call.backend)
        if embedder and (vector := embed_query_if_allowed(call.backend, embedder, text)):
            return EmbeddedQuery(text, vector, embedder.model)
    return EmbeddedQuery(text)


def _is_the_persons(entry: Entry) -> bool:
    return entry.head.record.source == "user_explicit" or entry.head.record.disputed


class Known:
    def __init__(self, call: Call, project_ref: str | None) -> None:
        self._call = call
        areas = (org_area(call), project_area(call, project_ref) if project_ref else None)
        shared = [entry for area in areas for entry in readable_entries(call, area)]
        users = readable_entries(call, call.areas.consented("memories"))
        owners = dict.fromkeys((None, call.caller.agent))
        nearest_last = [*shared, *(entry for agent in owners for entry in users if entry.head.record.agent == agent)]
        self._by_key = {e.head.record.key: e for e in nearest_last if e.head.record.valid_until is None}
        self._the_persons = [entry for entry in nearest_last if _is_the_persons(entry)]

    def nearest(self, text: str) -> dict[str, str]:
        """Values by key: all of them, or if they are many those that bear on `text` and then the newest."""
        entries = sorted(self._by_key.values(), key=lambda entry: -entry.head.record.life.renewed_at)
        if len(entries) > _MOST_SHOWN:
            # Here, to keep numpy out of the cold start of the function that serves memories.
            from memsteward.features.memories.search import rank

            ranked = rank(self._call, entries, _embedded(self._call, text[-_QUERY_CHARACTERS:]))
            entries = [*(entry for _, entry in ranked), *entries]
        shown = {entry.head.record.key: entry.text[:_SHOWN_CHARACTERS] for entry in entries}
        return dict(list(shown.items())[:_MOST_SHOWN])

    def meant_by(self, key: str, value: str) -> Entry | None:
        """The memory under this key, or else one that says the same. A single word says too little for that."""
        if key in self._by_key or len(value.split()) < 2:
            return self._by_key.get(key)
        return next((entry for entry in self._by_key.values() if says(entry, value)), None)

    def is_own(self, entry: Entry) -> bool:
        """Whether learning from this session may write it, as opposed to a common or a shared one."""
        return entry.head.record.scope == "user" and entry.head.record.agent == self._call.caller.agent

    def is_common_and_ageing(self, entry: Entry) -> bool:
        record, call = entry.head.record, self._call
        is_whole = not (record.disputed or record.spill)
        return record.scope == "user" and is_whole and record.needs_confirmation(call.tenant, call.now)

    def reason_to_review(self, key: str, value: str) -> str | None:
        if (entry := self._by_key.get(key)) and entry.head.record.scope != "user":
            return "It would override a shared memory."
        words = frozenset(terms(spelling(value)))
        # A model may also give the same subject a new key.
        if any(e.head.record.key == key or overlap(words, e.value_terms) > _SAME_SUBJECT for e in self._the_persons):
            return "It would replace what the person wrote, edited or disputed."
        return None


def says(entry: Entry, value: str) -> bool:
    # A model that repeats a long value repeats only the part that it was shown.
    return spelling(value) in (spelling(entry.text), spelling(entry.text[:_SHOWN_CHARACTERS]))
