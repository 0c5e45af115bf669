"""The application: every way in asks it to authorise, validate and dispatch an operation."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, get_type_hints

from pydantic import TypeAdapter, ValidationError

from memsteward import jsontext
from memsteward.agentcore.routes import AGENTCORE_ROUTES
from memsteward.errors import InvalidRequestError
from memsteward.features.access import authentication, authorisation
from memsteward.kernel import activity, usage
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.caller import Caller, Principal
from memsteward.kernel.conditions import NO_CONDITIONS, Conditions
from memsteward.kernel.witness import until_consistent
from memsteward.models.common import invalid
from memsteward.routes import ROUTES

# Every package with a `declaration.py`.
FEATURES = (
    "memsteward.kernel",
    "memsteward.features.access",
    "memsteward.features.sessions",
    "memsteward.features.claims",
    "memsteward.features.summaries",
    "memsteward.features.memories",
    "memsteward.features.episodes",
    "memsteward.features.documents",
    "memsteward.features.notebooks",
    "memsteward.features.store",
    "memsteward.features.checkpoints",
    "memsteward.workflows.transcript",
    "memsteward.workflows.context",
    "memsteward.workflows.chat",
    "memsteward.workflows.search",
    "memsteward.workflows.learning",
    "memsteward.workflows.forgetting",
    "memsteward.workflows.erasure",
    "memsteward.workflows.holds",
    "memsteward.workflows.reindex",
    "memsteward.agentcore",
)
_ROUTES = ROUTES | AGENTCORE_ROUTES

Arguments = Mapping[str, Any]


class Parameter(NamedTuple):
    annotation: Any
    adapter: TypeAdapter[Any]
    # `inspect.Parameter.empty` for one that must be given.
    default: Any

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


class Operation:
    """A feature's function. Its signature is its contract, and its docstring goes into the OpenAPI file.

    It takes the `Call` (for a public route, the `Backend`), then the path's parameters, `body`, and the query's.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        hints = get_type_hints(function, include_extras=True)
        _, *parameters = inspect.signature(function).parameters.values()
        self.function, self.returns = function, hints["return"]
        self.parameters = {p.name: Parameter(hints[p.name], TypeAdapter(hints[p.name]), p.default) for p in parameters}

    def validate(self, arguments: Arguments) -> dict[str, Any]:
        if unknown := arguments.keys() - self.parameters.keys():
            raise InvalidRequestError(f"{jsontext.readable(min(unknown))[:200]}: unknown argument")
        values: dict[str, Any] = {}
        faults: list[dict[str, Any]] = []
        for name, parameter in self.parameters.items():
            if name in arguments:
                try:
                    values[name] = parameter.adapter.validate_python(arguments[name])
                except ValidationError as error:
                    faults += [{**fault, "loc": (name, *fault["loc"])} for fault in error.errors()]
            elif parameter.required:
                faults.append({"loc": (name,), "type": "missing", "msg": "Field required"})
        if faults:
            raise invalid(faults)
        return values


@cache
def find_operation(name: str) -> Operation:
    """Only its own module is imported, so a Lambda function loads no more than it serves."""
    route = _ROUTES[name]
    return Operation(getattr(import_module(f"memsteward.{route.package}.{route.module}"), name))


class Application:
    """It is safe to share between threads, and several can live in one process."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def authenticate(self, authorization: str) -> Principal:
        """What the value of an `Authorization` header says."""
        return authentication.authenticate(self.backend, authorization)

    def identify(
        self, principal: Principal, user: str | None = None, groups: Iterable[str] = (), agent: str | None = None
    ) -> Caller:
        """The caller that a credential is when it acts for this user and these groups, on this agent's data."""
        usage.charge_to(principal.tenant_id)
        return authorisation.identify(self.backend, principal, user, frozenset(groups), agent)

    def invoke(
        self,
        operation: str,
        caller: Caller | None,
        arguments: Arguments | Callable[[], Arguments],
        conditions: Conditions = NO_CONDITIONS,
    ) -> Any:
        """Run an operation of the route table. A public one needs no caller.

        Who is asking is checked before what they ask. So that this also holds for arguments that have
        yet to be parsed, they may be given as a function.
        """
        route, found = _ROUTES[operation], find_operation(operation)
        first = self.backend if route.public else authorisation.open_call(self.backend, caller, route, conditions)
        if isinstance(first, Call):
            limit = first.tenant.requests_per_minute if route.may_be_limited else None
            self.backend.tally.admit(first.tenant.id, first.now, limit)
        if isinstance(first, Call) and first.root.needs_upgrade:
            # Imported here, so that a function that never meets such a user does not load it.
            from memsteward.features.memories.upgrade_marks import upgrade_user

            upgrade_user(first)
        values = found.validate(arguments() if callable(arguments) else arguments)
        if route.recalls and isinstance(first, Call):
            activity.note_recall(first)
        return until_consistent(lambda: found.function(first, **values))
