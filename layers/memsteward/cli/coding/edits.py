"""Changes to files that are also someone else's. Each is worked out first, so that it can be shown."""

import codecs
import difflib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from memsteward.errors import InvalidRequestError

Json = dict[str, Any]
MARKDOWN_MARKS = ("<!-- memsteward: begin -->", "<!-- memsteward: end -->")
COMMENT_MARKS = ("# memsteward: begin", "# memsteward: end")


class Edit(NamedTuple):
    path: Path
    # An absent file is empty. Lines end as in the file.
    before: str
    after: str

    @property
    def changes(self) -> bool:
        return self.before != self.after

    @property
    def action(self) -> str:
        if not self.after:
            return "Delete"
        return "Change" if self.before else "Create"

    def diff(self) -> list[str]:
        """Without the lines around a change, which may hold another server's key."""
        lines = difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), n=0, lineterm="")
        return [line for line in list(lines)[2:] if not line.startswith("@@")]

    def apply(self, root: Path) -> None:
        if not self.after and not self.path.is_symlink():
            self.path.unlink()
            with suppress(OSError):
                for folder in self.path.relative_to(root).parents[:-1] if self.path.is_relative_to(root) else ():
                    (root / folder).rmdir()
            return
        has_mark = self.path.exists() and self.path.read_bytes().startswith(codecs.BOM_UTF8)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(self.after.encode("utf-8-sig" if has_mark else "utf-8"))


def _read(path: Path) -> str:
    try:
        content = path.read_bytes()
        if b"\0" in content:
            raise ValueError
        return content.decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except ValueError:
        raise InvalidRequestError(f"{path} is not UTF-8. Save it as that, and run this again.") from None
    except OSError as error:
        raise InvalidRequestError(f"{path} cannot be read: {error.strerror}.") from None


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def block_edit(path: Path, marks: tuple[str, str], content: str | None, opening: str = "") -> Edit:
    """Set the lines between the marks, or with None take them out. A new file starts with `opening`."""
    before = _read(path)
    end = _line_end(before)
    block = "\n".join([marks[0], content, marks[1], ""]).replace("\n", end) if content else ""
    counts = [before.count(mark) for mark in marks]
    found = re.search(rf"{re.escape(marks[0])}.*?{re.escape(marks[1])}(?:\r?\n)?", before, re.DOTALL)
    if counts != ([1, 1] if found else [0, 0]):
        raise InvalidRequestError(f"{path} must have `{marks[0]}` and `{marks[1]}` once each, or neither.")
    if found is None:
        start = before + end if before else opening
        return Edit(path, before, start + block if block else before)
    head, tail = before[: found.start()], before[found.end() :]
    if block:
        return Edit(path, before, head + block + tail)
    if head.replace(end, "\n") == opening and not tail:
        return Edit(path, before, "")
    # The line break that was added with the block goes with it.
    return Edit(path, before, head + tail if tail else head.removesuffix(end))


def json_edit(path: Path, change: Callable[[Json], None]) -> Edit:
    before = _read(path)
    try:
        old, new = (json.loads(before.strip() or "{}") for _ in range(2))
    except (ValueError, RecursionError) as error:
        raise InvalidRequestError(f"{path} is not plain JSON ({error}). Correct it, and run this again.") from None
    try:
        change(new)
    except (AttributeError, TypeError):
        raise InvalidRequestError(f"{path} does not have the form that its agent documents.") from None
    if new == old:
        return Edit(path, before, before)
    indent = re.search(r'\n([ \t]+)"', before)
    text = json.dumps(new, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    text = text.encode(errors="backslashreplace").decode()
    return Edit(path, before, text.replace("\n", _line_end(before)) if new else "")


def set_members(parent: Json, name: str, is_ours: Callable[[Any], bool], ours: list[Any]) -> None:
    """Put `ours` into a list in place of what was ours. A list that this leaves empty goes."""
    members = parent.get(name, [])
    if not isinstance(members, list):
        raise TypeError
    if [member for member in members if is_ours(member)] == ours:
        return
    parent[name] = [member for member in members if not is_ours(member)] + ours
    if not parent[name]:
        del parent[name]


@contextmanager
def within(parent: Json, name: str) -> Iterator[Json]:
    """An object inside another, to change. It is made if need be, and goes if the change empties it."""
    child = parent.get(name, {})
    was_empty = not child
    yield child
    if child:
        parent[name] = child
    elif not was_empty:
        del parent[name]
