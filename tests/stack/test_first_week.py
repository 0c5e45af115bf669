"""What a new deployment meets on AWS and moto does not show."""

import json
import re
from pathlib import Path

import pytest

from memsteward.adapters.iam_tokens import IamSignIn
from tests.stack.synthesis import Template, bundle_without_dependencies, checked_app, listed, synthesize
from tests.stack.test_options import settings_of, with_own_domain

ISSUER = "https://account.tokens.sts.global.api.aws"
ROLE = "arn:aws:iam::123456789012:role/support"


def test_cloudformation_changes_one_part_of_the_api_at_a_time():
    resources = with_own_domain().raw["Resources"]
    waiting = {name for name, each in resources.items() if each["Type"].startswith("AWS::ApiGatewayV2::")}
    waiting -= with_own_domain().all("ApiGatewayV2::Api").keys()
    assert len(waiting) > 80
    while waiting:
        (ready,) = [name for name in waiting if waiting.isdisjoint(resources[name].get("DependsOn", ()))]
        waiting.remove(ready)


def test_the_stack_stays_well_inside_cloudformations_and_the_gateways_limits():
    template = with_own_domain()
    assert len(template.raw["Resources"]) < 300
    assert template.path.stat().st_size < 600_000
    assert len(template.all("ApiGatewayV2::Route")) < 200


def test_a_domain_has_gp3_disks():
    assert with_own_domain().one("OpenSearchService::Domain")["EBSOptions"]["VolumeType"] == "gp3"


@pytest.mark.parametrize(
    ("region", "lacking"),
    [("eu-central-2", "language model"), ("ap-northeast-3", "language model"), ("us-west-1", "embedder")],
)
def test_a_region_without_a_default_model_is_refused(region, lacking):
    with pytest.raises(ValueError, match=f"default {lacking}.*{region}"):
        synthesize(region=region)


def test_a_stack_for_any_region_refuses_them_at_deployment():
    template = with_own_domain().raw
    (regions,) = template["Mappings"].values()
    assert {"eu-central-2", "ap-northeast-3"}.isdisjoint(regions)
    (rule,) = [rule for name, rule in template["Rules"].items() if "Embedder" in name]
    offered, region = rule["Assertions"][0]["Assert"]["Fn::Contains"]
    assert (region, "us-east-1" in offered, "us-west-1" in offered) == ({"Ref": "AWS::Region"}, True, False)


def test_conflicts_and_use_by_tenant_are_on_the_dashboard_and_embedding_is_paced():
    template = synthesize()
    widgets = json.loads(template.one("CloudWatch::Dashboard")["DashboardBody"])["widgets"]
    (query,) = [widget["properties"]["query"] for widget in widgets if widget["type"] == "log"]
    groups = {function["LoggingConfig"]["LogGroup"] for function in template.functions.values()}
    assert set(re.findall("SOURCE '(.+?)'", query)) == groups
    assert json.dumps(widgets).count("TransactionConflict") == 2
    assert json.dumps(template.one("CloudWatch::Alarm", "WriteConflicts")).count("TransactionConflict") == 2
    assert settings_of(template).embedding_quota == 60


def test_a_granted_role_may_get_tokens_for_this_api_alone_and_the_authorizer_knows_it():
    from aws_cdk import Stack, aws_iam

    from memsteward_cdk import Memsteward, Options

    app = checked_app()
    stack = Stack(app, "Product")
    options = Options.from_context({"iam_issuer": ISSUER, "iam_roles": json.dumps([{"arn": ROLE, "tenant": "beta"}])})
    memory = Memsteward(stack, "Memory", options=options, bundle=bundle_without_dependencies())
    role = aws_iam.Role(stack, "Bot", assumed_by=aws_iam.ServicePrincipal("lambda.amazonaws.com"))
    memory.grant_sign_in(role, tenant="acme", roles=["agent", "maintainer"], agent="sales")
    template = Template(Path(app.synth().directory) / stack.template_file)

    variables = template.functions["authorizer"]["Environment"]["Variables"]
    sign_in = IamSignIn.model_validate_json(variables["MEMSTEWARD_IAM_SIGN_IN"])
    bot = template.resolve(stack.resolve(role.role_arn))
    assert [(g.arn, g.tenant, g.roles, g.agent) for g in sign_in.grants] == [
        (ROLE, "beta", ("agent",), None),
        (bot, "acme", ("agent", "maintainer"), "sales"),
    ]
    (statement,) = template.one("IAM::Policy", "Bot")["PolicyDocument"]["Statement"]
    assert listed(statement["Action"]) == ["sts:GetWebIdentityToken"]
    assert statement["Condition"]["ForAllValues:StringEquals"] == {"sts:IdentityTokenAudience": [sign_in.audience]}
    assert sign_in.audience == template.resolve(stack.resolve(memory.outputs["Url"]))

    with pytest.raises(ValueError, match="Grant each role once"):
        memory.grant_sign_in(role, tenant="other")
    others = [aws_iam.Role.from_role_arn(stack, f"Role{number}", f"{ROLE}{number}") for number in range(40)]
    with pytest.raises(ValueError, match="do not fit"):
        [memory.grant_sign_in(other, tenant="acme") for other in others]


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"iam_roles": [{"arn": ROLE, "tenant": "acme"}]}, "needs iam_issuer"),
        ({"iam_issuer": ISSUER, "iam_roles": [{"arn": "support", "tenant": "acme"}]}, "ARN of a role"),
        ({"iam_issuer": ISSUER, "iam_roles": [{"arn": ROLE, "tenant": "acme", "roles": ["user"]}]}, "iam_roles"),
        ({"embedder": "bedrock:cohere.embed-v4:0@384"}, "1536"),
        ({"embedder": "bedrock:cohere.embed-english-v3@512"}, "1024"),
    ],
)
def test_bad_options_are_refused(context, message):
    from memsteward_cdk import Options

    with pytest.raises(ValueError, match=message):
        Options.from_context(context)
