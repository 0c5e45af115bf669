"""Each choice that an operator has. Every synthesis here also passes cdk-nag."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from memsteward.runtime.settings import Settings
from tests.stack.synthesis import (
    ACCOUNT,
    QUICK_RETRIES,
    REGION,
    ROOT,
    Template,
    bundle_without_dependencies,
    checked_app,
    synthesize,
)

DOMAIN = f"arn:aws:es:eu-west-1:{ACCOUNT}:domain/shared"
KEY = f"arn:aws:kms:eu-west-1:{ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab"


def with_own_domain():
    return synthesize(
        region=None,
        search="domain",
        customer_key="create",
        cors_origins="https://a.example, https://b.example",
        alarm_emails="oncall@example.com",
        recovery_days="35",
        deletion_sources="crm,accounts",
        agentcore_api="true",
        agentcore_concurrency="7",
    )


def with_what_exists():
    return synthesize(
        region="eu-west-1",
        stage="dev",
        search="existing",
        search_url="https://search.example.com",
        search_arn=DOMAIN,
        customer_key=KEY,
        restored_data_table="restored",
        extra_embedding_models="amazon.titan-embed-text-v1",
        oidc_issuer="https://issuer.example.com",
        oidc_audiences="web,mobile",
        traces_endpoint="https://otlp.example.com",
        traces_headers_secret="otlp",
    )


def with_nothing():
    return synthesize(search="none", embedder="none", language_model="none", **QUICK_RETRIES)


def settings_of(template):
    return Settings.from_environment(json.loads(template.outputs["Settings"]))


def services_granted(template):
    return {action.partition(":")[0] for name in template.functions for action, _ in template.grants(name)}


def test_a_collectors_key_reaches_the_functions_and_no_output():
    template = with_what_exists()
    for function in template.functions.values():
        variables = function["Environment"]["Variables"]
        assert variables["OTEL_EXPORTER_OTLP_ENDPOINT"] == "https://otlp.example.com"
        assert variables["OTEL_EXPORTER_OTLP_HEADERS"].startswith("{{resolve:secretsmanager:otlp:")
    assert "OTEL" not in json.dumps(template.outputs)


def test_without_search_or_models_none_is_made_or_granted():
    template = with_nothing()
    assert not [each for each in template.raw["Resources"].values() if "OpenSearch" in each["Type"]]
    assert services_granted(template) == {"dynamodb", "events", "kms", "logs", "sqs", "states"}
    settings = settings_of(template)
    assert (settings.search_kind, settings.language_model, settings.backup_days) == ("none", "none", 7)


def test_an_own_domain_is_encrypted_and_closed():
    template = with_own_domain()
    domain, settings = template.one("OpenSearchService::Domain"), settings_of(template)
    assert domain["DomainEndpointOptions"]["EnforceHTTPS"]
    assert "AccessPolicies" not in domain
    assert (settings.search_kind, settings.backup_days) == ("domain", 35)
    assert settings.search_url.startswith("https://")


def test_on_a_shared_domain_only_our_indexes_are_reachable():
    template = with_what_exists()
    assert (settings_of(template).search_kind, template.all("OpenSearchService::Domain")) == ("domain", {})
    assert "retrieval" in template.who_may("es:ESHttpPost", f"{DOMAIN}/passages-1/_search")
    assert template.who_may("es:ESHttpPost", f"{DOMAIN}/passages-1/_bulk") == {"worker", "erasure_steps"}
    assert not template.who_may("es:ESHttpPost", f"{DOMAIN}/orders/_search")


def test_an_operator_may_read_the_collection_and_not_change_it():
    operator = f"arn:aws:iam::{ACCOUNT}:role/operator"
    policy = json.loads(synthesize(search_operators=operator).one("OpenSearchServerless::AccessPolicy")["Policy"])
    allowed = [rule["Permission"] for each in policy if operator in each["Principal"] for rule in each["Rules"]]
    assert allowed == [["aoss:DescribeIndex", "aoss:ReadDocument"]]


def test_errors_of_the_agentcore_endpoint_raise_the_apis_alarm():
    alarms = with_own_domain().all("CloudWatch::Alarm").values()
    (alarm,) = [each for each in alarms if each["AlarmName"].endswith("-ApiErrors")]
    watched = {each["MetricStat"]["Metric"]["MetricName"] for each in alarm["Metrics"] if "MetricStat" in each}
    assert watched == {"5xx", "Url5xxCount", "Throttles"}


def test_a_customer_key_covers_every_store():
    template = with_own_domain()
    (key,) = [name for name in template.all("KMS::Key") if "Encryption" in name]
    used = [table["SSESpecification"]["KMSMasterKeyId"] for table in template.all("DynamoDB::Table").values()]
    used += [queue["KmsMasterKeyId"] for queue in template.all("SQS::Queue").values()]
    used += [group["KmsKeyId"] for group in template.all("Logs::LogGroup").values()]
    used += [template.one("OpenSearchService::Domain")["EncryptionAtRestOptions"]["KmsKeyId"]]
    assert {each.removesuffix(".Arn") for each in used} == {key}
    readers = set(template.functions) - {"panel"}
    assert template.who_may("kms:Decrypt", f"{key}.Arn") == readers
    assert with_what_exists().who_may("kms:Decrypt", KEY) == readers - {"agentcore"}
    assert template.who_may("kms:GenerateDataKey", f"{key}.Arn") == readers - {"authorizer"}


def test_a_restored_table_replaces_data_and_never_control():
    template = with_what_exists()
    settings = settings_of(template)
    assert (settings.data_table, list(template.all("DynamoDB::Table"))) == (
        "restored",
        [settings.control_table],
    )
    restored = f"arn:aws:dynamodb:eu-west-1:{ACCOUNT}:table/restored"
    assert template.allows("erasure_steps", "dynamodb:BatchWriteItem", restored)
    assert template.allows("retention_sweep", "dynamodb:Query", f"{restored}/index/due")


def test_models_follow_the_region_and_further_embedders_are_granted():
    template = with_what_exists()
    assert settings_of(template).language_model == "bedrock:eu.amazon.nova-2-lite-v1:0"
    for model in ("amazon.titan-embed-text-v2:0", "amazon.titan-embed-text-v1"):
        users = template.who_may("bedrock:InvokeModel", f"arn:aws:bedrock:eu-west-1::foundation-model/{model}")
        assert users - {"mcp"} == {"frameworks", "memories", "retrieval", "worker"}


def test_a_stack_for_any_region_looks_its_language_model_up():
    template = with_own_domain()
    assert settings_of(template).language_model == "bedrock:us.amazon.nova-2-lite-v1:0"
    for resource in (
        f"arn:aws:bedrock:{REGION}:{ACCOUNT}:inference-profile/us.amazon.nova-2-lite-v1:0",
        "arn:aws:bedrock:us-west-2::foundation-model/amazon.nova-2-lite-v1:0",
    ):
        assert template.who_may("bedrock:InvokeModel", resource) - {"mcp"} == {
            "sessions",
            "memories",
            "worker",
        }


def test_text_never_leaves_a_geography_by_default():
    with pytest.raises(ValueError, match="no default language model for sa-east-1"):
        synthesize(region="sa-east-1")


def test_cors_preflights_succeed_despite_the_default_route():
    template = with_own_domain()
    cors = template.one("ApiGatewayV2::Api")["CorsConfiguration"]
    assert cors["AllowOrigins"] == ["https://a.example", "https://b.example"]
    assert {"authorization", "memory-user", "idempotency-key", "if-match"} <= set(cors["AllowHeaders"])
    assert template.one("ApiGatewayV2::Route", "OPTIONS")["AuthorizationType"] == "NONE"
    assert template.one("ApiGatewayV2::Integration", "Preflight")["ResponseParameters"] == {
        "404": {"ResponseParameters": [{"Destination": "overwrite:statuscode", "Source": "200"}]}
    }
    assert "CorsConfiguration" not in with_nothing().one("ApiGatewayV2::Api")


def test_lists_are_read_from_text():
    template = with_own_domain()
    assert template.one("Events::Rule", "DeletionRequested")["EventPattern"]["source"] == ["crm", "accounts"]
    assert template.one("SNS::Subscription")["Endpoint"] == "oncall@example.com"
    assert settings_of(with_what_exists()).oidc_audiences == "web,mobile"


def test_agentcore_has_a_throttled_function_url_only_when_asked_for():
    default, template = synthesize(**QUICK_RETRIES), with_own_domain()
    assert "agentcore" not in default.functions
    assert not default.all("Lambda::Url")
    assert template.function_at(template.one("Lambda::Url")["TargetFunctionArn"]) == "agentcore"
    assert template.functions["agentcore"]["ReservedConcurrentExecutions"] == 7
    assert template.outputs.keys() - default.outputs.keys() == {"AgentCoreUrl"}


def test_cfn_lint_accepts_each_variant():
    variants = {REGION: [with_own_domain(), with_nothing()], "eu-west-1": [with_what_exists()]}
    for region, templates in variants.items():
        command = [Path(sys.executable).with_name("cfn-lint"), "-i", "W3005", "-r", region]
        command += ["-t", *(template.path for template in templates)]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


def test_the_construct_fits_twice_into_another_app():
    from aws_cdk import Stack

    from memsteward_cdk import Memsteward, Options

    app = checked_app()
    stack = Stack(app, "Product")
    for name in ("Support", "Sales"):
        Memsteward(stack, name, options=Options(stage="twelveletter"), bundle=bundle_without_dependencies())
    template = Template(Path(app.synth().directory) / stack.template_file)
    names = {group["Name"] for group in template.all("OpenSearchServerless::CollectionGroup").values()}
    assert len(names) == 2
    assert all(re.fullmatch("[a-z][a-z0-9-]{2,31}", name) for name in names)


def test_cdk_nag_would_report_a_finding():
    from aws_cdk import Stack, aws_sqs

    app = checked_app()
    aws_sqs.Queue(Stack(app, "Careless"), "Queue")
    with pytest.raises(RuntimeError, match="AwsSolutions-SQS3"):
        app.synth()


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"serach": "none"}, "serach"),
        ({"search": "classic"}, "'serverless', 'domain', 'existing' or 'none'"),
        ({"search": "existing"}, "search_url"),
        ({"search": "existing", "search_url": "https://search.example.com"}, "search_arn"),
        ({"search_url": "https://search.example.com"}, "need search=existing"),
        ({"search_operators": "alice"}, "ARNs of IAM roles"),
        ({"search_max_ocu": "6"}, "2, 4, 8 or a multiple of 16"),
        ({"search_min_ocu": "8"}, "above search_max_ocu"),
        ({"stage": "Production_1"}, "stage"),
        ({"embedder": "onnx:Xenova/all-MiniLM-L6-v2"}, "embedder"),
        ({"embedder": "bedrock:amazon.titan-embed-text-v2:0"}, "embedder"),
        ({"embedder": "bedrock:amazon.titan-embed-text-v2:0@384"}, "256, 512 or 1024"),
        ({"cors_origins": "https://app.example/"}, "last slash"),
        ({"cors_origins": "app.example"}, "https://host"),
        ({"extra_embedding_models": "*"}, "extra_embedding_models"),
        ({"language_model": "openai:gpt"}, "language_model"),
        ({"customer_key": "alias/mine"}, "not an alias"),
        ({"recovery_days": "36"}, "recovery_days"),
        ({"traces_endpoint": "https://otlp.example.com/v1/traces"}, "without /v1/traces"),
        ({"log_days": "10"}, "CloudWatch Logs takes"),
        ({"oidc_issuer": "https://issuer.example.com"}, "oidc_audiences"),
        ({"deletion_sources": ""}, "deletion_sources"),
        ({"restored_control_table": "old"}, "restored_control_table"),
    ],
)
def test_bad_context_is_refused_by_name(context, message):
    from memsteward_cdk import Options

    with pytest.raises(ValueError, match=re.escape(message)):
        Options.from_context(context)


def test_every_option_is_documented():
    from memsteward_cdk import Options

    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/reference/cdk.md").read_text()))
    assert set(Options.model_fields) <= documented


def test_london_gets_a_model_that_runs_there():
    from aws_cdk import App, Environment, Stack

    from infra import Options
    from infra.bedrock import Models

    stack = Stack(App(), "london", env=Environment(region="eu-west-2"))
    assert Models(stack, "Models", options=Options()).language_model == "bedrock:amazon.nova-lite-v1:0"
