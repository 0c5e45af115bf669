"""An export as one HTML page that a person can read. It loads nothing and runs nothing.

The page is made of pieces, each with a position. Whoever has them all sorts them by position, keeps one for each
position, and joins them. So the server can send the page in parts, in the order in which it meets the records.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from typing import Any

from memsteward import jsontext
from memsteward.models.privacy import ExportRecord, PagePiece

# Each section's title, its opening sentence, and its types in order. Any other type gets a section of its own.
_SECTIONS = (
    ("Consent", "What you allowed to be remembered, and when.", ("consent", "earlier_consent")),
    ("Memories", "What is remembered about you, and what it was before.", ("memory", "memory_version")),
    ("Suggested memories", "These are not used unless they are approved.", ("proposal",)),
    ("Shared with projects", "Other members see these, but not that they came from you.", ("contribution",)),
    ("Conversations", "", ("session", "summary", "turn", "scratch_note", "reply_sources")),
    ("Events", "Conversations again, as an agent sent them through AgentCore's API.", ("event",)),
    ("Archived conversations", "Kept so that they can be searched later.", ("episode", "episode_turn")),
    ("Outdated or withheld sentences", "What they say was since changed, disputed or forgotten.", ("mark",)),
    ("Notebooks", "Notes that agents keep about your projects.", ("notebook", "notebook_entry")),
    ("Items that agents stored", "", ("store_item",)),
    ("Documents that name you", "", ("document",)),
    ("Saved states of agents", "In the agents' own formats.", ("checkpoint", "checkpoint_write", "checkpoint_blob")),
    ("Access keys", "Their secrets are not stored.", ("key",)),
)
_PLACES = {kind: (number, rank) for number, (*_, kinds) in enumerate(_SECTIONS) for rank, kind in enumerate(kinds)}
# The first of these that a record has says what it belongs to, and the first of the next is its main content.
_GROUP_FIELDS = ("episode_id", "session_id", "project", "title", "id", "key")
_CONTENT_FIELDS = ("content", "value", "text", "payload")
_TIME_FIELDS = ("at", "appended_at", "occurred_at", "updated_at", "created_at")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|\+00:00)")
_PIECE_CHARACTERS = 200_000

_OPENING = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Your data</title><style>
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
body { max-width: 48rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #8886 }
article { margin: .75rem 0; padding: .25rem .75rem; border-left: 3px solid #8886 }
bdi { white-space: pre-wrap }
header, summary, dt { font-size: .875rem; opacity: .8 }
dl { display: grid; grid-template-columns: fit-content(12rem) 1fr; gap: .125rem 1rem; margin: .25rem 0 }
dt { overflow-wrap: normal } dd { margin: 0 } ol { margin: 0; padding-left: 1.5rem }
</style></head><body><h1>Your data</h1>
<p>This page shows what was stored about you when it was made. Times are in UTC.</p>
"""
FRAME = (PagePiece(position="0", html=_OPENING), PagePiece(position="9", html="</body></html>\n"))


def _text(text: str) -> str:
    return f"<bdi>{escape(text.encode(errors='backslashreplace').decode(), quote=False)}</bdi>"


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _shown(value: Any, *, as_stored: bool = False) -> str:
    """A person's own JSON is shown `as_stored`: with its names, empty fields and times untouched."""
    if isinstance(value, Mapping) and value:
        rows = (
            f"<dt>{_text(name if as_stored else _words(name))}</dt>"
            f"<dd>{_shown(inner, as_stored=as_stored or name in (*_CONTENT_FIELDS, 'metadata', 'state'))}</dd>"
            for name, inner in value.items()
            if as_stored or inner not in (None, "", [], {})
        )
        return f"<dl>{''.join(rows)}</dl>"
    if isinstance(value, list) and value:
        return f"<ol>{''.join(f'<li>{_shown(inner, as_stored=as_stored)}</li>' for inner in value)}</ol>"
    if isinstance(value, str):
        time = None if as_stored else _TIME.fullmatch(value)
        return _text(f"{time[1]} {time[2]}" if time else value)
    if isinstance(value, bool) and not as_stored:
        return "yes" if value else "no"
    return json.dumps(value)


def _article(kind: str, data: dict[str, Any]) -> str:
    content = next((name for name in _CONTENT_FIELDS if name in data), None)
    when = next((data[name] for name in _TIME_FIELDS if data.get(name)), None)
    heading = " · ".join(_shown(each) for each in (_words(str(data.get("role") or kind)), when) if each)
    rest = _shown({name: value for name, value in data.items() if name != content})
    if content:
        rest = f"<div>{_shown(data[content], as_stored=True)}</div><details><summary>Details</summary>{rest}</details>"
    elif kind.startswith("checkpoint") or kind in ("session", "reply_sources"):
        rest = f"<details><summary>Details</summary>{rest}</details>"
    return f"<article><header>{heading}</header>{rest}</article>\n"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def _sortable(text: str) -> str:
    return text.encode(errors="surrogatepass")[:40].hex() + "-" + _digest(text)


def pieces_of(record: ExportRecord) -> Iterator[PagePiece]:
    """A record's pieces, after the headings above it. Positions are ASCII, so every language sorts them alike."""
    data = jsontext.loads(jsontext.dumps(record.data))
    number, rank = _PLACES.get(record.type, (None, 0))
    title, sentence = (_words(record.type), "") if number is None else _SECTIONS[number][:2]
    place = f"2{_sortable(record.type)}" if number is None else f"1{number:02d}"
    yield PagePiece(position=place, html=f"<h2>{_text(title)}</h2>" + (f"<p>{sentence}</p>\n" if sentence else "\n"))
    # A session names its project too, but belongs with its turns.
    group_fields = ("id",) if record.type == "session" else _GROUP_FIELDS
    if group := next((str(data[name]) for name in group_fields if data.get(name)), ""):
        group += f" (private to the agent {data['agent']})" if data.get("agent") else ""
        place += f" {_sortable(group)}"
        yield PagePiece(position=place, html=f"<h3>{_text(group)}</h3>\n")
    html = _article(record.type, data)
    order = str(data.get("seq") or data.get("version") or data.get("at") or data.get("id") or "").rjust(32, "0")
    # A long document has a record for each part of its text.
    offset = f"{data['part']['offset']:09d}" if record.type == "document" and "part" in data else ""
    place += f"  {rank}{_sortable(order)}{offset}{_digest(html)}"
    for start in range(0, len(html), _PIECE_CHARACTERS):
        yield PagePiece(position=f"{place}{start:09d}", html=html[start : start + _PIECE_CHARACTERS])


def join(pieces: Iterable[PagePiece]) -> str:
    return "".join(html for _, html in sorted({piece.position: piece.html for piece in pieces}.items()))


def render(records: Iterable[ExportRecord]) -> str:
    return join([*FRAME, *(piece for record in records for piece in pieces_of(record))])
