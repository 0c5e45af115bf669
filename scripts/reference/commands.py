"""The commands, from their help texts."""

import inspect
from collections.abc import Iterator
from typing import Any

import typer.main

from memsteward.cli.main import EXIT_CODE_MEANINGS, build_app
from scripts.reference.markdown import code, sentences, table

_INTRODUCTION = """\
`memsteward` talks to the server named by `MEMSTEWARD_URL` and `MEMSTEWARD_KEY`. Without them, it uses the one that
`memsteward serve` runs from the default data folder, so for a server started with `--data-dir`, set
`MEMSTEWARD_DATA_DIR` to the same folder. Commands that take `--data-dir` or `--stack` need no key, but access to that
folder or AWS account, and use the default folder if given neither. With `--stack`, your AWS credentials must reach the
stack's outputs, both tables, the job queue, the state machine and any customer key. `--help` on any command prints what
stands here, and `--version` the installed version.

Results go to stdout, and progress, questions and errors to stderr. Tables shorten long values. `--json` prints whole
ones, and a list as `{"items": [...]}`. Control characters in stored text are printed as escapes such as `\\u001b`.
A duration is seconds, or a whole number with `m`, `h` or `d`."""


def every_command(command: Any = None, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each command that does something, by the words that call it."""
    command = command or typer.main.get_command(build_app())
    inner = getattr(command, "commands", {})
    if not inner or command.invoke_without_command:
        yield name, command
    for word, child in inner.items() if name else sorted(inner.items()):
        if not child.hidden:
            yield from every_command(child, f"{name} {word}".strip())


def _is_option(parameter: Any) -> bool:
    return bool(parameter.opts[0].startswith("-"))


def _usage(argument: Any) -> str:
    word = argument.name.upper() + ("..." if argument.nargs != 1 else "")
    return str(word if argument.required else f"[{word}]")


def _row(parameter: Any) -> tuple[str, str]:
    names = [*parameter.opts, *parameter.secondary_opts] if _is_option(parameter) else [parameter.name.upper()]
    default = parameter.opts[0] if parameter.default is True else parameter.default
    return ", ".join(map(code, names)), sentences(
        parameter.help,
        "Required." if parameter.required and _is_option(parameter) else None,
        f"Default: {code(default)}." if default and parameter.show_default else None,
        parameter.envvar and f"Variable: {code(parameter.envvar)}.",
    )


def page() -> Iterator[str]:
    found = list(every_command())
    yield from ("# Commands", _INTRODUCTION)
    yield " · ".join(f"[{name}](#{name.replace(' ', '-')})" for name, _ in found)
    for name, command in found:
        arguments = [_usage(parameter) for parameter in command.params if not _is_option(parameter)]
        yield from (f"## {name}", code(sentences("memsteward", name, *arguments)), inspect.cleandoc(command.help))
        rows = (_row(each) for each in command.params if not each.hidden and (_is_option(each) or each.help))
        yield table(("Option", "Meaning"), rows)
    yield "## Exit codes"
    yield table(("Code", "Meaning"), ((str(number), meaning) for number, meaning in EXIT_CODE_MEANINGS.items()))
