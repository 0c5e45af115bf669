"""`memsteward jobs`."""

from collections import Counter

import typer

from memsteward.cli import output
from memsteward.cli.deployment import DataDir, Stack, open_deployment
from memsteward.cli.options import AsJson

jobs = typer.Typer(
    help="See and restart background jobs that were stopped because they kept failing.", no_args_is_help=True
)


def _print_kinds(kinds: Counter[str], heading: str, as_json: bool) -> None:
    rows = sorted(kinds.items())
    items = [{"kind": kind, "count": count} for kind, count in rows]
    output.print_list(items, as_json, ("kind", heading), rows, "No job is stopped.")


@jobs.command()
def stopped(data_dir: DataDir = None, stack: Stack = None, as_json: AsJson = False) -> None:
    """Count the stopped jobs by kind."""
    backend = open_deployment(data_dir, stack).backend
    from memsteward.kernel.jobs import stopped_jobs

    items = (backend.table.get(key) for key in stopped_jobs(backend.table))
    _print_kinds(Counter(item.kind for item in items if item), "stopped", as_json)


@jobs.command()
def retry(data_dir: DataDir = None, stack: Stack = None, as_json: AsJson = False) -> None:
    """Run the stopped jobs again, once what made them fail is mended."""
    backend = open_deployment(data_dir, stack).backend
    from memsteward.kernel.jobs import restart_stopped

    _print_kinds(restart_stopped(backend), "restarted", as_json)
