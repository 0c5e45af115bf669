"""`memsteward memories`."""

from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.commands.forgetting import describe
from memsteward.cli.options import AsJson, AsOf, Groups, Ttl, User, Yes, chosen_groups, connect, json_value
from memsteward.errors import NotFoundError
from memsteward.models.forgetting import Forgotten
from memsteward.models.memories import Memory, MemoryKind, MemorySource

Scope = Annotated[str, typer.Option(help="`user`, `project:<id>` or `org`.")]
memories = typer.Typer(help="Read, write and forget memories.", no_args_is_help=True)


def _state(memory: Memory) -> str:
    states = {"mandatory": memory.mandatory, "disputed": memory.disputed, "unconfirmed": memory.needs_confirmation}
    states["always"] = memory.always
    states["retracted"] = memory.valid_until is not None
    return ", ".join(name for name, holds in states.items() if holds)


@memories.command("list")
def list_memories(user: User = None, group: Groups = None, scope: Scope = "user", as_json: AsJson = False) -> None:
    """List a scope's memories."""
    client = connect(user, group, personal=scope == "user")
    found = sorted(client.paginate(client.list_memories, scope=scope), key=lambda memory: memory.key)
    no_end = "when inactive" if scope == "user" else "never"
    rows = ((m.key, output.brief(m.value), m.kind, m.source, m.expires_at or no_end, _state(m)) for m in found)
    output.print_list(found, as_json, ("key", "value", "kind", "source", "expires", "state"), rows, "No memories.")


@memories.command()
def get(
    key: str,
    user: User = None,
    group: Groups = None,
    scope: Scope = "user",
    as_of: AsOf = None,
    as_json: AsJson = False,
) -> None:
    """Show a memory in full, with its sources."""
    output.print_record(
        connect(user, group, personal=scope == "user").get_memory(key, scope=scope, as_of=as_of), as_json
    )


@memories.command()
def put(
    key: str,
    value: str,
    user: User = None,
    scope: Scope = "user",
    kind: Annotated[MemoryKind | None, typer.Option(help="A new memory is a fact.")] = None,
    always: Annotated[bool | None, typer.Option(help="Put it into every context.")] = None,
    source: Annotated[MemorySource | None, typer.Option(help="`user_explicit` if the user said it.")] = None,
    parse: Annotated[bool, typer.Option("--parse", help="Read VALUE as JSON, not as text.")] = False,
    ttl: Ttl = None,
    mandatory: Annotated[bool | None, typer.Option(help="A shared memory that users cannot override.")] = None,
    group: Annotated[list[str] | None, typer.Option("--group", "-g", help="Who reads a shared memory.")] = None,
    everyone: Annotated[bool, typer.Option("--everyone", help="Open a shared memory to the whole tenant.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a memory, or revise one. A revision keeps the kind, lifetime and readers unless they are given."""
    parsed = json_value(value, "VALUE") if parse else value
    client = connect(user, personal=scope == "user")
    try:
        old = client.get_memory(key, scope=scope)
    except NotFoundError:
        old = None
    memory = client.put_memory(
        key,
        parsed,
        scope=scope,
        kind=kind,
        always=always,
        source=source,
        metadata=old.metadata if old else None,
        ttl_seconds=old.ttl_seconds if old and ttl is None else ttl,
        mandatory=mandatory,
        groups=chosen_groups(group, everyone),
        if_match=old.etag if old else None,
    )
    output.report(memory, as_json, f"Remembered {key}, version {memory.version}.")
    for similar in memory.similar:
        output.warn(f"It may have the same subject as {similar.key}: {output.brief(similar.text)}")


@memories.command()
def history(key: str, user: User = None, group: Groups = None, scope: Scope = "user", as_json: AsJson = False) -> None:
    """List a memory's versions, newest first."""
    client = connect(user, group, personal=scope == "user")
    found = list(client.paginate(client.memory_history, key, scope=scope))
    rows = ((v.version, output.brief(v.value), v.source, v.updated_at, v.valid_from, v.valid_until) for v in found)
    output.print_list(found, as_json, ("version", "value", "source", "written", "from", "until"), rows)


@memories.command()
def reaffirm(key: str, user: User = None, scope: Scope = "user", as_json: AsJson = False) -> None:
    """Confirm that a memory still holds. This renews it and ends a dispute."""
    memory = connect(user, personal=scope == "user").reaffirm_memory(key, scope=scope)
    output.report(memory, as_json, f"Reaffirmed {key}.")


@memories.command()
def pin(
    key: str,
    user: User = None,
    scope: Scope = "user",
    undo: Annotated[bool, typer.Option("--undo", help="Unpin it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put a memory in every context."""
    memory = connect(user, personal=scope == "user").pin_memory(key, always=not undo, scope=scope)
    output.report(memory, as_json, f"Unpinned {key}." if undo else f"Pinned {key}.")


@memories.command()
def dispute(
    key: str, user: User = None, scope: Scope = "user", reason: str | None = None, as_json: AsJson = False
) -> None:
    """Withhold a memory until it is revised or reaffirmed."""
    memory = connect(user, personal=scope == "user").dispute_memory(key, scope=scope, reason=reason)
    output.report(memory, as_json, f"{key} is withheld from search and context.")


@memories.command()
def forget(key: str, user: User = None, scope: Scope = "user", yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a memory, with its history."""
    client = connect(user, personal=scope == "user")
    memory = client.get_memory(key, scope=scope)
    output.confirm(f"Forget {key} ({output.brief(memory.value, 60)}) and its history?", yes)
    # The offer quotes conversations, which the role `privacy` reads only in an export.
    if scope == "user" and not {"agent", "user"}.isdisjoint(client.whoami().roles):
        outcome = client.forget_and_offer(key, if_match=memory.etag)
    else:
        client.forget_memory(key, scope=scope, if_match=memory.etag)
        outcome = Forgotten(key=key)
    found = outcome.model_dump(mode="json", exclude={"key"}, exclude_defaults=True)
    output.report({"forgotten": key, **found}, as_json, "\n".join([f"Forgot {key}.", *describe(outcome)]))
