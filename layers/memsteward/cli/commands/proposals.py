"""`memsteward proposals`."""

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, User, Yes, connect
from memsteward.models.memories import Proposal, ProposalStatus

proposals = typer.Typer(help="Review suggested memories.", no_args_is_help=True)


def _evidence(proposal: Proposal) -> str:
    return output.brief(" ".join(source.excerpt or "" for source in proposal.sources))


def _done(proposal: Proposal) -> str:
    if proposal.retracts:
        return "Retracted"
    return "Merged" if proposal.merge_into else "Remembered"


def _print(found: list[Proposal], as_json: bool) -> None:
    # The value is shown whole, because approving takes all of it.
    rows = ((p.id, p.key, p.value, _evidence(p), p.reason or p.status) for p in found)
    output.print_list(found, as_json, ("id", "key", "value", "evidence", "review"), rows, "No proposals.")


@proposals.command("list")
def list_proposals(user: User = None, status: ProposalStatus = "pending", as_json: AsJson = False) -> None:
    """List proposals, oldest first."""
    client = connect(user, personal=True)
    _print(list(client.paginate(client.list_proposals, status=status)), as_json)


@proposals.command()
def extract(session_id: str, user: User = None, as_json: AsJson = False) -> None:
    """Have the server's language model suggest memories from a session."""
    _print(connect(user, personal=True).extract_proposals(session_id).items, as_json)


@proposals.command()
def approve(proposal_id: str, user: User = None, as_json: AsJson = False) -> None:
    """Turn a proposal into a memory."""
    proposal = connect(user, personal=True).approve_proposal(proposal_id)
    output.report(proposal, as_json, f"{_done(proposal)} {proposal.key}.")


@proposals.command()
def reject(proposal_id: str, user: User = None, yes: Yes = False, as_json: AsJson = False) -> None:
    """Drop a proposal for good."""
    client = connect(user, personal=True)
    output.confirm(f"Reject {proposal_id}? Its value is not kept.", yes)
    proposal = client.reject_proposal(proposal_id)
    output.report(proposal, as_json, f"Rejected {proposal.key}.")
