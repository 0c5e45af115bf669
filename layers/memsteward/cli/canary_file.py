"""An operator's canary queries: one a line, as plain text or as a JSON object."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from memsteward.cli.input_files import read_text
from memsteward.errors import InvalidRequestError
from memsteward.models.common import Groups, Id, Input, invalid


class CanaryLine(Input):
    query: Annotated[str, Field(pattern=r"\S", max_length=4000)]
    expected: list[Id] = Field(default_factory=list)
    groups: Groups = Field(default_factory=list)


def _parse(number: int, line: str) -> CanaryLine:
    try:
        return CanaryLine.model_validate_json(line) if line.startswith(("{", "[")) else CanaryLine(query=line)
    except ValidationError as error:
        raise InvalidRequestError(f"Line {number} of the canary file: {invalid(error.errors()).detail}") from None


def read_canaries(file: Path, encoding: str | None = None) -> list[CanaryLine]:
    text = read_text(file, encoding)
    lines = [_parse(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise InvalidRequestError(f"{file} holds no queries.")
    return lines
