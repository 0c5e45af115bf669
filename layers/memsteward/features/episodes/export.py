"""Episodes in an export, and back from one. Each turn names its episode, so it can be loaded alone."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import takewhile
from typing import Annotated, Any

from pydantic import AliasChoices, Field

from memsteward import jsontext
from memsteward.features.episodes.draft import BATCH_TURNS, Draft, NewTurn, new_turn, one_batch
from memsteward.features.episodes.records import EpisodeHead, EpisodeTurn, is_served, origin_of
from memsteward.features.sessions.drawn_on import ExportedDocuments
from memsteward.features.sessions.origins import Origin, portable, same_session
from memsteward.features.sessions.records import SessionHead
from memsteward.kernel.call import Call
from memsteward.kernel.portability import DIFFERS, EXISTS, EXPIRED, under_consent
from memsteward.kernel.records import Stored, changed, payloads
from memsteward.kernel.resources import alive, living_owner
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.common import Id, Metadata, Output, Seq, Time, as_time, validated
from memsteward.models.privacy import ExportRecord
from memsteward.models.sessions import Role


class _ExportedEpisode(Output):
    id: Id
    created_at: Time
    expires_at: Time


class _Source(Output):
    """The turn of the session of the episode's id that an episode's turn is a copy of."""

    session_origin: Origin
    seq: Seq


class _ExportedTurn(Output):
    episode_id: Id
    # The episode's; an import does not lengthen its life.
    expires_at: Time
    seq: Annotated[int, Field(ge=1, lt=2**31)]
    role: Role
    name: Id | None = None
    text: str
    occurred_at: Time
    metadata: Metadata = Field(default_factory=dict)
    # Release 0.1 called it `source`.
    said_in: _Source | None = Field(None, validation_alias=AliasChoices("said_in", "source"))
    drew_on_documents: ExportedDocuments | None = None


def _visible(call: Call, head: Stored[EpisodeHead] | None) -> EpisodeHead | None:
    return head.record if head and under_consent(call, "episodes", head.key) and alive(call, head) else None


def export_episode(call: Call, stored: Stored[EpisodeHead]) -> Iterator[ExportRecord]:
    if head := _visible(call, stored):
        times = {"created_at": as_time(head.created_at), "expires_at": as_time(head.expires_at(call.tenant))}
        yield ExportRecord(type="episode", data={"id": head.id, "turn_count": head.turn_count, **times})


def episode_of(call: Call, turn: Stored[EpisodeTurn]) -> EpisodeHead | None:
    """The episode that a turn belongs to, if both can still be seen."""
    head = _visible(call, living_owner(call, EpisodeHead, turn.key))
    return head if head and is_served(call, head, turn.record) else None


def export_turn(call: Call, stored: Stored[EpisodeTurn]) -> Iterator[ExportRecord]:
    head, turn = episode_of(call, stored), stored.record
    if head is None:
        return
    session, seq = origin_of(head, turn)
    data = turn.model_dump(include={"seq", "role", "name"}) | {
        "episode_id": head.id,
        "expires_at": as_time(head.expires_at(call.tenant)),
        "text": payloads(call.table, [stored])[0].decode(),
        "occurred_at": as_time(turn.occurred_at),
        "metadata": jsontext.loads(turn.metadata),
        "said_in": {"session_origin": portable(call, head.id, session), "seq": seq},
    }
    yield ExportRecord(type="episode_turn", data=data | ExportedDocuments.fields_for(call, turn.documents))


def _draft(transaction: Transaction, episode_id: str, expires_at: float) -> Draft | str:
    """The episode to load into, or the reason why there is none."""
    call = transaction.call
    if (area := call.areas.consented("episodes")) is None:
        return "consent_required"
    if expires_at <= call.now:
        return EXPIRED
    draft = Draft(transaction, area, episode_id)
    if draft.existing:
        draft.head = changed(draft.head, life=draft.existing.record.life)
    elif expires_at < draft.head.expires_at(call.tenant):
        life = call.life(EpisodeHead.LIFETIME, max(1, int(expires_at - call.now)))
        draft.head = changed(draft.head, life=life)
    return draft


def import_episode(transaction: Transaction, data: dict[str, Any]) -> str | None:
    exported = validated(_ExportedEpisode, data)
    draft = _draft(transaction, exported.id, exported.expires_at.timestamp())
    if isinstance(draft, str):
        return draft
    if draft.existing:
        return EXISTS
    draft.head = changed(draft.head, created_at=exported.created_at.timestamp())
    draft.save()
    return None


def _as_new_turn(call: Call, exported: _ExportedTurn) -> NewTurn:
    record = EpisodeTurn(
        seq=exported.seq,
        role=exported.role,
        name=exported.name,
        occurred_at=min(exported.occurred_at.timestamp(), call.now),
        documents=ExportedDocuments.imported(call, exported.drew_on_documents),
    )
    return new_turn(call, record, jsontext.readable(exported.text), exported.metadata)


def import_turns(call: Call, records: Sequence[dict[str, Any]]) -> list[str | None]:
    first, *others = (validated(_ExportedTurn, data) for data in records[:BATCH_TURNS])
    episode_id = first.episode_id
    exported = [first, *takewhile(lambda t: (t.episode_id, t.expires_at) == (episode_id, first.expires_at), others)]
    turns = one_batch(_as_new_turn(call, each) for each in exported)

    def plan(transaction: Transaction) -> list[str | None]:
        draft = _draft(transaction, episode_id, first.expires_at.timestamp())
        if isinstance(draft, str):
            return [draft] * len(turns)
        session_here = cache(partial(same_session, call, episode_id))
        reasons = [_add(transaction, draft, session_here, *pair) for pair in zip(exported, turns, strict=False)]
        if None in reasons:
            draft.save()
        return reasons

    return transact(call, "user", plan)


def _add(
    transaction: Transaction,
    draft: Draft,
    session_here: Callable[[str], Stored[SessionHead] | None],
    exported: _ExportedTurn,
    turn: NewTurn,
) -> str | None:
    # Numbers are never reused.
    if exported.seq <= draft.head.last_seq:
        return EXISTS
    source = exported.said_in
    session = session_here(source.session_origin) if source else None
    if source and session:
        transaction.check(session.key, session)
        return _add_copy(draft, session.record, _said_in(source, session, turn))
    # An episode that a session is filling numbers its own turns.
    if draft.head.session:
        return EXISTS
    draft.add([_said_in(source, None, turn) if source else turn])
    return None


def _said_in(source: _Source, here: Stored[SessionHead] | None, turn: NewTurn) -> NewTurn:
    session = here.record.incarnation if here else source.session_origin
    return turn._replace(record=changed(turn.record, session=session, source_seq=source.seq))


def _add_copy(draft: Draft, session: SessionHead, turn: NewTurn) -> str | None:
    """Tied to the session's incarnation here, so that a cascade reaches it and an archive does not add it again."""
    head, record = draft.head, turn.record
    if head.session not in (None, session.incarnation) or record.source_seq <= head.watermark:
        return EXISTS
    draft.take_from(session.incarnation, record.seq)
    # A cascade finds a copy only because an episode's numbers never rise faster than its session's.
    if not record.seq - draft.head.first_seq < record.source_seq <= session.last_seq:
        draft.head = head
        return DIFFERS
    draft.add([turn])
    return None
