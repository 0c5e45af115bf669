"""The ledger's copy of a mark, for a restore. Callers' ids of sessions and agents are keyed hashes there."""

from collections.abc import Callable, Iterable
from functools import cache, partial

from memsteward import jsontext
from memsteward.domain.items import Item, Key
from memsteward.features.claims.records import WRITTEN, Mark, Place
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.deletions import Deletion
from memsteward.kernel.records import changed, decode, encode
from memsteward.kernel.transaction import Transaction


def _renamed(mark: Mark, rename: Callable[[str], str]) -> Mark:
    def moved(place: Place) -> Place:
        return place if place == WRITTEN else place._replace(session_id=rename(place.session_id))

    return changed(
        mark,
        owner=mark.owner and rename(mark.owner),
        agents=[rename(agent) for agent in mark.agents],
        sources=[moved(place) for place in mark.sources],
        findings=[finding._replace(place=moved(finding.place)) for finding in mark.findings],
    )


def without_names(call: Call, mark: Mark) -> Mark:
    return _renamed(mark, cache(partial(call.tenant.ref, "name")))


def with_names(call: Call, mark: Mark, names: Iterable[str]) -> Mark:
    """A hash that stands for none of these names stays, and so matches nothing."""
    known = {call.tenant.ref("name", name): name for name in names}
    return _renamed(mark, lambda ref: known.get(ref, ref))


def note_mark(transaction: Transaction, key: Key, mark: Mark) -> None:
    copy = encode(key, without_names(transaction.call, mark))
    deletions.note_at(transaction, "marked", key, state=[copy.schema, jsontext.loads(copy.fields)])


def noted_mark(note: Deletion) -> Mark:
    schema, fields = note.state
    return decode(Mark, Item(note.target, "", Mark.KIND, schema, jsontext.dumps(fields))).record
