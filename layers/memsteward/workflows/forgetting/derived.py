"""Finding what came from a session or one of its turns, also after it has ended or its id was reused."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from memsteward.features.claims.matching import Wording, claim_text
from memsteward.features.claims.records import term_hash
from memsteward.features.claims.words import Sentence
from memsteward.features.episodes.deletion import copy_of
from memsteward.features.episodes.records import (
    EpisodeTurn,
    archived_turns,
    find_episode,
    origin_of,
)
from memsteward.features.memories import contributions, gifts, history
from memsteward.features.memories.cache import may_cite, stored_memories
from memsteward.features.memories.proposal_records import ProposalRecord
from memsteward.features.memories.proposals import is_visible
from memsteward.features.memories.records import Evidence, MemoryContent, MemoryHead
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.tombstones import Spared, Tombstone
from memsteward.features.memories.upgrade import UNKNOWN_ID
from memsteward.features.notebooks.derived import Covers, learnt_from
from memsteward.features.notebooks.entries import LearntFrom
from memsteward.features.sessions import records
from memsteward.features.sessions.spoken import spoken
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, ref_of, value_of
from memsteward.kernel.resources import alive
from memsteward.models.forgetting import Cascade, CascadedEntry, CascadedMemory

# For a tombstone's `earlier_deletions`: every source that cites the whole session may rest on the turn, or none can.
_ALWAYS, NEVER = 10**12, -1


class Derived:
    """What a cascade from `session_id` reaches: from one turn, or for `seq` None from every session of that id."""

    def __init__(self, call: Call, session_id: str, seq: int | None) -> None:
        self._call, self._session_id, self._seq = call, session_id, seq
        self.keeps_memories = call.areas.consented("memories") is not None
        self.view = ScopeView.of_user(call)
        self.session = records.find_session(call, session_id)
        self.episode = find_episode(call, session_id)

    @cached_property
    def _citing(self) -> list[tuple[Stored[MemoryHead], list[Stored[MemoryContent]]]]:
        """The memories that cite a session of this id, each with the versions that the earlier tombstones leave."""
        call, found = self._call, []
        stored = stored_memories(call, self.view)
        for entry in stored[may_cite(stored, [self._session_id], [UNKNOWN_ID])].entries():
            head, agent = entry.head, call.caller.agent
            is_agents = head.record.agent == agent or agent in head.record.cited_agents
            if is_agents and alive(call, head) and history.may_cite(head.record, self._session_id):
                left = (
                    (each.item, self.view.after_tombstones(each.record)) for each in history.stored_versions(call, head)
                )
                found.append((head, [Stored(item, content) for item, content in left if content]))
        return found

    @cached_property
    def _proposals(self) -> list[Stored[ProposalRecord]]:
        if not self.keeps_memories:
            return []
        call, view = self._call, self.view
        return [p for p in view.proposals() if p.record.agent == call.caller.agent and is_visible(call, view, p)]

    @cached_property
    def given(self) -> list[gifts.Given]:
        """What the user gave to projects from a session of this id."""
        if not self.keeps_memories:
            return []
        return gifts.all_given(self._call, lambda gift: any(s.session_id == self._session_id for s in gift.sources))

    def _is_own(self, source: Evidence) -> bool:
        """A common memory can also cite the sessions that other agents have, or had, under the same id."""
        if source.agent == (self._call.caller.agent or ""):
            return True
        return self.episode is not None and source.session == self.episode.record.session

    def _sources(self) -> Iterator[tuple[float, Evidence]]:
        """Every source that names this id, with the time at which it was cited."""
        for _, versions in self._citing:
            for content in (version.record for version in versions):
                named = (s for s in [*content.sources, *content.retracted_by] if s.session_id == self._session_id)
                yield from ((content.updated_at, source) for source in named if self._is_own(source))
        for pointer in (given.pointer.record for given in self.given):
            own = (s for s in pointer.sources if s.agent == (self._call.caller.agent or ""))
            yield from ((pointer.stated_at, s) for s in own if s.session_id == self._session_id)
        for proposal in (stored.record for stored in self._proposals):
            yield from ((proposal.created_at, s) for s in proposal.sources if s.session_id == self._session_id)

    @property
    def _is_in_living_session(self) -> bool:
        return self.session is not None and (self._seq or 0) <= self.session.record.last_seq

    @cached_property
    def archived(self) -> Stored[EpisodeTurn] | None:
        """The episode's copy of the one turn."""
        if self.episode is None or self._seq is None:
            return None
        living = self.session.record.incarnation if self.session and self._is_in_living_session else None
        return copy_of(self._call, self.episode, living, self._seq)

    @cached_property
    def has_turn(self) -> bool:
        return bool(self.session and self._seq and self._call.table.get(records.turn_key(self.session, self._seq)))

    def _turns_session(self) -> str | None:
        """The living session if it has come that far, or else the latest one of which such a turn left a trace."""
        if self.session and self._is_in_living_session:
            return self.session.record.incarnation
        if self.episode and self.archived:
            return origin_of(self.episode.record, self.archived.record)[0]
        _, latest = max(((at, s.session) for at, s in self._sources() if s.seq == self._seq), default=(0, None))
        return latest

    @cached_property
    def tombstones(self) -> list[Tombstone]:
        if self._seq is None:
            living = [self.session.record.incarnation] if self.session else []
            sessions = dict.fromkeys([*living, *(source.session for _, source in self._sources())])
            return [Tombstone(session, None, True, _ALWAYS) for session in sessions]
        session = self._turns_session()
        if session is None:
            return []
        gone_before = _ALWAYS if self.archived else NEVER
        earlier = self.session.record.deleted_turns if self.session and self.has_turn else gone_before
        found = [Tombstone(session, self._seq, True, earlier)]
        # A conversation that was imported again keeps the copies, and the citations, of its first import.
        first = origin_of(self.episode.record, self.archived.record)[0] if self.episode and self.archived else session
        return found if first == session else [*found, Tombstone(first, self._seq, True, _ALWAYS)]

    @cached_property
    def _transcript(self) -> dict[int, Sentence]:
        call, session, episode = self._call, self.session, self.episode
        turns = [turn for _, turn in archived_turns(call, episode)] if episode else []
        if session:
            turns += [spoken(session, turn) for turn in records.read_turns(call, session)]
        return {t.seq: Sentence(t.text, 0, term_hash(call)) for t in turns if t.session == self.tombstones[0].session}

    def _rests_on_other_turns(self, version: Stored[MemoryContent]) -> bool:
        """If no turn is seen to state the claim, it may have come from any."""
        call = self._call
        wording = Wording.of(claim_text(version.record.key, value_of(call.table, version)), term_hash(call))
        if any(wording.touched_in(said) for seq, said in self._transcript.items() if seq == self._seq):
            return False
        return any(wording.stated_in(said) for said in self._transcript.values())

    @cached_property
    def spared(self) -> list[Spared]:
        """The versions that cite the whole session, and that the one turn has nothing to do with."""
        if self._seq is None or not self.tombstones:
            return []
        own = [version for _, versions in self._citing for version in versions]
        return [
            Spared.of(tombstone, version.record)
            for tombstone in self.tombstones
            for version in [*own, *(Stored(given.version.item, given.as_cited) for given in self.given)]
            if any(s.seq is None and tombstone.covers(s) for s in version.record.sources)
            and self._rests_on_other_turns(version)
        ]

    @cached_property
    def memories(self) -> list[tuple[Stored[MemoryHead], CascadedMemory]]:
        after, affected = self.view.with_tombstones(self.tombstones, self.spared), []
        for head, versions in self._citing:
            left = [after.after_tombstones(version.record) for version in versions]
            if left != [version.record for version in versions]:
                affected.append((head, _cascaded(head.record, versions, left)))
        return sorted(affected, key=lambda pair: pair[1].key)

    @cached_property
    def _project_memories(self) -> list[CascadedMemory]:
        after, affected = self.view.with_tombstones(self.tombstones, self.spared), []
        for given in self.given:
            cited = after.after_tombstones(given.as_cited)
            if cited == given.as_cited:
                continue
            versions: list[Stored[MemoryContent]] = [given.head]
            left: list[MemoryContent | None] = [given.head.record]
            if cited is None:
                remainder = contributions.remainder(self._call, given)
                versions += [past for past, _ in remainder.past]
                left = remainder.versions
            affected.append(_cascaded(given.head.record, versions, left))
        return affected

    @cached_property
    def covers(self) -> Covers:
        """Tells whether a notebook's entry was learnt from what is being deleted."""
        session = self._turns_session() if self._seq else None

        def covers(source: LearntFrom) -> bool:
            is_named = (source.session_id, source.agent) == (self._session_id, self._call.caller.agent)
            return is_named and self._seq in (None, source.seq) and session in (None, source.session)

        return covers

    @cached_property
    def _notebook_entries(self) -> list[CascadedEntry]:
        return [
            CascadedEntry(project=project, key=entry.key, removed=all(map(self.covers, entry.sources)))
            for project, entry in learnt_from(self._call, self.covers)
        ]

    def listed(self) -> Cascade:
        whole, session, episode = self._seq is None, self.session, self.episode
        cited = (p for p in self._proposals if any(w.covers(s) for w in self.tombstones for s in p.record.sources))
        return Cascade(
            turns=session.record.turn_count if whole and session else int(self.has_turn),
            episode_turns=episode.record.turn_count if whole and episode else int(self.archived is not None),
            memories=[*(memory for _, memory in self.memories), *self._project_memories],
            proposal_ids=[ref_of(proposal.key) for proposal in cited],
            notebook_entries=self._notebook_entries,
        )

    @property
    def is_in_session(self) -> bool:
        return self.session is not None if self._seq is None else self.has_turn

    @property
    def is_archived(self) -> bool:
        return (self.episode if self._seq is None else self.archived) is not None

    @property
    def is_quoted(self) -> bool:
        excerpts = (source for _, source in self._sources() if source.excerpt)
        return any(each.covers(source) for source in excerpts for each in self.tombstones)

    @property
    def exists(self) -> bool:
        if self._seq is None:
            return bool(self.session or self.episode or self.tombstones or self._notebook_entries)
        if self.has_turn or self.archived or self.memories or self._project_memories:
            return True
        return bool(self._notebook_entries or self.listed().proposal_ids)


def _cascaded(
    head: MemoryHead, versions: list[Stored[MemoryContent]], left: list[MemoryContent | None]
) -> CascadedMemory:
    current = left[0]
    outcome: Literal["kept", "reverted", "forgotten"] = "reverted" if any(left) else "forgotten"
    if current and current.valid_until == versions[0].record.valid_until:
        outcome = "kept"
    removed = [version.record.version for version, kept in zip(versions, left, strict=True) if kept is None]
    return CascadedMemory(key=head.key, scope=head.scope, agent=head.agent, outcome=outcome, removed_versions=removed)
