"""What `memsteward doctor` checks in a repository that is set up for a coding agent. It stores nothing."""

import os
from collections.abc import Iterator
from pathlib import Path

from memsteward.cli.checkup import Finding
from memsteward.cli.coding import agents, recall
from memsteward.cli.coding.repository import git
from memsteward.cli.coding.setup import Clone
from memsteward.cli.coding.workplace import Choices, Workplace
from memsteward.client import Memsteward
from memsteward.domain import briefing
from memsteward.errors import MemstewardError, NotFoundError


def _files(agent: str, root: Path) -> Finding:
    again = f"Run `memsteward setup {agent}`."
    if edits := agents.edits_for(agent, root):
        names = ", ".join(os.path.relpath(edit.path, root) for edit in edits)
        return Finding(agent, "failed", f"Missing or out of date: {names}.", again)
    if agent == "claude-code" and (warning := agents.other_hooks(root)):
        return Finding(agent, "warning", warning)
    return Finding(agent, "ok", "the MCP entry, the hooks and the instruction are in place")


def _program(root: Path) -> Finding:
    if version := git(root, agents.NAME, "--version"):
        return Finding("program", "ok", f"`git {agents.NAME}` starts {version}")
    return Finding("program", "failed", f"`git {agents.NAME}` does not start.", "Run `memsteward setup` again.")


def _memory(place: Workplace) -> Iterator[Finding]:
    client, target = place.client, place.target
    consent = client.get_consent()
    lacking = " ".join(purpose for purpose in ("memories", "episodes") if not getattr(consent, purpose))
    if lacking:
        yield Finding("consent", "warning", f"None to: {lacking}.", f"Run `memsteward consent grant {lacking}`.")
    try:
        entries = len(client.get_notebook(target.project, scope=target.scope).entries)
    except NotFoundError:
        entries = 0
    whose = "personal" if target.scope == "user" else "shared"
    yield Finding("notebook", "ok", f"{target.project}, {whose}, entries: {entries}")
    items = recall.standing(place)
    left_out = len(items) - len(briefing.fit(items, [briefing.OPENING])[1])
    if left_out:
        advice = "Shorten or remove notebook entries and memories that no longer matter."
        yield Finding("start", "warning", f"{left_out} of {len(items)} items do not fit a session's start.", advice)
    else:
        yield Finding("start", "ok", f"items that a session starts with: {len(items)}")


def check(folder: Path, client: Memsteward) -> Iterator[Finding]:
    binding = Choices(user=os.environ.get("MEMSTEWARD_USER")).completed(folder)
    try:
        root = Clone.around(folder).root
        yield _program(root)
        for agent in binding.agents:
            yield _files(agent, root)
        own = client.for_user(binding.user, binding.groups) if binding.user else client
        yield from _memory(Workplace.of(own, root, binding))
    except MemstewardError as error:
        yield Finding("set-up", "failed", error.detail, "Put that right, or run `memsteward setup` again.")
