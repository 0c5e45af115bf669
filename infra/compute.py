"""The layers, and the functions with a role and a log group each."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from aws_cdk import Annotations, Duration, RemovalPolicy
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct

from memsteward.routes import HTTP_FUNCTIONS
from memsteward.runtime.settings import ENVIRONMENT_PREFIX

from .bundle import PYTHON_VERSION, Bundle
from .policy import allow

RUNTIME = lambda_.Runtime(f"python{PYTHON_VERSION}", lambda_.RuntimeFamily.PYTHON)
_MODEL_SECONDS = f"{ENVIRONMENT_PREFIX}LANGUAGE_MODEL_SECONDS"


class Size(NamedTuple):
    memory_mb: int
    timeout_seconds: int

    @property
    def model_seconds(self) -> int:
        """Learning calls the language model twice in one invocation, and must then still store what it got."""
        return self.timeout_seconds * 47 // 100


# API Gateway gives up after 30 seconds. Background work stops itself after about 60, but for embedding.
_HTTP_SIZE = Size(1024, 29)
SIZES = {
    "authorizer": Size(512, 10),
    # Ranking is bound by the processor, and 1,769 MB buys a whole one.
    "retrieval": Size(1769, 29),
    "mcp": Size(1769, 29),
    "agentcore": Size(1769, 29),
    "worker": Size(1024, 360),
    "erasure_steps": Size(1024, 240),
    "deletion_events": Size(512, 60),
    "retention_sweep": Size(512, 240),
}


def log_group(scope: Construct, days: int, key: kms.IKey | None) -> logs.CfnLogGroup:
    group = logs.CfnLogGroup(scope, "Logs", retention_in_days=days, kms_key_id=key.key_arn if key else None)
    group.apply_removal_policy(RemovalPolicy.DESTROY)
    return group


class Compute(Construct):
    def __init__(
        self,
        scope: Construct,
        construct_id: str,
        *,
        names: Iterable[str],
        bundle: Bundle,
        environment: Mapping[str, str],
        log_days: int,
        key: kms.IKey | None,
    ) -> None:
        super().__init__(scope, construct_id)
        if not bundle.has_bytecode:
            Annotations.of(self).add_warning_v2(
                "memsteward:noBytecode",
                f"No Python {PYTHON_VERSION} was found, so the layers have no bytecode and cold starts are "
                f"slower. Put python{PYTHON_VERSION} on PATH or run `uv python install {PYTHON_VERSION}`.",
            )
        layers = [
            lambda_.LayerVersion(
                self,
                name,
                # A built layer's folder is named after its inputs, which saves hashing thousands of files.
                code=lambda_.Code.from_asset(str(folder), asset_hash=folder.name),
                compatible_runtimes=[RUNTIME],
                compatible_architectures=[lambda_.Architecture.ARM_64],
            )
            for name, folder in bundle.layers.items()
        ]
        self.roles: dict[str, iam.Role] = {}
        self.functions: dict[str, lambda_.Function] = {}
        self._log_groups: dict[str, logs.CfnLogGroup] = {}
        for name in names:
            home = Construct(self, name.title().replace("_", ""))
            group = self._log_groups[name] = log_group(home, log_days, key)
            role = iam.Role(home, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
            allow(role, ["logs:CreateLogStream", "logs:PutLogEvents"], [group.attr_arn])
            size = SIZES.get(name, _HTTP_SIZE)
            self.roles[name] = role
            self.functions[name] = lambda_.Function(
                home,
                "Function",
                description=f"memsteward {name}",
                code=lambda_.Code.from_asset(str(bundle.functions / name), exclude=["__pycache__"]),
                handler="handler.handler",
                runtime=RUNTIME,
                architecture=lambda_.Architecture.ARM_64,
                layers=layers,
                memory_size=size.memory_mb,
                timeout=Duration.seconds(size.timeout_seconds),
                environment={**environment, _MODEL_SECONDS: str(size.model_seconds)},
                role=role,
                log_group=logs.LogGroup.from_log_group_name(home, "LogsReference", group.ref),
                # A long job continues as a new message, which Lambda would stop at the sixteenth.
                recursive_loop=lambda_.RecursiveLoop.ALLOW if name == "worker" else None,
            )

    def add_up_usage_in(self, name: str) -> None:
        """Let this function query the logs of those that serve requests and run jobs."""
        groups = [group for each, group in self._log_groups.items() if each in (*HTTP_FUNCTIONS, "agentcore", "worker")]
        allow(self.roles[name], ["logs:StartQuery", "logs:GetQueryResults"], [group.attr_arn for group in groups])
        names = ",".join(group.ref for group in groups)
        self.functions[name].add_environment(f"{ENVIRONMENT_PREFIX}USAGE_LOG_GROUPS", names)
