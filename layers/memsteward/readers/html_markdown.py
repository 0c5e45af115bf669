"""HTML to Markdown with markdownify, corrected where that would change the meaning."""

import re
from collections.abc import Iterator

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from memsteward.readers.document import UnreadableFileError, as_plain_text
from memsteward.readers.numerals import numeral
from memsteward.readers.tables import Cell, markdown_table, spread

_LIST_STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# The most that browsers allow.
_MOST_COLUMNS = 1000
# A cell with more text than this, beside a nested table, is a column of the page.
_LAYOUT_CHARACTERS = 1000


def parse(html: str) -> BeautifulSoup:
    # lxml closes the tags that HTML lets go unclosed. The doctype keeps a short page from being taken for a file name.
    return BeautifulSoup(f"<!DOCTYPE html>{html}", "lxml", huge_tree=True)


def to_markdown(root: Tag) -> str:
    """Links keep their words and lose their targets, and a picture becomes its description."""
    for table in root.find_all("table"):
        if _is_layout(table):
            rows = list(_rows(table))
            for part in [table, *rows, *(cell for row in rows for cell in _cells(row))]:
                part.name = "div"
    for ordered in root.find_all("ol"):
        _number_items(ordered)
    converter = _Converter(heading_style="atx", escape_underscores=False, wrap=True, wrap_width=None, strip=["a"])
    try:
        text = converter.convert_soup(root)
    except RecursionError:
        raise UnreadableFileError("its tags are nested too deeply; some may be left unclosed") from None
    # Soft hyphens and zero-width spaces are unseen, and would split words.
    return re.sub("[\u00ad\u200b]", "", text).strip()


def _integer(tag: Tag, name: str, default: int) -> int:
    found = re.match(r"\s*(-?[0-9]{1,9})", str(tag.get(name, "")))
    return int(found[1]) if found else default


def _number_items(ordered: Tag) -> None:
    items = ordered.find_all("li", recursive=False)
    step = -1 if ordered.has_attr("reversed") else 1
    number = _integer(ordered, "start", 1 if step > 0 else len(items))
    for item in items:
        number = _integer(item, "value", number)
        item["data-mark"] = f"{numeral(number, _LIST_STYLES.get(str(ordered.get('type')), 'decimal'))}."
        number += step


def _rows(table: Tag) -> Iterator[Tag]:
    return (row for row in table.find_all("tr") if row.find_parent("table") is table)


def _cells(row: Tag) -> list[Tag]:
    return [cell for cell in row.find_all(["td", "th"]) if cell.find_parent("tr") is row]


def _is_layout(table: Tag) -> bool:
    rows = [_cells(row) for row in _rows(table)]
    cells = [cell for row in rows for cell in row]
    if table.get("role") in ("presentation", "none") or not cells:
        return True
    if any(cell.name == "th" for cell in cells):
        return False
    is_strip = len(rows) == 1 or len(cells) == len(rows)
    if table.find("table"):
        return is_strip or any(len(cell.get_text()) > _LAYOUT_CHARACTERS for cell in cells)
    has_article = any(cell.find(["h1", "h2", "h3"]) and cell.find("p") for cell in cells)
    return has_article or (len(cells) == 1 and table.find(["p", "pre"]) is not None)


class _Converter(MarkdownConverter):
    def __init__(self, **options: object) -> None:
        super().__init__(**options)  # type: ignore[arg-type]
        self._texts: dict[int, str] = {}

    def escape(self, text: str, parent_tags: set[str]) -> str:
        return as_plain_text(text) if "_inline" not in parent_tags and text.strip("-= ") else text

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return str(el.get("alt") or "")

    def convert_input(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if el.get("type") in ("checkbox", "radio"):
            return "☒ " if el.has_attr("checked") else "☐ "
        return str(el.get("value", "")) if el.get("type", "text") in ("text", "number", "date") else ""

    def convert_select(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        chosen = el.find("option", selected=True) or el.find("option")
        return f" {chosen.get_text()} " if chosen else ""

    def convert_button(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f" {text} "

    def convert_rt(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return "" if not text else f"({text})"

    def convert_rp(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return ""

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """As plain text, ten cubed would read 103."""
        return f"^{text}" if re.match(r"[-+\u2212]?\d", text) else text

    def convert_sub(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        after_digit = el.previous_sibling is not None and el.previous_sibling.text[-1:].isdigit()
        return text.translate(_SUBSCRIPTS) if after_digit else text

    def convert_b(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Emphasis is dropped, since its marks would split a word that is partly bold."""
        return text

    convert_strong = convert_em = convert_i = convert_b

    def convert_strike(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"~~{text}~~" if text.strip() else text

    def convert_header(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """The library runs these blocks into their neighbours."""
        return f"\n\n{text.strip()}\n\n" if "_inline" not in parent_tags else f" {text} "

    convert_footer = convert_aside = convert_main = convert_address = convert_center = convert_header
    convert_details = convert_summary = convert_figure = convert_fieldset = convert_legend = convert_header

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        mark = f"{el.get('data-mark', '-')} "
        return mark + re.sub(r"\n(?=.)", "\n" + " " * len(mark), text.strip()) + "\n" if text.strip() else ""

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "table" not in parent_tags:
            return f"{text} "
        self._texts[id(el)] = text
        return ""

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """`text` is what stands outside the cells, such as the caption."""
        order = {"thead": 0, "tfoot": 2}
        rows = sorted(_rows(el), key=lambda row: order.get(row.parent.name if row.parent else "", 1))
        cells = [_cells(row) for row in rows]
        grid = spread([[self._cell(cell, len(rows)) for cell in row] for row in cells])
        if "_inline" in parent_tags:
            return f" {text} {'; '.join(', '.join(filter(None, map(str.strip, row))) for row in grid)} "
        is_header = [
            (row.parent is not None and row.parent.name == "thead") or all(cell.name == "th" for cell in own)
            for row, own in zip(rows, cells, strict=True)
        ]
        return f"\n\n{text.strip()}\n\n".rstrip() + f"\n\n{markdown_table(grid, [*is_header, False].index(False))}\n\n"

    def _cell(self, cell: Tag, rows_in_table: int) -> Cell:
        rows, columns = _integer(cell, "rowspan", 1) or rows_in_table, _integer(cell, "colspan", 1)
        return Cell(self._texts.pop(id(cell), ""), max(rows, 1), min(max(columns, 1), _MOST_COLUMNS))
