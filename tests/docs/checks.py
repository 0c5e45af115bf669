"""Commands that a test cannot run, because they install, serve or deploy. Each is checked as far as it can be."""

import importlib.util
import re
import tomllib
from functools import cache
from pathlib import Path

import botocore.session
import typer.main
from botocore import xform_name

from memsteward.cli.main import build_app
from tests.docs.pages import ROOT


@cache
def _root():
    return typer.main.get_command(build_app())


def find_command(words):
    """The `memsteward` command that the words name, and the words after it."""
    command = _root()
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def memsteward(words):
    command, rest = find_command(words)
    command.make_context(command.name, rest)


def _make(words):
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert {word for word in words if "=" not in word} <= set(targets)
    if context := dict(re.findall(r"-c (\w+)=(\S+)", " ".join(words))):
        from memsteward_cdk import Options

        Options.from_context(context)


def _aws(words):
    session, (service, action, *rest) = botocore.session.get_session(), words
    model = session.get_service_model(service)
    names = {xform_name(name, "-"): name for name in model.operation_names}
    if action == "wait":
        waiters = session.get_waiter_model(service)
        names = {xform_name(name, "-"): waiters.get_waiter(name).operation for name in waiters.waiter_names}
        action = rest[0]
    shape = model.operation_model(names[action]).input_shape
    flags = {f"--{xform_name(name, '-')}" for name in (shape.members if shape else ())}
    assert {word for word in rest if word.startswith("--")} <= flags


def _pip(words):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for named in re.findall(r"\.\[(.+?)\]", " ".join(words)):
        assert set(named.split(",")) <= set(extras)


def _python(words):
    assert words[0] == "-m"
    module = importlib.util.find_spec(words[1])
    files = [Path(module.origin), *Path(module.origin).parent.glob("__main__.py")]
    source = "".join(file.read_text() for file in files)
    assert [word for word in words if word.startswith("--") and f'"{word}"' not in source] == []


def _syntax_only(_):
    pass


def _wrapper(words):
    assert checked_instead(words)


_CHECKS = {
    "make": _make,
    "aws": _aws,
    "pip": _pip,
    "python": _python,
    "python3": _python,
    "with_opensearch.sh": _wrapper,
    "npm": _syntax_only,
    "optimum-cli": _syntax_only,
    "activate": _syntax_only,
}


def checked_instead(words):
    """Check a command that cannot run here, and say whether it was one."""
    if words[0] == "cd" and words[2:3] == ["&&"]:
        assert (ROOT / words[1]).is_dir()
        return checked_instead(words[3:])
    program, *rest = words[1:] if words[0] == "." else words
    if Path(program).name == "memsteward" and (rest[0] == "serve" or "--stack" in rest):
        memsteward(rest[: rest.index(">")] if ">" in rest else rest)
        return True
    if check := _CHECKS.get(Path(program).name):
        check(rest)
    return check is not None
