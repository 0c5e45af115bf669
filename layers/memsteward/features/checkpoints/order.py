"""Finding the greatest checkpoints without reading them all.

Keys are hashes and have no order. But ids nearly always arrive in ascending order, so each entry names the few that
came before it. Where those links do not reach, the namespace is read whole.
"""

from itertools import islice

from memsteward.features.checkpoints import records
from memsteward.features.checkpoints.records import CheckpointEntry, Latest
from memsteward.features.sessions.records import Head
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, changed, load, load_many, ref_of, scan
from memsteward.models.checkpoints import CheckpointAddress, CheckpointSearch

# With ids as long as UUIDs, this many leave an entry within one write unit.
_LINKS = 8
# A read of a range costs about a quarter of what reading the same entries one by one does.
_RANGE_ADVANTAGE = 4
_MOST_NAMESPACES = 8


def after_adding(latest: Latest | None, new: CheckpointAddress) -> Latest:
    """The pointer once a namespace has gained an id. If that is the greatest, its entry takes `earlier` from here."""
    if latest is None:
        return Latest(id=new.id, framework=new.framework, namespace=new.namespace, linked=1)
    if new.id > latest.id:
        links = {"earlier": (latest.id, *latest.earlier)[:_LINKS], "linked": latest.linked + 1}
        return changed(latest, id=new.id, framework=new.framework, namespace=new.namespace, **links)
    return changed(latest, floor=max(latest.floor, new.id))


def _by_links(call: Call, head: Head, framework: str, latest: Latest, count: int) -> list[CheckpointEntry] | None:
    """At least `count` of the greatest entries, or None if the links do not lead to so many."""
    entries: list[CheckpointEntry] = []
    names = [latest.id, *latest.earlier]
    while names := [name for name in names if name > latest.floor][: count - len(entries)]:
        addresses = (CheckpointAddress(framework=framework, namespace=latest.namespace, id=name) for name in names)
        found = load_many(call.table, CheckpointEntry, [records.entry_key(call, head, each) for each in addresses])
        if not found:
            break
        entries += sorted((stored.record for stored in found.values()), key=lambda entry: entry.id, reverse=True)
        # An entry that was deleted is passed over.
        names = [name for name in entries[-1].earlier if name < names[-1]]
    return entries if len(entries) == count else None


def _whole(call: Call, area: Area) -> list[CheckpointEntry]:
    return [stored.record for stored in scan(call.table, CheckpointEntry, area.everything)]


def _pointers(call: Call, head: Head, body: CheckpointSearch) -> list[Stored[Latest]]:
    """Of the namespace that a search names, or else of the session's first few, whatever their frameworks."""
    if body.namespace is None:
        every = scan(call.table, Latest, records.latest_area(head).everything, size=_MOST_NAMESPACES + 1)
        return list(islice(every, _MOST_NAMESPACES + 1))
    stored = load(call.table, Latest, records.latest_key(call, head, body.framework, body.namespace))
    return [stored] if stored else []


def entries_for(call: Call, head: Head, body: CheckpointSearch) -> list[CheckpointEntry]:
    """In no order, entries among which are those of the page and the one after it."""
    is_first_page = body.before is None and body.cursor is None
    if not is_first_page or len(pointers := _pointers(call, head, body)) > _MOST_NAMESPACES:
        return _whole(call, records.entries_area(call, head, body.framework, body.namespace))
    of_framework = records.entries_area(call, head, body.framework, None)
    entries, count = [], body.limit + 1
    for pointer in pointers:
        latest = pointer.record
        if latest.linked and latest.framework != body.framework:
            continue
        is_long = latest.linked > _RANGE_ADVANTAGE * count
        linked = _by_links(call, head, body.framework, latest, count) if is_long else None
        # A pointer's key ends in the ref under which its namespace's entries lie.
        entries += linked or _whole(call, of_framework.within(ref_of(pointer.key)))
    return entries
