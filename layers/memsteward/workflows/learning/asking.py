"""Asking a model for a list of JSON objects, and finding them in whatever it answers."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from memsteward import jsontext
from memsteward.domain.answers import CutOffError, json_values, without_reasoning
from memsteward.ports import LanguageModel, StructuredModel

# A model's reasoning counts against this too.
_ANSWER_TOKENS = 4000
M = TypeVar("M", bound=BaseModel)

# Schemas use only the keywords that every provider's strict mode takes, and so no unions, formats or lengths.
Schema = dict[str, Any]
STRING: Schema = {"type": "string"}
BOOLEAN: Schema = {"type": "boolean"}


def one_of(names: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(names)}


def list_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def object_of(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


class Answer(NamedTuple):
    # An empty list in the answer shows as None, which tells "nothing to say" from "nothing readable".
    objects: list[Any]
    is_cut_off: bool

    def well_formed(self, shape: type[M]) -> Iterator[M]:
        for each in self.objects:
            with suppress(ValidationError):
                yield shape.model_validate(each)


def _objects(value: Any) -> Iterator[Any]:
    """The members of a list, of a list under any name, or a lone object."""
    if isinstance(value, list):
        yield from value or [None]
    elif value.keys() & {"key", "action", "verdict"}:
        yield value
    else:
        for inner in value.values():
            # Tool use sometimes gives the list as a string of JSON.
            for each in json_values(inner)[0] if isinstance(inner, str) else [inner]:
                if isinstance(each, list):
                    yield from each or [None]


def _read(text: str) -> Answer:
    try:
        values, ends_early = json_values(without_reasoning(text))
    except CutOffError:
        return Answer([], is_cut_off=True)
    return Answer([each for value in values for each in _objects(value)], ends_early)


def ask(model: LanguageModel, instructions: str, request: Mapping[str, Any], schema: Schema) -> Answer:
    text = jsontext.readable(request)
    try:
        if isinstance(model, StructuredModel):
            return _read(model.complete_json(instructions, text, _ANSWER_TOKENS, schema))
        return _read(model.complete(instructions, text, _ANSWER_TOKENS))
    except CutOffError as error:
        return _read(error.text)._replace(is_cut_off=True)
