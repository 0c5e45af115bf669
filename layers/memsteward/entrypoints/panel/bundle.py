"""Joining the panel's modules into one script, so that a first load is one request and there is no build step.

It knows only the forms that the panel uses: named imports from a sibling file, and `export` before a declaration.
"""

import re
from collections.abc import Mapping
from graphlib import TopologicalSorter

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+\.js)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|const|class) (\w+))", re.MULTILINE)


def _in_own_scope(name: str, source: str) -> str:
    exported = ", ".join(found[2] for found in _EXPORT.finditer(source))
    body = _EXPORT.sub(r"\1", _IMPORT.sub(r'const \1 = modules["\2"];', source))
    return f'modules["{name}"] = (() => {{\n{body}return {{ {exported} }};\n}})();\n'


def bundled(sources: Mapping[str, str]) -> str:
    """Each module comes after those that it imports."""
    needs = {name: [found[2] for found in _IMPORT.finditer(source)] for name, source in sorted(sources.items())}
    order = TopologicalSorter(needs).static_order()
    return "const modules = {};\n" + "".join(_in_own_scope(name, sources[name]) for name in order)
