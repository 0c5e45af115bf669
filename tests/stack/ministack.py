"""Starts ministack on loopback and deploys a synthesized stack to it, as `cdk deploy` would."""

import io
import json
import os
import signal
import socket
import subprocess
import zipfile
from contextlib import contextmanager, suppress

import boto3
import httpx

from tests.stack.synthesis import REGION
from tests.stack.tools import bare_environment, eventually, python_with

ASSET_BUCKET = f"cdk-hnb659fds-assets-000000000000-{REGION}"


@contextmanager
def running(folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = bare_environment(folder) | {
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        # Given a Docker daemon, ministack would remove the containers of any other ministack there.
        "DOCKER_HOST": f"unix://{folder}/no-docker",
    }
    with (folder / "ministack.log").open("wb") as log:
        process = subprocess.Popen(
            [python_with("ministack"), "-m", "ministack"],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    emulator = Ministack(f"http://127.0.0.1:{port}")
    try:
        eventually(lambda: process.poll() is not None or emulator.is_up(), "ministack to start")
        assert process.poll() is None, (folder / "ministack.log").read_text()
        yield emulator
    finally:
        # The whole group, because each function is a process of its own.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Ministack:
    def __init__(self, url):
        self.url = url

    def client(self, service):
        return boto3.client(service, endpoint_url=self.url, region_name=REGION)

    def is_up(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/_ministack/health", trust_env=False).is_success
        return False

    def deploy(self, template):
        """The stack's name and outputs."""
        name = template.path.name.removesuffix(".template.json")
        template.path.write_text(json.dumps(_without_metric_math(template.raw)))
        key = self._publish_assets(template.path.with_name(f"{name}.assets.json"))[template.path.name]
        self.client("ssm").put_parameter(Name="/cdk-bootstrap/hnb659fds/version", Value="30", Type="String")
        cloudformation = self.client("cloudformation")
        cloudformation.create_stack(
            StackName=name, TemplateURL=f"{self.url}/{ASSET_BUCKET}/{key}", Capabilities=["CAPABILITY_IAM"]
        )

        def settled():
            (stack,) = cloudformation.describe_stacks(StackName=name)["Stacks"]
            return None if stack["StackStatus"].endswith("IN_PROGRESS") else stack

        stack = eventually(settled, "the stack")
        events = cloudformation.get_paginator("describe_stack_events").paginate(StackName=name)
        failures = list(events.search("StackEvents[?contains(ResourceStatus, 'FAILED')].ResourceStatusReason"))
        assert stack["StackStatus"] == "CREATE_COMPLETE", failures
        return name, {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}

    def _publish_assets(self, manifest):
        s3, keys = self.client("s3"), {}
        s3.create_bucket(Bucket=ASSET_BUCKET)
        for asset in json.loads(manifest.read_text())["files"].values():
            source = manifest.parent / asset["source"]["path"]
            (destination,) = asset["destinations"].values()
            body = _zipped(source) if source.is_dir() else source.read_bytes()
            s3.put_object(Bucket=ASSET_BUCKET, Key=destination["objectKey"], Body=body)
            keys[source.name] = destination["objectKey"]
        return keys


def _without_metric_math(template):
    """ministack refuses an alarm on an expression, so there such an alarm watches the expression's first metric."""
    for resource in template["Resources"].values():
        if resource["Type"] == "AWS::CloudWatch::Alarm" and (parts := resource["Properties"].pop("Metrics", None)):
            first = next(part["MetricStat"] for part in parts if "MetricStat" in part)
            resource["Properties"] |= first["Metric"] | {"Period": first["Period"], "Statistic": first["Stat"]}
    return template


def _zipped(folder):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue()
