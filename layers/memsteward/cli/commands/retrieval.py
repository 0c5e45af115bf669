"""`memsteward search` and `memsteward context`."""

from enum import StrEnum
from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, AsOf, Groups, User, connect, json_value
from memsteward.cli.transcript import print_context, print_hits
from memsteward.models.retrieval import Estimator, HitType


class Kind(StrEnum):
    MEMORY = "memory"
    EPISODE = "episode"
    DOCUMENT = "document"


Types = Annotated[list[Kind] | None, typer.Option("--type", help="Only this type. Repeatable.")]
Project = Annotated[str | None, typer.Option(help="Include this project's memories.")]
Where = Annotated[str | None, typer.Option(metavar="JSON", help='On metadata: {"year": {"$gte": 2025}}.')]
Floor = Annotated[float | None, typer.Option(min=0, max=1, help="Leave out what is less relevant.")]
Time = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2026-01-31T09:00:00Z.")]
Zone = Annotated[str | None, typer.Option(metavar="ZONE", help="For dates, such as Asia/Tokyo. UTC if left out.")]
Counting = Annotated[Estimator, typer.Option(help="How to count tokens. `close` suits current tokenizers.")]


def _types(kinds: list[Kind] | None) -> list[HitType] | None:
    return [kind.value for kind in kinds] if kinds else None


def _warn_of(degraded: list[str]) -> None:
    if degraded:
        output.warn(f"The answer may be incomplete. Unavailable: {', '.join(degraded)}.")


def search(
    query: str,
    user: User = None,
    group: Groups = None,
    types: Types = None,
    project: Project = None,
    limit: Annotated[int, typer.Option(min=1, max=100)] = 10,
    filter: Where = None,
    since: Time = None,
    until: Time = None,
    as_of: AsOf = None,
    min_relevance: Floor = None,
    timezone: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Search memories, episodes and approved documents. Without a user, only what is shared."""
    wanted = None if filter is None else json_value(filter, "--filter")
    found = connect(user, group).search(
        query,
        types=_types(types),
        project=project,
        limit=limit,
        filter=wanted,
        since=since,
        until=until,
        as_of=as_of,
        min_relevance=min_relevance,
        timezone=timezone,
    )
    output.print_record(found, as_json, lambda found: print_hits(found.items))
    _warn_of(found.degraded)


def context(
    query: Annotated[str | None, typer.Argument(help="The session's last user turn, if left out.")] = None,
    user: User = None,
    group: Groups = None,
    session: Annotated[str | None, typer.Option(help="Include this session.")] = None,
    budget: Annotated[int, typer.Option(min=1, help="In tokens.")] = 2000,
    types: Types = None,
    project: Project = None,
    filter: Where = None,
    as_of: AsOf = None,
    min_relevance: Floor = None,
    timezone: Zone = None,
    estimator: Counting = "cautious",
    explain: Annotated[bool, typer.Option("--explain", help="Also say what was not recalled, and why.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what an agent would put in its prompt, and why."""
    client = connect(user, group, personal=session is not None)
    wanted = None if filter is None else json_value(filter, "--filter")
    packed = client.context(
        budget,
        session_id=session,
        query=query,
        project=project,
        types=_types(types),
        filter=wanted,
        as_of=as_of,
        min_relevance=min_relevance,
        explain=explain,
        timezone=timezone,
        estimator=estimator,
    )
    output.print_record(packed, as_json, lambda packed: print_context(packed, budget))
    _warn_of(packed.degraded)
