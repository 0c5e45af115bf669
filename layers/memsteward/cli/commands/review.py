"""`memsteward review`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import INCOMPLETE_EXIT_CODE, AsJson, OnlyUser, Yes, connect
from memsteward.errors import ConflictError, ForbiddenError, LimitExceededError, NotFoundError
from memsteward.models.review import ReviewItem

if TYPE_CHECKING:
    from memsteward.client import Memsteward

review = typer.Typer(help="Review the proposals that wait, across users and projects.", no_args_is_help=True)

Ids = Annotated[list[str] | None, typer.Argument(help="From `review list`.")]
All = Annotated[bool, typer.Option("--all", help="Every proposal that `review list` shows with these options.")]
Project = Annotated[str | None, typer.Option("--project", "-p", help="Only this project's.")]
_COLUMNS = ("id", "user", "scope", "key", "value", "review")


def _waiting(client: "Memsteward", project: str | None, user: str | None) -> list[ReviewItem]:
    return [item for item in client.paginate(client.list_review, project=project) if user in (None, item.user)]


def _rows(items: Sequence[ReviewItem]) -> list[tuple[object, ...]]:
    # The value is shown whole, because approving takes all of it.
    return [(i.id, i.user, i.proposal.scope, i.proposal.key, i.proposal.value, i.proposal.reason) for i in items]


@review.command("list")
def list_review(project: Project = None, user: OnlyUser = None, as_json: AsJson = False) -> None:
    """List what waits. It needs the role support; a maintainer sees only what is for projects."""
    found = _waiting(connect(), project, user)
    output.print_list(found, as_json, _COLUMNS, _rows(found), "Nothing waits.")


def _chosen(
    client: "Memsteward", ids: list[str] | None, every: bool, project: str | None, user: str | None, *, shows: bool
) -> list[str]:
    if bool(ids) == every:
        raise typer.BadParameter("give either ids or --all")
    if ids and (project or user):
        raise typer.BadParameter("--project and --user go with --all")
    if ids:
        return list(dict.fromkeys(ids))
    found = _waiting(client, project, user)
    if shows and found:
        output.print_table(_COLUMNS, _rows(found))
    return [item.id for item in found]


def _decide(ids: list[str], decide: Callable[[str], ReviewItem], outcome: str, as_json: bool) -> None:
    """One that has gone or cannot be decided does not hold up the rest."""
    decided, failed = [], {}
    for review_id in ids:
        try:
            decided.append(decide(review_id).id)
        except (ConflictError, ForbiddenError, LimitExceededError, NotFoundError) as error:
            failed[review_id] = error.detail
            output.warn(f"{review_id}: {error.detail}")
    sentence = f"{outcome.capitalize()} {output.count(len(decided), 'proposal')}."
    output.report({outcome: decided, "failed": failed}, as_json, sentence)
    if failed:
        raise typer.Exit(INCOMPLETE_EXIT_CODE)


@review.command()
def approve(
    ids: Ids = None,
    every: All = False,
    project: Project = None,
    user: OnlyUser = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Approve several proposals. With --all it shows them, and approves only those that it showed."""
    client = connect()
    chosen = _chosen(client, ids, every, project, user, shows=not (yes or as_json))
    output.confirm(f"Approve {output.count(len(chosen), 'proposal')}?", yes or not (every and chosen))
    _decide(chosen, client.approve_review, "approved", as_json)


@review.command()
def reject(
    ids: Ids = None,
    every: All = False,
    project: Project = None,
    user: OnlyUser = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Drop several proposals for good."""
    client = connect()
    chosen = _chosen(client, ids, every, project, user, shows=not (yes or as_json))
    output.confirm(f"Reject {output.count(len(chosen), 'proposal')}? Their values are not kept.", yes or not chosen)
    _decide(chosen, client.reject_review, "rejected", as_json)
