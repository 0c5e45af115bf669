"""Turns a bearer token into a principal. API Gateway caches that for every route, so it decides nothing else."""

from memsteward.application import Application
from memsteward.entrypoints.aws_lambda import Event, LambdaHandler
from memsteward.errors import UnauthenticatedError


@LambdaHandler
def handler(application: Application, event: Event) -> Event:
    try:
        principal = application.authenticate(event.get("headers", {}).get("authorization", ""))
    except UnauthenticatedError:
        return {"isAuthorized": False}
    return {"isAuthorized": True, "context": {"claims": principal.model_dump_json()}}
