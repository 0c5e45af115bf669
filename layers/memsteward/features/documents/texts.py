"""A version's text, which is stored, read and indexed a part at a time. Most have only one part.

Each part knows the page, headings and table header before it, so a job can go on where its last run stopped.
"""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

from memsteward.domain.drawn_on import line_checksums
from memsteward.domain.items import Key
from memsteward.errors import UnavailableError
from memsteward.features.documents import records
from memsteward.features.documents.records import DocumentText, Head, Version
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, load, payloads, value_of
from memsteward.kernel.resources import parts
from memsteward.retrieval.passages import Passage
from memsteward.text.markdown import split_page


class LineChecksums(Record):
    """Those of an uploaded part, as little-endian 32-bit numbers. They say which part holds a line."""

    KIND = "line_checksums"


def uploaded_key(upload: Area, part: int) -> Key:
    return upload.key(f"text#{part:03d}")


def checksums_key(upload: Area, part: int) -> Key:
    return upload.key(f"lines#{part:03d}")


def _key(head: Head, version: Version, part: int) -> Key:
    if part == version.parts - 1:
        return records.text_key(head, version)
    return uploaded_key(records.upload_area(parts(head), version.upload), part)


def read(call: Call, key: Key) -> str:
    stored = load(call.table, DocumentText, key)
    if stored is None:
        raise UnavailableError("The document changed while it was being read. Try again.")
    return str(value_of(call.table, stored))


def read_part(call: Call, head: Head, version: Version, part: int) -> str:
    return read(call, _key(head, version, part))


def split(record: DocumentText, text: str) -> list[Passage]:
    # Here, to keep the splitter out of the cold start of every function that reads turns.
    from memsteward.retrieval.chunking import split_passages

    whole = record.lead.text + text
    return split_passages(whole[: len(whole) - record.left_over], record.lead)


def passages_of(call: Call, head: Head, version: Version, part: int) -> list[Passage] | None:
    """None if the version has been dropped meanwhile."""
    stored = load(call.table, DocumentText, _key(head, version, part))
    return split(stored.record, value_of(call.table, stored)) if stored else None


def lines_of(passages: Iterable[Passage]) -> dict[int, str]:
    return line_checksums("\n".join(split_page(passage.text)[1] for passage in passages))


def packed_checksums(passages: Iterable[Passage]) -> bytes:
    checksums = lines_of(passages)
    return struct.pack(f"<{len(checksums)}I", *checksums)


def parts_with(call: Call, head: Head, version: Version, checksums: Iterable[int]) -> Iterator[int]:
    """Parts that between them have each of these lines that the version has."""
    area, lacking = records.upload_area(parts(head), version.upload), set(checksums)
    for part in range(version.parts - 1):
        key = checksums_key(area, part)
        packed: Any = call.backend.cache.get(key)
        if packed is None and (stored := load(call.table, LineChecksums, key)):
            (packed,) = payloads(call.table, [stored])
            call.backend.cache.put(key, packed, len(packed) + 200)
        found = lacking.intersection(struct.unpack(f"<{len(packed) // 4}I", packed) if packed else ())
        if found:
            yield part
            lacking -= found
        if not lacking:
            return
    yield version.parts - 1
