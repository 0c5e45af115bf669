"""`memsteward receipts`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from memsteward.cli import output
from memsteward.cli.input_files import json_text, read_json
from memsteward.cli.options import AsJson, connect
from memsteward.domain.receipts import why_invalid
from memsteward.environment.extras import needing
from memsteward.errors import InvalidRequestError

receipts = typer.Typer(help="Check the signed receipts of erasures.", no_args_is_help=True)
_PEM = re.compile(r"-----BEGIN PUBLIC KEY-----([^-]*)-----END PUBLIC KEY-----")


@receipts.command()
def key(as_json: AsJson = False) -> None:
    """Print the deployment's public key. Keep it, to verify receipts later or elsewhere."""
    answer = connect().receipt_key()
    output.report(answer, as_json, answer.public_key.strip())


def _read_key(file: Path) -> str:
    """A PEM file, or the JSON of GET /v1/receipt-key."""
    found = _PEM.search(json_text(file).replace("\\n", "\n").replace("\\/", "/"))
    if found is None:
        raise InvalidRequestError(f"{file} holds no public key. Get it with `memsteward receipts key`.")
    return f"-----BEGIN PUBLIC KEY-----\n{''.join(found[1].split())}\n-----END PUBLIC KEY-----\n"


def _read_receipt(file: Path) -> dict[str, Any]:
    """A receipt, or the erasure that holds one."""
    values = [value for _, value in read_json(file)]
    if len(values) != 1 or not isinstance(found := values[0], dict):
        raise InvalidRequestError(f"{file} must hold one receipt, as `memsteward erasures show ID --json` prints it.")
    if "signature" not in found and "receipt" in found:
        found = found["receipt"]
    if not isinstance(found, dict) or "signature" not in found:
        raise InvalidRequestError(f"{file} holds no signed receipt. An erasure has one only once it is completed.")
    return found


@receipts.command()
def verify(
    file: Annotated[Path, typer.Argument(help="The receipt as JSON, or - for standard input.", allow_dash=True)],
    key_file: Annotated[
        Path | None,
        typer.Option(
            "--key", "--public-key", help="The public key's file. Without it, the server is asked for the key."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check that a receipt is as it was signed. With --key it needs no server.

    It takes a receipt or the erasure that holds one, needs the `verify` extra, and exits with 1 if a field was
    changed, added or removed.
    """
    receipt = _read_receipt(file)
    pem = _read_key(key_file) if key_file else connect().receipt_key().public_key
    try:
        with needing("verify"):
            reason = why_invalid(receipt, pem)
    except ValueError:
        raise InvalidRequestError("The public key is damaged, or is not a P-256 key. Get it again.") from None
    if reason:
        output.report({"valid": False, "reason": reason}, as_json, f"Not valid: {reason}.")
        raise typer.Exit(1)
    output.report({"valid": True, "receipt": receipt}, as_json, "Valid. The key signed exactly this:")
    if not as_json:
        output.print_fields({name: value for name, value in receipt.items() if name != "signature"})
