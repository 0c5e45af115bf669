"""Writing a mark, and withdrawing the summaries that it outdates."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from pydantic import Field

from memsteward.domain import summaries as rules
from memsteward.domain.items import Key
from memsteward.domain.sequences import batched, batched_by_size
from memsteward.domain.summaries import Stretch
from memsteward.features.claims.gathering import gather
from memsteward.features.claims.ledger import note_mark
from memsteward.features.claims.marks import Marks
from memsteward.features.claims.records import Finding, Mark, Place, marks_area, renew_token
from memsteward.features.claims.writings import Wanted
from memsteward.features.episodes.records import stored_episodes
from memsteward.features.sessions import records, summaries
from memsteward.features.sessions.records import Head, SessionHead
from memsteward.kernel.at_once import run_at_once
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, decode, load, load_many, scan
from memsteward.kernel.resources import alive, living
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.retrieval.query import EmbeddedQuery

# How often the sweep looks whether any turn under a mark is left.
REVIEW_SECONDS = 7 * 86_400
# These keep a mark within one item, whatever the length of its sessions' ids. Its hashes find the sentences beyond.
MOST_SOURCES, _FINDINGS_BYTES, _BYTES_PER_FINDING = 400, 180_000, 70
_HEADS_READ, _WRITINGS_READ = 200, 40
# Each lies in up to three parts, and a transaction holds 100 items.
_STRETCHES_PER_WRITE = 30
# A session that was written to this recently has its last turn noted in a mark.
_IN_USE_SECONDS = 3600


class ReviewSummaries(Job):
    """Withdraws the summaries that cover a turn whose verdict has changed."""

    KIND = "review_summaries"

    # By the sort key of a session's head, its incarnation and the first such turn of each stretch.
    turns: dict[str, tuple[str, list[int]]] = Field(default_factory=dict)


def load_mark(call: Call, claim: str) -> Stored[Mark] | None:
    return load(call.table, Mark, marks_area(call).head(claim))


def as_each_agent(call: Call, mark: Mark) -> list[Call]:
    return [call.as_agent(agent) for agent in (None, *mark.agents)]


def _latest_first(call: Call, heads: Iterable[Head]) -> list[Head]:
    return sorted((head for head in heads if alive(call, head)), key=lambda head: -head.record.life.renewed_at)


def every_session(call: Call) -> list[Head]:
    """The living ones, the latest first."""
    return _latest_first(call, scan(call.table, SessionHead, call.areas.user_partition.within("sessions").heads))


def some_sessions(call: Call) -> tuple[list[Head], bool]:
    """As `every_session`, but only those of one read, and whether the user has no others."""
    page = call.table.query(call.areas.user_partition.within("sessions").heads, limit=_HEADS_READ)
    return _latest_first(call, (decode(SessionHead, item) for item in page.items)), page.resume is None


def living_sessions(call: Call, mark: Mark, places: Collection[Place]) -> dict[str, Head]:
    """The sessions of these places that have not ended, by incarnation."""
    names, wanted = {place.session_id for place in places}, {place.session for place in places}
    keys = [records.session_key(each, name) for each in as_each_agent(call, mark) for name in names]
    heads = load_many(call.table, SessionHead, keys).values()
    return {h.record.incarnation: h for h in heads if alive(call, h) and h.record.incarnation in wanted}


def _withdraw_summary(key: Key, incarnation: str, seqs: Sequence[int], transaction: Transaction) -> None:
    if head := living(transaction.call, SessionHead, key, incarnation):
        transaction.update(head, summaries.withdraw(transaction, head, head.record, seqs))


def review_summaries(call: Call, job: Stored[ReviewSummaries]) -> None:
    """One that is being made needs nothing, since it is stored only if no mark was written meanwhile."""
    for sort, (incarnation, seqs) in job.record.turns.items():
        key = call.areas.user_partition.key(sort)
        for batch in batched(seqs, _STRETCHES_PER_WRITE):
            transact(call, "user", partial(_withdraw_summary, key, incarnation, batch))


def _first_of_each_stretch(head: Head, places: Collection[Place]) -> list[int]:
    seqs = {place.seq for place in places if place.session == head.record.incarnation}
    touched = range(1, head.record.last_seq + 1) if None in seqs else sorted(filter(None, seqs))
    return sorted({Stretch.holding(seq)[-1]: seq for seq in reversed(touched)}.values())


def _outdate_summaries(transaction: Transaction, mark: Mark, places: Collection[Place]) -> None:
    turns = {}
    for incarnation, head in living_sessions(transaction.call, mark, places).items():
        if head.record.summary_to or head.record.turn_count > rules.KEPT_TURNS:
            turns[head.key.sort] = (incarnation, _first_of_each_stretch(head, places))
    if turns:
        run_at_once(transaction, ReviewSummaries(turns=turns), review_summaries)


def fitting(findings: Iterable[Finding]) -> list[Finding]:
    """The first ones, as many as a mark has room for."""

    def size(finding: Finding) -> int:
        return _BYTES_PER_FINDING + len(finding.place.session_id.encode())

    return next(batched_by_size(findings, size, _FINDINGS_BYTES), [])


def save_mark(transaction: Transaction, old: Stored[Mark] | None, mark: Mark, outdated: Collection[Place] = ()) -> None:
    """`outdated` are the turns whose verdict this changes."""
    call = transaction.call
    saved = transaction.put(marks_area(call).head(mark.claim), mark, replaces=old, due=call.now + REVIEW_SECONDS)
    if mark.withholds or (old and old.record.withholds):
        note_mark(transaction, saved.key, mark)
    renew_token(transaction)
    _outdate_summaries(transaction, mark, outdated)


def _may_affect_a_writing(call: Call, mark: Mark, sessions: Sequence[Head]) -> bool:
    marks = Marks([mark])
    if not marks.affect_writings:
        return False
    found = gather(call, Wanted(sessions, _WRITINGS_READ, EmbeddedQuery(""), stated=False))
    return not found.is_complete or any(marks.effects_on(call, writing) for writing in found.writings)


def drop_if_unneeded(transaction: Transaction, claim: str) -> None:
    """So that a memory that no turn states, and that is revised all day, does not leave a mark for each time."""
    call = transaction.call
    stored = load_mark(call, claim)
    if stored is None or not stored.record.is_complete or stored.record.places:
        return
    if not _may_affect_a_writing(call, stored.record, some_sessions(call)[0]):
        transaction.delete(stored)
        renew_token(transaction)


def _last_seqs(mark: Mark, sessions: Sequence[Head]) -> dict[str, int]:
    if mark.stated_until < mark.at:
        return {}
    in_use = (head.record for head in sessions if 0 <= mark.at - head.record.life.renewed_at < _IN_USE_SECONDS)
    return {record.incarnation: record.last_seq for record in in_use if mark.binds(record.agent)}


def _merged(before: Mark, mark: Mark) -> Mark:
    sources = list(dict.fromkeys([*before.sources, *mark.sources]))
    del sources[MOST_SOURCES // 2 : -MOST_SOURCES // 2]
    both = {"sources": sources, "agents": sorted({*before.agents, *mark.agents})}
    is_final = before.standing == "forgotten" and not mark.whole_memory
    is_same = (mark.standing, mark.change, mark.until) == (before.standing, before.change, before.until)
    if is_final or (is_same and before.wording.weights and not mark.whole_memory):
        return changed(before, **both)
    if mark.withholds or mark.standing == before.standing:
        return changed(mark, **both, findings=[*before.findings, *mark.findings], restored=before.restored)
    # The guesses were made for another standing.
    return changed(mark, **both, findings=[finding for finding in before.findings if finding.grounds == "cited"])


def put_mark(transaction: Transaction, mark: Mark, *, outdates_summaries: bool = True) -> Mark | None:
    """Add a claim's mark to the one that it has, and return the result unless nothing changed. Forgotten is final."""
    call = transaction.call
    old = load_mark(call, mark.claim)
    is_needed = bool(old or mark.places) or mark.withholds
    if mark.reach != "sources":
        sessions, _ = some_sessions(call)
        mark = changed(mark, last_seqs=_last_seqs(mark, sessions))
        is_needed = (
            is_needed or bool(sessions) or any(stored_episodes(call, size=1)) or _may_affect_a_writing(call, mark, [])
        )
    if not is_needed:
        return None
    before = old.record if old else Mark(claim=mark.claim, standing="cited")
    mark = _merged(before, mark)
    if old and mark == before:
        return None
    is_served_alike = mark.standing == before.standing == "cited"
    outdated = {*before.places, *mark.places} if outdates_summaries and not is_served_alike else ()
    save_mark(transaction, old, mark, outdated)
    return mark
