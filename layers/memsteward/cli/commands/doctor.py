"""`memsteward doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsteward.cli import output
from memsteward.cli.coding.binding import binding_of
from memsteward.cli.options import AsJson, connect
from memsteward.errors import MemstewardError

if TYPE_CHECKING:
    from memsteward.client import Memsteward


def _may_check_deployment(client: "Memsteward") -> bool:
    try:
        return "agent" in client.whoami().roles
    except MemstewardError:
        # The checks of the deployment say what is wrong.
        return True


def doctor(
    timeout: Annotated[int, typer.Option(min=0, help="Seconds to wait for each piece of background work.")] = 300,
    documents: Annotated[bool, typer.Option(help="Check document search too.")] = True,
    as_json: AsJson = False,
) -> None:
    """Check a running deployment end to end with a throwaway user, and erase that user.

    It writes a session, a memory and a document, then checks search, context, export, background jobs, erasure and
    the receipt's signature. Each failure says what to do. It needs the role `agent`, and `maintainer` for the
    document. It erases its user even after a failure, which leaves an erasure in the ledger.

    In a repository where `memsteward setup` has run, it first checks the agents' files and what they are told.
    """
    from memsteward.cli.checkup import Checkup, Finding
    from memsteward.cli.coding import checks

    findings: list[Finding] = []

    def report(finding: Finding) -> None:
        findings.append(finding)
        if not as_json:
            output.say(f"{finding.status:8} {finding.check:11} {finding.detail}")
            if finding.advice:
                output.say(f"{'':21}{finding.advice}")

    client, binding = connect(), binding_of(Path.cwd())
    if binding.agents:
        for finding in checks.check(Path.cwd(), client):
            report(finding)
    if binding.agents and not _may_check_deployment(client):
        report(Finding("deployment", "skipped", "Checking it needs a key with the role `agent`."))
    else:
        Checkup(client, timeout, documents, report).run()
    healthy = all(finding.status != "failed" for finding in findings)
    if as_json:
        output.print_json({"ok": healthy, "checks": [finding._asdict() for finding in findings]})
    if not healthy:
        raise typer.Exit(1)
