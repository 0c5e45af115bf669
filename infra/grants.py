"""What each function may do. The constructs turn these into policy statements."""

from enum import Flag, auto

from memsteward.routes import HTTP_FUNCTIONS


class Can(Flag):
    READ_CONTROL = auto()
    WRITE_CONTROL = auto()
    READ_DATA = auto()
    # With the checks on control items that fence a write, and the queue for the jobs that it leaves.
    WRITE_DATA = auto()
    # A user's first write makes their root in the control table, and their activity and deletes are noted there.
    CREATE_USERS = auto()
    # The audit trail is in the control table, and notes each user whom the role `support` opens.
    AUDIT = auto()
    DELETE_IN_BULK = auto()
    LIST_DUE = auto()
    # Usage is added up from the log.
    READ_LOGS = auto()
    EMBED = auto()
    GENERATE = auto()
    READ_INDEX = auto()
    WRITE_INDEX = auto()
    READ_PUBLIC_KEY = auto()
    SIGN = auto()
    START_ERASURE = auto()
    PUBLISH = auto()
    # Lambda sends a failed event to its queue with the function's own role.
    DEAD_LETTER = auto()


_READ = Can.READ_CONTROL | Can.READ_DATA
_DEFAULT = _READ | Can.WRITE_DATA | Can.CREATE_USERS
_WRITE_BOTH = _READ | Can.WRITE_DATA | Can.WRITE_CONTROL
_RETRIEVAL = _DEFAULT | Can.EMBED | Can.READ_INDEX
_ACCEPT_ERASURES = _WRITE_BOTH | Can.START_ERASURE
_PURGE = _WRITE_BOTH | Can.DELETE_IN_BULK | Can.READ_INDEX | Can.WRITE_INDEX

_HTTP = {
    "sessions": _DEFAULT | Can.AUDIT | Can.GENERATE,
    # Learning on request embeds the new turns, to choose among many known memories.
    "memories": _WRITE_BOTH | Can.GENERATE | Can.EMBED,
    "documents": _WRITE_BOTH,
    "retrieval": _RETRIEVAL | Can.AUDIT,
    "privacy": _ACCEPT_ERASURES | Can.READ_PUBLIC_KEY,
    "admin": _WRITE_BOTH,
    # A store search embeds its query.
    "frameworks": _DEFAULT | Can.EMBED,
    "mcp": _RETRIEVAL,
    # It serves static files.
    "panel": Can(0),
}

GRANTS: dict[str, Can] = {
    **{name: _HTTP.get(name, _DEFAULT) for name in HTTP_FUNCTIONS},
    "authorizer": Can.READ_CONTROL,
    # Creating a memory resource changes the tenant's lifetimes.
    "agentcore": _WRITE_BOTH | Can.EMBED,
    # It sends the events of consent and holds, and starts the erasures that waited for a release.
    "worker": _PURGE | Can.EMBED | Can.GENERATE | Can.PUBLISH | Can.START_ERASURE,
    "erasure_steps": _PURGE | Can.SIGN | Can.READ_PUBLIC_KEY | Can.PUBLISH,
    "deletion_events": Can.READ_CONTROL | Can.WRITE_CONTROL | Can.START_ERASURE | Can.PUBLISH | Can.DEAD_LETTER,
    "retention_sweep": _WRITE_BOTH | Can.LIST_DUE | Can.START_ERASURE | Can.READ_LOGS,
}
