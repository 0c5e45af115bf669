"""Listing projects. One exists once it is set up, has shared memories or a shared notebook, or is granted to a key."""

from collections.abc import Iterator

from memsteward.features.access.operations import is_live
from memsteward.features.access.projects import show_project
from memsteward.features.access.records import KeyRecord
from memsteward.features.memories.records import MemoryHead, Scope
from memsteward.features.notebooks.records import NotebookHead
from memsteward.kernel import paging
from memsteward.kernel.call import Call
from memsteward.kernel.projects import ProjectRecord, needs_grant, projects_area
from memsteward.kernel.purge import areas_within
from memsteward.kernel.records import changed, load, scan
from memsteward.models.admin import Project
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing


def _in_use(call: Call) -> Iterator[str]:
    for area in areas_within(call.table, call.areas.shared.within("memories")):
        memory = next(scan(call.table, MemoryHead, area.heads, size=1), None)
        if memory and (project := Scope(memory.record.scope).project):
            yield project
    for area in areas_within(call.table, call.areas.shared.within("notebooks")):
        if notebook := load(call.table, NotebookHead, area.head("notebook")):
            yield notebook.record.project
    for key in scan(call.table, KeyRecord, call.tenant.control("keys").everything):
        if is_live(call, key.record):
            yield from key.record.projects


def list_projects(call: Call, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None) -> Listing[Project]:
    """List the projects that are set up, have shared memories or a shared notebook, or are granted to a key.

    A user sees those that they reach, and only their own groups.
    """
    area, is_confined = projects_area(call), needs_grant(call)
    rest = paging.resume(area.everything, cursor)
    found = {
        area.key(call.tenant.ref("project", project)).sort: ProjectRecord(id=project, groups=[], version=0)
        for project in (call.caller.principal.projects if is_confined else set(_in_use(call)))
    }
    for stored in scan(call.table, ProjectRecord, rest):
        groups = [group for group in stored.record.groups if not is_confined or group in call.caller.groups]
        if groups or not is_confined or stored.key.sort in found:
            found[stored.key.sort] = changed(stored.record, groups=groups)
    positions = [sort for sort in sorted(found) if rest.holds(sort)]
    shown = ((paging.cursor_at(area.everything, sort), show_project(found[sort])) for sort in positions)
    return paging.fill(shown, limit)
