"""`memsteward projects`."""

from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, connect
from memsteward.models.admin import MembersWrite

projects = typer.Typer(help="Say who reaches a project, and who writes its memories.", no_args_is_help=True)


@projects.command("set")
def set_project(
    project: str,
    group: Annotated[list[str] | None, typer.Option("--group", "-g", help="Who reaches it. Repeatable.")] = None,
    no_groups: Annotated[bool, typer.Option("--no-groups", help="Leave it to the keys that name it.")] = False,
    members_write: Annotated[MembersWrite | None, typer.Option(help="Whether members give it memories.")] = None,
    as_json: AsJson = False,
) -> None:
    """Set up a project. What is left out stays as it was. Needs a maintainer."""
    if group and no_groups:
        raise typer.BadParameter("give either --group or --no-groups")
    if not (group or no_groups or members_write):
        raise typer.BadParameter("give --group, --no-groups or --members-write")
    saved = connect().put_project(project, groups=[] if no_groups else group or None, members_write=members_write)
    groups = ", ".join(saved.groups) or "none"
    output.report(saved, as_json, f"The groups of {saved.id}: {groups}. Members write: {saved.members_write}.")


@projects.command("list")
def list_projects(as_json: AsJson = False) -> None:
    """List the projects that exist, or for a user's key those that it reaches."""
    client = connect()
    found = sorted(client.paginate(client.list_projects), key=lambda project: project.id)
    rows = ((project.id, ", ".join(project.groups), project.members_write) for project in found)
    output.print_list(found, as_json, ("id", "groups", "members write"), rows, "No projects.")
