"""Taking a tenant's erasures and withdrawals of consent from a newer ledger."""

from collections import Counter
from collections.abc import Iterator

from memsteward.domain.items import Operation, Put
from memsteward.features.access.consent import KINDS
from memsteward.features.access.records import ConsentChangeRecord
from memsteward.kernel import owners
from memsteward.kernel.owners import ConsentKind, Root
from memsteward.kernel.records import Area, Stored, changed, encode, load, put_over, scan
from memsteward.ports import Table
from memsteward.workflows.erasure import ledger
from memsteward.workflows.erasure.ledger import ErasureRecord, ErasureReference

Change = list[Operation]


def _erased_root(own: Root | None, newer: Root, erasure: ErasureRecord) -> Root:
    if own is None or own.generation == erasure.generation:
        holds = own.holds if own else 0
        own = Root(generation=newer.generation, erasures=newer.erasures, holds=holds)
    if erasure.block:
        own = changed(own, blocked_by=erasure.id)
    if newer.erasing == erasure.id and erasure.status != "completed":
        return changed(own, erasing=erasure.id)
    return changed(own, erasing=None) if own.erasing == erasure.id else own


def erasures(own: Table, newer: Table, tenant_id: str) -> Iterator[Change]:
    """Each comes with its receipt. One that is unfinished goes on here."""
    taken = set()
    references = list(scan(newer, ErasureReference, ledger.ledger_area(tenant_id).everything))
    found = scan(newer, ErasureRecord, ledger.erasures_area(tenant_id).everything)
    for stored in sorted(found, key=lambda each: each.record.requested_at):
        erasure, known = stored.record, load(own, ErasureRecord, stored.key)
        is_news = known is None or (erasure.status == "completed" and known.record.status != "completed")
        if erasure.scope != "user" or not is_news:
            continue
        root_key = owners.root_key(tenant_id, erasure.user_ref)
        root, newer_root = load(own, Root, root_key), load(newer, Root, root_key)
        assert newer_root is not None
        erased = _erased_root(root.record if root else None, newer_root.record, erasure)
        taken.add(erasure.id)
        yield [Put(stored.item), put_over(root, root_key, erased)]
    for reference in references:
        if reference.record.id in taken:
            yield [Put(reference.item)]


def _history(table: Table, area: Area) -> list[ConsentChangeRecord]:
    return [stored.record for stored in scan(table, ConsentChangeRecord, area.everything)]


def _overrules(news: list[ConsentChangeRecord], history: list[ConsentChangeRecord], kind: ConsentKind) -> bool:
    """Whether the newer ledger has a withdrawal that is no older than the user's latest choice in this folder."""
    last_word = max((change.at for change in history if getattr(change, kind) is not None), default=0)
    return any(getattr(change, kind) is False and change.at >= last_word for change in news)


def _withdrawals_of(own: Table, newer: Table, tenant_id: str, newer_root: Stored[Root]) -> Iterator[Change]:
    user_ref, theirs = newer_root.key.sort, newer_root.record
    stored = load(own, Root, newer_root.key)
    root = stored.record if stored else Root(generation=theirs.generation)
    # A user whom each folder first met by itself has two generations, and is still one person.
    if root.generation != theirs.generation and (root.erasures or theirs.erasures):
        return
    area = owners.user_area(tenant_id, user_ref, root.generation).within("consent")
    history = _history(own, area)
    their_history = _history(newer, owners.user_area(tenant_id, user_ref, theirs.generation).within("consent"))
    news = sorted((Counter(their_history) - Counter(history)).elements(), key=lambda change: change.at)
    kinds = [kind for kind in KINDS if _overrules(news, history, kind)]
    if not kinds:
        return
    # If the user has consented again, that is a new grant, under which nothing old lies.
    grants = {kind: getattr(theirs, kind) for kind in kinds}
    began = {grant: at for grant, at in theirs.granted_at.items() if grant in grants.values()}
    news = [change for change in news if any(getattr(change, kind) is not None for kind in kinds)]
    withdrawn = changed(
        root,
        has_withdrawn=True,
        never_withdrawn=[kind for kind in KINDS if kind not in kinds and not root.has_refused(kind)],
        granted_at=root.granted_at | began,
        consent_changes=root.consent_changes + len(news),
        **grants,
    )
    # The root goes first, since a run after a crash skips a withdrawal that the history has already.
    yield [put_over(stored, newer_root.key, withdrawn)]
    for number, change in enumerate(news, root.consent_changes + 1):
        yield [Put(encode(area.key(f"{number:09d}"), change))]


def withdrawals(own: Table, newer: Table, tenant_id: str) -> Iterator[Change]:
    for shard in owners.ROOT_SHARDS:
        for root in scan(newer, Root, owners.root_shard(tenant_id, shard).everything):
            if root.record.has_withdrawn:
                yield from _withdrawals_of(own, newer, tenant_id, root)
