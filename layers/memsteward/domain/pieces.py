"""How stored text appears in a context.

All structure starts with `<`, which stored text never holds, and every further line of a text is
indented. So nothing stored can close its own tag or open another.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from memsteward import jsontext
from memsteward.domain.tokens import estimate
from memsteward.models.common import as_time

TAGS = ("keys", "policy", "goal", "notebook", "scratch", "summary", "memory", "episode", "document")
# People write elements with these names too. A context's open with their key, and show a source or a date.
_OPENING = rf'<({"|".join(TAGS)})(?= key=")(?=[^<>\n]*? (?:source|date)=")(?: [a-z_-]+="[^"<>\n]*+")++>'
_RENDERED = re.compile(rf"(?:<keys>[^<]*+</keys>\s*+)?{_OPENING}[^<]*+</\1>")
_HEADER = "<keys>{}</keys>"
HEADER_TOKENS = estimate(_HEADER.format(""))


def day(seconds: float) -> str:
    return as_time(seconds).date().isoformat()


def _text(text: str) -> str:
    return "\n ".join(jsontext.readable(text).replace("<", "&lt;").splitlines())


def _label(text: str) -> str:
    return _text(text).replace("\n", "").replace('"', "&quot;").replace(">", "&gt;")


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

    @cached_property
    def header_key(self) -> str:
        return _label(self.id).replace(",", "&#44;")

    @cached_property
    def rendered(self) -> str:
        tag = "policy" if self.reason == "mandatory" else self.type
        shown = {"key": self.id, **self.attributes}
        attributes = "".join(f' {name}="{_label(value)}"' for name, value in shown.items() if value)
        return f"<{tag}{attributes}>{_text(self.text)}</{tag}>"

    @cached_property
    def tokens(self) -> int:
        """Its line, and its place in the header."""
        return estimate(f"\n{self.rendered}") + estimate(f", {self.header_key}") + 1

    @cached_property
    def size(self) -> int:
        # Its id goes out three times more: in the header, and as an entry of `used` with its other fields.
        return jsontext.escaped_size(jsontext.dumps([self.rendered, self.header_key, self.id, self.scope])) + 150


def render(pieces: Sequence[Piece]) -> str:
    if not pieces:
        return ""
    header = _HEADER.format(", ".join(dict.fromkeys(piece.header_key for piece in pieces)))
    return "\n".join([header, *(piece.rendered for piece in pieces)])
