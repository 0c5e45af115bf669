"""The numbers and bullets that Word shows before paragraphs. A file stores only the rules for them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from memsteward.readers.numerals import numeral

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# An lxml element.
Element = Any
_LEVELS = 9


def setting(element: Element | None, *path: str) -> str | None:
    """The `val` of a descendant."""
    found = None if element is None else element.find("/".join(W + name for name in path))
    return None if found is None else str(found.get(W + "val", "true"))


def _by(root: Element | None, tag: str, key: str) -> dict[str, Element]:
    return {} if root is None else {child.get(W + key): child for child in root.findall(W + tag)}


class Styles:
    def __init__(self, root: Element | None) -> None:
        self._styles = _by(root, "style", "styleId")

    def chain(self, style_id: str | None) -> Iterator[Element]:
        """A style, then those that it is based on."""
        seen = set()
        while style_id and style_id not in seen and (style := self._styles.get(style_id)) is not None:
            seen.add(style_id)
            yield style
            style_id = setting(style, "basedOn")

    def inherited(self, paragraph: Element, *path: str) -> str | None:
        holders = (paragraph, *self.chain(setting(paragraph, "pPr", "pStyle")))
        return next((value for holder in holders if (value := setting(holder, "pPr", *path)) is not None), None)


class Numbering:
    """Counts as it goes, so it must be given the paragraphs in order."""

    def __init__(self, root: Element | None, styles: Styles) -> None:
        self._styles = styles
        self._lists, self._definitions = _by(root, "num", "numId"), _by(root, "abstractNum", "abstractNumId")
        # Lists with one definition share its counters, unless one of them says that it starts again.
        self._counters: dict[str | None, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()
        self.unknown_styles: list[str] = []

    def mark(self, paragraph: Element) -> str:
        list_id = self._styles.inherited(paragraph, "numPr", "numId") or ""
        if list_id not in self._lists:
            return ""
        definition_id = self._definition_id(list_id)
        overrides = _by(self._lists[list_id], "lvlOverride", "ilvl")
        levels = _by(self._definitions.get(definition_id or ""), "lvl", "ilvl")
        levels |= {name: own for name, each in overrides.items() if (own := each.find(W + "lvl")) is not None}
        depth = self._depth(paragraph, levels)
        if (level := levels.get(str(depth))) is None:
            return ""
        counters, restart = self._counters[definition_id], setting(overrides.get(str(depth)), "startOverride")
        starts = [int(setting(levels.get(str(above)), "start") or 0) for above in range(depth + 1)]
        if restart is not None and ((list_id, depth) not in self._begun or depth not in counters):
            counters[depth] = int(restart)
        else:
            counters[depth] = counters.get(depth, starts[depth] - 1) + 1
        self._begun.add((list_id, depth))
        for above in range(depth):
            counters.setdefault(above, starts[above])
        for below in range(depth + 1, _LEVELS):
            if depth < int(setting(levels.get(str(below)), "lvlRestart") or below):
                counters.pop(below, None)
        return self._label(level, levels, counters)

    def _definition_id(self, list_id: str) -> str | None:
        definition_id = setting(self._lists[list_id], "abstractNumId")
        # A definition may only point to a list style, whose own list has the levels.
        for style in self._styles.chain(setting(self._definitions.get(definition_id or ""), "numStyleLink")):
            return setting(self._lists.get(setting(style, "pPr", "numPr", "numId") or ""), "abstractNumId")
        return definition_id

    def _depth(self, paragraph: Element, levels: dict[str, Element]) -> int:
        style = setting(paragraph, "pPr", "pStyle")
        linked = next((name for name, level in levels.items() if style and setting(level, "pStyle") == style), None)
        own = setting(paragraph, "pPr", "numPr", "ilvl")
        return min(int(own or linked or self._styles.inherited(paragraph, "numPr", "ilvl") or 0), _LEVELS - 1)

    def _label(self, level: Element, levels: dict[str, Element], counters: dict[int, int]) -> str:
        template = setting(level, "lvlText") or ""
        if setting(level, "numFmt") == "bullet":
            return template if template in ("☐", "☑", "☒", "✓", "✔", "✗") else "-"

        def number(found: re.Match[str]) -> str:
            depth = int(found[1]) - 1
            style = setting(levels.get(str(depth)), "numFmt") or "decimal"
            count = counters.get(depth, 1)
            # Legal numbering shows "Article II" as 2 in the numbers below it.
            if setting(level, "isLgl") in ("true", "1", "on") and style != "decimalZero":
                return str(count)
            if (shown := numeral(count, style)) is None:
                self.unknown_styles.append(style)
            return str(count) if shown is None else shown

        return re.sub("%([1-9])", number, template)
