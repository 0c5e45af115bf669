"""The one place where settings become adapters. Imports are late, so each function loads only what it uses."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

from memsteward import ports
from memsteward.application import FEATURES
from memsteward.environment.aws_region import region_from_environment
from memsteward.environment.locations import TABLES_FILE
from memsteward.errors import InvalidRequestError
from memsteward.kernel import usage
from memsteward.kernel.backend import Backend
from memsteward.kernel.background import READER_THREADS
from memsteward.kernel.tally import Tally
from memsteward.runtime.settings import Settings
from memsteward.runtime.telemetry import CloudWatchMeter, LoggedEvents, SilentMeter, count_model_call, count_model_use

AwsClients = Callable[[str], Any]
# Seconds to connect and to read, and attempts. botocore's own 60 seconds would outlast the gateway.
_PATIENCE = {"dynamodb": (2, 5, 4), "sqs": (1, 2, 2)}
_DEFAULT_PATIENCE = (2, 5, 3)


def aws_clients(model_seconds: int = 20) -> AwsClients:
    lock, patience = Lock(), _PATIENCE | {"bedrock-runtime": (2, model_seconds, 1)}

    @cache
    def make(service: str) -> Any:
        import boto3
        from botocore.config import Config

        connect, read, attempts = patience.get(service, _DEFAULT_PATIENCE)
        config = Config(
            connect_timeout=connect,
            read_timeout=read,
            retries={"mode": "standard", "total_max_attempts": attempts},
            # A connection beyond this would be closed after one call, and the next would need a new handshake.
            max_pool_connections=READER_THREADS,
            tcp_keepalive=True,
            # A seventh of each call's processor time, spent on requests whose shape the tests already hold.
            parameter_validation=service != "dynamodb",
        )
        # Making clients from one session is not thread-safe.
        with lock:
            client = boto3.client(service, region_from_environment(), config=config)  # type: ignore[call-overload]
        client.meta.events.register("after-call.bedrock-runtime", count_model_use)
        return client

    return make


def _embedders(settings: Settings, aws: AwsClients) -> Callable[[str], ports.Embedder | None]:
    @cache
    def open_embedder(spec: str) -> ports.Embedder | None:
        provider, _, name = spec.partition(":")
        if "none" in (spec, settings.embedder):
            return None
        if provider == "onnx" and name:
            from memsteward.adapters.onnx_embedder import OnnxEmbedder

            return OnnxEmbedder(name, partial(usage.add, embedding_calls=1))
        model_id, _, dimensions = name.rpartition("@")
        if provider == "bedrock" and model_id and dimensions.isdigit():
            from memsteward.adapters.bedrock_embedder import BedrockEmbedder

            return BedrockEmbedder(aws("bedrock-runtime"), model_id, int(dimensions))
        raise InvalidRequestError(f"The embedder {spec!r} is not `none`, `onnx:<model>` or `bedrock:<model>@<size>`.")

    return open_embedder


def opensearch_indexes(settings: Settings) -> Callable[[str], ports.DocumentIndex] | None:
    """None unless the settings name an OpenSearch. A data folder opens its embedded indexes itself."""
    kind = settings.search_kind
    if kind == "none" or kind == "embedded":
        return None

    @cache
    def open_index(name: str) -> ports.DocumentIndex:
        from memsteward.adapters.opensearch_index import OpenSearchIndex, opensearch_client

        return OpenSearchIndex(opensearch_client(settings.search_url, kind), name, kind)

    return open_index


def _language_model(settings: Settings, aws: AwsClients) -> ports.LanguageModel | None:
    provider, _, name = settings.language_model.partition(":")
    if provider == "none":
        return None
    if provider == "bedrock" and name:
        from memsteward.adapters.bedrock_model import BedrockModel

        return BedrockModel(partial(aws, "bedrock-runtime"), name)
    if provider == "openai" and name:
        from memsteward.adapters.openai_model import OpenAiModel

        url, key = settings.language_model_url, settings.language_model_key
        return OpenAiModel(url, name, key, settings.language_model_seconds, count_model_call)
    raise InvalidRequestError(
        f"The language model {settings.language_model!r} is not `none`, `bedrock:<id>` or `openai:<name>`."
    )


def open_models(settings: Settings) -> tuple[ports.Embedder | None, ports.LanguageModel | None]:
    """The models alone, for a caller that brings its own backend."""
    aws = aws_clients(settings.language_model_seconds)
    return _embedders(settings, aws)(settings.embedder), _language_model(settings, aws)


def _token_verifier(settings: Settings) -> ports.TokenVerifier | None:
    others = _oidc_verifier(settings)
    if not settings.iam_sign_in:
        return others
    from memsteward.adapters.iam_tokens import IamSignIn, IamVerifier

    return IamVerifier(IamSignIn.model_validate_json(settings.iam_sign_in), others)


def _oidc_verifier(settings: Settings) -> ports.TokenVerifier | None:
    if not settings.oidc_issuer:
        return None
    from memsteward.adapters.oidc import OidcVerifier

    names = {
        "tenant": settings.oidc_tenant_claim,
        "roles": settings.oidc_roles_claim,
        "groups": settings.oidc_groups_claim,
    }
    return OidcVerifier(settings.oidc_issuer, settings.oidc_audiences.replace(",", " ").split(), names)


def _common_parts(settings: Settings, aws: AwsClients) -> dict[str, Any]:
    return {
        "features": FEATURES,
        "default_embedder": settings.embedder,
        "open_embedder": _embedders(settings, aws),
        "open_index": opensearch_indexes(settings),
        "language_model": _language_model(settings, aws),
        "token_verifier": _token_verifier(settings),
        "oidc_issuer": settings.oidc_issuer,
        "embedding_quota": settings.embedding_quota,
        "index_sleeps": settings.search_sleeps,
        "backup_days": settings.backup_days,
    }


def _usage_log(settings: Settings, aws: AwsClients) -> ports.UsageLog | None:
    if not settings.usage_log_groups:
        return None
    from memsteward.adapters.cloudwatch_usage import CloudWatchUsageLog

    return CloudWatchUsageLog(partial(aws, "logs"), settings.usage_log_groups.split(","))


def aws_backend(settings: Settings, aws: AwsClients | None = None) -> Backend:
    from memsteward.adapters.aws_services import EventBridgeEvents, KmsSigner, SqsQueue, StepFunctionsWorkflow
    from memsteward.adapters.dynamo_table import DynamoTable

    aws = aws or aws_clients(settings.language_model_seconds)
    return Backend(
        table=DynamoTable(aws("dynamodb"), settings.control_table, settings.data_table),
        queue=SqsQueue(partial(aws, "sqs"), settings.queue_url),
        workflow=StepFunctionsWorkflow(partial(aws, "stepfunctions"), settings.erasure_machine_arn),
        events=EventBridgeEvents(partial(aws, "events"), settings.event_bus),
        signer=KmsSigner(partial(aws, "kms"), settings.signing_key_arn),
        meter=CloudWatchMeter(),
        search_endpoint=settings.search_url,
        tally=Tally(keeps_counts=False),
        usage_log=_usage_log(settings, aws),
        **_common_parts(settings, aws),
    )


def local_backend(
    settings: Settings, data_dir: Path, queue: ports.JobQueue, workflow: ports.ErasureWorkflow
) -> Backend:
    from memsteward.adapters.file_signer import FileSigner
    from memsteward.adapters.sqlite_table import SqliteTable

    return Backend(
        table=SqliteTable(data_dir / TABLES_FILE),
        queue=queue,
        workflow=workflow,
        events=LoggedEvents(),
        signer=FileSigner(data_dir / "receipt-key.pem"),
        meter=SilentMeter(),
        **_common_parts(settings, aws_clients(settings.language_model_seconds)),
    )
