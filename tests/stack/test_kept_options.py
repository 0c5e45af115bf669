"""A deployment that leaves out an earlier option is stopped."""

import json

import boto3
import pytest
from moto import mock_aws


def test_an_option_must_be_repeated_or_changed(tmp_path, monkeypatch):
    # The CDK is imported late, so that collecting tests stays quick.
    from infra import Options, kept_options

    def check(**context):
        """As `make deploy` does. Returns the template."""
        given = {kept_options.GIVEN_OPTIONS: Options.from_context(context).given}
        template = json.dumps({"Metadata": given, "Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}})
        (tmp_path / "template.json").write_text(template)
        kept_options.main()
        return template

    stack = {"type": "aws:cloudformation:stack", "environment": "aws://unknown-account/eu-west-1"}
    stack["properties"] = {"templateFile": "template.json"}
    (tmp_path / "manifest.json").write_text(json.dumps({"artifacts": {"prod": stack, "Tree": {"type": "cdk:tree"}}}))
    monkeypatch.setattr("sys.argv", ["kept_options", str(tmp_path), "-c", "search=domain"])
    with mock_aws():
        first = check(search="domain", restored_data_table="restored")
        boto3.client("cloudformation", "eu-west-1").create_stack(StackName="prod", TemplateBody=first)
        check(search="serverless", restored_data_table="restored")
        with pytest.raises(SystemExit, match=r'deployed with {"restored_data_table": "restored"}'):
            check(search="domain")
