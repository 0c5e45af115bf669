"""A tool as a model is told of it. The tools themselves are in `tool_specs`."""

from dataclasses import dataclass
from typing import Any

from memsteward.models.common import Input


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    input: type[Input]
    read_only: bool = False

    @property
    def input_schema(self) -> dict[str, Any]:
        schema = self.input.model_json_schema()
        # Nova refuses these at the top of a schema. An unknown input is still refused when the tool runs.
        for keyword in ("additionalProperties", "description"):
            schema.pop(keyword, None)
        # Titles only repeat the names, at the cost of tokens in every request.
        for part in (schema, *schema["properties"].values()):
            del part["title"]
            if part.get("default") is None:
                part.pop("default", None)
        return schema
