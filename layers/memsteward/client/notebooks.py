"""Notebooks and their runs."""

from collections.abc import Sequence
from typing import Unpack

from memsteward.client.base import Base, Conditions, IfMatch, Once
from memsteward.client.encoding import given
from memsteward.client.plans import Plan, operation
from memsteward.models.notebooks import EntryKind, Notebook, NotebookEntry, NotebookScope, Run


class Notebooks(Base):
    @operation
    def get_notebook(
        self, project: str, *, scope: NotebookScope = "user", include_empty: bool = False
    ) -> Plan[Notebook]:
        """`include_empty` also finds a shared notebook of which only the groups are left."""
        query = given(scope=scope, include_empty=include_empty)
        return self._ask(Notebook, "get_notebook", project, query=query)

    @operation
    def put_notebook(
        self, project: str, *, groups: Sequence[str] | None = None, **options: Unpack[Conditions]
    ) -> Plan[Notebook]:
        """Create a project's shared notebook, or change who reads and writes it. Empty `groups` open it to all."""
        return self._ask(Notebook, "put_notebook", project, body=given(groups=groups), options=options)

    @operation
    def delete_notebook(self, project: str, *, scope: NotebookScope = "user", **options: Unpack[IfMatch]) -> Plan[None]:
        return self._send("delete_notebook", project, query={"scope": scope}, options=options)

    @operation
    def put_notebook_entry(
        self,
        project: str,
        key: str,
        *,
        kind: EntryKind,
        text: str,
        reason: str | None = None,
        scope: NotebookScope = "user",
        **options: Unpack[Conditions],
    ) -> Plan[NotebookEntry]:
        """Write an entry. A decision or a dead end needs its `reason`."""
        query, body = {"scope": scope}, given(kind=kind, text=text, reason=reason)
        return self._ask(NotebookEntry, "put_notebook_entry", project, key, query=query, body=body, options=options)

    @operation
    def delete_notebook_entry(
        self, project: str, key: str, *, scope: NotebookScope = "user", **options: Unpack[IfMatch]
    ) -> Plan[None]:
        return self._send("delete_notebook_entry", project, key, query={"scope": scope}, options=options)

    @operation
    def open_run(self, project: str, *, scope: NotebookScope = "user", **options: Unpack[Once]) -> Plan[Run]:
        """Start a run, and read the notebook."""
        return self._ask(Run, "open_run", project, query={"scope": scope}, options=options)

    @operation
    def close_run(
        self,
        project: str,
        run_id: str,
        *,
        task: str,
        next: str,
        blockers: Sequence[str] = (),
        scope: NotebookScope = "user",
        **options: Unpack[Once],
    ) -> Plan[Notebook]:
        """End a run by writing back where the work stands."""
        body = {"status": {"task": task, "blockers": blockers, "next": next}}
        return self._ask(Notebook, "close_run", project, run_id, query={"scope": scope}, body=body, options=options)
