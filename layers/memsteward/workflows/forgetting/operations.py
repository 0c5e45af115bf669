"""Forgetting follows derivation: what else changes when a turn or a session is deleted."""

from contextlib import suppress
from functools import partial
from typing import Any

from memsteward.domain.items import Key
from memsteward.errors import NotFoundError, ThrottledError, UnavailableError
from memsteward.features.episodes import deletion
from memsteward.features.episodes.records import EpisodeHead, head_key, origin_of
from memsteward.features.memories import contributions
from memsteward.features.memories.cache import may_cite, stored_memories
from memsteward.features.memories.cascade import apply_to_memory
from memsteward.features.memories.jobs import apply_tombstones
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.tombstones import Tombstone
from memsteward.features.notebooks import derived as notebooks
from memsteward.features.sessions import records, turns
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.deletions import Deletion
from memsteward.kernel.records import load
from memsteward.kernel.resources import alive, etag_of, living
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.common import Seq
from memsteward.models.forgetting import Cascade
from memsteward.workflows.forgetting.derived import NEVER, Derived

# The job takes over after this many.
_MEMORIES_AT_ONCE = 20


def _not_found(seq: int | None) -> NotFoundError:
    return NotFoundError(f"There is no such {'turn' if seq else 'session'}, and nothing that was derived from one.")


def _note(transaction: Transaction, derived: Derived, session_id: str, seq: int | None, **how: Any) -> None:
    """The ledger holds no ids, so it names the session and the episode by their keys."""
    episode = derived.episode
    deletions.note_at(
        transaction,
        "session_deleted" if seq is None else "turn_deleted",
        records.session_key(transaction.call, session_id),
        seq=seq,
        sessions=[tombstone.session for tombstone in derived.tombstones],
        episode=[episode.key.sort, episode.record.incarnation] if episode else None,
        **how,
    )


def _plan(
    session_id: str, seq: int | None, transaction: Transaction, *, cascade: bool, keep_archive: bool
) -> list[Key]:
    """Returns the memories of which the tombstones do not say everything."""
    call = transaction.call
    derived = Derived(call, session_id, seq)
    is_archived = derived.is_archived and not keep_archive
    if not (derived.is_in_session or is_archived or (derived.exists if cascade else derived.is_quoted)):
        raise _not_found(seq)
    call.conditions.check(etag_of(derived.session))
    _note(transaction, derived, session_id, seq, cascade=cascade, keep_archive=keep_archive)
    if derived.session and derived.is_in_session:
        if seq is None:
            transaction.retire(derived.session)
        else:
            turns.remove_turn(transaction, derived.session, seq)
    if derived.keeps_memories:
        tombstones = [each._replace(cascade=cascade) for each in derived.tombstones]
        derived.view.add_tombstones(transaction, tombstones, derived.spared if cascade else ())
    area = call.areas.consented("episodes")
    if area and not keep_archive:
        deletion.withdraw(transaction, head_key(call, area, session_id), derived.episode, seq, derived.archived)
    if not cascade:
        return []
    return [head.key for head, memory in derived.memories if memory.outcome != "kept"]


def _apply_now(key: Key, transaction: Transaction) -> None:
    view = ScopeView.of_user(transaction.call)
    head = load(transaction.call.table, MemoryHead, key) if view.area.heads.holds(key.sort) else None
    if head:
        apply_to_memory(transaction, view, head)


def _delete(call: Call, session_id: str, seq: int | None, *, cascade: bool, keep_archive: bool) -> None:
    plan = partial(_plan, session_id, seq, cascade=cascade, keep_archive=keep_archive)
    # This is read first, since the deletion changes which session a turn's number means.
    covers = Derived(call, session_id, seq).covers if cascade else None
    # A tombstone hides at once, but only a write brings a version back or withholds an echo.
    for key in transact(call, "user", plan, lambda _: [])[:_MEMORIES_AT_ONCE]:
        with suppress(ThrottledError, UnavailableError):
            transact(call, "user", partial(_apply_now, key))
    if covers:
        # No job stands behind this, so a fault is raised. The delete can be repeated while an entry is left.
        notebooks.cascade(call, covers)
        with suppress(ThrottledError, UnavailableError):
            contributions.apply_tombstones(call, ScopeView.of_user(call))


def _noted_conversation(call: Call, note: Deletion) -> records.SessionHead | EpisodeHead | None:
    """What a noted delete has yet to reach, unless a later session or turn has taken its id."""
    seq, episode_named = note.details["seq"], note.details["episode"]
    session = alive(call, load(call.table, records.SessionHead, note.target))
    if session and session.record.incarnation in note.details["sessions"]:
        if seq is None:
            return session.record
        if turn := load(call.table, records.TurnRecord, records.turn_key(session, seq)):
            return session.record if turn.record.appended_at <= note.at else None
    elif session:
        return None
    if episode_named is None or note.details["keep_archive"]:
        return None
    sort, incarnation = episode_named
    episode = living(call, EpisodeHead, call.areas.personal.key(sort), incarnation)
    if episode is None:
        return None
    copy = deletion.copy_of(call, episode, None, seq) if seq else None
    if seq and not (copy and origin_of(episode.record, copy.record)[0] in note.details["sessions"]):
        return None
    return episode.record


def _bury(note: Deletion, transaction: Transaction) -> None:
    """For the memories that cite a session which has ended."""
    call, details = transaction.call, note.details
    view, head = ScopeView.of_user(call), alive(call, load(call.table, records.SessionHead, note.target))
    ended = [session for session in details["sessions"] if not (head and head.record.incarnation == session)]
    if view.stored_catalog and ended and may_cite(stored_memories(call, view), ended).any():
        view.add_tombstones(transaction, [Tombstone(each, details["seq"], details["cascade"], NEVER) for each in ended])


def delete_again(call: Call, note: Deletion) -> None:
    """Repeat a delete on restored data."""
    if found := _noted_conversation(call, note):
        how = {name: note.details[name] for name in ("cascade", "keep_archive")}
        _delete(call.as_agent(found.agent), found.id, note.details["seq"], **how)
    else:
        transact(call, "user", partial(_bury, note))
    # A scope holds only so many tombstones, and no worker may be running yet.
    while ScopeView.of_user(call).catalog.tombstones:
        apply_tombstones(call)


def delete_session(call: Call, session_id: str, cascade: bool = False, keep_archive: bool = False) -> None:
    """Delete a session and every copy of its words; with `cascade`, also what was concluded from them.

    It reaches the episode and the excerpts of any session of this id, even an expired one.
    """
    _delete(call, session_id, None, cascade=cascade, keep_archive=keep_archive)


def delete_turn(call: Call, session_id: str, seq: Seq, cascade: bool = False, keep_archive: bool = False) -> None:
    """Delete a turn and every copy of its words; with `cascade`, also what was concluded from them.

    Its copy in an episode goes, a summary that covers it is rebuilt, pending proposals that cite it are withdrawn, and
    memories lose their excerpt of it. A cascade also does this:

    - It removes a memory's version that has no other source. If that was the newest, the one before returns under a
      new number.
    - It only takes the source from a version that has another, that the person wrote, or that stood before it was
      cited.
    - It undoes a retraction that has no other source.
    - It removes a dead end that learning wrote into the user's notebook, unless that has another source.

    A source without `seq` goes with any one turn, unless that turn has nothing to do with the claim and another
    states it. A delete works for as long as anything derived remains: it means the living session's turn if that
    session has come so far, and otherwise the latest earlier one's.
    """
    _delete(call, session_id, seq, cascade=cascade, keep_archive=keep_archive)


def preview_cascade(call: Call, session_id: str, seq: Seq | None = None) -> Cascade:
    """A dry run: list what deleting the session, or its turn `seq`, with `cascade` would remove."""
    derived = Derived(call, session_id, seq)
    if not derived.exists:
        raise _not_found(seq)
    return derived.listed()
