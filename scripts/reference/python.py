"""The Python API, from its signatures and docstrings."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

from memsteward.client.plans import operation
from memsteward.entrypoints.comments import field_comments
from memsteward.routes import ROUTES
from scripts.reference.http import api
from scripts.reference.markdown import ROOT, code, sentences, table

_PUBLIC = {
    "": "Memsteward",
    ".client.chat": "Chat ChatOptions",
    ".client.base": "Once IfMatch Conditions",
    ".client.tools": "MemoryTools anthropic_tools bedrock_tools openai_tools openai_responses_tools",
    ".client.notebook_run": "NotebookRun",
    ".testing": "Deployment",
    ".ports": "Embedder LanguageModel",
    ".readers": "read_document find_documents DocumentFile",
    ".readers.isolation": "IsolatedReader",
    ".readers.text": "decode_text",
    ".domain.tokens": "estimate",
}
_WIDTH = 100


def _signature(name: str, node: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    """As it is called: without `self`, and with what a plan finally gives."""
    arguments = re.sub(r"^(self|cls)(, /)?(, |$)", "", ast.unparse(node.args))
    arguments = re.sub(r"(?<=\S)=(?=\S)", " = ", arguments)
    returns = "" if node.name == "__init__" or not node.returns else f" -> {ast.unparse(node.returns)}"
    line = f"{name}({arguments})" + re.sub(r"Plan\[(.*)\]", r"\1", returns)
    # Lines break only between parameters.
    pieces = re.sub(r"(?<!,) ", "\0", line.replace("'", '"'))
    wrapped = textwrap.fill(pieces, _WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)
    return "```python\n" + wrapped.replace("\0", " ") + "\n```"


def _function(name: str, function: Any) -> str:
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    return _signature(name, node)


def _class(name: str, kind: Any) -> Iterator[str]:
    if inspect.isfunction(made := kind.__init__) and made.__code__.co_filename == inspect.getfile(kind):
        yield _function(name, made)
    yield "" if (kind.__doc__ or "").startswith(f"{name}(") else inspect.cleandoc(kind.__doc__ or "")
    comments = field_comments(kind)
    rows = [(code(field), comments.get(field, "")) for field in inspect.get_annotations(kind)]
    yield table(("Field", "Meaning"), rows) if comments else ""
    summaries = {each["operationId"]: each["summary"] for path in api()["paths"].values() for each in path.values()}
    members = {key: member for base in reversed(kind.__mro__) for key, member in vars(base).items() if key[0] != "_"}
    for key, member in sorted(members.items()):
        function = member.plan if isinstance(member, operation) else getattr(member, "__func__", member)
        if inspect.isfunction(function):
            routed = isinstance(member, operation) and key in ROUTES
            words = inspect.getdoc(function) or (summaries[key] if routed else "")
            yield from (f"### {name}.{key}", _function(key, function))
            yield sentences(words, f"See [the route](routes.md#{key})." if routed else None)


def _adapters() -> Iterator[str]:
    """From their files, because importing the frameworks takes many seconds."""
    folder = ROOT / "layers/memsteward/integrations"
    for file in sorted(folder.rglob("*.py")):
        module = "memsteward.integrations." + file.relative_to(folder).parts[0].removesuffix(".py")
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and node.name.startswith(("Memsteward", "AsyncMemsteward")):
                yield from (f"## {node.name}", code(f"from {module} import {node.name}"))
                made = (each for each in node.body if isinstance(each, ast.FunctionDef) and each.name == "__init__")
                yield from (*(_signature(node.name, each) for each in made), ast.get_docstring(node) or "")


def page() -> Iterator[str]:
    yield "# Python"
    yield (
        "[Clients](../clients.md) is the guide. `AsyncMemsteward`, `AsyncChat`, `AsyncMemoryTools` and "
        "`AsyncNotebookRun` have the same methods as their namesakes, awaited. Answers are the [models](models.md) of "
        "`memsteward.models`, and failures the [errors](routes.md#errors) of `memsteward.errors`."
    )
    for module, names in _PUBLIC.items():
        for name in names.split():
            found = resolve_name(f"memsteward{module}:{name}")
            yield from (f"## {name}", code(f"from memsteward{module} import {name}"))
            yield from (
                _class(name, found) if inspect.isclass(found) else (_function(name, found), inspect.getdoc(found) or "")
            )
    yield from _adapters()
