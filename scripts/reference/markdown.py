"""The few pieces of Markdown that the pages are made of."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "docs" / "reference"


def code(text: object) -> str:
    return f"`{text}`"


def literal(value: object) -> str:
    return code(json.dumps(value, ensure_ascii=False))


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    lines = (f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *cells))
    return "\n".join(lines) if cells else ""
