"""MDX pages: Markdown without the imports, comments and component tags that a reader never sees."""

import re
from collections.abc import Iterator
from dataclasses import replace
from textwrap import dedent

from memsteward.readers import markdown
from memsteward.readers.document import DocumentFile, UnreadableFileError, listing
from memsteward.text.markdown import FRONT_MATTER, first_heading

# A component, or a tag that only arranges the page.
_NAME = r"[A-Z][\w.]*+|[a-z]\w*+\.[\w.]++|div|span"
_PART = re.compile(
    r"""(?P<fence>^[ \t]*+(?P<mark>`{3,}+|~{3,}+)[^`\n]*+\n(?s:.*?)(?:^[ \t]*(?P=mark)[`~]*[ \t\r]*$|\Z))
    |(?P<code>``[^\n]{1,1000}?``|`[^`\n]{1,1000}+`|\\.)
    |(?P<comment>\{\s*/\*(?s:.*?)(?:\*/\s*\}|\Z))
    |(?P<script>^import[ ](?=["'{*]|\w+(?:,|[ ]from[ ])|type[ ]\{)
        |^export[ ](?=(?:const|let|var|function|async|default|class)\b|[{*]))
    |(?P<value>\{[ ]*+(?:"(?P<double>[^"\\\n]*+)"|'(?P<single>[^'\\\n]*+)'|(?P<constant>[\w.]++))[ ]*+\})"""
    rf"|(?P<tag></?(?:(?P<name>{_NAME})(?=[\s/>])|(?=>)))",
    re.MULTILINE | re.VERBOSE,
)
_STRING = r"""(?<!\w)(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`[^`]*+`)"""
_TAG_ENDS = re.compile(rf"""="[^"]*+"|{_STRING}|(?P<opens>\{{)|(?P<closes>\}})|(?P<end>>)""")
_SCRIPT_ENDS = re.compile(rf"{_STRING}|(?P<opens>[{{(\[])|(?P<closes>[}})\]])|(?P<end>\n(?![ \t])|\Z)")
_CLOSED = re.compile(rf"</({_NAME})")
_CONSTANT = re.compile(r"""^export const (\w+) *= *(?:"([^"\\\n]*)"|'([^'\\\n]*)'|([\d.]+));?[ \t\r]*$""", re.MULTILINE)
_NESTED_TAG = re.compile(r"\{<[^{}]*+\}")
# The attributes that components commonly show.
_SHOWN = re.compile(
    r"""\s(?:title|label|header|heading|summary|question|answer|name|path|caption|description|text|alt)"""
    r"""=\{?(["'])(.+?)\1"""
)


def read(data: bytes, encoding: str | None) -> DocumentFile:
    document = markdown.read(data, encoding)
    front_matter = FRONT_MATTER.match(document.text)
    start = front_matter.end() if front_matter else 0
    unseen: list[str] = []
    body = re.sub(r"\A\s+", "", _markdown(document.text, start, unseen))
    warnings = (*document.warnings, *listing("what these components draw is left out", unseen))
    title = str(document.metadata.get("title") or "") or first_heading(body)
    return replace(document, title=title, text=document.text[:start] + body, warnings=warnings)


def _end_of(text: str, start: int, marks: re.Pattern[str]) -> int:
    """Where a tag or a statement ends, outside its strings and brackets."""
    depth = 0
    for mark in marks.finditer(text, start):
        if mark["opens"]:
            depth += 1
        elif mark["closes"]:
            depth -= 1
        elif mark["end"] is not None and depth <= 0:
            return mark.end()
    line = text.count("\n", 0, start) + 1
    raise UnreadableFileError(f"the tag or statement on line {line} is not closed")


def _parts(text: str, start: int) -> Iterator[tuple[str | None, str]]:
    """Each run of Markdown with None, and each tag with its component's name."""
    closed = {"", *_CLOSED.findall(text)}
    constants = {name: "".join(forms) for name, *forms in _CONSTANT.findall(text)}
    while part := _PART.search(text, start):
        yield None, text[start : part.start()]
        start = part.end()
        if part["script"]:
            start = _end_of(text, start, _SCRIPT_ENDS)
        elif part["tag"]:
            start = _end_of(text, start, _TAG_ENDS)
            name, tag = part["name"] or "", text[part.start() : start]
            # What is never closed is no component, as in "List<String>".
            is_component = name in closed or tag.endswith("/>")
            yield (name if is_component else None), tag
        elif part["constant"]:
            yield None, constants.get(part["constant"], part[0])
        elif part["value"]:
            yield None, part["double"] or part["single"] or ""
        elif not part["comment"]:
            yield None, part[0]
    yield None, text[start:]


def _markdown(text: str, start: int, unseen: list[str]) -> str:
    # The text of the page, and of each component that is open.
    levels: list[list[str]] = [[]]
    for name, part in _parts(text, start):
        if name is None:
            levels[-1].append(part)
        elif part.startswith("</"):
            _close(levels)
        else:
            shown = ": ".join(value for _, value in _SHOWN.findall(_NESTED_TAG.sub("", part)))
            _drop_indent(levels[-1])
            levels[-1].append(f"{shown} " if shown else "")
            if not part.endswith("/>"):
                levels.append([])
            elif not shown:
                unseen.append(name)
    while len(levels) > 1:
        _close(levels)
    return "".join(levels[0])


def _drop_indent(parts: list[str]) -> None:
    if parts and parts[-1].rstrip(" \t").endswith("\n"):
        parts[-1] = parts[-1].rstrip(" \t")


def _close(levels: list[list[str]]) -> None:
    """Text inside a component is indented, which in plain Markdown would make it code."""
    if len(levels) > 1:
        inner = re.sub(r"\A[ \t]+(?=[\r\n])", "", "".join(levels.pop()))
        levels[-1].append(f"\n{dedent(inner)}" if inner.startswith(("\n", "\r")) else inner)
