"""The memories that a session's speaker already has, as far as that session's agent may see them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np

from memsteward.domain.claims import spelling
from memsteward.errors import ThrottledError, UnavailableError
from memsteward.features.memories import proposals
from memsteward.features.memories.cache import Memories, in_project, readable_memories, sharing_keys
from memsteward.features.memories.entry import IN_VALUE, SHOWN_CHARACTERS, MemoryEntry, checksum
from memsteward.features.memories.proposal_records import ProposalRecord
from memsteward.features.memories.records import org_area, project_area
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.search import rank
from memsteward.features.sessions.records import Head
from memsteward.features.sessions.scratch import details_of
from memsteward.kernel import projects
from memsteward.kernel.call import Call
from memsteward.kernel.embedding import may_embed_query
from memsteward.kernel.indexes import active_embedder
from memsteward.kernel.query_embedding import EMBEDDED_CHARACTERS, embed_query
from memsteward.kernel.records import Stored, value_of
from memsteward.retrieval.index.matching import overlaps
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.text.terms import terms

_MOST_SHOWN, _MOST_PENDING = 100, 30
_QUERY_CHARACTERS = 8000
_SAME_SUBJECT = 0.5


def _embedded(call: Call, text: str) -> EmbeddedQuery:
    with suppress(UnavailableError, ThrottledError):
        embedder = active_embedder(call.backend)
        if embedder and may_embed_query(call.backend, embedder):
            # The latest words matter most, and only the opening of a query is embedded.
            return embed_query(call.backend, embedder, text[-EMBEDDED_CHARACTERS:])._replace(text=text)
    return EmbeddedQuery(text)


def _last_of_each_key(memories: Memories) -> Memories:
    rivals, kept = sharing_keys(memories), np.ones(len(memories), np.bool_)
    kept[rivals] = False
    kept[list(dict(zip(memories[rivals].column("key"), rivals, strict=True)).values())] = True
    return memories[kept]


def earlier_proposals(call: Call, view: ScopeView) -> list[Stored[ProposalRecord]]:
    """The pending and rejected proposals of the call's agent, oldest first."""
    return [
        stored
        for stored in view.proposals()
        if stored.record.status != "approved"
        and stored.record.agent == call.caller.agent
        and proposals.is_visible(call, view, stored)
    ]


def _within(values: Iterable[tuple[str, str]], characters: int) -> dict[str, str]:
    kept = {}
    for key, value in values:
        kept[key] = value[:SHOWN_CHARACTERS]
        characters -= len(key) + len(kept[key])
        if characters <= 0:
            break
    return kept


def _not_forgotten(memories: Memories) -> Memories:
    """A disputed memory is still shown, so that its correction gets its key."""
    kept = ~memories.column("disputed")
    kept[~kept] = [not entry.head.record.withheld_by for entry in memories[~kept].entries()]
    return memories[kept]


class Known:
    def __init__(self, call: Call, session: Head) -> None:
        self._call = call
        project_ref = session.record.project_ref
        # The name of the session's project.
        self.project = details_of(call, session).project if project_ref else None
        users = readable_memories(call, call.areas.consented("memories"))
        users = _not_forgotten(in_project(users, project_ref))
        is_open = project_ref is not None and projects.reaches(call, project_ref)
        # Whether what is said about the work is proposed to the project's members.
        self.shares = bool(
            project_ref
            and is_open
            and call.tenant.settings.learning.projects
            and projects.members_write(call, project_ref) != "none"
        )
        self.shares_after = session.record.project_left_at
        project = readable_memories(call, project_area(call, project_ref) if project_ref and is_open else None)
        is_private = users.where("agent", bool)
        nearest_last = readable_memories(call, org_area(call)) + project + (users[~is_private] + users[is_private])
        self._memories = _last_of_each_key(nearest_last).latest_first("renewed_at")
        is_explicit = nearest_last.where("source", lambda source: source == "user_explicit")
        self._the_persons = nearest_last[is_explicit | nearest_last.column("disputed")]

    def nearest(self, text: str, characters: int) -> dict[str, str]:
        """Values by key, oldest first: all, or if they are many those that bear on `text` and then the newest."""
        shown = self._memories
        if len(shown) > _MOST_SHOWN or sum(len(entry.text) for entry in shown.entries()) > characters:
            ranked = rank(self._call, shown, _embedded(self._call, text[-_QUERY_CHARACTERS:])).places
            positions = dict.fromkeys([*ranked[:_MOST_SHOWN].tolist(), *range(min(len(shown), _MOST_SHOWN))])
            shown = shown[np.fromiter(positions, np.intp)[:_MOST_SHOWN]]
        entries = shown.entries()
        values = _within(((entry.head.record.key, entry.text) for entry in entries), characters)
        oldest_first = sorted((entry.head.record.last_stated, entry.head.record.key) for entry in entries)
        return {key: values[key] for _, key in oldest_first if key in values}

    @cached_property
    def pending(self) -> dict[str, str]:
        """The values of the latest proposals that wait, newest first."""
        call = self._call
        waiting = [
            stored
            for stored in earlier_proposals(call, ScopeView.of_user(call))
            if stored.record.status == "pending"
            and not (stored.record.retracts or stored.record.effects.merge_into)
            # The model is told not to repeat these, and the user may yet say such a thing in earnest.
            and not stored.record.effects.unfounded
            and stored.record.effects.project in (None, self.project)
            and stored.record.for_project in (None, self.project)
        ]
        # Ids are random within an instant, and the same conversation must give the same prompt.
        waiting.sort(key=lambda stored: (stored.record.stated_at or stored.record.created_at, stored.record.key))
        values = {stored.record.key: str(value_of(call.table, stored)) for stored in waiting[-_MOST_PENDING:]}
        return dict(reversed(values.items()))

    def latest_pending(self, characters: int) -> dict[str, str]:
        """For the model, so that it gives a subject the key that it already has."""
        return _within(self.pending.items(), characters)

    def without_project(self, key: str) -> str:
        """What holds only in one project has a key that ends in `@<project>`."""
        return key.removesuffix(f"@{self.project}")

    def under(self, key: str) -> MemoryEntry | None:
        return next(iter(self._memories[self._memories.column("key") == key].entries()), None)

    def is_shown_whole(self, entry: MemoryEntry) -> bool:
        return len(entry.text) <= SHOWN_CHARACTERS and entry.head.record.metadata == "{}"

    def meant_by(self, key: str, value: str) -> MemoryEntry | None:
        """The memory under this key, or else one that says the same. A single word says too little for that."""
        if (entry := self.under(key)) or len(value.split()) < 2:
            return entry
        memories, wanted = self._memories, checksum(spelling(value))
        likely = memories[(memories.column("spelling") == wanted) | (memories.column("shown_spelling") == wanted)]
        return next((entry for entry in likely.entries() if says(entry, value)), None)

    def is_own(self, entry: MemoryEntry) -> bool:
        """Whether learning from this session may write it, as opposed to a common or a shared one."""
        return entry.head.record.scope == "user" and entry.head.record.agent == self._call.caller.agent

    def is_from_members(self, entry: MemoryEntry) -> bool:
        record = entry.head.record
        return self.shares and bool(record.gifts) and not record.adopted

    def is_common_and_ageing(self, entry: MemoryEntry) -> bool:
        record, call = entry.head.record, self._call
        is_whole = not (record.is_withheld or record.spill)
        return record.scope == "user" and is_whole and record.needs_confirmation(call.tenant, call.now)

    def reason_to_review(self, key: str, value: str) -> str | None:
        entry = self.under(self.without_project(key))
        if entry and entry.head.record.scope != "user":
            return "It would override a shared memory."
        if not (persons := self._the_persons):
            return None
        if not persons.analyse():
            return "It could not yet be compared with all that the person wrote."
        # A model may also give the same subject a new key.
        likeness = overlaps({IN_VALUE: set(terms(spelling(value)))}, persons)
        if (persons.column("key") == key).any() or likeness.max() > _SAME_SUBJECT:
            return "It would replace what the person wrote, edited or disputed."
        return None


def says(entry: MemoryEntry, value: str) -> bool:
    # A model that repeats a long value repeats only the part that it was shown.
    return spelling(value) in (spelling(entry.text), spelling(entry.text[:SHOWN_CHARACTERS]))
