"""`memsteward tenants`."""

import json
from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.deployment import DataDir, Stack, open_deployment
from memsteward.cli.options import AsJson, Timeout, Yes
from memsteward.errors import ConflictError, NotFoundError

tenants = typer.Typer(help="Manage tenants, with access to the data folder or the AWS account.", no_args_is_help=True)


def _show_key(name: str, key: str, as_json: bool) -> None:
    readable = f"A key for {name} with every role but `user`. It is shown only this once:\n{key}"
    typer.echo(json.dumps({"tenant": name, "key": key}) if as_json else readable)


@tenants.command()
def create(name: str, data_dir: DataDir = None, stack: Stack = None, as_json: AsJson = False) -> None:
    """Make a tenant and its first key."""
    backend = open_deployment(data_dir, stack, may_be_new=True).backend
    from memsteward.workflows.erasure.tenants import create_tenant

    _show_key(name, create_tenant(backend, name), as_json)


@tenants.command()
def key(name: str, data_dir: DataDir = None, stack: Stack = None, as_json: AsJson = False) -> None:
    """Make another key with every role, for a tenant that has lost its own."""
    backend = open_deployment(data_dir, stack).backend
    from memsteward.workflows.erasure.tenants import create_owner_key

    _show_key(name, create_owner_key(backend, name), as_json)


@tenants.command()
def limit(
    name: str,
    requests_per_minute: Annotated[int, typer.Option(min=0, max=10**9, help="0 lifts the limit.")],
    data_dir: DataDir = None,
    stack: Stack = None,
) -> None:
    """Limit a tenant's requests in each minute of the clock. Past that it gets 429 with `Retry-After`.

    Erasures, changes of consent, revoking keys and reading usage are never limited.

    A local server is exact. On AWS, running functions share the count by writing to one of 32 items, at most once in
    ten requests. So each can let up to a fifth of the limit (at least 20 requests) too many through.
    """
    backend = open_deployment(data_dir, stack).backend
    from memsteward.workflows.erasure.tenants import limit_tenant

    limit_tenant(backend, name, requests_per_minute or None)
    output.say(f"{name} may make {requests_per_minute or 'any number of'} requests a minute.")


@tenants.command("list")
def list_all(
    data_dir: DataDir = None,
    stack: Stack = None,
    deleted: Annotated[bool, typer.Option("--deleted", help="Also those whose deletion is complete.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the tenants."""
    backend = open_deployment(data_dir, stack).backend
    from memsteward.workflows.erasure.tenants import list_tenants

    items = [tenant for tenant in list_tenants(backend) if deleted or tenant.status != "deleted"]
    rows = [(t.name, t.status, t.created_at, t.erasure and f"{t.erasure.id} {t.erasure.status}", t.id) for t in items]
    output.print_list(items, as_json, ("name", "status", "created", "erasure", "id"), rows, "No tenants.")


@tenants.command()
def delete(
    name: str,
    data_dir: DataDir = None,
    stack: Stack = None,
    wait: Annotated[bool, typer.Option(help="Wait for the receipt.")] = True,
    timeout: Timeout = 3600,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Revoke a tenant's access, erase all that it stored, and print the signed receipt. Run it again to resume.

    Its credentials stop working at once, and its name is free again; JWTs that carry the name would open a new
    tenant of that name. Erasures under way end with their own receipts. Then every user, all shared data, the keys
    and the audit trail are deleted, each store is read again, and the tenant's salt is destroyed, so that its keyed
    hashes can no longer be tied to anyone. Its name and settings stay.

    It is retried like any erasure, and goes on if you close the command. With --stack the erasure workflow does the
    work, so you need no access to OpenSearch. If you delete the tenant `local`, the server makes a new one at its
    next start.
    """
    deployment = open_deployment(data_dir, stack)
    from memsteward.cli.watching import wait_for
    from memsteward.workflows.erasure import ledger, tenant_wide
    from memsteward.workflows.erasure.tenants import delete_tenant, deletion_to_resume, operator_call

    if operation := deletion_to_resume(deployment.backend, name):
        output.warn("This tenant's deletion was accepted earlier.")
    else:
        operator_call(deployment.backend, name)
        output.confirm(f"Delete the tenant {name} with all its users and data? It cannot be undone.", yes)
        operation = delete_tenant(deployment.backend, name)
        output.warn(f"Access is revoked, and erasure {operation.erasure_id} has started.")
    if not wait:
        output.print_record(ledger.show_erasure(tenant_wide.read(deployment.backend, operation)), as_json)
    elif signed := wait_for(deployment, [operation], timeout)[0].receipt:
        output.print_record(signed, as_json)


@tenants.command()
def receipt(
    name: str,
    data_dir: DataDir = None,
    stack: Stack = None,
    users: Annotated[bool, typer.Option("--users", help="The receipts of its users' own erasures.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print the receipt of the latest deleted tenant of this name."""
    backend = open_deployment(data_dir, stack).backend
    from memsteward.workflows.erasure import tenant_wide
    from memsteward.workflows.erasure.tenants import last_deletion

    if (operation := last_deletion(backend, name)) is None:
        raise NotFoundError("No tenant of that name has been deleted.")
    if users:
        found = [erasure.receipt for erasure in tenant_wide.of_users(backend, operation.tenant_id) if erasure.receipt]
        rows = [(signed.erasure_id, signed.completed_at, signed.request_id) for signed in found]
        output.print_list(found, as_json, ("erasure", "completed", "request id"), rows, "No receipts.")
    elif signed := (erasure := tenant_wide.read(backend, operation)).receipt:
        output.print_record(signed, as_json)
    else:
        raise ConflictError(f"The deletion is {erasure.status}. Run `memsteward tenants delete` again to see it end.")
