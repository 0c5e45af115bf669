"""What an operator can choose. Each field is also a CDK context key; docs/deploying.md describes them."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from aws_cdk import Token
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator, model_validator

from memsteward.adapters.iam_tokens import IamGrant

# The periods that CloudWatch Logs accepts.
LOG_DAYS = (1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3653)
_MODEL_ID = r"[a-z][\w.:-]+"
_KEY_ARN = r"arn:[\w-]+:kms:[\w-]+:\d{12}:key/[\w-]+"
_SEARCH_ARN = r"arn:[\w-]+:(es:[\w-]+:\d{12}:domain|aoss:[\w-]+:\d{12}:collection)/[\w-]+"


def _split_commas(value: object) -> object:
    """The command line gives every context value as text."""
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _from_json(value: object) -> object:
    return json.loads(value) if isinstance(value, str) else value


def _require(pattern: str, value: str, problem: str) -> None:
    if not Token.is_unresolved(value) and not re.fullmatch(pattern, value):
        raise ValueError(problem)


Names = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]
ModelId = Annotated[str, Field(pattern=f"^{_MODEL_ID}$")]


class Options(BaseModel, frozen=True, extra="forbid"):
    stage: str = Field(default="prod", pattern=r"^[a-z][a-z0-9]{0,11}$")

    search: Literal["serverless", "domain", "existing", "none"] = "serverless"
    search_min_ocu: int = Field(default=0, ge=0)
    search_max_ocu: int = Field(default=4, ge=2)
    search_instance_type: str = "t3.small.search"
    search_instances: int = Field(default=1, ge=1)
    search_volume_gb: int = Field(default=20, ge=10)
    search_url: str = ""
    search_arn: str = ""
    search_operators: Names = ()
    search_snapshot_days: int = Field(default=14, ge=0)

    embedder: str = Field(
        default="bedrock:amazon.titan-embed-text-v2:0@512", pattern=rf"^(none|bedrock:{_MODEL_ID}@\d+)$"
    )
    # The lowest quota that accounts report for Titan.
    embedding_quota: int = Field(default=60, ge=2)
    extra_embedding_models: Annotated[tuple[ModelId, ...], BeforeValidator(_split_commas)] = ()
    # Empty means Nova 2 Lite, through the inference profile of the stack's own geography.
    language_model: str = Field(default="", pattern=rf"^(|none|bedrock:{_MODEL_ID})$")

    customer_key: str = ""
    recovery_days: int = Field(default=7, ge=1, le=35)
    restored_data_table: str = Field(default="", pattern=r"^([A-Za-z0-9_.-]{3,255})?$")
    log_days: int = 30

    throttle_rate: int = Field(default=200, ge=1)
    throttle_burst: int = Field(default=400, ge=1)
    cors_origins: Names = ()
    oidc_issuer: str = ""
    oidc_audiences: Names = ()
    oidc_tenant_claim: str = "tenant"
    oidc_roles_claim: str = "roles"
    oidc_groups_claim: str = "groups"
    iam_issuer: str = ""
    iam_roles: Annotated[tuple[IamGrant, ...], BeforeValidator(_from_json)] = ()

    deletion_sources: Names = Field(default=("memsteward.deletions",), min_length=1)
    erasure_retries: int = Field(default=6, ge=1)
    erasure_retry_seconds: int = Field(default=5, ge=1)
    worker_concurrency: int = Field(default=10, ge=2, le=1000)
    alarm_emails: Names = ()

    @classmethod
    def from_context(cls, context: Mapping[str, object]) -> Self:
        """CDK's own keys all hold punctuation, so any other key is ours, and a misspelt one is refused."""
        try:
            return cls.model_validate({key: value for key, value in context.items() if key.isidentifier()})
        except ValidationError as error:
            problems = [": ".join([*map(str, each["loc"][:1]), each["msg"]]) for each in error.errors()]
            raise ValueError(f"Bad CDK context (see docs/deploying.md). {'; '.join(problems)}") from None

    @property
    def backup_days(self) -> int:
        return max(self.recovery_days, 0 if self.search == "none" else self.search_snapshot_days)

    @field_validator("search_min_ocu", "search_max_ocu")
    @classmethod
    def _check_capacity(cls, units: int) -> int:
        # CloudFormation's schema takes any number, and the deployment then fails.
        if units not in (2, 4, 8) and units % 16:
            raise ValueError("OpenSearch Serverless takes 2, 4, 8 or a multiple of 16")
        return units

    @field_validator("log_days")
    @classmethod
    def _check_log_days(cls, days: int) -> int:
        if days not in LOG_DAYS:
            raise ValueError(f"CloudWatch Logs takes one of {LOG_DAYS}")
        return days

    @field_validator("search_operators")
    @classmethod
    def _check_operators(cls, arns: tuple[str, ...]) -> tuple[str, ...]:
        for arn in arns:
            _require(r"arn:[\w-]+:iam::\d{12}:(role|user)/\S+", arn, "give the ARNs of IAM roles or users")
        return arns

    @field_validator("embedder")
    @classmethod
    def _check_dimensions(cls, spec: str) -> str:
        # Otherwise it deploys, every call is refused, and search runs on keywords alone.
        if "titan-embed-text-v2" in spec and spec.rpartition("@")[2] not in ("256", "512", "1024"):
            raise ValueError("Titan v2 has 256, 512 or 1024 dimensions")
        if "cohere.embed-v4" in spec and spec.rpartition("@")[2] not in ("256", "512", "1024", "1536"):
            raise ValueError("Cohere Embed v4 has 256, 512, 1024 or 1536 dimensions")
        if re.search(r"cohere\.embed-\w+-v3@(?!1024$)", spec):
            raise ValueError("Cohere Embed v3 has 1024 dimensions")
        return spec

    @field_validator("cors_origins")
    @classmethod
    def _check_origins(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        for origin in origins:
            _require(r"\*|[\w+.-]+://[^/\s]+", origin, "write an origin as https://host, with no path or last slash")
        return origins

    @field_validator("customer_key")
    @classmethod
    def _check_key(cls, key: str) -> str:
        _require(f"|create|{_KEY_ARN}", key, "give `create` or the ARN of a KMS key, not an alias")
        return key

    @model_validator(mode="after")
    def _check_search(self) -> Self:
        if self.search_min_ocu > self.search_max_ocu:
            raise ValueError("search_min_ocu is above search_max_ocu")
        if self.search == "existing":
            _require(r"https://\S+", self.search_url, "search=existing needs an https search_url")
            # The ARN says how to sign requests, so it has to be known now and cannot be a token.
            if not re.fullmatch(_SEARCH_ARN, self.search_arn):
                raise ValueError("search=existing needs search_arn, the ARN of a domain or a collection")
        elif self.search_url or self.search_arn:
            raise ValueError("search_url and search_arn need search=existing")
        return self

    @model_validator(mode="after")
    def _check_iam(self) -> Self:
        _require(r"|https://\S+[^/\s]", self.iam_issuer, "iam_issuer is an https URL without a last slash")
        if self.iam_roles and not self.iam_issuer:
            raise ValueError("iam_roles needs iam_issuer")
        for grant in self.iam_roles:
            _require(r"arn:[\w-]+:iam::\d{12}:role/\S+", grant.arn, "each of iam_roles needs the ARN of a role")
        return self

    @model_validator(mode="after")
    def _check_oidc(self) -> Self:
        if bool(self.oidc_issuer) != bool(self.oidc_audiences):
            raise ValueError("give both oidc_issuer and oidc_audiences, or neither")
        _require(r"|https://\S+", self.oidc_issuer, "oidc_issuer is an https URL")
        return self
