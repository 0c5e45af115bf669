"""The scheduled sweep. Invoke it with `{"dry_run": true}` to see what is due without touching it."""

from memsteward.application import Application
from memsteward.entrypoints.aws_lambda import Event, LambdaHandler
from memsteward.kernel import logged_usage
from memsteward.runtime.telemetry import logger
from memsteward.workflows.retention import sweep


@LambdaHandler
def handler(application: Application, event: Event) -> Event:
    report = sweep(application.backend, dry_run=bool(event.get("dry_run")))
    answer = {**vars(report), "due": dict(report.due)}
    logger.info("sweep", extra=answer)
    if not report.dry_run:
        logged_usage.add_up(application.backend)
    return answer
