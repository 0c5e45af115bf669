"""What a page shows only through its styles: ticks that are drawn, and labels that stand apart."""

import re

from bs4 import BeautifulSoup, Tag

_TICKS = {True: "☒ ", False: "☐ "}
# As Notion, Confluence, Jira, Evernote and common editors write them.
_TICKED = (
    ".checkbox-on, [role=checkbox][aria-checked=true], li[data-checked=true], li[data-list=checked], "
    ".inline-task-list > li.checked, [data-task-state=DONE], en-todo[checked=true]"
)
_TICKABLE = (
    ".checkbox-off, [role=checkbox], li[data-checked], li[data-list=unchecked], .inline-task-list > li, "
    "[data-task-state], en-todo"
)
_INLINE = ("span", "a", "mark", "label", "small", "time")
_LABEL_CLASS = re.compile(r"(?:^|[-_ ])(?:tag|label|badge|chip|pill|lozenge|selected-value|user)(?:$|[-_ ])", re.I)
_STANDS_APART = re.compile(
    r"display\s*:\s*(?:inline-)?(?:block|flex|grid)|margin(?:-left|-right|-inline[-a-z]*)?\s*:[^;]*[1-9]", re.I
)
_SPACES_CHILDREN = re.compile(r"display\s*:\s*(?:inline-)?(?:flex|grid)", re.I)
_LAST_CLASS = re.compile(r"\.([\w-]++)\s*+(?:,|$)")
_MOST_LABEL_CHARACTERS = 40


def show_marks(page: BeautifulSoup) -> None:
    """It needs the page's style sheets, so it runs before they are cleared."""
    # The initial that stands in for a person's picture would join their name.
    for picture in page.select(".user-icon, .avatar"):
        if len(picture.get_text(strip=True)) <= 2:
            picture.clear()
    _draw_ticks(page)
    _separate_labels(page)


def _draw_ticks(page: BeautifulSoup) -> None:
    ticked = {id(tag) for tag in page.select(_TICKED)}
    for box in page.select(f"{_TICKED}, {_TICKABLE}"):
        if box.name != "input" and not box.find("input"):
            box.insert(0, _TICKS[id(box) in ticked])
            # Notion's box is a block that its style keeps on the line of its text.
            if box.name == "div" and len(box.contents) == 1:
                box.name = "span"


def _classes_with(page: BeautifulSoup, style: re.Pattern[str]) -> set[str]:
    rules = (rule.rpartition("{") for sheet in page.find_all("style") for rule in str(sheet.string).split("}"))
    return {name for selectors, _, body in rules if style.search(body) for name in _LAST_CLASS.findall(selectors)}


def _classes(tag: Tag) -> list[str]:
    return [name for name in tag.get_attribute_list("class") if name]


def _has_style(tag: Tag, style: re.Pattern[str], classes: set[str]) -> bool:
    return bool(style.search(str(tag.get("style", "")))) or not classes.isdisjoint(_classes(tag))


def _are_of_one_kind(first: Tag, second: Tag) -> bool:
    """Two links, or two short texts of one named class. Editors that cut a word in two give it no such name."""
    if first.name == second.name == "a":
        return first.get("href") != second.get("href")
    texts = [first.get_text(), second.get_text()]
    are_short = all(1 < len(text) <= _MOST_LABEL_CHARACTERS and text == text.strip() for text in texts)
    shared = set(_classes(first)) & set(_classes(second))
    return are_short and any(re.fullmatch(r"[a-z_-]{3,}", name) for name in shared)


def _separate_labels(page: BeautifulSoup) -> None:
    apart, spacing = _classes_with(page, _STANDS_APART), _classes_with(page, _SPACES_CHILDREN)
    in_code = {id(tag) for code in page.find_all(["pre", "code"]) for tag in code.find_all(_INLINE)}

    def is_label(tag: Tag) -> bool:
        return bool(_LABEL_CLASS.search(" ".join(_classes(tag)))) or _has_style(tag, _STANDS_APART, apart)

    for tag in page.find_all(_INLINE):
        following = tag.next_sibling
        if id(tag) in in_code or not isinstance(following, Tag) or following.name not in _INLINE:
            continue
        is_spaced = tag.parent is not None and _has_style(tag.parent, _SPACES_CHILDREN, spacing)
        if is_spaced or is_label(tag) or is_label(following) or _are_of_one_kind(tag, following):
            tag.append(" ")
