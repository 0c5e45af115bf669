"""Follows one page from top to bottom, as a reader would: its snippets share variables, files and an environment."""

import configparser
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

from memsteward.cli.main import main
from tests.docs import checks
from tests.docs.pages import ROOT

# The reader agrees to whatever a command asks.
_TYPED = "y\n" * 5
_NOT_CODE = ("text", "csv", "xml", "markdown", "mermaid", "caddyfile")


def run(*command, **options):
    done = subprocess.run(command, input=_TYPED, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def memsteward(*arguments):
    """In this process, which saves starting Python for each command."""
    with (
        patch.object(sys, "argv", ["memsteward", *arguments]),
        patch.object(sys, "stdin", io.StringIO(_TYPED)),
        redirect_stdout(io.StringIO()) as printed,
    ):
        try:
            main()
        except SystemExit as stopped:
            code = stopped.code
    assert code == 0, (arguments, printed.getvalue())
    return printed.getvalue()


def _undated(text):
    return re.sub(r"\d{4}-\d\d-\d\d", "DATE", text).strip()


class Reader:
    def __init__(self, page, monkeypatch):
        self.page, self.monkeypatch, self.names = page, monkeypatch, {"__name__": "__main__"}

    def follow(self, snippet):
        if snippet.language not in _NOT_CODE:
            printed = getattr(self, f"_{snippet.language}")(snippet)
            assert snippet.output is None or _undated(printed) == _undated(snippet.output), printed

    def _python(self, snippet):
        known = set(self.names)
        with redirect_stdout(io.StringIO()) as printed:
            # The blank lines make a traceback point into the page.
            exec(compile("\n" * snippet.line + snippet.code, self.page, "exec"), self.names)
            for name in self.names.keys() - known:
                if name.startswith("test_"):
                    self.names[name]()
        return printed.getvalue()

    def _sh(self, snippet):
        run("bash", "-nc", snippet.code)
        return "".join(self._command(line) for line in snippet.code.replace("\\\n", "").splitlines())

    def _command(self, line):
        words = shlex.split(line, comments=True)
        if not words or checks.checked_instead(words):
            return ""
        if words[0] == "memsteward" and not re.search("[$|<>&;*]", line):
            return memsteward(*words[1:])
        printed, _, variables = run("bash", "-aeo", "pipefail", "-c", f"{line}\nprintf '\\1'; env -0").partition("\1")
        os.environ.update(entry.split("=", 1) for entry in variables.split("\0") if entry)
        return printed

    def _ts(self, snippet):
        """It is compiled inside a copy of the package, which can import itself by its name."""
        package, copy = ROOT / "clients/typescript", Path("clients/typescript")
        if not copy.exists():
            shutil.copytree(package, copy, ignore=shutil.ignore_patterns("node_modules", "dist", "generated", "test"))
            (copy / "node_modules").symlink_to(package / "node_modules")
            Path("layers").symlink_to(ROOT / "layers")
        (copy / "src/snippet.ts").write_text(snippet.code)
        run("npm", "run", "build", cwd=copy, env=os.environ | {"npm_config_update_notifier": "false"})
        return run("node", copy / "dist/src/snippet.js")

    def _json(self, snippet):
        is_lines = all(line.startswith("{") for line in snippet.code.splitlines())
        for text in snippet.code.splitlines() if is_lines else [snippet.code]:
            json.loads(text)
        for command in re.findall(r'"command": "memsteward (.+?)"', snippet.code):
            checks.memsteward(shlex.split(command))
        for arguments in re.findall(r'"args": (\[.+?\])', snippet.code):
            checks.memsteward(json.loads(arguments))

    def _ini(self, snippet):
        parsed = configparser.ConfigParser()
        parsed.read_string(snippet.code)
        if parsed.has_section("Service"):
            assert checks.checked_instead(shlex.split(parsed["Service"]["ExecStart"]))
