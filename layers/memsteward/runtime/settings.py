"""A deployment's configuration. On AWS each field is the environment variable `MEMSTEWARD_<FIELD>`."""

import os
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

ENVIRONMENT_PREFIX = "MEMSTEWARD_"


class Settings(BaseModel, frozen=True):
    # The DynamoDB table of tenants, keys and erasures.
    control_table: str = ""
    # The DynamoDB table of content.
    data_table: str = ""
    # The SQS queue of background jobs.
    queue_url: str = ""
    # The state machine that runs erasures.
    erasure_machine_arn: str = ""
    # The EventBridge bus for deletion requests and announcements.
    event_bus: str = ""
    # The KMS key that signs receipts.
    signing_key_arn: str = ""
    # Where documents are indexed. `serverless` and `domain` are signed with SigV4; `plain` is an OpenSearch that needs
    # no signature.
    search_kind: Literal["none", "embedded", "plain", "domain", "serverless"] = "none"
    # The address of that OpenSearch.
    search_url: str = ""
    # Whether it sleeps when idle. The table then keeps a searchable copy of each document.
    search_sleeps: bool = False
    # `none`, `onnx:<Hugging Face repository or folder>` or `bedrock:<model id>@<dimensions>`.
    embedder: str = "none"
    # The requests a minute that Bedrock allows for it, of which background work takes half; 0 for no limit.
    embedding_quota: int = 0
    # `none`, `bedrock:<model id>` or `openai:<model>`, the last with the two settings below.
    language_model: str = "none"
    # The address of an OpenAI-compatible server.
    language_model_url: str = "https://api.openai.com/v1"
    # That server's key, if it needs one.
    language_model_key: str = ""
    # How long an answer of the language model may take. A stack gives its worker minutes, and a request seconds.
    language_model_seconds: int = 600
    # How long the table's backups and the index's snapshots keep erased data.
    backup_days: int = 0
    # The issuer whose JWTs are accepted beside keys.
    oidc_issuer: str = ""
    # The audiences that a JWT may have, comma-separated.
    oidc_audiences: str = ""
    # The claim that names the tenant.
    oidc_tenant_claim: str = "tenant"
    # The claim that lists the roles.
    oidc_roles_claim: str = "roles"
    # The claim that lists the groups.
    oidc_groups_claim: str = "groups"
    # The log groups from which usage is added up, comma-separated. Only the sweep has them.
    usage_log_groups: str = ""
    # An `IamSignIn` as JSON. Only the authorizer has it.
    iam_sign_in: str = ""

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        names = {field: ENVIRONMENT_PREFIX + field.upper() for field in cls.model_fields}
        return cls.model_validate({f: environment[name] for f, name in names.items() if name in environment})
