"""A program reads an item, changes a field and writes it back. That must not destroy what it was not shown."""

from typing import Any

from memsteward import jsontext, limits
from memsteward.features.claims.marks import read_marks
from memsteward.features.claims.writings import OUTDATED, PLACEHOLDER, Cut, cut_value, field_names, spaced, statements
from memsteward.features.store import withholding
from memsteward.features.store.records import ItemRecord
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, value_of
from memsteward.text.sentences import sentences


class _Merge:
    """Of three values: the stored one, the one that was served for it, and the new one."""

    def __init__(self, record: ItemRecord, cut: Cut) -> None:
        self._record, self._cut = record, cut
        self.carried: dict[str, float] = {}

    def _carry(self, text: str, written_as: str) -> None:
        """Marks reach only what was written before them, so the text keeps its time."""
        self.carried[withholding.digest(text)] = withholding.written_at(self._record, written_as)

    def _unseen(self, old: Any, *path: str) -> Any:
        for text in [*statements(old, *path), *field_names(old), *map(spaced, path[-1:])]:
            if self._cut(text) != text:
                self._carry(text, text)
        return old

    def _fields(self, old: dict[str, Any], shown: dict[str, Any], new: dict[str, Any], *path: str) -> dict[str, Any]:
        merged = dict(new)
        for name, each in old.items():
            if name in new and name in shown:
                merged[name] = self.value(each, new[name], *path, name)
            elif name not in new and name not in shown:
                merged[name] = self._unseen(each, *path, name)
        return merged

    def _elements(self, old: list[Any], shown: list[Any], new: list[Any], *path: str) -> list[Any]:
        """An element that is unchanged may have moved. The changed ones are paired in their order."""
        left: dict[bytes, list[int]] = {}
        for place in reversed(range(len(old))):
            left.setdefault(jsontext.dumps(shown[place]), []).append(place)
        origins = {}
        for place, each in enumerate(new):
            if same := left.get(jsontext.dumps(each)):
                origins[place] = same.pop()
        gone = sorted(place for places in left.values() for place in places)
        origins |= dict(zip([place for place in range(len(new)) if place not in origins], gone, strict=False))
        return [self.value(old[origins[n]], each, *path) if n in origins else each for n, each in enumerate(new)]

    def _text(self, old: str, shown: str, new: str, *path: str) -> str:
        """A text that keeps nothing of the one that was served replaces it."""
        if not any(sentence in new for sentence in sentences(shown)):
            return new
        if shown == PLACEHOLDER:
            merged = new.replace(PLACEHOLDER, old, 1)
        else:
            unseen = [sentence for sentence in sentences(old) if sentence not in shown]
            if unseen and all(sentence in new for sentence in unseen):
                return new
            missing = [sentence for sentence in unseen if sentence not in new]
            merged = "\n".join([new.replace(OUTDATED, ""), *missing])
        self._carry(next(statements(merged, *path)), next(statements(old, *path)))
        return merged

    def value(self, old: Any, new: Any, *path: str) -> Any:
        shown = cut_value(old, self._cut, *path)
        if shown == old:
            return new
        if isinstance(old, dict) and isinstance(new, dict):
            return self._fields(old, shown, new, *path)
        if isinstance(old, list) and isinstance(new, list):
            return self._elements(old, shown, new, *path)
        if new == shown:
            return self._unseen(old, *path)
        if isinstance(old, str) and isinstance(new, str):
            return self._text(old, shown, new, *path)
        return new


def completed(
    call: Call, old: Stored[ItemRecord], record: ItemRecord, value: Any, payload: bytes
) -> tuple[ItemRecord, bytes]:
    """The new record and its payload, with what the writer could not see of the old ones."""
    marks = read_marks(call)
    if not marks.affect_writings:
        return record, payload
    before, cut = value_of(call.table, old), withholding.cutter(call, marks, old.record)
    merge, search_text = _Merge(old.record, cut), record.search_text
    whole = merge.value(before, value, record.key)
    if old.record.search_text and search_text is not None:
        search_text = merge.value(old.record.search_text, search_text or PLACEHOLDER)
        search_text = record.search_text if search_text == PLACEHOLDER else search_text
    if not merge.carried:
        return record, payload
    record = changed(record, search_text=search_text, carried=merge.carried)
    return record, jsontext.bounded(whole, limits.VALUE_BYTES, "value with what is withheld of it")
