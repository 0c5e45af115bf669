"""Markdown or plain text to passages. Sizes are UTF-8 bytes, which track tokens across scripts."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, zip_longest

from memsteward.retrieval.passages import Lead, Passage
from memsteward.text import sentences
from memsteward.text.markdown import MAX_HEADING_CHARACTERS, Block, blocks, without_markup

# About what a small embedding model reads.
TARGET_BYTES = 1000
# A code block or table may run to this size to stay whole. No passage is larger, apart from its page mark.
MAX_BYTES = 3000
# Past this many headings, short sections share a passage, so a text's size bounds its passage count.
_MAX_SEPARATE_SECTIONS = 2000
# Past this many, page marks are ordinary text, for the same reason.
_MAX_PAGES = 10_000
# A wide row's column names may make it this many times as long.
_MAX_ROW_GROWTH = 10
# What one part of a text may leave to the next, and the longest table header that is carried over.
_MAX_LEFT_OVER, _MAX_CARRIED_HEADER = 8000, 20_000
_NO_LEAD = Lead()

_LINE_END = re.compile(r"(?<=\n)(?=.)")
_CLAUSE_END = re.compile(r"(?<=;\s)|(?<=；)")
_WORD_END = re.compile(r"(?<=[\s，、])(?=\S)")
_ROW_END = re.compile(r"(?<=\n)(?=.)|(?<=\r)(?=[^\n])")
_CELL_END = re.compile(r"(?<!\\)\|")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass
class _Section:
    name: str
    mark: str
    headings: str = ""
    body: list[Block] = field(default_factory=list)


def split_passages(text: str, lead: Lead = _NO_LEAD) -> list[Passage]:
    """Slices of the text, in order. Each part of a long table repeats its header.

    A passage from a page, slide or sheet opens with that page's mark, so an index needs no field for it.
    """
    # JSON can carry half of a surrogate pair, which no index can store.
    return [
        Passage(section.name, section.mark + part.lstrip("\r\n").rstrip())
        for section in _sections(list(blocks(_SURROGATE.sub("\ufffd", text))), lead)
        for part in _parts(section)
        if part.strip()
    ]


def lead_after(text: str, lead: Lead) -> tuple[int, Lead]:
    """For a text that goes on in another part: how many characters it leaves to that part, and that part's lead."""
    found = list(blocks(text))
    last = found[-1]
    if len(last.text) <= _MAX_LEFT_OVER:
        opening, rest = "", found.pop().text
        # Headings stay with what they introduce.
        while found and found[-1].kind == "heading" and len(found[-1].text + rest) <= _MAX_LEFT_OVER:
            rest = found.pop().text + rest
    else:
        opening, rest = _reopened(last)
    for block in found:
        lead = _after(block, lead)
    return len(rest), lead._replace(text=opening + rest)


def _reopened(block: Block) -> tuple[str, str]:
    """The lines that open a long table or code block again, and its last line, which may be unfinished or close it."""
    lines = _ROW_END.split(block.text.rstrip())
    rest = lines.pop() + block.text[len(block.text.rstrip()) :]
    if len(rest) > _MAX_LEFT_OVER:
        rest = ""
    opening = "".join(lines[: {"table": 2, "code": 1}.get(block.kind, 0)])
    return opening if len(opening) <= _MAX_CARRIED_HEADER else "", rest


def _after(block: Block, place: Lead) -> Lead:
    """The page and the headings that hold after a block."""
    if block.kind == "heading":
        above = (heading for heading in place.headings if heading[0] < block.level)
        return Lead(place.mark, (*above, (block.level, block.name)))
    if block.kind == "page":
        mark = block.text.replace("\r", "\n").partition("\n")[0].rstrip()
        # A page goes on with the section before it, but a slide or a sheet starts afresh.
        return Lead(f"{mark}\n", place.headings if mark.startswith("<!-- page") else ())
    return place


def embedding_text(title: str, passage: Passage) -> str:
    """A passage's words after its title and section. Embedders and keyword indexes both get this."""
    title = title[: 2 * MAX_HEADING_CHARACTERS]
    place = passage.section if passage.section.startswith(title) else f"{title}\n{passage.section}"
    return f"{place.strip()}\n{without_markup(passage.text)}".strip() or passage.text


def _size(text: str) -> int:
    return len(text.encode())


def _sections(found: list[Block], place: Lead) -> Iterator[_Section]:
    separate = sum(block.kind == "heading" for block in found) <= _MAX_SEPARATE_SECTIONS
    paged = sum(block.kind == "page" for block in found) <= _MAX_PAGES
    section, size = _Section(_name(place), place.mark), 0
    for block in found:
        if block.kind == "page" and paged:
            yield section
            place, rest = _after(block, place), block.text.replace("\r", "\n").partition("\n")[2]
            section, size = _Section(_name(place), place.mark), 0
            if rest.strip():
                section.body.append(Block("prose", rest))
            continue
        if block.kind == "heading":
            place = _after(block, place)
            if section.body and (separate or size > TARGET_BYTES // 2):
                yield section
                section, size = _Section("", section.mark), 0
        size += _size(block.text)
        if section.body or (block.kind != "heading" and block.text.strip()):
            section.body.append(block)
        else:
            section.name, section.headings = _name(place), section.headings + block.text
    yield section


def _name(place: Lead) -> str:
    return " > ".join(name for _, name in place.headings if name)


def _parts(section: _Section) -> list[str]:
    pieces = [piece for block in section.body for piece in _pieces(block)]
    # Headings stay with what they introduce.
    if pieces and _size(section.headings + pieces[0].rstrip()) <= MAX_BYTES:
        return _pack([section.headings + pieces[0], *pieces[1:]], TARGET_BYTES)
    return _pack([*_cut(section.headings), *pieces], TARGET_BYTES)


def _pieces(block: Block) -> list[str]:
    if block.kind in ("code", "table") and _size(block.text) <= MAX_BYTES:
        return [block.text]
    if block.kind == "table":
        return _table_pieces(block.text)
    return _cut(block.text)


def _pack(pieces: Sequence[str], room: int) -> list[str]:
    """Joins neighbours while they fit, in an order set by a hash of their first characters.

    Filling passages from the top would move every later boundary when one paragraph grows, and all of those
    passages would have to be embedded again. This way an edit moves only the boundaries beside it.
    """
    offsets = [0, *accumulate(map(_size, pieces))]
    # For each boundary that is left, the one before it and the one after it.
    before, after = list(range(-1, len(pieces))), list(range(1, len(pieces) + 2))
    for boundary in sorted(range(1, len(pieces)), key=lambda place: zlib.crc32(pieces[place][:40].encode())):
        start, end = before[boundary], after[boundary]
        if offsets[end] - offsets[start] <= room:
            after[start], before[end] = end, start
    packed, start = [], 0
    while start < len(pieces):
        packed.append("".join(pieces[start : after[start]]))
        start = after[start]
    return packed


def _sentences(text: str) -> list[str]:
    """Each with one space after it. Further space stands apart, or a sentence that fits could be cut for its sake."""
    cuts = [end + 1 if text[end : end + 1].isspace() else end for _, end in sentences.spans(text)]
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)]) if start < end]


# The ways to cut a text that is too long, best first.
_SPLITTERS = (_LINE_END.split, _sentences, _CLAUSE_END.split, _WORD_END.split)


def _cut(text: str, depth: int = 0) -> list[str]:
    """Slices of at most the target size, ending at a line, else a sentence, a clause or a word."""
    if _size(text) <= TARGET_BYTES:
        return [text]
    if depth == len(_SPLITTERS):
        # No character has more than four bytes.
        step = TARGET_BYTES // (1 if text.isascii() else 4)
        return [text[start : start + step] for start in range(0, len(text), step)]
    return _pack([piece for part in _SPLITTERS[depth](text) for piece in _cut(part, depth + 1)], TARGET_BYTES)


def _table_pieces(table: str) -> list[str]:
    lines = _ROW_END.split(table)
    header, rows = "".join(lines[:2]), lines[2:]
    if not rows:
        return _cut(table)
    header_size, names = _size(header), _cells(lines[0])
    pieces = []
    for part in _pack(rows, max(TARGET_BYTES - header_size, TARGET_BYTES // 2)):
        if header_size + _size(part) <= MAX_BYTES:
            pieces.append(header + part if part.strip() else "\n")
        else:
            pieces += _cut("".join(_with_names(row, names) for row in _ROW_END.split(part)))
    # The header is kept even if no row had room for it.
    if any(piece.startswith(header) for piece in pieces):
        return pieces
    return [*_cut(header), *pieces]


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_END.split(row.strip().removeprefix("|"))]


def _with_names(row: str, names: list[str]) -> str:
    """A row that is too wide to share a passage with its header, as a line for each value."""
    cells = _cells(row)
    pairs = zip_longest(names[: len(cells)], cells, fillvalue="")
    named = "".join(f"{name[:MAX_HEADING_CHARACTERS]}: {value}\n" for name, value in pairs if value)
    return f"{named}\n" if len(named) <= _MAX_ROW_GROWTH * len(row) else row
