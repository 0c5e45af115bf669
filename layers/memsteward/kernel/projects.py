"""Who reaches a project. Every way to what a project shares asks here."""

from collections.abc import Collection

from memsteward.errors import ForbiddenError, ThrottledError
from memsteward.kernel import owners
from memsteward.kernel.call import Call
from memsteward.kernel.purge import is_empty
from memsteward.kernel.records import Area, Record, changed, load
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.models.admin import MembersWrite

# The tenant's item must stay small enough for every request to read it.
_MOST_ENDED_GIVERS = 5000


class ProjectRecord(Record):
    KIND = "project"

    id: str
    groups: list[str]
    members_write: MembersWrite = "none"
    version: int = 1


class RecheckContributions(Job):
    """Takes back what a user gave to projects and has forgotten, or gave under a consent that has ended."""

    KIND = "recheck_contributions"


class DropLearntEntries(Job):
    """Deletes what learning wrote into a user's own notebooks under a consent that has ended."""

    KIND = "drop_learnt_entries"


def projects_area(call: Call) -> Area:
    return call.areas.shared.within("projects")


def members_write(call: Call, project_ref: str) -> MembersWrite:
    stored = load(call.table, ProjectRecord, projects_area(call).key(project_ref))
    return stored.record.members_write if stored else "none"


def contributions_in(user_partition: Area) -> Area:
    return owners.pointers(user_partition).within("contribution")


def contributions_area(call: Call) -> Area:
    return contributions_in(call.areas.user_partition)


def own_notebooks_area(call: Call) -> Area:
    return call.areas.user_partition.within("notebooks")


def giver(call: Call) -> str:
    """Names the user's generation and their present grant of consent. What they give is served while both last."""
    grant = call.root.grant("memories", call.tenant)
    return f"{call.root.generation}-{grant.id if grant else ''}"


def hide_gifts(transaction: Transaction, ended: str) -> None:
    """Hide all that the user gave under a generation or a `giver`, however much it is, until it is taken back."""
    call = transaction.call
    if not call.root.has_given:
        return
    if len(call.tenant.ended_givers) >= _MOST_ENDED_GIVERS:
        raise ThrottledError("Earlier erasures are still taking back project memories. Retry in a moment.")
    transaction.update(call.fence.stored_tenant, changed(call.tenant, ended_givers=[*call.tenant.ended_givers, ended]))


def note_taken_back(call: Call, givers: Collection[str]) -> None:
    def plan(transaction: Transaction) -> None:
        left = [ended for ended in call.tenant.ended_givers if ended not in givers]
        transaction.update(call.fence.stored_tenant, changed(call.tenant, ended_givers=left))

    if givers:
        transact(call, "shared", plan)
        call.fence.reload()


def ended_givers_in(call: Call, generation: str) -> set[str]:
    return {ended for ended in call.tenant.ended_givers if ended.partition("-")[0] == generation}


def after_consent_ended(transaction: Transaction) -> None:
    call = transaction.call
    if call.root.has_given:
        transaction.enqueue(RecheckContributions(), "all")
    if not is_empty(call.table, own_notebooks_area(call)):
        transaction.enqueue(DropLearntEntries(), "all")


def needs_grant(call: Call) -> bool:
    """A person's own credential does. An agent is trusted to say which project applies, and a maintainer edits all."""
    return call.caller.principal.user_ref is not None and not call.caller.has_role("maintainer")


def reaches(call: Call, project_ref: str) -> bool:
    if not needs_grant(call):
        return True
    if any(call.tenant.ref("project", project) == project_ref for project in call.caller.principal.projects):
        return True
    if not call.caller.groups:
        return False
    stored = load(call.table, ProjectRecord, projects_area(call).key(project_ref))
    return stored is not None and not call.caller.groups.isdisjoint(stored.record.groups)


def reaches_scope(call: Call, scope: str) -> bool:
    """The same for a memory's scope. Only `project:<id>` needs a grant."""
    kind, _, project = scope.partition(":")
    return kind != "project" or reaches(call, call.tenant.ref("project", project))


def granted_ref(call: Call, project: str) -> str:
    """The ref of a project that a request names. The refusal does not tell whether the project exists."""
    project_ref = call.tenant.ref("project", project)
    if not reaches(call, project_ref):
        raise ForbiddenError(
            "This credential has no grant for that project. Make the key with `projects`, "
            "or have a maintainer give the project one of your groups."
        )
    return project_ref
