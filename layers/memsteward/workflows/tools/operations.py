"""A model's tool calls, carried out for the caller's user."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from memsteward import jsontext, limits
from memsteward.domain import briefing
from memsteward.errors import ForbiddenError, InvalidRequestError, NotFoundError, TooLargeError
from memsteward.features.memories import member_operations, ownership, proposals
from memsteward.features.memories.operations import list_memories
from memsteward.features.memories.records import Scope
from memsteward.features.sessions.drawn_on import note_recalled
from memsteward.features.sessions.records import find_session
from memsteward.features.sessions.scratch import details_of
from memsteward.kernel import projects
from memsteward.kernel.call import Call
from memsteward.kernel.conditions import NO_CONDITIONS
from memsteward.models import tool_specs
from memsteward.models.common import Id, validated
from memsteward.models.forgetting import ForgetInput, Withholding
from memsteward.models.memories import ProposalInput
from memsteward.models.notebooks import NotebookScope
from memsteward.models.retrieval import ContextInput, SearchInput
from memsteward.models.tool_specs import Setting
from memsteward.workflows.context.operations import context
from memsteward.workflows.forgetting.withholding import forget, forget_and_offer
from memsteward.workflows.search.operations import search
from memsteward.workflows.search.references import recalled
from memsteward.workflows.tools import notebook

Json = dict[str, Any]


def _project_scope(call: Call, setting: Setting) -> str | None:
    """The project that the tools are set to, or else their session's. A model cannot choose it."""
    project = setting.project
    if project is None and setting.session_id and (head := find_session(call, setting.session_id)):
        project = details_of(call, head).project
    return f"project:{project}" if project else None


def _remember(call: Call, setting: Setting, asked: tool_specs.RememberInput) -> Json:
    sources = [] if setting.session_id is None else [{"session_id": setting.session_id}]
    scope = _project_scope(call, setting) if asked.shared else "user"
    if scope is None:
        raise InvalidRequestError("This conversation has no project to share with. Leave `shared` out.")
    fields = {"scope": scope, "sources": sources, "from_tool_call": True}
    proposal = validated(ProposalInput, asked.as_proposal() | fields)
    return tool_specs.remembered(proposals.create_proposal(call, proposal))


def _take_back(call: Call, setting: Setting, key: str) -> bool:
    scope = _project_scope(call, setting)
    return scope is not None and member_operations.forget(call, Scope(scope), key)


def _forget(call: Call, setting: Setting, asked: tool_specs.ForgetInput) -> Json:
    said = validated(ForgetInput, asked.model_dump(exclude={"key"})) if asked.about or asked.phrases else None
    if not (asked.key or said):
        raise InvalidRequestError("Give `key`, `about` or `phrases`.")
    outcomes: list[Withholding] = []
    if asked.key:
        # The API's own refusal advises `common=true`, which a model cannot send.
        if call.caller.agent and ownership.to_read(call, proposals.USER, asked.key).caller.agent is None:
            raise ForbiddenError("All of the user's agents share this memory. Tell the user to delete it themselves.")
        try:
            outcomes.append(forget_and_offer(call, asked.key))
        except NotFoundError:
            # A model may guess a key for what it also describes.
            if _take_back(call, setting, asked.key):
                outcomes.append(Withholding())
            elif said is None:
                raise
        # The idempotency key belongs to the first transaction, and forgetting the same words twice does no harm.
        call = replace(call, conditions=NO_CONDITIONS)
    key = asked.key if outcomes else None
    if said:
        outcomes.append(forget(call, said))
    return tool_specs.forgotten(key, outcomes)


def _recall(call: Call, setting: Setting, asked: tool_specs.RecallInput) -> Json:
    project = setting.project_for(asked)
    # A repository names a project unasked, and the user's own memories must be found there without a grant.
    is_closed = project is not None and not projects.reaches(call, call.tenant.ref("project", project))
    where = {"project": None if is_closed else project, "reply_in": setting.session_id}
    found = search(call, validated(SearchInput, asked.model_dump() | where))
    if is_closed:
        found.degraded.append("project")
    return tool_specs.recalled(found)


def _list_memories(call: Call, setting: Setting, asked: tool_specs.ListMemoriesInput) -> Json:
    page = list_memories(call, limit=asked.limit, cursor=asked.cursor)
    if setting.session_id:
        memories = [
            (memory.scope, memory.key, memory.version)
            for memory in page.items
            if not (memory.disputed or memory.withheld)
        ]
        note_recalled(call, setting.session_id, recalled(call, [], memories))
    return tool_specs.listed(page)


_TOOLS: dict[str, Callable[[Call, Setting, Any], Json]] = {
    tool_specs.REMEMBER.name: _remember,
    tool_specs.FORGET.name: _forget,
    tool_specs.RECALL.name: _recall,
    tool_specs.LIST_MEMORIES.name: _list_memories,
    tool_specs.READ_NOTEBOOK.name: notebook.read,
    tool_specs.WRITE_NOTEBOOK.name: notebook.write_entry,
    tool_specs.SET_NOTEBOOK_STATUS.name: notebook.set_status,
}


class Tools(NamedTuple):
    # Runs a tool by its name, and gives what the tool tells the model.
    run: Callable[[str, Json], Json]
    instructions: Callable[[], str]


def _instructions(call: Call, setting: Setting) -> str:
    """The caller's rules, and the notebooks and standards of the project."""
    project = setting.project
    if project and not projects.reaches(call, call.tenant.ref("project", project)):
        project = None
    found = context(call, ContextInput(budget_tokens=briefing.BUDGET_TOKENS, project=project, types=["memory"]))
    return briefing.instructions(briefing.standing(found))


def mcp(
    call: Call, session_id: Id | None = None, project: Id | None = None, notebook_scope: NotebookScope = "user"
) -> Tools:
    """The tools and the instructions of this caller."""
    setting = Setting(session_id, project, notebook_scope)

    def run(name: str, arguments: Json) -> Json:
        result = _TOOLS[name](call, setting, validated(tool_specs.TOOLS[name].input, arguments))
        # It travels as text inside a message, and so is escaped once more than a route's answer.
        if jsontext.escaped_size(jsontext.dumps(jsontext.dumps(result).decode())) > limits.RESPONSE_BYTES:
            raise TooLargeError("The results are too long to send. Ask again with a lower `limit`.")
        return result

    return Tools(run, lambda: _instructions(call, setting))
