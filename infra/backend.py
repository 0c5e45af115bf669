"""The whole backend as one construct."""

from collections.abc import Sequence

from aws_cdk import SecretValue, Stack
from aws_cdk import aws_iam as iam
from constructs import Construct

from memsteward.adapters.iam_tokens import IamGrant
from memsteward.runtime.settings import ENVIRONMENT_PREFIX, Settings

from .agentcore import agentcore_url
from .alarms import Alarms
from .api import Api
from .bedrock import Models
from .bundle import Bundle
from .bus import Bus
from .compute import Compute
from .dashboard import Dashboard
from .encryption import Encryption
from .erasure import Erasure
from .grants import GRANTS
from .jobs import Jobs
from .options import Options
from .search import Search
from .sign_in import SignIn
from .signals import NAMESPACE, Signals
from .storage import Storage


class Memsteward(Construct):
    """memsteward's API, storage, background work and monitoring, for any stack."""

    def __init__(
        self,
        scope: Construct,
        construct_id: str,
        *,
        options: Options | None = None,
        bundle: Bundle | None = None,
    ) -> None:
        super().__init__(scope, construct_id)
        self.options = options = options or Options()
        # For what has to be named: unique to this construct, and within OpenSearch's 32 characters.
        self.name = name = f"memsteward-{options.stage}-{self.node.addr[2:8]}"

        self.encryption = Encryption(self, "Encryption", customer_key=options.customer_key)
        key = self.encryption.key
        self.models = Models(self, "Models", options=options)
        self.storage = Storage(self, "Storage", options=options, key=key)
        self.search = Search(self, "Search", name=name, options=options, key=key)
        self.jobs = Jobs(self, "Jobs", key=key)
        self.erasure = Erasure(self, "Erasure", name=name, options=options)
        self.events = Bus(self, "Events", name=name, key=key)

        self.environment = self._environment()
        self.compute = Compute(
            self,
            "Compute",
            names=[each for each in GRANTS if each != "agentcore" or options.agentcore_api],
            bundle=bundle or Bundle.build(tracing=bool(options.traces_endpoint)),
            environment=self.environment | self._tracing(),
            log_days=options.log_days,
            key=key,
        )
        self.api = Api(self, "Api", name=name, functions=self.compute.functions, options=options, key=key)
        agentcore = self.compute.functions.get("agentcore")
        self.agentcore_url = agentcore_url(agentcore, options.agentcore_concurrency) if agentcore else None
        self._sign_in = SignIn(self.compute.functions["authorizer"], options.iam_issuer, self.api.http_api.api_endpoint)
        for grant in options.iam_roles:
            self._sign_in.add(grant)
        self._grant()
        self._connect_triggers()

        signals = self._signals()
        self.alarms = Alarms(self, "Alarms", signals=signals, emails=options.alarm_emails)
        self.dashboard = Dashboard(self, "Dashboard", signals=signals, alarms=self.alarms.alarms)

    @property
    def outputs(self) -> dict[str, str]:
        """What `memsteward --stack NAME` looks for among a stack's outputs."""
        return {
            "Url": self.api.http_api.api_endpoint,
            "EventBus": self.events.bus.event_bus_name,
            "Settings": Stack.of(self).to_json_string(self.environment),
            **({"AgentCoreUrl": self.agentcore_url} if self.agentcore_url else {}),
        }

    def grant_sign_in(
        self,
        role: iam.IRole,
        *,
        tenant: str,
        roles: Sequence[str] = ("agent",),
        groups: Sequence[str] = (),
        agent: str | None = None,
    ) -> iam.Grant:
        """Let an IAM role use the API without a key, as a key with these fields would.

        If the role's stack refers to this one, import the role by a fixed name, so that the two stacks do not depend
        on each other.
        """
        fields = {"arn": role.role_arn, "tenant": tenant, "roles": roles, "groups": groups, "agent": agent}
        self._sign_in.add(IamGrant.model_validate(fields))
        return self._sign_in.allow_tokens(role)

    def _environment(self) -> dict[str, str]:
        options = self.options
        settings = Settings(
            control_table=self.storage.control.table_name,
            data_table=self.storage.data.table_name,
            queue_url=self.jobs.queue.queue_url,
            erasure_machine_arn=self.erasure.machine_arn,
            event_bus=self.events.bus.event_bus_name,
            signing_key_arn=self.erasure.signing_key.key_arn,
            search_kind=self.search.kind,
            search_url=self.search.url,
            search_sleeps=self.search.kind == "serverless" and options.search_min_ocu == 0,
            embedder=options.embedder,
            embedding_quota=options.embedding_quota,
            language_model=self.models.language_model,
            backup_days=options.backup_days,
            oidc_issuer=options.oidc_issuer,
            oidc_audiences=",".join(options.oidc_audiences),
            oidc_tenant_claim=options.oidc_tenant_claim,
            oidc_roles_claim=options.oidc_roles_claim,
            oidc_groups_claim=options.oidc_groups_claim,
        )
        return {
            **{ENVIRONMENT_PREFIX + field.upper(): str(value) for field, value in settings},
            "POWERTOOLS_SERVICE_NAME": self.name,
            "POWERTOOLS_METRICS_NAMESPACE": NAMESPACE,
        }

    def _tracing(self) -> dict[str, str]:
        """These stay out of the outputs, since the headers hold a key."""
        options = self.options
        if not options.traces_endpoint:
            return {}
        # An answer waits for its spans to be sent, so a collector that is down may cost only a second.
        variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": options.traces_endpoint, "OTEL_EXPORTER_OTLP_TIMEOUT": "1"}
        if options.traces_headers_secret:
            headers = SecretValue.secrets_manager(options.traces_headers_secret)
            variables["OTEL_EXPORTER_OTLP_HEADERS"] = headers.unsafe_unwrap()
        return variables | {"OTEL_SERVICE_NAME": self.name}

    def _grant(self) -> None:
        roles = [(role, GRANTS[name]) for name, role in self.compute.roles.items()]
        for role, can in roles:
            for part in (self.encryption, self.storage, self.models, self.jobs, self.erasure, self.events):
                part.grant(role, can)
        self.search.grant(roles)

    def _connect_triggers(self) -> None:
        functions, roles, options = self.compute.functions, self.compute.roles, self.options
        self.jobs.deliver_to(functions["worker"], roles["worker"], options.worker_concurrency)
        self.jobs.schedule(functions["retention_sweep"])
        self.compute.add_up_usage_in("retention_sweep")
        self.erasure.run_with(functions["erasure_steps"])
        self.events.deliver_deletions_to(functions["deletion_events"], options.deletion_sources)

    def _signals(self) -> Signals:
        return Signals(
            service=self.name,
            api=self.api.http_api,
            tables={"control": self.storage.control, "data": self.storage.data},
            queue=self.jobs.queue,
            dead_jobs=self.jobs.dead_letters,
            dead_deletions=self.events.dead_letters,
            machine=self.erasure.machine,
            log_groups=[function.log_group.log_group_name for function in self.compute.functions.values()],
            agentcore=self.compute.functions.get("agentcore"),
            search_units=self.search.capacity_units,
        )
