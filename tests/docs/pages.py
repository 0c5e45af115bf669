"""The manual as Markdown sees it."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
GUIDES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = sorted(ROOT.glob("docs/reference/*.md"))


@dataclass(frozen=True)
class Snippet:
    language: str
    code: str
    line: int
    # The anchor of the heading above it.
    section: str
    # The `text` block straight after it, if there is one.
    output: str | None


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def _anchor(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def anchors(page):
    tokens = _tokens(page)
    return {_anchor(tokens[at + 1].content) for at, token in enumerate(tokens) if token.type == "heading_open"}


def inline(page, *types):
    return [child for token in _tokens(page) for child in token.children or () if child.type in types]


def snippets(page):
    tokens, section = _tokens(page), ""
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.type == "heading_open":
            section = _anchor(following.content)
        elif token.type == "fence":
            output = following.content if following and following.info == "text" else None
            yield Snippet(token.info, token.content, token.map[0] + 1, section, output)
