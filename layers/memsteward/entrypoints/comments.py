"""The comment above a field is its description, in the OpenAPI file and in the reference.

Only those two are built from it. Pydantic's attribute docstrings would read the source at every cold start instead.
"""

import ast
import inspect
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple


class Assignment(NamedTuple):
    name: str
    comment: str
    node: ast.Assign | ast.AnnAssign


@cache
def _parsed(file: Path) -> tuple[list[str], ast.Module]:
    source = file.read_text(encoding="utf-8")
    return [line.strip() for line in source.split("\n")], ast.parse(source)


def assignments(file: Path, class_name: str | None = None) -> Iterator[Assignment]:
    """Those of a file's top level or of one of its classes, without importing the file."""
    lines, module = _parsed(file)
    classes = (node for node in module.body if isinstance(node, ast.ClassDef) and node.name == class_name)
    for node in [node for found in classes for node in found.body] if class_name else module.body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            above = list(takewhile(lambda line: line.startswith("#"), reversed(lines[: node.lineno - 1])))
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            yield Assignment(ast.unparse(target), " ".join(line[2:] for line in reversed(above)), node)


def field_comments(model: type) -> dict[str, str]:
    """By field, including the fields that it inherits."""
    own = (base for base in reversed(model.__mro__) if base.__module__.startswith("memsteward."))
    found = (each for base in own for each in assignments(Path(inspect.getfile(base)), base.__name__))
    return {each.name: each.comment for each in found if each.comment}
