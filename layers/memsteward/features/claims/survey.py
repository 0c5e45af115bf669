"""Where the withheld sentences of a user's writings lie, so that listing them need not read every writing.

A mark withholds only what was written before it. So one reading of all writings holds until the marks change.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from memsteward.domain.items import Delete, Key, Put
from memsteward.errors import MemstewardError
from memsteward.features.claims.marking import REVIEW_SECONDS
from memsteward.features.claims.marks import Marks
from memsteward.features.claims.records import WRITTEN, marks_area
from memsteward.features.claims.writings import Writing
from memsteward.kernel.call import Call
from memsteward.kernel.conditions import NO_CONDITIONS
from memsteward.kernel.records import Record, Stored, encode, load
from memsteward.kernel.transaction import Transaction, transact

# So few sessions and writings cost less to read again than a survey costs to write.
_FEW = 16
# This keeps a survey within one item.
_MOST_HOLDERS = 1000


class Survey(Record):
    KIND = "writings_survey"

    # The `_digest` of the marks that it holds for.
    marks: str
    at: float
    # The sort key of each `holder` of a writing with a withheld sentence.
    holders: list[str]


def _key(call: Call) -> Key:
    return marks_area(call).key("survey")


def _digest(call: Call, marks: Marks) -> str:
    """Of all that can make more of a writing withheld. What is restored or released only makes it less."""
    digest = hashlib.sha256(repr(call.areas.consented("memories")).encode())
    for mark in sorted(marks.withholding, key=lambda mark: mark.claim):
        written = [each.id for each in mark.findings if each.place == WRITTEN and not each.doubtful]
        reach = mark.model_dump_json(include={"claim", "at", "owner", "reach", "wording", "phrases", "served_from"})
        digest.update(f"{reach}{written}".encode())
    return digest.hexdigest()[:32]


def current_survey(call: Call, marks: Marks) -> Survey | None:
    stored = load(call.table, Survey, _key(call))
    return stored.record if stored and stored.record.marks == _digest(call, marks) else None


def note_survey(call: Call, marks: Marks, writings: Sequence[Writing], sessions: int) -> None:
    """`writings` are all that the user has, as this call read them from that many sessions and elsewhere."""
    is_overtaken = any(mark.at > call.now for mark in marks.all)
    if is_overtaken or sessions + len(writings) <= _FEW:
        return
    affected = (each.holder for each in writings if each.holder and marks.withheld_from(call, each))
    holders = list(dict.fromkeys(key.sort for key in affected))
    if len(holders) > _MOST_HOLDERS:
        return
    survey = Survey(marks=_digest(call, marks), at=call.now, holders=holders)
    item = encode(_key(call), survey, due=int(call.now) + REVIEW_SECONDS)
    # Without it, the next list only takes longer.
    with suppress(MemstewardError):
        transact(replace(call, conditions=NO_CONDITIONS), "user", lambda transaction: transaction.add(Put(item)))


def drop_survey(transaction: Transaction) -> None:
    """For an import, which brings writings that are older than the marks."""
    key = _key(transaction.call)
    if transaction.call.table.get(key):
        transaction.add(Delete(key))


def expire_survey(call: Call, _: Stored[Survey]) -> None:
    transact(call, "user", drop_survey)
