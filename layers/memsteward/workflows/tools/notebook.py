"""The tools that read and write a notebook."""

from dataclasses import replace
from typing import Any

from memsteward.domain.notebook_text import EMPTY, notebook_text
from memsteward.errors import NotFoundError
from memsteward.features.notebooks import runs
from memsteward.features.notebooks.content import check_status
from memsteward.features.notebooks.operations import get_notebook, put_notebook_entry
from memsteward.features.notebooks.records import owner_for
from memsteward.kernel.call import Call
from memsteward.kernel.conditions import NO_CONDITIONS
from memsteward.kernel.transaction import earlier_result
from memsteward.models import tool_specs
from memsteward.models.common import validated
from memsteward.models.notebooks import CloseRunInput, EntryInput
from memsteward.models.tool_specs import Setting

Json = dict[str, Any]
_MOST_CHARACTERS = 50_000


def read(call: Call, setting: Setting, asked: tool_specs.InProject) -> Json:
    project = setting.require_project(asked)
    try:
        text = notebook_text(get_notebook(call, project, setting.notebook_scope), most_characters=_MOST_CHARACTERS)
    except NotFoundError:
        text = EMPTY
    return {"project": project, "notebook": text}


def write_entry(call: Call, setting: Setting, asked: tool_specs.WriteNotebookInput) -> Json:
    project = setting.require_project(asked)
    entry = validated(EntryInput, asked.model_dump(exclude={"key", "project"}))
    put_notebook_entry(call, project, asked.key, entry, setting.notebook_scope)
    return tool_specs.written(project)


def set_status(call: Call, setting: Setting, asked: tool_specs.NotebookStatusInput) -> Json:
    project, scope = setting.require_project(asked), setting.notebook_scope
    body = validated(CloseRunInput, {"status": asked.model_dump(exclude={"project"})})
    # Only closing a run sets the status. A refusal or a repeat must not leave one open.
    check_status(call, body.status)
    if earlier_result(call, owner_for(scope)) is None:
        run = runs.open_run(replace(call, conditions=NO_CONDITIONS), project, scope)
        runs.close_run(call, project, run.id, body, scope)
    return tool_specs.written(project)
