"""Printing. Stored text stays text: it can neither steer the terminal nor be read as markup."""

import base64
import json
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import typer
from pydantic import BaseModel
from rich.console import Console
from rich.table import Table
from rich.text import Text

from memsteward import jsontext

# Control characters but tab and line feed, line separators, direction overrides, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Piped output has no width of its own, and is easier to search with each row on one line.
_PIPED_WIDTH = 10_000
SLOW_SECONDS = 10


def safe(text: str) -> str:
    """The escapes are JSON's, so JSON text keeps its meaning."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return jsontext.loads(jsontext.dumps(value))


def as_text(value: object) -> str:
    """A value as a person reads it: text as it is, times in UTC, and anything else as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return value.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=_plain)


def brief(value: object, most: int = 100) -> str:
    """The start of a value, on one line."""
    line = " ".join(as_text(value).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def say(text: str = "") -> None:
    print(_encodable(safe(text)), flush=True)


def warn(text: str) -> None:
    print(safe(text), file=sys.stderr, flush=True)


@contextmanager
def remarking_if_slow(remark: str) -> Iterator[None]:
    timer = threading.Timer(SLOW_SECONDS, warn, [remark])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def print_json(value: object) -> None:
    in_ascii = (sys.stdout.encoding or "").lower() != "utf-8"
    say(json.dumps(value, indent=2, ensure_ascii=in_ascii, default=_plain))


def report(value: object, as_json: bool, sentence: str) -> None:
    """The outcome of a write."""
    if as_json:
        print_json(value)
    else:
        say(sentence)


def _cell(value: object) -> Text:
    return Text(_encodable(safe(as_text(value))))


def _print(table: Table) -> None:
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().split("\n")), end="", flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "Nothing to show.") -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in columns:
        # Folded and not cut, because ids are copied from here.
        table.add_column(name.upper(), overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    if table.row_count:
        _print(table)
    else:
        warn(empty)


def print_fields(fields: Mapping[str, object] | BaseModel) -> None:
    """One record, a field a line, without its empty fields."""
    table = Table(box=None, pad_edge=False, show_header=False)
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in dict(fields).items():
        if value not in (None, "", [], {}):
            table.add_row(_cell(name), _cell(value))
    _print(table)


def print_record(record: object, as_json: bool, print_readable: Callable[[Any], None] = print_fields) -> None:
    if as_json:
        print_json(record)
    else:
        print_readable(record)


def confirm(question: str, yes: bool) -> None:
    """Stops the command unless the answer is yes. It asks on stderr, so that piped output stays clean."""
    if yes:
        return
    print(f"{safe(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if answer.strip().lower() not in ("y", "yes"):
        warn("Nothing was changed." if answer else "\nNothing was changed. Pass --yes to go ahead without a question.")
        raise typer.Exit(1)


def print_list(
    items: Sequence[object],
    as_json: bool,
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    empty: str = "Nothing to show.",
) -> None:
    if as_json:
        print_json({"items": items})
    else:
        print_table(columns, rows, empty)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
