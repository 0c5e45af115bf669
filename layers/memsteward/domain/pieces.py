"""How stored text appears in a context.

All structure starts with `<`, which stored text never holds, and every further line of a text is
indented. So nothing stored can close its own tag, open another, or pass for another turn or another memory.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple
from zoneinfo import ZoneInfo

from memsteward import jsontext
from memsteward.models.common import as_time
from memsteward.text.tokens import estimate, estimate_markup

TAGS = ("keys", "policy", "goal", "notebook", "scratch", "summary", "memory", "episode", "document")
# People write elements with these names too. A context's open with their key, and show a source or a date.
_OPENING = rf'<({"|".join(TAGS)})(?= key=")(?=[^<>\n]*? (?:source|date)=")(?: [a-z_-]+="[^"<>\n]*+")++>'
# A list of memories has no key. It shows a source, and its first line is a date.
_LIST = r'<memory(?: kind="[a-z]++")? source="[^"<>\n]*+">\s*+\d{4}-\d\d-\d\d\s[^<]*+</memory>'
_ADVICE = "Use memories only where they bear on the request."
_RENDERED = re.compile(rf"(?:<keys>[^<]*+</keys>\s*+(?:{re.escape(_ADVICE)}\s*+)?)?(?:{_OPENING}[^<]*+</\1>|{_LIST})")
_ELEMENT = re.compile(r'<([a-z]+)((?: [a-z_-]+="[^"<>\n]*+")++)>([^<]*+)</\1>')
_ATTRIBUTE = re.compile(r' ([a-z_-]+)="([^"]*)"')
_HEADER = "<keys>{}</keys>"
HEADER_TOKENS = estimate(_HEADER.format(""))


def day(seconds: float, timezone: str | None = None) -> str:
    time = as_time(seconds)
    # The first and last days of the calendar have no date in some zones.
    with suppress(OverflowError):
        time = time.astimezone(ZoneInfo(timezone)) if timezone else time
    return time.date().isoformat()


def _text(text: str) -> str:
    return "\n ".join(jsontext.readable(text).replace("<", "&lt;").splitlines())


def _label(text: str) -> str:
    return _text(text).replace("\n", "").replace('"', "&quot;").replace(">", "&gt;")


def _line_label(text: str) -> str:
    """What opens a line. With a space before it, the line would seem to continue the one above."""
    return _label(text).replace(":", "&#58;").lstrip()


def _line_tokens(*lines: str) -> int:
    return sum(estimate_markup(f"\n{line}") for line in lines)


def without_rendered(text: str) -> str:
    """Text with everything that a context put there taken out again."""
    return _RENDERED.sub("", text)


@dataclass(frozen=True)
class Piece:
    type: str
    id: str
    text: str
    # Why it is offered; see `Used.reason`.
    reason: str
    # Shown beside the text: at least its source and date.
    attributes: Mapping[str, str] = field(default_factory=dict)
    scope: str | None = None
    version: int | None = None
    seq: int | None = None
    # None for what is offered whatever the query.
    relevance: float | None = None
    # Who said an archived turn. Such a piece is one line of an element that it shares with its conversation.
    speaker: str | None = None
    is_excerpt: bool = False
    # A memory that is there although it may have nothing to do with the request.
    is_unasked: bool = False
    # For a notebook's: the random id that it keeps while it is rewritten.
    incarnation: str = ""

    @cached_property
    def header_key(self) -> str:
        return _label(self.id).replace(",", "&#44;")

    @cached_property
    def is_listed(self) -> bool:
        """Whether it is one line in a list of memories. Policy and a memory with a status get an element each."""
        return self.type == "memory" and self.reason != "mandatory" and not self.attributes.get("status")

    @cached_property
    def tags(self) -> tuple[str, str]:
        tag = "policy" if self.reason == "mandatory" else self.type
        shown = {"key": self.id, **self.attributes}
        if self.is_listed:
            del shown["key"], shown["date"]
        attributes = "".join(f' {name}="{_label(value)}"' for name, value in shown.items() if value or name == "key")
        return f"<{tag}{attributes}>", f"</{tag}>"

    @cached_property
    def rendered(self) -> str:
        if self.is_listed:
            return f"{_line_label(self.id)}: {_text(self.text)}"
        if self.speaker is not None:
            return f"{self.seq} {_line_label(self.speaker)}: {_text(self.text)}"
        return _text(self.text).join(self.tags)

    @cached_property
    def tokens(self) -> int:
        """Its line, and its place in the header unless it shares that."""
        return estimate(f"\n{self.rendered}") + (self._header_tokens if self.speaker is None else 0)

    @cached_property
    def shared_tokens(self) -> dict[object, int]:
        """The lines that it shares with others in its section, and what the first to need each one pays for it."""
        shared: dict[object, int] = {}
        if self.is_unasked:
            shared[_ADVICE] = _line_tokens(_ADVICE)
        if self.speaker is not None:
            shared[self.tags] = _line_tokens(*self.tags) + self._header_tokens
        if self.is_listed:
            date = self.attributes["date"]
            shared[self.tags] = _line_tokens(*self.tags)
            shared[self.tags, date] = _line_tokens(date)
        return shared

    @property
    def _header_tokens(self) -> int:
        return estimate(f", {self.header_key}") + 1

    @cached_property
    def size(self) -> int:
        # Its id goes out three times more: in the header, and as an entry of `used` with its other fields.
        sent = [self.rendered, self.header_key, self.id, self.scope, "" if self.speaker is None else self.tags[0]]
        return jsontext.escaped_size(jsontext.dumps(sent)) + 220


def _element(pieces: Sequence[Piece]) -> list[str]:
    first = pieces[0]
    if first.speaker is None and not first.is_listed:
        return [first.rendered]
    opening, closing = first.tags
    lines = [opening]
    for date, dated in groupby(pieces, key=lambda piece: piece.attributes["date"]):
        if first.is_listed:
            lines.append(date)
        lines += [piece.rendered for piece in dated]
    return [*lines, closing]


def _grouped(pieces: Sequence[Piece], key: Callable[[Piece], object]) -> list[list[Piece]]:
    """Each group stands where the first of its pieces stood."""
    groups: dict[object, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(key(piece), []).append(piece)
    return list(groups.values())


def render(pieces: Sequence[Piece]) -> str:
    """Turns that have the same heading become one element, and so do memories, which are listed under their dates."""
    if not pieces:
        return ""
    elements = []
    for group in _grouped(pieces, lambda piece: piece.tags if piece.tags in piece.shared_tokens else id(piece)):
        days = _grouped(group, lambda piece: piece.attributes.get("date"))
        elements.append([piece for of_day in days for piece in of_day])
    keys = dict.fromkeys(piece.header_key for element in elements for piece in element)
    lines = [_HEADER.format(", ".join(keys))]
    if any(piece.is_unasked for piece in pieces):
        lines.append(_ADVICE)
    for element in elements:
        lines += _element(element)
    return "\n".join(lines)


class Shown(NamedTuple):
    """A piece as a context shows it, still escaped. `attributes` has its key, source and date."""

    type: str
    attributes: dict[str, str]
    text: str
    # What opens its line in a list: a memory's key, or a turn's number and speaker.
    label: str = ""

    def as_piece(self) -> Piece:
        """One that is rendered as this was."""
        attributes = dict(self.attributes)
        key, text = attributes.pop("key"), self.text.replace("\n ", "\n")
        if self.type == "policy":
            return Piece("memory", key, text, "mandatory", attributes)
        if self.type == "episode":
            seq, _, speaker = self.label.partition(" ")
            return Piece("episode", key, text, "matched", attributes, seq=int(seq), speaker=speaker)
        return Piece(self.type, key, text, "matched", attributes)


def read_rendered(text: str) -> list[Shown]:
    """Each memory, archived turn and other piece of a rendered text."""
    found = []
    for tag, written, body in _ELEMENT.findall(text):
        attributes = dict(_ATTRIBUTE.findall(written))
        if tag != "episode" and "key" in attributes:
            found.append(Shown(tag, attributes, body))
            continue
        for line in re.split(r"\n(?! )", body.strip("\n")):
            label, colon, said = line.partition(": ")
            if colon:
                found.append(Shown(tag, {"key": label} | attributes, said, label))
            else:
                attributes["date"] = line
    return found


def in_reading_order(pieces: Sequence[Piece]) -> list[Piece]:
    """The turns among the pieces change places: conversations go oldest first, and each one's turns in order."""
    turns = [piece for piece in pieces if piece.speaker is not None]
    began: dict[str, str] = {}
    for turn in sorted(turns, key=lambda turn: turn.attributes.get("date", "")):
        began.setdefault(turn.id, turn.attributes.get("date", ""))
    # What is superseded must not stand ahead of what replaced it.
    ordered = iter(sorted(turns, key=lambda t: (bool(t.attributes.get("status")), began[t.id], t.id, t.seq or 0)))
    return [piece if piece.speaker is None else next(ordered) for piece in pieces]
