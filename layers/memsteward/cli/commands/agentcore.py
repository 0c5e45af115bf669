"""`memsteward agentcore`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memsteward.agentcore.routes import PREFIX
from memsteward.cli import output
from memsteward.cli.deployment import Stack, stack_outputs
from memsteward.cli.options import AsJson, connect
from memsteward.errors import NotFoundError

if TYPE_CHECKING:
    from memsteward.client import Memsteward

IDLE_SECONDS = 60
_ABOUT_CONSENT = (
    "AgentCore's clients know nothing of consent or review, and turn errors into empty results. A user who has not "
    "consented gets events but no records, and what is learnt is not retrieved until it has been approved."
)

agentcore = typer.Typer(help="Serve clients of AgentCore Memory.", no_args_is_help=True)


def _endpoint(client: "Memsteward", stack: str | None) -> str:
    if stack is None:
        if ".execute-api." in client.url:
            raise NotFoundError("On AWS the endpoint is an output of the stack. Name the stack with --stack.")
        return client.url + PREFIX
    if url := stack_outputs(stack).get("AgentCoreUrl"):
        return url.rstrip("/")
    raise NotFoundError(f"The stack {stack} has no AgentCore endpoint. Deploy it with -c agentcore_api=true.")


def _accepted(flag: bool | None, yes: bool, question: str) -> bool:
    if flag is not None or yes:
        return flag is not False
    return sys.stdin.isatty() and typer.confirm(question, err=True)


def _offer_settings(client: "Memsteward", consent: bool | None, approve: bool | None, yes: bool) -> None:
    output.warn(_ABOUT_CONSENT)
    settings = client.get_settings()
    patch: dict[str, Any] = {}
    if _accepted(consent, yes, "Do you collect consent elsewhere, so that every user of the tenant has it by default?"):
        patch["consent_by_default"] = {"memories": True, "episodes": True}
    if _accepted(approve, yes, "Learn from the tenant's sessions, and approve what users state without a review?"):
        patch["learning"] = {"idle_seconds": settings.learning.idle_seconds or IDLE_SECONDS, "approve": "stated"}
    if patch:
        settings = client.patch_settings(**patch)
    if settings.consent_by_default.memories:
        output.warn("Consent is given by default. A person's withdrawal or erasure still wins.")
    else:
        output.warn("Each user must still consent. To change that, run this again with --consent-by-default.")
    if settings.learning.idle_seconds and settings.learning.approve == "stated":
        output.warn("What users state is learnt and approved by itself, if the deployment has a language model.")
    else:
        output.warn("No record forms by itself. To change that, run this again with --auto-approve.")


@agentcore.command()
def setup(
    consent_by_default: Annotated[bool | None, typer.Option(help="Treat every user as having consented.")] = None,
    auto_approve: Annotated[bool | None, typer.Option(help="Learn by job, and approve what users state.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept both of those offers.")] = False,
    stack: Stack = None,
    as_json: AsJson = False,
) -> None:
    """Make a key that AWS's SDKs can sign with, and print it with the endpoint.

    It prints shell lines that set the two endpoint variables and the access key. The secret is derived from the control
    table, so whoever can read that table can sign with it. On AWS the endpoint is a function URL that checks each
    signature itself.

    The two offers change the whole tenant's settings, and are audited. --auto-approve learns from sessions that have
    been quiet for a minute.
    """
    client = connect()
    endpoint = _endpoint(client, stack)
    _offer_settings(client, consent_by_default, auto_approve, yes)
    key = client.create_key(["agent"], sigv4=True)
    output.warn(f"Key {key.id} is shown only this once. `memsteward keys` rotates and revokes it.")
    found = {"endpoint": endpoint, "access_key_id": key.access_key_id, "secret_access_key": key.secret_access_key}
    lines = [
        f"export AWS_ENDPOINT_URL_BEDROCK_AGENTCORE={endpoint}",
        f"export AWS_ENDPOINT_URL_BEDROCK_AGENTCORE_CONTROL={endpoint}",
        f"export AWS_ACCESS_KEY_ID={key.access_key_id}",
        f"export AWS_SECRET_ACCESS_KEY={key.secret_access_key}",
    ]
    output.report(found, as_json, "\n".join(lines))
