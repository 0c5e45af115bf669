"""`memsteward reindex`."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsteward.cli.deployment import DataDir, Stack, open_deployment
from memsteward.cli.options import AsJson, Encoding
from memsteward.environment.extras import needing
from memsteward.errors import InvalidRequestError

if TYPE_CHECKING:
    from memsteward.cli.migration_steps import Steps

Embedder = Annotated[
    str | None,
    typer.Option(help="`onnx:<model>`, `bedrock:<model>@<size>` or `none`. By default, the one that serves."),
]
Canaries = Annotated[
    Path | None,
    typer.Option(
        help='A line each: a query, or {"query", "expected": [document ids]}. By default, titles and sections.'
    ),
]
Tenant = Annotated[str | None, typer.Option(help="Whose documents --canaries asks about, if there are several.")]
Force = Annotated[bool, typer.Option("--force", help="Promote whatever the canaries say.")]
reindex = typer.Typer()


def _steps(data_dir: Path | None, stack: str | None, *, working: bool = True) -> AbstractContextManager["Steps"]:
    with needing("aws" if stack else "server"):
        from memsteward.cli.migration_steps import open_steps
    return open_steps(open_deployment(data_dir, stack), working=working)


@reindex.callback(invoke_without_command=True)
def migrate(
    context: typer.Context,
    embedder: Embedder = None,
    canaries: Canaries = None,
    tenant: Tenant = None,
    encoding: Encoding = None,
    force: Force = False,
    keep_old: Annotated[bool, typer.Option("--keep-old", help="Keep the old index current, for a rollback.")] = False,
    data_dir: DataDir = None,
    stack: Stack = None,
) -> None:
    """Build a new search index while the old one serves, compare them, promote the new and drop the old.

    It can be stopped and run again. The commands below take the steps one at a time.
    """
    if step := context.invoked_subcommand:
        # Ignoring them would act on another deployment than the one that was named.
        if any(context.params.values()):
            raise InvalidRequestError(f"Put the options after `{step}`.")
        return
    with _steps(data_dir, stack) as steps:
        questions = steps.read_questions(canaries, tenant, encoding)
        steps.start(embedder)
        steps.wait_until_built()
        if questions or not force:
            steps.compare(questions)
        steps.promote(force=force, keep_old=keep_old)
        steps.wait_until_dropped()


@reindex.command()
def start(embedder: Embedder = None, data_dir: DataDir = None, stack: Stack = None) -> None:
    """Begin a new index, and leave the building to the worker.

    It resumes an unfinished one, and is refused while another is being built or the previous one is kept. From now
    until `drop` or `rollback`, every approval, revocation, deletion and erasure reaches both indexes, so new
    approvals wait while either is down. Jobs do the work: the worker's on AWS, and locally the server's, or the
    command's own when no server is running.
    """
    with _steps(data_dir, stack) as steps:
        steps.start(embedder)


@reindex.command()
def status(data_dir: DataDir = None, stack: Stack = None, as_json: AsJson = False) -> None:
    """Show which index serves, and how far a migration is."""
    with _steps(data_dir, stack, working=False) as steps:
        steps.status(as_json)


@reindex.command()
def compare(
    canaries: Canaries = None,
    tenant: Tenant = None,
    encoding: Encoding = None,
    data_dir: DataDir = None,
    stack: Stack = None,
) -> None:
    """Ask both indexes the canary queries. Exits with 1 if the new one does worse.

    An index answers a query if an expected document is among its best five. The new index passes if it answers at
    least one query, and at least 90% as many as the old. An old index that cannot be reached answers none.

    The default queries are the title and one section heading of up to 20 documents of each tenant. In your own, a
    query without `expected` expects the old index's best document. It is asked as a reader in its `groups` and in
    those of the expected documents. Only the counts are stored, so your own queries run in this command, and on AWS
    they need credentials that may read the index (see the option `search_operators`) and call both embedding models.
    """
    with _steps(data_dir, stack) as steps:
        if not steps.compare(steps.read_questions(canaries, tenant, encoding)).passed:
            raise typer.Exit(1)


@reindex.command()
def promote(force: Force = False, data_dir: DataDir = None, stack: Stack = None) -> None:
    """Let the new index serve, and keep the old one for a rollback.

    It needs a complete index, and compares first if that was not done.
    """
    with _steps(data_dir, stack) as steps:
        if not force and steps.state.verdict is None:
            steps.compare(None)
        steps.promote(force=force, keep_old=True)


@reindex.command()
def rollback(data_dir: DataDir = None, stack: Stack = None) -> None:
    """Return to the old index, and drop the new one.

    This works before or after `promote`, until `drop`.
    """
    with _steps(data_dir, stack) as steps:
        steps.roll_back()


@reindex.command()
def drop(
    abandon: Annotated[
        bool,
        typer.Option("--abandon", help="Forget it unasked. Only if it no longer exists: erasure will not reach it."),
    ] = False,
    data_dir: DataDir = None,
    stack: Stack = None,
) -> None:
    """Drop the index that served before the promotion.

    It waits out the writes under way (150 seconds on OpenSearch), deletes the index, and reads it again for every
    tenant. Only then is its name forgotten, so erasures cover it to the end. While it cannot be reached, the drop is
    retried, and erasures that involve documents wait.
    """
    with _steps(data_dir, stack) as steps:
        steps.drop(abandon=abandon)
