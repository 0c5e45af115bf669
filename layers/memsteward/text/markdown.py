"""The blocks of a Markdown text, as markdown-it-py finds them, and the marks that name its pages."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_HEADING_CHARACTERS = 120
FRONT_MATTER = re.compile(r"---[ \t]*\r?\n((?:#.*\n|\s*\n)*+[\w\"'][^\n:]*:(?s:.*?)\n)(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)")

_PAGE_MARK = re.compile(r"<!-- (?:(?:page|slide) ([0-9]{1,9})|sheet ([^\r\n]{1,120}?)) -->")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*(?: \"[^\"]*\")?\)")
_TAG = re.compile(r"</?(?:a|b|br|code|div|em|i|img|li|ol|p|span|strong|td|th|tr|ul)(?:\s[^<>]*)?/?>")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
# A title is looked for this far into a text.
_OPENING_CHARACTERS = 20_000

Kind = Literal["heading", "prose", "code", "table", "page"]
_KINDS: dict[str, Kind] = {
    "fence": "code",
    "table_open": "table",
    "paragraph_open": "prose",
    "code_block": "prose",
    "html_block": "prose",
}


class Block(NamedTuple):
    kind: Kind
    # With the white space that follows it.
    text: str = ""
    # Of a heading.
    level: int = 0
    name: str = ""


class _Outline(list["Token"]):
    """Takes the parser's tokens and keeps only where blocks start, since a large table has a million tokens."""

    def __init__(self) -> None:
        # By the line on which it starts, each block, as yet without its text.
        self.starts = {0: Block("prose")}
        self._last: Token | None = None

    def append(self, token: "Token") -> None:
        # The parser fills a token in after it has appended it.
        self.finish()
        self._last = token

    def finish(self) -> None:
        token = self._last
        if token is None or token.map is None:
            return
        line = token.map[0]
        if token.type == "inline" and line in self.starts and self.starts[line].kind == "heading":
            name = " ".join(without_markup(token.content[:1000]).split()).strip("*")
            self.starts[line] = self.starts[line]._replace(name=name[:MAX_HEADING_CHARACTERS])
        elif token.type == "html_block" and _PAGE_MARK.fullmatch(token.content.rstrip()):
            self.starts[line] = Block("page")
        elif token.type == "heading_open":
            self.starts[line] = Block("heading", level=int(token.tag[1]))
        elif token.type in _KINDS:
            self.starts[line] = Block(_KINDS[token.type])


@cache
def _parser() -> "MarkdownIt":
    # Imported here, so that a function that only searches does not load it.
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable("reference")


def blocks(text: str) -> Iterator[Block]:
    """Consecutive slices of the text."""
    front_matter = FRONT_MATTER.match(text)
    if front_matter:
        yield Block("prose", front_matter[0])
        text = text[front_matter.end() :]
    lines, outline = _LINE.findall(text), _Outline()
    _parser().block.parse(re.sub(r"\r\n?", "\n", text), _parser(), {}, outline)
    outline.finish()
    for start, end in pairwise([*outline.starts, len(lines)]):
        if end > start:
            yield outline.starts[start]._replace(text="".join(lines[start:end]))


def first_heading(text: str) -> str:
    """The heading that the text opens with, or its first top-level one; empty if it has neither."""
    # Most texts open with their title, and then the rest need not be parsed.
    for opening in (text[:_OPENING_CHARACTERS].partition("\n\n")[0], text[:_OPENING_CHARACTERS]):
        shown = (block for block in blocks(opening) if block.kind != "page" and block.text.strip())
        for place, block in enumerate(shown):
            if block.name and (place == 0 or block.level == 1):
                return block.name
    return ""


def without_markup(text: str) -> str:
    """Drops page marks, link targets, layout tags and backslash escapes, which a reader never sees."""
    return _ESCAPE.sub(r"\1", _TAG.sub(" ", _LINK.sub(r"\1", split_page(text)[1])))


def page_mark(unit: Literal["page", "slide", "sheet"], name: int | str) -> str:
    """The line that says where the text after it stands in its file."""
    shown = " ".join(str(name).replace("-->", "->").split())[:120]
    return f"<!-- {unit} {shown} -->"


def split_page(text: str) -> tuple[int | str | None, str]:
    """The page or slide number, or the sheet's name, of the mark that a text opens with; and the rest of the text."""
    mark = _PAGE_MARK.match(text)
    if mark is None:
        return None, text
    number, sheet = mark.groups()
    return sheet or int(number), text[mark.end() :].lstrip("\r\n")
