"""The limits, with the values that the code enforces."""

from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name

from memsteward import limits
from memsteward.entrypoints.comments import assignments
from memsteward.models.admin import DAY
from scripts.reference.markdown import table

# Those that lie beside the code that enforces them.
_ELSEWHERE = {
    "features.store.records:MOST_ITEMS": "Items in a user's or a named agent's store.",
    "features.store.records:MOST_BYTES": "All the items of that store.",
    "models.store:NAMESPACE_DEPTH": "Labels in a store item's namespace.",
    "models.checkpoints:DATA_BYTES": "The data of a checkpoint, of a write or of a blob.",
    "features.notebooks.content:_MOST_BYTES": "A whole entry or status of a notebook.",
    "features.notebooks.runs:MOST_OPEN_RUNS": "Open runs of a notebook. Beyond that the oldest cannot be closed.",
    "agentcore.resources:MOST_RESOURCES": "A tenant's AgentCore memories.",
    "agentcore.event_turns:MOST_MESSAGES": "Conversational items in an AgentCore event.",
    "agentcore.record_queries:MOST_USERS": "A tenant's users, for an AgentCore namespace that names no actor.",
}
_OF_FILES = {
    "readers.files:_MOST_BYTES_WITH_PICTURES": "A PDF or Office file.",
    "readers.office:_MOST_XML_BYTES": "The XML in a Word or PowerPoint file.",
    "readers.excel:_MOST_XML_BYTES": "The XML in a workbook.",
    "readers.office:_MOST_UNPACKED_BYTES": "An Office file, unpacked.",
    "readers.excel:_MOST_VALUES": "Values in a workbook.",
    "readers.isolation:MOST_BYTES": "Memory for reading one HTML, PDF or Office file in `docs add`, on Linux.",
    "readers.isolation:MOST_PROCESSOR_SECONDS": "Processor time for the same, except on Windows.",
}


def _amount(name: str, value: int) -> str:
    units = {"BYTES": {"MB": limits.MB, "KB": limits.KB, "bytes": 1}, "SECONDS": {"days": DAY, "seconds": 1}}
    fitting = (each for word in units if word in name for each in units[word].items() if value % each[1] == 0)
    unit, size = next(fitting, ("", 1))
    return f"{value // size:,} {unit}"


def _rows(meanings: dict[str, str]) -> list[tuple[str, str]]:
    return [(what.rstrip("."), _amount(name, resolve_name(f"memsteward.{name}"))) for name, what in meanings.items()]


def page() -> Iterator[str]:
    published = {f"limits:{each.name}": each.comment for each in assignments(Path(limits.__file__)) if each.comment}
    yield from ("# Limits", "[Models](models.md) has the limits of single fields.")
    yield table(("What", "At most"), _rows(published | _ELSEWHERE))
    sizes = resolve_name("memsteward.readers.files:_MOST_BYTES")
    kinds = {
        "markdown": "A Markdown or text file",
        "mdx": "An MDX file",
        "delimited": "A CSV or TSV file",
        "html": "An HTML file",
    }
    yield "## Files"
    yield table(
        ("What", "At most"), [(kinds[kind], _amount("BYTES", size)) for kind, size in sizes.items()] + _rows(_OF_FILES)
    )
