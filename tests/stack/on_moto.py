"""The synthesized template's resources on moto, with the real handlers in this process.

Each function has a backend of its own, wired from its environment in the template, and every
call that it makes is noted as the IAM action and resource that AWS would check.
"""

import io
import json
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from types import SimpleNamespace
from unittest import mock

import boto3
from moto import mock_aws
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils

from memsteward.adapters.sqlite_index import SqliteIndex
from memsteward.application import Application
from memsteward.errors import UnavailableError
from memsteward.runtime import wiring
from memsteward.runtime.settings import Settings
from memsteward.workflows.erasure import tenants
from tests.stack import iam
from tests.stack.synthesis import ACCOUNT, QUICK_RETRIES, REGION, Template, synthesize
from tests.stack.tools import eventually
from tests.support import gateways
from tests.support.dynamo import sound_moto
from tests.support.fakes import HashEmbedder
from tests.support.world import OPEN, Caller

_session = boto3.Session(region_name=REGION)


def _answer_as_bedrock(model, params, **_):
    if model.name == "Converse":
        answer = {"output": {"message": {"content": [{"text": "[]"}]}}, "stopReason": "end_turn"}
        if b"unspeakable" in params["body"]:
            answer["stopReason"] = "content_filtered"
        elif b"toolConfig" in params["body"] and b"I like tea" in params["body"]:
            # One answer serves for reading and for verifying.
            memories = [{"key": "drink", "value": "Likes tea", "quote": "I like tea"}]
            call = {"toolUse": {"input": {"memories": memories, "verdicts": [{"id": 1, "verdict": "yes"}]}}}
            answer = {"output": {"message": {"content": [call]}}, "stopReason": "tool_use"}
    else:
        request = json.loads(params["body"])
        (vector,) = HashEmbedder(f"hash:{request['dimensions']}").embed([request["inputText"]], "passage")
        answer = {"body": io.BytesIO(json.dumps({"embedding": vector}).encode())}
    return SimpleNamespace(status_code=200), answer


def _answer_as_logs(**_):
    return SimpleNamespace(status_code=200), {"queryId": "only", "status": "Complete", "results": []}


class WatchedIndex:
    """An embedded index in OpenSearch's place."""

    def __init__(self, deployment, function, name):
        self._deployment, self._function, self._name = deployment, function, name

    def __getattr__(self, method):
        if permissions := iam.INDEX_PERMISSIONS.get(method):
            self._deployment.index_calls[self._function] |= {(each, self._name) for each in permissions}
            if self._deployment.index_is_down:
                raise UnavailableError("The document index is unavailable.")
        return getattr(self._deployment.index(self._name), method)


class Deployment:
    on_sqlite = False

    def __init__(self, folder):
        self.calls, self.index_calls = defaultdict(set), defaultdict(set)
        self.routes_answered, self.published = set(), []
        self.index_is_down, self.seconds_ahead = False, 0
        self.aws = cache(_session.client)
        self.index = cache(lambda name: SqliteIndex(folder / f"{name}.db"))
        self.backend_of = cache(self._backend)
        self.template = self._create_resources(synthesize(**QUICK_RETRIES, agentcore_api=True))
        self.settings = Settings.from_environment(json.loads(self.template.outputs["Settings"]))
        self.operator = wiring.aws_backend(self.settings, self.aws)
        self.key = tenants.create_tenant(self.operator, "acme")
        self.owner = Caller(self.key)

    def _create_resources(self, template):
        for name, table in template.all("DynamoDB::Table").items():
            shape = ("AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes", "BillingMode")
            self.aws("dynamodb").create_table(TableName=name, **{field: table[field] for field in shape})
        for name in template.all("SQS::Queue"):
            self.aws("sqs").create_queue(QueueName=name)
        self.aws("events").create_event_bus(Name=template.one("Events::EventBus")["Name"])
        machine = template.one("StepFunctions::StateMachine")
        self.aws("stepfunctions").create_state_machine(
            name=machine["StateMachineName"], definition=machine["DefinitionString"], roleArn=machine["RoleArn"]
        )
        ((name, key),) = template.all("KMS::Key").items()
        made = self.aws("kms").create_key(KeySpec=key["KeySpec"], KeyUsage=key["KeyUsage"])
        return Template(template.path, known={(name, "Arn"): made["KeyMetadata"]["Arn"]})

    def _backend(self, function):
        environment = self.template.functions[function]["Environment"]["Variables"]
        backend = wiring.aws_backend(Settings.from_environment(environment), cache(partial(self._client, function)))
        backend.open_index = partial(WatchedIndex, self, function)
        backend.clock = self.clock
        return backend

    def clock(self):
        return time.time() + self.seconds_ahead

    def _client(self, function, service):
        def note(params, model, **_):
            self.calls[function].update(iam.needs(service, model.name, params))
            if model.name == "PutEvents":
                self.published += params["Entries"]

        client = _session.client(service)
        client.meta.events.register("provide-client-params", note)
        if service == "bedrock-runtime":
            client.meta.events.register("before-call", _answer_as_bedrock)
        if service == "logs":
            client.meta.events.register("before-call", _answer_as_logs)
        return client

    def invoke(self, function, event):
        answer = gateways.invoke(Application(self.backend_of(function)), function, event)
        if answer.get("statusCode", 500) < 400:
            self.routes_answered.add(event["routeKey"])
        return answer

    def invoke_for_workflow(self, **request):
        function = self.template.function_at(request["FunctionName"])
        try:
            payload, failure = self.invoke(function, json.loads(request["Payload"])), {}
        except Exception as error:
            payload = {"errorType": type(error).__name__, "errorMessage": str(error)}
            failure = {"FunctionError": "Unhandled"}
        return {"StatusCode": 200, "Payload": io.BytesIO(json.dumps(payload).encode()), **failure}

    def user(self, name):
        caller = Caller(self.key, name)
        caller.put("/v1/consent", {"memories": True, "episodes": True})
        return caller

    def take_messages(self):
        sqs, url = self.aws("sqs"), self.settings.queue_url
        size = self.template.one("Lambda::EventSourceMapping")["BatchSize"]
        messages = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=size).get("Messages", [])
        for message in messages:
            sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
        return messages

    def run_jobs(self):
        while messages := self.take_messages():
            records = [{"messageId": each["MessageId"], "body": each["Body"]} for each in messages]
            assert self.invoke("worker", {"Records": records}) == {"batchItemFailures": []}

    def pass_time(self, seconds):
        self.seconds_ahead += seconds
        (target,) = self.template.one("Events::Rule", "Sweep")["Targets"]
        assert self.invoke("retention_sweep", json.loads(target["Input"]))["failed"] == 0
        self.run_jobs()

    def finished_executions(self):
        """Waits for every workflow, and gives each one's status by name."""

        def statuses():
            listed = self.aws("stepfunctions").list_executions(stateMachineArn=self.settings.erasure_machine_arn)
            return {each["name"]: each["status"] for each in listed["executions"]}

        eventually(lambda: "RUNNING" not in statuses().values(), "the workflows to end")
        return statuses()

    def history(self, execution):
        machine = self.settings.erasure_machine_arn.rpartition(":")[2]
        arn = f"arn:aws:states:{REGION}:{ACCOUNT}:execution:{machine}:{execution}"
        return self.aws("stepfunctions").get_execution_history(executionArn=arn)["events"]

    def stores(self, text):
        scan = self.aws("dynamodb").get_paginator("scan")
        tables = (self.settings.control_table, self.settings.data_table)
        return any(text in repr(page["Items"]) for name in tables for page in scan.paginate(TableName=name))


@contextmanager
def deployed(folder):
    config = {"core": {"reset_boto3_session": False}, "stepfunctions": {"execute_state_machine": True}}
    with ExitStack() as stack:
        stack.enter_context(mock_aws(config=config))
        stack.enter_context(sound_moto())
        deployment = Deployment(folder)
        lambda_client = SimpleNamespace(invoke=deployment.invoke_for_workflow)
        stack.enter_context(mock.patch.object(lambda_eval_utils, "boto_client_for", return_value=lambda_client))
        OPEN.append(gateways.through_lambda(deployment.invoke))
        stack.callback(OPEN.pop)
        stack.callback(deployment.finished_executions)
        yield deployment
