"""A deployment that leaves out an earlier option is stopped."""

import json

import boto3
import pytest
from botocore.stub import Stubber


def test_an_option_must_be_repeated_or_changed(tmp_path, monkeypatch):
    # The CDK is imported late, so that collecting tests stays quick.
    from infra import Options, kept_options

    def check(**context):
        """As `make deploy` does. Returns the template's metadata."""
        given = {kept_options.GIVEN_OPTIONS: Options.from_context(context).given}
        (tmp_path / "template.json").write_text(json.dumps({"Metadata": given}))
        kept_options.main()
        return given

    stack = {"type": "aws:cloudformation:stack", "environment": "aws://unknown-account/eu-west-1"}
    stack["properties"] = {"templateFile": "template.json"}
    (tmp_path / "manifest.json").write_text(json.dumps({"artifacts": {"prod": stack, "Tree": {"type": "cdk:tree"}}}))
    monkeypatch.setattr("sys.argv", ["kept_options", str(tmp_path), "-c", "search=domain"])
    client = boto3.client("cloudformation", "eu-west-1")
    monkeypatch.setattr(boto3.Session, "client", lambda *_: client)
    with Stubber(client) as aws:
        aws.add_client_error("get_template_summary", "ValidationError", "Stack with id prod does not exist")
        first = check(search="domain", restored_data_table="restored")
        for _ in range(2):
            aws.add_response("get_template_summary", {"Metadata": json.dumps(first)}, {"StackName": "prod"})
        check(search="serverless", restored_data_table="restored")
        with pytest.raises(SystemExit, match=r'deployed with {"restored_data_table": "restored"}'):
            check(search="domain")
        aws.assert_no_pending_responses()
