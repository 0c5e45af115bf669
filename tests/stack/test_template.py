"""The default stack."""

import json
import re

import pytest

from memsteward.adapters.bedrock_embedder import WAIT_SECONDS
from memsteward.routes import ROUTES
from memsteward.runtime.settings import Settings
from tests.stack.synthesis import ACCOUNT, FUNCTIONS, REGION, ROOT, listed, synthesize


@pytest.fixture
def template():
    return synthesize()


@pytest.fixture
def settings(template):
    return Settings.from_environment(json.loads(template.outputs["Settings"]))


def table_arn(name):
    return f"arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/{name}"


def test_every_handler_is_deployed_with_a_role_and_a_log_group_of_its_own(template):
    by_default, template = set(template.functions), synthesize(agentcore_api=True)
    functions = template.functions
    assert set(functions) == {path.parent.name for path in FUNCTIONS.glob("*/handler.py")}
    assert set(functions) - by_default == {"agentcore"}
    assert len({function["Role"] for function in functions.values()}) == len(functions)
    groups = {function["LoggingConfig"]["LogGroup"] for function in functions.values()}
    assert len(groups) == len(functions)
    assert {group["RetentionInDays"] for group in template.all("Logs::LogGroup").values()} == {30}
    assert not any("ManagedPolicyArns" in role for role in template.all("IAM::Role").values())


def test_every_route_reaches_its_function_and_only_public_ones_skip_the_authorizer(template):
    integrations = template.all("ApiGatewayV2::Integration")
    deployed = {
        route["RouteKey"]: (
            template.function_at(integrations[route["Target"].removeprefix("integrations/")]["IntegrationUri"]),
            route["AuthorizationType"] == "NONE",
        )
        for route in template.all("ApiGatewayV2::Route").values()
    }
    expected = {f"{route.method} {route.path}": (route.function, route.public) for route in ROUTES.values()}
    assert deployed == {**expected, "$default": ("admin", True)}


def test_the_authorizer_is_cached_by_credential_for_a_minute(template):
    authorizer = template.one("ApiGatewayV2::Authorizer")
    assert template.functions["authorizer"]["Arn"] in authorizer["AuthorizerUri"]
    assert authorizer["IdentitySource"] == ["$request.header.Authorization"]
    assert authorizer["AuthorizerResultTtlInSeconds"] == 60
    assert (authorizer["AuthorizerPayloadFormatVersion"], authorizer["EnableSimpleResponses"]) == (
        "2.0",
        True,
    )


def test_the_access_log_holds_no_path_address_or_identity(template):
    stage = template.one("ApiGatewayV2::Stage")
    logged = json.loads(stage["AccessLogSettings"]["Format"]).values()
    assert "$context.routeKey" in logged
    assert not [field for field in logged if re.search("path|identity|authorizer|message", field, re.I)]
    assert stage["DefaultRouteSettings"] == {"ThrottlingRateLimit": 200, "ThrottlingBurstLimit": 400}


def test_the_settings_output_is_every_functions_environment(template, settings):
    environment = json.loads(template.outputs["Settings"])
    assert set(template.outputs) == {"Url", "EventBus", "Settings"}
    patience = "MEMSTEWARD_LANGUAGE_MODEL_SECONDS"
    for name, function in template.functions.items():
        variables = function["Environment"]["Variables"]
        own = [patience, "MEMSTEWARD_USAGE_LOG_GROUPS"] if name == "retention_sweep" else [patience]
        assert variables == environment | {each: variables[each] for each in own}
        assert 2 * int(variables[patience]) < function["Timeout"]
    assert int(template.functions["worker"]["Environment"]["Variables"][patience]) > 120
    assert {settings.control_table, settings.data_table} == set(template.all("DynamoDB::Table"))
    machine = template.one("StepFunctions::StateMachine")["StateMachineName"]
    assert settings.erasure_machine_arn == f"arn:aws:states:{REGION}:{ACCOUNT}:stateMachine:{machine}"
    assert settings.event_bus == template.outputs["EventBus"]
    assert settings.embedder == "bedrock:amazon.titan-embed-text-v2:0@512"
    assert settings.language_model == "bedrock:us.amazon.nova-2-lite-v1:0"
    assert (settings.search_kind, settings.backup_days) == ("serverless", 14)
    assert settings.search_sleeps


def test_tables_are_kept_recoverable_and_without_streams(template):
    for name, table in template.all("DynamoDB::Table").items():
        assert template.raw["Resources"][name]["DeletionPolicy"] == "Retain"
        assert table["DeletionProtectionEnabled"]
        assert table["PointInTimeRecoverySpecification"]["RecoveryPeriodInDays"] == 7
        assert table["TimeToLiveSpecification"] == {"AttributeName": "ttl", "Enabled": True}
        assert table["GlobalSecondaryIndexes"][0]["Projection"] == {"ProjectionType": "KEYS_ONLY"}
        assert "StreamSpecification" not in table


def test_the_collection_scales_to_zero(template):
    group = template.one("OpenSearchServerless::CollectionGroup")
    assert (group["Generation"], group["StandbyReplicas"]) == ("NEXTGEN", "ENABLED")
    limits = group["CapacityLimits"]
    assert limits["MinSearchCapacityInOcu"] == limits["MinIndexingCapacityInOcu"] == 0
    assert template.one("OpenSearchServerless::Collection")["CollectionGroupName"] == group["Name"]


def test_only_purging_functions_may_change_the_index(template):
    rules = json.loads(template.one("OpenSearchServerless::AccessPolicy")["Policy"])

    def holders(permission):
        roles = {role for rule in rules if permission in rule["Rules"][0]["Permission"] for role in rule["Principal"]}
        return {name for name, function in template.functions.items() if function["Role"] in roles}

    assert holders("aoss:WriteDocument") == holders("aoss:DeleteIndex") == {"worker", "erasure_steps"}
    assert holders("aoss:ReadDocument") - {"mcp"} == {"worker", "erasure_steps", "retrieval"}
    (collection,) = template.all("OpenSearchServerless::Collection")
    assert template.who_may("aoss:APIAccessAll", f"{collection}.Arn") == holders("aoss:ReadDocument")


def test_the_dangerous_grants_are_narrow(template, settings):
    control, data = table_arn(settings.control_table), table_arn(settings.data_table)
    assert template.who_may("kms:Sign", settings.signing_key_arn) == {"erasure_steps"}
    assert template.who_may("dynamodb:BatchWriteItem", data) == {"worker", "erasure_steps"}
    assert not template.who_may("dynamodb:PutItem", f"{control} keys#tenant") & {
        "frameworks",
        "mcp",
        "authorizer",
        "sessions",
        "notebooks",
        "retrieval",
    }
    assert {grant for grant in template.grants("authorizer") if not grant[0].startswith("logs:")} == {
        (f"dynamodb:{action}", control) for action in ("GetItem", "BatchGetItem", "Query")
    }
    for function in template.functions:
        for action, resource in template.grants(function):
            assert "*" not in action
            assert action not in ("dynamodb:Scan", "dynamodb:UpdateItem")
            assert "*" not in resource.replace(":bedrock:*::foundation-model/", "")


def test_no_function_can_forge_a_deletion_request(template):
    publishing = [
        statement
        for function in template.functions
        for statement in template.statements(function)
        if "events:PutEvents" in listed(statement["Action"])
    ]
    (source,) = {each["Condition"]["ForAllValues:StringEquals"]["events:source"] for each in publishing}
    assert source == "memsteward"
    assert source not in template.one("Events::Rule", "DeletionRequested")["EventPattern"]["source"]


def test_long_jobs_are_not_cut_short(template):
    worker, mapping = template.functions["worker"], template.one("Lambda::EventSourceMapping")
    assert worker["RecursiveLoop"] == "Allow"
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert worker["Timeout"] > (WAIT_SECONDS["passage"] + 60) * mapping["BatchSize"]
    assert template.one("SQS::Queue", "JobsQueue")["VisibilityTimeout"] >= 6 * worker["Timeout"]


def test_a_deletion_event_that_fails_in_either_way_ends_in_an_alarmed_queue(template):
    (queue,) = [name for name in template.all("SQS::Queue") if "EventsDeadLetters" in name]
    arn = template.attribute(queue, "Arn")
    rule = template.one("Events::Rule", "DeletionRequested")
    assert set(rule["EventPattern"]) == {"source", "detail-type"}
    assert rule["Targets"][0]["DeadLetterConfig"] == {"Arn": arn}
    assert template.functions["deletion_events"]["DeadLetterConfig"] == {"TargetArn": arn}
    assert template.who_may("sqs:SendMessage", arn) == {"deletion_events"}
    alarm = template.one("CloudWatch::Alarm", "DeletionEventsDead")
    assert alarm["Dimensions"] == [{"Name": "QueueName", "Value": f"{queue}.QueueName"}]


def test_every_alarm_notifies_and_is_explained(template):
    alarms = template.all("CloudWatch::Alarm").values()
    assert {tuple(alarm["AlarmActions"]) for alarm in alarms} == {tuple(template.all("SNS::Topic"))}
    headings = re.findall(r"^## (.+)$", (ROOT / "docs/reference/alarms.md").read_text(), re.M)
    explained = ", ".join(headings).split(", ")
    assert sorted(alarm["AlarmName"].rpartition("-")[2] for alarm in alarms) == sorted(explained)


def test_the_dashboard_leads_with_the_three_figures(template):
    widgets = json.loads(template.one("CloudWatch::Dashboard")["DashboardBody"])["widgets"]
    service = json.loads(template.outputs["Settings"])["POWERTOOLS_SERVICE_NAME"]
    top_row = [
        {row[1] for row in widget["properties"]["metrics"] if row[2:4] == ["service", service]}
        for widget in widgets
        if widget["y"] == 0
    ]
    assert top_row == [
        {"ContextTokens", "ContextBudget", "ContextBudgetUsed"},
        {"MemoryAge", "MemoriesDisputed", "MemoriesUsed"},
        {"ErasureDuration", "ErasureFailed"},
    ]
