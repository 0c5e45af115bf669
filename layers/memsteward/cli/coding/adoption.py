"""Copying a notebook that was stored under a folder's name to the name of the repository's remote."""

from memsteward.cli.coding.names import find_notebook
from memsteward.client import Memsteward
from memsteward.errors import ConflictError
from memsteward.models.notebooks import NotebookScope


def adopt(client: Memsteward, source: str, project: str, scope: NotebookScope) -> tuple[int, list[str]]:
    """Returns how many entries were copied, and the names of the parts for which `project` keeps its own."""
    old = client.get_notebook(source, scope=scope, include_empty=scope == "project")
    new = find_notebook(client, project, scope)
    # The groups go first, so that no entry is ever open to more readers than it was.
    if old.groups and not (new and new.groups):
        client.put_notebook(project, groups=old.groups)
    elif old.groups and new and not set(new.groups) <= set(old.groups):
        raise ConflictError(f"The notebook of {project} is open to groups that {source} is not. Share both alike.")

    own = {entry.key: entry for entry in new.entries} if new else {}
    copied, kept = 0, []
    for entry in reversed(old.entries):
        if entry.key not in own:
            client.put_notebook_entry(
                project, entry.key, kind=entry.kind, text=entry.text, reason=entry.reason, scope=scope, if_absent=True
            )
            copied += 1
        elif (own[entry.key].text, own[entry.key].reason) != (entry.text, entry.reason):
            kept.append(entry.key)

    if old.status and new and new.status:
        kept.append("the status")
    elif old.status:
        run, status = client.open_run(project, scope=scope), old.status
        client.close_run(project, run.id, task=status.task, next=status.next, blockers=status.blockers, scope=scope)
    return copied, kept
