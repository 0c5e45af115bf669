"""What a scope's index holds of each memory: enough to choose and rank it, and not its value."""

import base64
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar
from zlib import crc32

from memsteward import jsontext
from memsteward.domain.claims import spelling
from memsteward.features.claims.records import lineage_of
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.scope import CatalogRecord
from memsteward.kernel.call import Call
from memsteward.kernel.index.entry import LIFE, IndexEntry, life_columns
from memsteward.kernel.records import payloads
from memsteward.retrieval.index.postings import COUNTED, Postings
from memsteward.retrieval.index.rows import Columns
from memsteward.text.analysis import counted_stand_in, counted_terms
from memsteward.text.terms import terms

# The bits of `Postings.fields` for the plain terms of the key and of the value.
IN_KEY, IN_VALUE = COUNTED << 1, COUNTED << 2
# A model is shown this much of a known memory.
SHOWN_CHARACTERS = 300
WITHHELD_GIFT = "withheld gift"


def checksum(text: str) -> int:
    """It narrows a search to a few rows, whose heads then decide."""
    return crc32(text.encode(errors="surrogatepass")) & 0xFFFF


def citation_tags(checksums: Iterable[int]) -> set[str]:
    return {f"{number & 0xFFFF:x}" for number in checksums}


def lineage(record: MemoryHead) -> str:
    return lineage_of(record.claim)


class MemoryEntry(IndexEntry[MemoryHead]):
    HEAD = MemoryHead
    CATALOG = CatalogRecord
    VERSION = 4
    COLUMNS: ClassVar[Columns] = {
        **dict.fromkeys(("key", "scope", "kind", "source", "agent", "groups", "metadata", "model", "project"), "O"),
        # The `citation_tags` of the ids and the incarnations of the sessions that any version cites, and of givers.
        "cites": "O",
        **LIFE,
        **dict.fromkeys(("updated_at", "holds_from", "valid_until"), "f8"),
        **dict.fromkeys(("mandatory", "always", "disputed", "has_history"), "?"),
        # Checksums. The last is of the part that a model is shown, and 0 if that is the whole.
        **dict.fromkeys(("lineage", "spelling", "shown_spelling"), "u2"),
        # The size of a value that lies in chunks.
        "spilled": "u4",
    }

    @cached_property
    def text(self) -> str:
        """The value, or its start if it is large."""
        record = self.head.record
        return record.preview if record.spill else jsontext.readable(jsontext.loads(self.head.item.payload))

    @cached_property
    def vector(self) -> bytes:
        return base64.b64decode(self.head.record.vector)

    @property
    def characters(self) -> int:
        return len(self.text) + len(self.head.record.terms)

    def term_sets(self) -> tuple[Counter[str], set[str], set[str]]:
        """What a search matches, and the plain terms of the key and of the value."""
        record = self.head.record
        of_value = counted_stand_in(record.terms) if record.terms else counted_terms(self.text)
        return counted_terms(record.key) + of_value, set(terms(record.key)), set(terms(self.text))

    def analyse(self, call: Call) -> Postings:
        return Postings.of(*self.term_sets())

    def describe(self) -> Mapping[str, Any]:
        record = self.head.record
        sources = [*record.sources, *record.retracted_by]
        cited = [*(source.session_id for source in sources), *(source.session for source in sources)]
        for gift in record.gifts:
            cited += [WITHHELD_GIFT] if gift.withheld else gift.ends_with
        tags = citation_tags([*map(checksum, [*cited, *record.past_sessions]), *record.past_ids])
        is_long = len(self.text) > SHOWN_CHARACTERS
        return {
            **{name: getattr(record, name) for name in ("key", "scope", "kind", "source", "metadata", "mandatory")},
            **life_columns(record.life),
            "always": record.always,
            "agent": record.agent or "",
            "project": record.project or "",
            "groups": jsontext.dumps(record.groups).decode(),
            "model": record.vector_model or "",
            "cites": " ".join(sorted(tags)),
            "updated_at": record.updated_at,
            "holds_from": record.valid_from,
            "valid_until": math.inf if record.valid_until is None else record.valid_until,
            "disputed": record.is_withheld,
            "has_history": record.version > 1,
            "lineage": checksum(lineage(record)),
            "spelling": checksum(spelling(self.text)),
            "shown_spelling": checksum(spelling(self.text[:SHOWN_CHARACTERS])) if is_long else 0,
            "spilled": record.spill.size if record.spill else 0,
        }


def whole_texts(call: Call, entries: Sequence[MemoryEntry]) -> list[str]:
    large = [entry.head for entry in entries if entry.head.record.spill]
    texts = (jsontext.readable(jsontext.loads(payload)) for payload in payloads(call.table, large))
    return [next(texts) if entry.head.record.spill else entry.text for entry in entries]
