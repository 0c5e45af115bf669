"""What an operator can choose. Each field is also a CDK context key, and its comment goes into the reference."""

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
    # The stack is `memsteward-<stage>`. Up to 12 lower-case letters and digits.
    stage: str = Field(default="prod", pattern=r"^[a-z][a-z0-9]{0,11}$")

    # Where documents are indexed: in an OpenSearch Serverless NextGen collection that sleeps when idle, a managed
    # `domain`, an `existing` one of either kind, or nowhere. The functions run outside a VPC, so the endpoint is
    # public, and takes only signed requests from the roles that were granted it. With `none`, documents can be stored
    # and approved but are never `indexed`. Changing this deletes the stack's old collection or domain. Before changing
    # to `none`, delete the documents: an erasure fails while it cannot check an index that held the user's passages.
    # After any other change, the next sweep indexes every document at the new endpoint. If the old one was your own,
    # delete its `passages-*` indexes yourself.
    search: Literal["serverless", "domain", "existing", "none"] = "serverless"
    # The collection's least capacity. At 0 it sleeps after ten idle minutes. It is woken by a search or context of a
    # tenant whose library is large, by approving or removing a document, by `doctor`, by a tenant's deletion, and by
    # the erasure of a user whom a document names. 2 keeps it awake, and is billed all month. A library is small up
    # to 2,400 read units, and always up to 2,000 passages.
    search_min_ocu: int = Field(default=0, ge=0)
    # The collection's greatest capacity: 2, 4, 8 or a multiple of 16.
    search_max_ocu: int = Field(default=4, ge=2)
    # The domain's type of instance. AWS advises against `t3.small.search` in production.
    search_instance_type: str = "m7g.medium.search"
    # The domain's number of instances. An even number spans two zones.
    search_instances: int = Field(default=1, ge=1)
    # The gp3 storage of each instance.
    search_volume_gb: int = Field(default=20, ge=10)
    # With `existing`, the endpoint, which must be reachable from outside a VPC. Two deployments must not share one,
    # because their indexes have the same names.
    search_url: str = ""
    # With `existing`, its ARN. The stack grants the IAM side only. On a collection, or a domain with fine-grained
    # access control, also let the roles of the functions that search (`retrieval` and `mcp`) read the indexes
    # `passages*`, and those of `worker` and `erasure_steps` read, write, create and delete them.
    search_arn: str = ""
    # The ARNs of IAM roles that may query the collection, as `memsteward reindex --canaries` does. A collection refuses
    # even an administrator whom its access policy does not name. Such a role can read every tenant's passages, and also
    # needs `aoss:APIAccessAll` and the embedding models in IAM.
    search_operators: Names = ()
    # How long the index's snapshots keep erased passages. A receipt's `backups_lapse_at` counts the longer of this and
    # `recovery_days`. A domain keeps 14 days. AWS states no period for Serverless, so ask, and set this to the answer.
    search_snapshot_days: int = Field(default=14, ge=0)

    # The model and dimensions for a new deployment, or `none` for keywords alone. Titan v2 has 256, 512 or 1024
    # dimensions, and takes one text a request. `bedrock:cohere.embed-v4:0@512` (also through `us.`, `eu.` or `global.`)
    # has those or 1536, and `cohere.embed-english-v3` and `cohere.embed-multilingual-v3` have 1024. Cohere's take 96
    # texts a request, and must first be enabled in AWS Marketplace. Synthesis refuses the default in a Region that AWS
    # does not list for it; a model that you name is not checked.
    embedder: str = Field(
        default="bedrock:amazon.titan-embed-text-v2:0@512", pattern=rf"^(none|bedrock:{_MODEL_ID}@\d+)$"
    )
    # The requests a minute that Bedrock allows your account for that model (`L-26C560CE` in Service Quotas for Titan
    # v2). The default is the lowest that accounts report. Background work takes half. The first query to a new model
    # makes 20 more requests to Titan, once for the deployment, to measure its similarities.
    embedding_quota: int = Field(default=60, ge=2)
    # Further model ids that the functions may call. Grant both the old and the new one before `memsteward reindex`
    # switches between them.
    extra_embedding_models: Annotated[tuple[ModelId, ...], BeforeValidator(_split_commas)] = ()
    # `bedrock:<model or inference profile id>` for summaries and learning, or `none`. Empty means Nova 2 Lite, through
    # the `us.`, `eu.` or `jp.` inference profile of the stack's Region. London has none, and gets Nova Lite within
    # the Region. Elsewhere, and in Zurich and Osaka, you must set it, because a `global.` profile may process
    # conversations anywhere and is never chosen for you.
    language_model: str = Field(default="", pattern=rf"^(|none|bedrock:{_MODEL_ID})$")

    # `create`, or the ARN of a KMS key, for the tables, queues, log groups and document index. The state machine, the
    # bus and the alarm topic keep each service's own key. A collection's key cannot be changed later. `create` makes a
    # rotating key. Your own must allow IAM policies in the account to grant its use, `logs.<region>.amazonaws.com` to
    # encrypt and decrypt, and `events.amazonaws.com` to call `kms:Decrypt` and `kms:GenerateDataKey` for the
    # dead-letter queue.
    customer_key: str = ""
    # Days of point-in-time recovery. Erased data stays in backups this long.
    recovery_days: int = Field(default=7, ge=1, le=35)
    # A restored data table to use in place of the stack's own.
    restored_data_table: str = Field(default="", pattern=r"^([A-Za-z0-9_.-]{3,255})?$")
    # How long logs are kept.
    log_days: int = 30

    # Requests a second for each route. All tenants share them.
    throttle_rate: int = Field(default=200, ge=1)
    # The burst for each route.
    throttle_burst: int = Field(default=400, ge=1)
    # The origins whose pages may call the API.
    cors_origins: Names = ()
    # The issuer whose JWTs are accepted beside keys.
    oidc_issuer: str = ""
    # The audiences that a JWT may have.
    oidc_audiences: Names = ()
    # The claim that names the tenant.
    oidc_tenant_claim: str = "tenant"
    # The claim that lists the roles. A token without a known role acts as `user`.
    oidc_roles_claim: str = "roles"
    # The claim that lists the groups.
    oidc_groups_claim: str = "groups"
    # The account's `IssuerIdentifier` for STS's outbound tokens, which lets IAM roles sign in.
    iam_issuer: str = ""
    # The roles that sign in, each as `{arn, tenant, roles, groups, agent}`. Allow each `sts:GetWebIdentityToken`
    # yourself, with `sts:IdentityTokenAudience` limited to the stack's `Url`. They must be in the issuer's account,
    # each signs in to one tenant, and about a dozen fit. A grant names the tenant and the role, so it also holds for
    # one that is made again under the same name. API Gateway honours a role for 60 seconds after you remove it.
    iam_roles: Annotated[tuple[IamGrant, ...], BeforeValidator(_from_json)] = ()

    # Also serve AgentCore Memory's API, at a function URL that is the output `AgentCoreUrl`.
    agentcore_api: bool = False
    # The most AgentCore requests at once. Your account's Lambda quota must have room to reserve that many.
    agentcore_concurrency: int = Field(default=20, ge=1)

    # The event sources whose `DeletionRequested` starts an erasure.
    deletion_sources: Names = Field(default=("memsteward.deletions",), min_length=1)
    # Retries of a failed erasure step.
    erasure_retries: int = Field(default=6, ge=1)
    # The first pause between them, which then doubles.
    erasure_retry_seconds: int = Field(default=5, ge=1)
    # The most workers at once, which also limits calls to Bedrock.
    worker_concurrency: int = Field(default=10, ge=2, le=1000)
    # Addresses to subscribe to the alarm topic. Without a subscriber, alarms reach nobody.
    alarm_emails: Names = ()
    # The OTLP/HTTP address of a collector or a vendor, without `/v1/traces`. It adds a layer with OpenTelemetry, and
    # each function then sends its spans before it answers. It must be reachable from outside a VPC.
    traces_endpoint: str = ""
    # The name or ARN of a Secrets Manager secret that holds that address's headers, as `name=value,name=value`. The
    # deployment copies them into the functions' environment.
    traces_headers_secret: str = ""

    @classmethod
    def from_context(cls, context: Mapping[str, object]) -> Self:
        """CDK's own keys all hold punctuation, so any other key is ours, and a misspelt one is refused."""
        try:
            return cls.model_validate({key: value for key, value in context.items() if key.isidentifier()})
        except ValidationError as error:
            problems = [": ".join([*map(str, each["loc"][:1]), each["msg"]]) for each in error.errors()]
            raise ValueError(f"Bad CDK context (see docs/reference/cdk.md). {'; '.join(problems)}") from None

    @property
    def given(self) -> str:
        """As JSON, the options that were not left to their defaults."""
        return self.model_dump_json(exclude_unset=True)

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
    def _check_traces(self) -> Self:
        problem = "traces_endpoint is an http or https URL, without /v1/traces"
        _require(r"|https?://(?!\S*/v1/traces/?$)\S+", self.traces_endpoint, problem)
        if self.traces_headers_secret and not self.traces_endpoint:
            raise ValueError("traces_headers_secret needs traces_endpoint")
        return self

    @model_validator(mode="after")
    def _check_oidc(self) -> Self:
        if bool(self.oidc_issuer) != bool(self.oidc_audiences):
            raise ValueError("give both oidc_issuer and oidc_audiences, or neither")
        _require(r"|https://\S+", self.oidc_issuer, "oidc_issuer is an https URL")
        return self
