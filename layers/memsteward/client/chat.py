"""A conversation that remembers: each step gives the arguments of a model's call, and takes the reply."""

import hashlib
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, get_args

from memsteward.client.encoding import given, request_json, with_base64
from memsteward.client.plans import Client, OnClient, Plan, operation
from memsteward.client.retrieval import Retrieval
from memsteward.client.tools import AsyncMemoryTools, MemoryTools
from memsteward.errors import InvalidRequestError
from memsteward.models.retrieval import Context
from memsteward.providers import chat as providers
from memsteward.providers.chat import Provider
from memsteward.providers.form import Json

if TYPE_CHECKING:
    from memsteward.client.clients import AsyncMemsteward, Memsteward

_SERVER_OPTIONS = ("budget_tokens", "project", "timezone")
# A larger context might not leave a request room for the reply.
_MOST_RETURNED_TOKENS = 100_000
# Text, or content blocks in the provider's form.
Content = str | Sequence[Mapping[str, Any]]


class ChatOptions(TypedDict, total=False):
    # The model's name or id. It joins the arguments, and tells whether they may have cache breakpoints.
    model: str
    # The definitions of your tools, in the provider's form. They join the arguments.
    tools: Sequence[Mapping[str, Any]]
    # Your own instructions. They come first, and do not count against the budget.
    system: str
    # For the history and all that is remembered; 8,000 by default. A tool loop can outgrow it.
    budget_tokens: int
    # Adds that project's memories and notebook. A session that the chat begins belongs to this project.
    project: str
    # The user's, such as `Asia/Tokyo`. Dates are read and shown in it, and turns get its offset.
    timezone: str
    # False leaves archiving to `close_session` or to the tenant's learning job.
    archive: bool
    # Whether to set cache breakpoints. By default they are set for `anthropic`, and for each `model` that takes them.
    # Those are Claude, Nova, and GPT-5.6 and later on OpenAI. Pass True where the name does not tell, as with a
    # profile's ARN. Up to three are set, in place of any in stored messages.
    cache: bool


def warn_not_archived(reason: str) -> None:
    warnings.warn(f"The turns are stored, but not yet archived. {reason}", RuntimeWarning, stacklevel=1)


class _Chat(OnClient[Client]):
    def __init__(self, client: Client, session_id: str, provider: Provider, options: ChatOptions) -> None:
        if provider not in get_args(Provider):
            raise InvalidRequestError(f"provider: use one of {', '.join(get_args(Provider))}.")
        if unknown := options.keys() - ChatOptions.__annotations__.keys():
            raise TypeError(f"chat() got an unexpected keyword argument {min(unknown)!r}")
        tools = options.get("tools") or ()
        if not (isinstance(tools, Sequence) and all(isinstance(tool, Mapping) for tool in tools)):
            raise InvalidRequestError("tools: pass a list of definitions, such as `anthropic_tools()` gives.")
        self._client, self._options = client, options
        self.session_id, self.provider = session_id, provider
        # What the latest arguments were made from, with what was used and dropped.
        self.context: Context | None = None
        # Whether other sessions can recall the latest exchange. It stays False without consent to episodes.
        self.archived = False
        self._prompt_id: str | None = None
        self._awaits_reply = False

    def _shared_options(self) -> dict[str, Any]:
        return {name: value for name, value in self._options.items() if name in _SERVER_OPTIONS}

    def _prompt_after(self, turns: Sequence[Json]) -> Plan[Json]:
        system, model = self._options.get("system"), self._options.get("model")
        own = providers.own_arguments(self.provider, model, self._options.get("tools"))
        # Claude's thinking is bound to all of this, so the server leaves it out once this has changed.
        setup = hashlib.sha256(request_json([self.provider, system or "", own])).hexdigest()
        prompt = yield from Retrieval.next_prompt.plan(
            self._client, self.session_id, turns, prompt_id=self._prompt_id, setup=setup, **self._shared_options()
        )
        self.context, self._prompt_id, self._awaits_reply = prompt.context, prompt.id, True
        if turns:
            self.archived = False
        return own | providers.arguments(self.provider, self.context, system, self._options.get("cache"), model)

    @operation
    def ask(self, content: Content | None = None, *, name: str | None = None) -> Plan[Json]:
        """Store the user's message, and give the arguments for the model. Without one, only give them again.

        Where several people talk, `name` says who sent it.
        """
        if content is None and name is not None:
            raise InvalidRequestError("name: pass it with the message that this person sent.")
        if content is None:
            return self._prompt_after([])
        if not (content.strip() if isinstance(content, str) else content):
            raise InvalidRequestError("The user's message is empty, and no provider takes that.")
        return self._prompt_after([{"role": "user", "content": content, **given(name=name)}])

    @operation
    def record(self, reply: object) -> Plan[list[Json]]:
        """Store the model's reply, and give the tool calls in it.

        Pass the response, its message or its text. Of a stream, pass the final response, or from Converse the list of
        its events. If the question has been erased or deleted meanwhile, it raises `ConflictError` and stores nothing.
        """
        turns = providers.reply_turns(with_base64(reply))
        calls = providers.open_calls(turns)
        replied = yield from Retrieval.record_reply.plan(
            self._client,
            self.session_id,
            turns,
            prompt_id=self._prompt_id if self._awaits_reply else None,
            context=self._context_to_keep() if calls else None,
            archive=self._options.get("archive"),
            **self._shared_options(),
        )
        self.archived, self._awaits_reply = replied.archived, False
        if not calls:
            self._prompt_id = None
        if replied.archive_error:
            warn_not_archived(replied.archive_error)
        return calls

    @operation
    def answer(self, results: Iterable[Json]) -> Plan[Json]:
        """Store the results of those calls, in the provider's form, and give the next arguments."""
        if isinstance(results, Mapping) or not (listed := list(results)):
            raise InvalidRequestError("results: pass a list with one result for each tool call.")
        return self._prompt_after(providers.result_turns(self.provider, listed))

    def _context_to_keep(self) -> Context | None:
        """The server stores a context only once a reply calls tools. Sending it back saves a second search."""
        context = self.context
        if context is None or not self._awaits_reply or context.tokens > _MOST_RETURNED_TOKENS:
            return None
        return context.model_copy(update={"messages": []})


class Chat(_Chat["Memsteward"]):
    """Made by `Memsteward.chat`. All its state is on the server, so make one for each request if you like.

    A session of text can move from one provider to another. One with tool calls or media stays with its provider.
    What was said before the consent to episodes last began stays out of the archive. If archiving fails, the turns
    are stored all the same, a warning says so, and the next reply tries again.

    What was retrieved goes just before the user's latest words, so the start of the prompt can be cached. On Converse,
    the tool calls of earlier questions become text, so a question can be sent without tools.
    """

    def __init__(self, client: "Memsteward", session_id: str, provider: Provider, options: ChatOptions) -> None:
        super().__init__(client, session_id, provider, options)
        self.tools = MemoryTools(client, session_id=session_id, project=options.get("project"))


class AsyncChat(_Chat["AsyncMemsteward"]):
    """`Chat` with every step awaited."""

    def __init__(self, client: "AsyncMemsteward", session_id: str, provider: Provider, options: ChatOptions) -> None:
        super().__init__(client, session_id, provider, options)
        self.tools = AsyncMemoryTools(client, session_id=session_id, project=options.get("project"))
