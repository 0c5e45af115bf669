"""The other memories, the gifts to projects and the pending proposals that state a claim which is withheld."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from memsteward.domain.claims import same_claim
from memsteward.domain.items import Key
from memsteward.features.claims import matching, meaning
from memsteward.features.claims.inquiry import Inquiry
from memsteward.features.claims.marking import load_mark
from memsteward.features.claims.matching import Wording, claim_text
from memsteward.features.claims.records import GUESSES, Mark, lineage_of, term_hash
from memsteward.features.claims.words import Text
from memsteward.features.memories import gifts
from memsteward.features.memories.cache import Memories, visible_memories
from memsteward.features.memories.entry import MemoryEntry, lineage, whole_texts
from memsteward.features.memories.proposal_records import ProposalRecord, proposals_area
from memsteward.features.memories.records import MemoryHead, WithheldFor
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.search import rank
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.index.selection import Selection
from memsteward.kernel.projects import contributions_area
from memsteward.kernel.records import Stored, changed, ref_of, scan, value_of
from memsteward.kernel.transaction import Transaction, revisit, transact
from memsteward.models.forgetting import Grounds
from memsteward.ports import Embedder
from memsteward.retrieval.query import EmbeddedQuery

_NEAREST, _PER_PHRASE, _EMBEDDED = 20, 200, 24


class Sibling(NamedTuple):
    head: Stored[MemoryHead]
    text: str
    likeness: float
    # None for one that does not state the claim.
    grounds: Grounds | None
    # Its text is the claim itself.
    is_same: bool

    @property
    def ref(self) -> str:
        return ref_of(self.head.key)


def _nearest(call: Call, memories: Memories, query: EmbeddedQuery, phrases: Sequence[str]) -> list[MemoryEntry]:
    entries = memories[rank(call, memories, query).places[:_NEAREST]].entries() if query.text else []
    for phrase in phrases:
        entries += memories[rank(call, memories, EmbeddedQuery(phrase)).places[:_PER_PHRASE]].entries()
    return list({entry.head.key: entry for entry in entries}.values())


def _said_by(entry: MemoryEntry, text: str) -> str:
    """A flag says its claim with its key."""
    return entry.head.record.key if text in ("true", "false") else text


def _assess(
    job: Inquiry, mark: Mark, wording: Wording, text: Text, cosines: dict[str, float], *, retells: bool
) -> tuple[float, Grounds | None]:
    likeness = max((wording.likeness(each, cosines.get(each.text)) for each in text.sentences), default=0)
    if text.naming(mark.phrases):
        return likeness, "named"
    # A summary retells turns, and a gift passes them on to others, so both are held to their bar.
    if retells and (likeness >= matching.ALIKE or any(map(mark.wording.stated_in, text.sentences))):
        return likeness, "alike"
    if job.text and any(matching.restates(job.text, wording, each, cosines.get(each.text)) for each in text.sentences):
        return likeness, "alike"
    return likeness, None


def find(call: Call, job: Inquiry, mark: Mark, query: EmbeddedQuery, embedder: Embedder | None) -> list[Sibling]:
    """The likeliest first. A memory that was written or renewed after the mark is a new statement."""
    memories = visible_memories(call, ScopeView.of_user(call))
    if call.root.has_given:
        memories += Selection.holding(call, MemoryEntry, [MemoryEntry(each.as_own) for each in gifts.all_given(call)])
    if not len(memories):
        return []
    is_earlier = (memories.column("renewed_at") <= mark.at) & (memories.column("updated_at") <= mark.at)
    memories = memories[is_earlier & memories.where("agent", lambda agent: mark.binds(agent) or not agent)]
    entries = _nearest(call, memories, query, job.phrases)
    entries = [entry for entry in entries if lineage(entry.head.record) != lineage_of(mark.claim)]
    hashed = term_hash(call)
    texts = [Text(_said_by(*each), hashed) for each in zip(entries, whole_texts(call, entries), strict=True)]
    sentences = (sentence.text for text in texts for sentence in text.sentences)
    cosines = meaning.cosines(embedder, query, sentences, _EMBEDDED) or {}
    wording, found = Wording.of(job.text, hashed), []
    for entry, text in zip(entries, texts, strict=True):
        record = entry.head.record
        retells = record.kind == "summary" or record.scope != "user"
        likeness, grounds = _assess(job, mark, wording, text, cosines, retells=retells)
        # A named agent may change no common memory, so one is only offered.
        grounds = grounds if is_changeable(mark, record) else None
        found.append(Sibling(entry.head, text.text, likeness, grounds, same_claim(job.text, text.text)))
    return sorted(found, key=lambda sibling: (-sibling.likeness, sibling.text))


def is_changeable(mark: Mark, record: MemoryHead) -> bool:
    return mark.binds(record.agent) or record.scope != "user"


def find_at(view: ScopeView, key: Key) -> Stored[MemoryHead] | None:
    """A memory in the user's own scope, or a gift of theirs."""
    if view.area.heads.holds(key.sort) and view.stored_catalog:
        return view.find_at(key)
    given = gifts.find(view.call, key)
    return given.as_own if given else None


def find_by_ref(view: ScopeView, ref: str) -> Stored[MemoryHead] | None:
    if view.stored_catalog is None:
        return None
    return view.find_at(view.area.head(ref)) or find_at(view, contributions_area(view.call).key(ref))


def set_withheld(
    transaction: Transaction, view: ScopeView, head: Stored[MemoryHead], withheld_by: dict[str, WithheldFor]
) -> None:
    for claim in {*withheld_by, *head.record.withheld_by}:
        if withheld_by.get(claim) != head.record.withheld_by.get(claim):
            deletions.note(transaction, head, "withheld", claim=claim, state=withheld_by.get(claim))
    if head.record.scope == "user":
        transaction.update(head, changed(head.record, withheld_by=withheld_by))
        view.save(transaction)
    else:
        gifts.set_withheld(transaction, head.key, withheld_by)


def _withhold(mark: Mark, sibling: Sibling, grounds: Grounds, transaction: Transaction) -> None:
    call = transaction.call
    view, stored = ScopeView.of_user(call), load_mark(call, mark.claim)
    if stored is None or (stored.record.standing, stored.record.at) != (mark.standing, mark.at):
        return
    head, read = find_at(view, sibling.head.key), sibling.head.record
    if head is None or (head.record.etag, head.record.life) != (read.etag, read.life):
        return
    if stored.record.has_let_go(sibling.ref, grounds):
        return
    why = WithheldFor.of(mark, grounds)
    is_certain = mark.standing == "forgotten" and (grounds == "named" or sibling.is_same)
    if is_certain and head.record.scope != "user":
        gifts.forget(transaction, head.key)
    elif head.record.withheld_by.get(mark.claim) != why:
        transaction.check(stored.key, stored)
        set_withheld(transaction, view, head, head.record.withheld_by | {mark.claim: why})


def withhold(call: Call, mark: Mark, sibling: Sibling, grounds: Grounds) -> None:
    transact(call, "user", partial(_withhold, mark, sibling, grounds))


def withheld_memories(call: Call) -> list[MemoryEntry]:
    memories = visible_memories(call, ScopeView.of_user(call))
    entries = memories[memories.column("disputed")].entries()
    if call.root.has_given:
        entries += [MemoryEntry(given.as_own) for given in gifts.all_given(call, lambda pointer: pointer.withheld_by)]
    return [entry for entry in entries if entry.head.record.withheld_by]


def let_go(transaction: Transaction, view: ScopeView, head: Stored[MemoryHead], claims: Collection[str]) -> None:
    left = {claim: why for claim, why in head.record.withheld_by.items() if claim not in claims}
    set_withheld(transaction, view, head, left)


def _release(claim: str, entry: MemoryEntry, transaction: Transaction) -> None:
    view = ScopeView.of_user(transaction.call)
    head = find_at(view, entry.head.key)
    why = head.record.withheld_by.get(claim) if head else None
    if head and why and why.grounds in GUESSES:
        let_go(transaction, view, head, [claim])


def release(call: Call, claim: str, refs: Collection[str] | None = None) -> None:
    """Serve again the memories that were withheld for a claim on a guess: all of them, or those with these refs."""
    for entry in withheld_memories(call):
        if claim in entry.head.record.withheld_by and (refs is None or ref_of(entry.head.key) in refs):
            transact(call, "user", partial(_release, claim, entry))


def _drop(transaction: Transaction, proposal: Stored[ProposalRecord]) -> None:
    if proposal.record.status == "pending":
        transaction.retire(proposal)


def drop_proposals(call: Call, job: Inquiry, mark: Mark) -> None:
    """Approving one would bring a forgotten claim back. They go by words alone, since this cannot be undone."""
    area, hashed = call.areas.consented("memories"), term_hash(call)
    wording = Wording.of(job.text, hashed)
    for proposal in scan(call.table, ProposalRecord, proposals_area(area).heads) if area else ():
        record = proposal.record
        if record.status != "pending" or record.said_at > mark.at or not mark.binds(record.agent):
            continue
        text = Text(claim_text(record.key, value_of(call.table, proposal)), hashed)
        if _assess(job, mark, wording, text, {}, retells=False)[1]:
            revisit(call, proposal, _drop)
