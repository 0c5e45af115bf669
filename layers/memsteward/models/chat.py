from typing import Annotated

from pydantic import Field, StrictBool

from memsteward import limits
from memsteward.models.common import Id, Input, Output
from memsteward.models.retrieval import Budget, Context, Timezone
from memsteward.models.sessions import TurnInput

_Token = Annotated[str, Field(max_length=200)]


class _ChatInput(Input):
    # For the history and all that is remembered, as in a context.
    budget_tokens: Budget = 8000
    # Adds that project's memories and notebook; by default, the session's project. A new session takes it as its own.
    project: Id | None = None
    # Dates are read and shown in it, and a turn without `occurred_at` gets its offset.
    timezone: Timezone | None = None
    # The `id` of the prompt that the turns answer, if you still have it.
    prompt_id: _Token | None = None


class PromptInput(_ChatInput):
    # The user's message, or the results of tools. Without any, the prompt is only given again.
    turns: Annotated[list[TurnInput], Field(max_length=limits.TURNS_PER_REQUEST)] = []
    # A hash of what you put into the prompt yourself. When it changes, earlier thinking is left out.
    setup: _Token = ""


class Prompt(Output):
    id: str
    context: Context


class ReplyInput(_ChatInput):
    turns: Annotated[list[TurnInput], Field(min_length=1, max_length=limits.TURNS_PER_REQUEST)]
    # Archive the session, unless the reply calls tools.
    archive: StrictBool = True
    # For a reply that calls tools, its prompt's context, whose `messages` may be empty. It saves searching again.
    context: Context | None = None


class Replied(Output):
    # Whether other sessions can now recall this exchange. It is false without consent to episodes.
    archived: bool = False
    # Why archiving failed. The turns are stored all the same, and the next reply tries again.
    archive_error: str | None = None
