"""Reaching a deployment's stores directly, as its operator: a data folder, or a stack by AWS credentials."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from memsteward.cli import output
from memsteward.environment.extras import needing
from memsteward.environment.locations import default_data_dir, is_data_folder
from memsteward.errors import InvalidRequestError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from memsteward.kernel.backend import Backend

DataDir = Annotated[Path | None, typer.Option(help="A local deployment's data folder.")]
Stack = Annotated[str | None, typer.Option(help="A deployed CloudFormation stack's name.")]


class Deployment(NamedTuple):
    backend: "Backend"
    # None for a stack. Jobs that are stored in a folder are picked up by the server's sweep.
    folder: Path | None


def stack_outputs(stack: str) -> dict[str, str]:
    with needing("aws"):
        from memsteward.adapters.aws import translated
        from memsteward.runtime.wiring import aws_clients

    try:
        with translated("CloudFormation"):
            described = aws_clients()("cloudformation").describe_stacks(StackName=stack)["Stacks"][0]
    except UnavailableError as error:
        raise UnavailableError(f"{error.detail} Check the stack's name, your AWS credentials and region.") from None
    outputs = {output["OutputKey"]: output["OutputValue"] for output in described.get("Outputs", ())}
    if "Settings" not in outputs:
        raise NotFoundError(f"The stack {stack} has no `Settings` output, so it is not a memsteward deployment.")
    return outputs


def open_stack(stack: str, **changes: str) -> "Backend":
    environment = json.loads(stack_outputs(stack)["Settings"])
    from memsteward.runtime.settings import Settings
    from memsteward.runtime.wiring import aws_backend

    return aws_backend(Settings.from_environment(environment).model_copy(update=changes))


def open_deployment(data_dir: Path | None, stack: str | None, *, may_be_new: bool = False) -> Deployment:
    """A mistyped folder or an unset shell variable must not pass for another deployment."""
    if stack is not None:
        if data_dir or not stack:
            raise InvalidRequestError("Give --data-dir or --stack, not both." if data_dir else "--stack is empty.")
        return Deployment(open_stack(stack), None)
    folder = data_dir or default_data_dir()
    if not is_data_folder(folder):
        if not may_be_new:
            raise NotFoundError(f"{folder} is not a memsteward data folder. Name one with --data-dir, or give --stack.")
        output.warn(f"{folder} is not a data folder yet, so it becomes one. Serve it with the same --data-dir.")
    with needing("server"):
        from memsteward.local.folder import open_folder

        return Deployment(open_folder(folder).backend, folder)
