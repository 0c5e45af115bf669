"""`memsteward erasures`."""

from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.deployment import DataDir, Stack, open_deployment, open_stack
from memsteward.cli.options import AsJson, OnlyUser, Timeout, connect

erasures = typer.Typer(
    help="Follow erasures, lift their blocks, and replay them after a restore.", no_args_is_help=True
)


@erasures.command("list")
def list_erasures(
    user: OnlyUser = None,
    request_id: Annotated[str | None, typer.Option(help="Only those of this request.")] = None,
    as_json: AsJson = False,
) -> None:
    """List erasures, newest first. The ledger holds no user ids, so it cannot say whose they were."""
    client = connect(user)
    found = client.paginate(client.list_erasures, request_id=request_id)
    items = sorted(found, key=lambda erasure: erasure.requested_at, reverse=True)
    rows = [
        (e.id, "held" if e.held else e.status, e.requested_at, "yes" if e.block else "", e.request_id) for e in items
    ]
    output.print_list(items, as_json, ("id", "status", "requested", "blocks", "request id"), rows, "No erasures.")


@erasures.command()
def show(erasure_id: str, as_json: AsJson = False) -> None:
    """Show an erasure, with its receipt once it is completed."""
    erasure = connect().get_erasure(erasure_id)
    if as_json:
        output.print_json(erasure)
    else:
        output.print_fields(erasure.model_dump(exclude={"receipt"}) | dict(erasure.receipt or {}))


@erasures.command()
def unblock(erasure_id: str, as_json: AsJson = False) -> None:
    """Lift an erasure's block, so that its user can be written for again."""
    client = connect()
    blocked = client.get_erasure(erasure_id).block
    client.lift_block(erasure_id)
    sentence = "This erasure's block is lifted." if blocked else "This erasure has no block. Nothing was changed."
    output.report(client.get_erasure(erasure_id), as_json, sentence)


@erasures.command()
def replay(
    data_dir: DataDir = None,
    stack: Stack = None,
    before_switching_to: Annotated[
        str | None,
        typer.Option(metavar="TABLE", help="Only repeat the deletes, in a restored table that is not in use yet."),
    ] = None,
    timeout: Timeout = 3600,
    as_json: AsJson = False,
) -> None:
    """After a restore of the data table, repeat the erasures, deletes, forgets, withdrawals and revocations.

    It also deletes passages that no document accounts for. It leaves what users have stored since, and issues no new
    receipts. For a user under a legal hold, what it purges goes to the hold's vault.
    """
    if before_switching_to is not None:
        if not (stack and before_switching_to) or data_dir:
            raise typer.BadParameter("--before-switching-to takes a table's name, and goes with --stack")
        from memsteward.workflows.erasure.tenants import repeat_deletions

        notes = repeat_deletions(open_stack(stack, data_table=before_switching_to))
        output.report({"notes": notes}, as_json, f"The table obeys the ledger's {output.count(notes, 'note')}.")
        return
    deployment = open_deployment(data_dir, stack)
    from memsteward.cli.watching import wait_for
    from memsteward.workflows.erasure.tenants import replay_erasures

    started = replay_erasures(deployment.backend)
    done = wait_for(deployment, [operation for _, operation in started], timeout)
    items = [
        {"tenant": name, "deleted": erasure.scope != "replay", "table_items": erasure.items, "counts": erasure.counts}
        for (name, _), erasure in zip(started, done, strict=True)
    ]
    rows = [(i["tenant"], "deleted" if i["deleted"] else "active", i["table_items"], i["counts"] or "") for i in items]
    output.print_list(items, as_json, ("tenant", "status", "items purged", "counts"), rows, "No tenants.")
