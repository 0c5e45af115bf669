"""One step of the erasure state machine. Its input and output are opaque ids, which the history keeps."""

from memsteward.application import Application
from memsteward.entrypoints.aws_lambda import Event, LambdaHandler
from memsteward.workflows.erasure.steps import run_step


@LambdaHandler
def handler(application: Application, event: Event) -> Event:
    outcome = run_step(application.backend, event["tenant"], event["erasure"], event["step"])
    return {"tenant": event["tenant"], "erasure": event["erasure"], **outcome._asdict()}
