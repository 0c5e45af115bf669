"""The route that says which groups reach a project, and whether its members write to it."""

from typing import Any

from memsteward.kernel import audit, deletions
from memsteward.kernel.call import Call
from memsteward.kernel.projects import ProjectRecord, projects_area
from memsteward.kernel.records import changed, load
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.admin import Project, ProjectInput


def show_project(record: ProjectRecord) -> Project:
    return Project(id=record.id, groups=record.groups, members_write=record.members_write, etag=f'"{record.version}"')


def put_project(call: Call, project: str, body: ProjectInput) -> Project:
    """Say which groups reach a project, and whether its members give it memories. A change applies at once.

    A member's memory is at most 4 KB and never mandatory. Even with `direct` it waits for a review if it has `always`
    or would replace a maintainer's. A key with the role `maintainer` always writes as the maintainer in `put_memory`.

    The member's export lists the memory, and their legal hold keeps it. It is taken back when they forget it, delete
    its turn with `cascade`, withdraw consent or are erased. It is not served from that request on, the earlier value
    returns with the purge, and a receipt counts it under `project_memories`. It stays if a second member has stated it,
    or a maintainer has reaffirmed it or written it again; approving its proposal does not count. What a member's
    request to forget only finds on a guess is withheld from every reader, until they restore or delete it.
    """
    ref = call.tenant.ref("project", project)
    key = projects_area(call).key(ref)

    def plan(transaction: Transaction) -> Project:
        stored = load(call.table, ProjectRecord, key)
        call.conditions.check(show_project(stored.record).etag if stored else None)
        before = stored.record if stored else ProjectRecord(id=project, groups=[], version=0)
        record = changed(before, version=before.version + 1, **body.model_dump(exclude_none=True))
        transaction.put(key, record, replaces=stored)
        deletions.note_groups(transaction, key, record.groups)
        audit.note(transaction, "project.changed", ref)
        return show_project(record)

    def replay(_: dict[str, Any]) -> Project:
        stored = load(call.table, ProjectRecord, key)
        assert stored is not None
        return show_project(stored.record)

    return transact(call, "shared", plan, replay)
