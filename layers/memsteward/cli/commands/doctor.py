"""`memsteward doctor`."""

from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, connect


def doctor(
    timeout: Annotated[int, typer.Option(min=0, help="Seconds to wait for each piece of background work.")] = 300,
    documents: Annotated[bool, typer.Option(help="Check document search too.")] = True,
    as_json: AsJson = False,
) -> None:
    """Check a running deployment end to end with a throwaway user, and erase that user.

    It writes a session, a memory and a document, then checks search, context, export, background jobs, erasure and
    the receipt's signature. Each failure says what to do. It needs the role `agent`, and `maintainer` for the
    document. It erases its user even after a failure, which leaves an erasure in the ledger.
    """
    from memsteward.cli.checkup import Checkup, Finding

    findings: list[Finding] = []

    def report(finding: Finding) -> None:
        findings.append(finding)
        if not as_json:
            output.say(f"{finding.status:8} {finding.check:10} {finding.detail}")
            if finding.advice:
                output.say(f"{'':20}{finding.advice}")

    Checkup(connect(), timeout, documents).run(report)
    healthy = all(finding.status != "failed" for finding in findings)
    if as_json:
        output.print_json({"ok": healthy, "checks": [finding._asdict() for finding in findings]})
    if not healthy:
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(doctor)
