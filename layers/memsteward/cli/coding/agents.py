"""The files in which each agent finds its MCP server, its hooks and its standing instruction.

Files that are usually committed say `git memsteward`. That alias lies in the clone's own configuration, and holds the
absolute path, so the files are the same for everyone and work whatever the agent's PATH is.
"""

import shlex
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from memsteward.cli.coding.edits import (
    COMMENT_MARKS,
    MARKDOWN_MARKS,
    Edit,
    Json,
    block_edit,
    json_edit,
    set_members,
    within,
)
from memsteward.cli.coding.repository import git, git_folder
from memsteward.errors import ConflictError, InvalidRequestError

NAME = "memsteward"
HOOK_COMMAND = "memsteward notebook hook"
INSTRUCTION = """\
## Memory

If you have memsteward's tools, they keep this project's memory from one run to the next.

- If its rules and notebook are not in your context yet, call `read_notebook` and `list_memories` before you start.
- When the user corrects you or says how they want things done, call `remember` at once, with the kind `correction`
  or `preference`. When they ask you to forget something, call `forget`.
- When you decide something, abandon an approach or learn a project term, call `write_notebook` at once. Keep what is
  true only of the checked-out commit with `scratch`.
- Before you finish, call `set_notebook_status`.
- Point to code by path, symbol or commit, and to people by role. Never paste code, personal data or credentials."""
_HOOK_SECONDS = 20
_EVENTS = {"SessionStart": "start", "UserPromptSubmit": "prompt", "Stop": "stop"}
_CURSOR_EVENTS = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "afterAgentResponse": "reply",
    "stop": "stop",
}
# In tokens of four bytes. Codex would cut the middle out of a text over 2,500, which other scripts than Latin reach.
_CODEX_CONTEXT = {"additionalContextLimit": 7500}
# `remember` and `forget` are left for the person to allow.
_UNASKED_TOOLS = ("recall", "list_memories", "read_notebook", "write_notebook", "set_notebook_status", "scratch")
_CLAUDE_SETTINGS = ".claude/settings.local.json"
_CODEX_SERVER = f"""\
[mcp_servers.{NAME}]
command = "git"
args = ["{NAME}", "mcp"]
env_vars = ["MEMSTEWARD_URL", "MEMSTEWARD_KEY", "MEMSTEWARD_USER"]
startup_timeout_sec = 30"""


def program() -> str:
    """`-P` keeps the repository's own modules from shadowing those that this program imports."""
    return shlex.join([sys.executable, "-P", "-m", NAME])


def _shared_hook(words: str) -> str:
    """It does nothing in the clone of someone who has not run the set-up."""
    return f"git {HOOK_COMMAND} {words} || true"


def _is_our_hook(hook: Any) -> bool:
    return HOOK_COMMAND in hook.get("command", "")


def _set_grouped_hooks(hooks: Json, command: Callable[[str], str] | None, for_context: Json) -> None:
    """In the form of Claude Code and Codex, where an event has groups. `for_context` is for hooks that add some."""
    for event, words in _EVENTS.items():
        for group in hooks.get(event, []):
            # Someone may have put their own hook into our group.
            if not all(map(_is_our_hook, group.get("hooks", []))):
                set_members(group, "hooks", _is_our_hook, [])
        ours = []
        if command:
            hook = {"type": "command", "command": command(words), "timeout": _HOOK_SECONDS}
            ours = [{"hooks": [hook if event == "Stop" else hook | for_context]}]
        set_members(hooks, event, lambda group: any(map(_is_our_hook, group.get("hooks", []))), ours)


def _server_edit(path: Path, arguments: list[str], wanted: bool) -> Edit:
    def change(content: Json) -> None:
        with within(content, "mcpServers") as servers:
            is_ours = servers.get(NAME, {}).get("args") == arguments
            if wanted and NAME in servers and not is_ours:
                raise ConflictError(f"{path} has another server named {NAME}. Rename or remove it, and run this again.")
            if wanted:
                servers.setdefault(NAME, {"type": "stdio", "command": "git", "args": arguments})
            elif is_ours:
                del servers[NAME]

    return json_edit(path, change)


def _claude_code(root: Path, wanted: bool) -> list[Edit]:
    is_committed = git(root, "ls-files", "--error-unmatch", _CLAUDE_SETTINGS) is not None
    allowed = [f"mcp__{NAME}__{tool}" for tool in _UNASKED_TOOLS]

    def command(words: str) -> str:
        return _shared_hook(words) if is_committed else f"{program()} notebook hook {words}"

    def change(settings: Json) -> None:
        with within(settings, "hooks") as hooks:
            _set_grouped_hooks(hooks, command if wanted else None, {})
        with within(settings, "permissions") as permissions:
            set_members(permissions, "allow", allowed.__contains__, allowed if wanted else [])
        set_members(settings, "enabledMcpjsonServers", lambda name: name == NAME, [NAME] if wanted else [])

    exclude = (git_folder(root) or root / ".git") / "info" / "exclude"
    return [
        _server_edit(root / ".mcp.json", [NAME, "mcp"], wanted),
        block_edit(exclude, COMMENT_MARKS, f"/{_CLAUDE_SETTINGS}" if wanted else None),
        json_edit(root / _CLAUDE_SETTINGS, change),
        block_edit(root / ".claude/rules/memsteward.md", MARKDOWN_MARKS, INSTRUCTION if wanted else None),
    ]


def _cursor(root: Path, wanted: bool) -> list[Edit]:
    def change(content: Json) -> None:
        had_hooks = bool(content.get("hooks"))
        if wanted:
            content.setdefault("version", 1)
        with within(content, "hooks") as hooks:
            for event, words in _CURSOR_EVENTS.items():
                ours = [{"command": _shared_hook(f"{words} --cursor"), "timeout": _HOOK_SECONDS}] if wanted else []
                set_members(hooks, event, _is_our_hook, ours)
        if had_hooks and list(content) == ["version"]:
            content.clear()

    opening = "---\ndescription: How to use this project's memory\nalwaysApply: true\n---\n"
    return [
        # Cursor does not promise to start a server in the project's folder.
        _server_edit(root / ".cursor/mcp.json", ["-C", "${workspaceFolder}", NAME, "mcp"], wanted),
        json_edit(root / ".cursor/hooks.json", change),
        block_edit(root / ".cursor/rules/memsteward.mdc", MARKDOWN_MARKS, INSTRUCTION if wanted else None, opening),
    ]


def _codex(root: Path, wanted: bool) -> list[Edit]:
    def change(content: Json) -> None:
        with within(content, "hooks") as hooks:
            _set_grouped_hooks(hooks, _shared_hook if wanted else None, _CODEX_CONTEXT)

    config = block_edit(root / ".codex/config.toml", COMMENT_MARKS, _CODEX_SERVER if wanted else None)
    try:
        tomllib.loads(config.after)
    except tomllib.TOMLDecodeError as error:
        raise InvalidRequestError(f"{config.path} would not be valid TOML ({error}). Correct it first.") from None
    return [
        config,
        json_edit(root / ".codex/hooks.json", change),
        block_edit(root / "AGENTS.md", MARKDOWN_MARKS, INSTRUCTION if wanted else None),
    ]


_AGENTS = {"claude-code": _claude_code, "cursor": _cursor, "codex": _codex}
# What the agent itself asks for before it uses these files.
NEXT_STEPS = {
    "claude-code": "Start Claude Code in this repository.",
    "cursor": "Open a new chat in Cursor, and switch the server `memsteward` on in its MCP settings.",
    "codex": "Start Codex here, trust the project, and trust its hooks with /hooks.",
}


def edits_for(agent: str, root: Path, wanted: bool = True) -> list[Edit]:
    """Those that change something."""
    edits = [edit for edit in _AGENTS[agent](root, wanted) if edit.changes]
    for edit in edits:
        # A clone brings its own links, and one of them could point at any file.
        is_in_tree = edit.path.is_relative_to(root) and not edit.path.is_relative_to(root / ".git")
        if is_in_tree and not edit.path.resolve().is_relative_to(root):
            raise InvalidRequestError(f"{edit.path} leads out of the repository, so it is not written.")
    return edits


def other_hooks(root: Path) -> str | None:
    """A warning if Claude Code's shared settings run the hooks too."""
    file = root / ".claude/settings.json"
    if file.is_file() and HOOK_COMMAND.encode() in file.read_bytes():
        return ".claude/settings.json has memsteward's hooks too, so they run twice. Take them out there."
    return None
