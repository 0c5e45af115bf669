"""JSON schemas in words."""

from collections.abc import Iterator
from typing import Any

from scripts.reference.markdown import code, literal, sentences, table

Json = dict[str, Any]
_BOUNDS = {"maxLength": "up to {:,} characters", "maxItems": "up to {:,} items", "maxProperties": "up to {:,} fields"}
# Larger bounds only keep a number from overflowing.
_LARGEST_SHOWN = 10**8


def _bounds(schema: Json) -> Iterator[str]:
    yield from (words.format(schema[name]) for name, words in _BOUNDS.items() if name in schema)
    if "minimum" in schema and schema.get("maximum", _LARGEST_SHOWN) < _LARGEST_SHOWN:
        yield f"{schema['minimum']:,.0f} to {schema['maximum']:,.0f}"


def type_of(schema: Json) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](models.md#{name.lower()})"
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(map(type_of, schema["anyOf"])))
    if "enum" in schema or "const" in schema:
        return ", ".join(map(literal, schema.get("enum") or [schema["const"]]))
    if schema.get("type") == "array":
        most = f"up to {schema['maxItems']:,} " if "maxItems" in schema else ""
        return f"list of {most}{type_of(schema.get('items', {}))}"
    if "next" in schema.get("properties", {}):
        return f"a page of {type_of(schema['properties']['items']['items'])}"
    kind = "time" if schema.get("format") == "date-time" else schema.get("type", "any JSON")
    bounds = ", ".join(_bounds(schema))
    return f"{kind} ({bounds})" if bounds else kind


def fields(schema: Json) -> str:
    """An object's fields as a table."""
    rows = []
    for name, field in schema.get("properties", {}).items():
        required, default = name in schema.get("required", ()), field.get("default")
        fallback = None if required or default in (None, "", [], {}) else f"Default: {literal(default)}."
        rows.append(
            (
                code(name) + ("" if required else " (optional)"),
                type_of(field),
                sentences(field.get("description"), fallback),
            )
        )
    return table(("Field", "Type", "Meaning"), rows)
