"""`memsteward audit` and `memsteward users`."""

from datetime import UTC, datetime
from itertools import islice
from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, connect


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter("give a date or a time, such as 2026-01-31 or 2026-01-31T09:00+01:00") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[
    datetime | None, typer.Option(parser=_moment, metavar="TIME", help="A date or a time; UTC unless it has an offset.")
]


def _labelled(opaque_id: str, label: str | None) -> str:
    return f"{opaque_id} ({label})" if label else opaque_id


def audit(
    since: Moment = None,
    until: Moment = None,
    action: Annotated[str | None, typer.Option(help="Such as `export`, or `key` for every `key.*`.")] = None,
    user: Annotated[str | None, typer.Option("--user", "-u", help="Only what concerned this user.")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    as_json: AsJson = False,
) -> None:
    """Show the audit trail, newest first."""
    client = connect(user)
    events = client.paginate(client.list_audit, since=since, until=until, action=action, about_user=user is not None)
    found = list(islice(events, limit))
    rows = ((e.at, e.action, _labelled(e.actor, e.actor_label), _labelled(e.target, e.target_label)) for e in found)
    output.print_list(found, as_json, ("at", "action", "actor", "target"), rows)
    if next(events, None):
        output.warn(f"These are the newest {limit}. Raise --limit to see more.")


def users(as_json: AsJson = False) -> None:
    """List the tenant's users, the most recently active first."""
    client = connect()
    pages = [client.list_users(limit=1000)]
    while pages[-1].next:
        pages.append(client.list_users(limit=1000, cursor=pages[-1].next))
    found = sorted((user for page in pages for user in page.items), key=lambda user: user.last_active_at, reverse=True)
    unnamed = sum(page.unnamed for page in pages)
    if as_json:
        output.print_json({"items": found, "unnamed": unnamed})
        return
    rows = ((user.id, user.last_active_at, "yes" if user.held else "", user.subject) for user in found)
    output.print_table(("user", "last active", "held", "subject"), rows, "No users by name.")
    if unnamed:
        output.warn(f"Not listed: {output.count(unnamed, 'user')} whose id will be known from their next write.")
