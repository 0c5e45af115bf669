"""Working notes that hold while one commit is checked out. They lie in a session that belongs to the working tree."""

from contextlib import suppress
from typing import Any

from pydantic import Field

from memsteward.cli.coding.repository import commit_of
from memsteward.cli.coding.runs import digest
from memsteward.cli.coding.workplace import Workplace
from memsteward.errors import InvalidRequestError, NotFoundError
from memsteward.models.common import Id
from memsteward.models.sessions import Note
from memsteward.models.tool import ToolSpec
from memsteward.models.tool_specs import Absent, ToolInput


class ScratchInput(ToolInput):
    key: Id | Absent = Field(None, description="A short name. Reuse it to revise the note. Leave it out to only read.")
    text: str | Absent = Field(None, description="The note. An empty one removes the key's note.")


TOOL = ToolSpec(
    "scratch",
    "Write or read working notes about the checked-out code, such as which tests fail. "
    "They vanish when another commit is checked out, so put what should last into the notebook.",
    ScratchInput,
)


def _session(place: Workplace) -> str:
    return f"scratch-{digest(str(place.target.root))}"


def notes(place: Workplace) -> list[Note]:
    """Those of the checked-out commit, newest first."""
    client, anchors = place.client, {"commit": commit_of(place.target.root)}
    with suppress(NotFoundError):
        listed = client.paginate(client.list_scratch, _session(place), for_model=True)
        found = [note for note in listed if note.depends_on == anchors]
        return sorted(found, key=lambda note: note.updated_at, reverse=True)
    return []


def write(place: Workplace, key: str, text: str) -> None:
    anchors = {"commit": commit_of(place.target.root)}
    # Moving the anchor deletes the notes of the commit before.
    place.client.put_session(_session(place), anchors=anchors)
    place.client.put_scratch(_session(place), key, text, depends_on=anchors)


def use(place: Workplace, key: str | None, text: str | None) -> dict[str, Any]:
    """What the tool and the command both do."""
    if key is None and text is not None:
        raise InvalidRequestError("key: give the note a short name.")
    if key is not None and text:
        write(place, key, text)
    elif key is not None and text == "":
        place.client.delete_scratch(_session(place), key)
    return {"notes": {note.key: note.value for note in notes(place)}}
