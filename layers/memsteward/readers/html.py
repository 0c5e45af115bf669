"""HTML pages: the article, without the site around it."""

import math
import re

# Without this import, a missing parser would not be reported as a missing extra.
import lxml  # noqa: F401
from bs4 import BeautifulSoup, Tag

from memsteward.readers.document import DocumentFile
from memsteward.readers.html_markdown import parse, to_markdown
from memsteward.readers.html_marks import show_marks
from memsteward.readers.text import decode_text

_UNSEEN = ("script", "style", "template", "svg", "title", "dialog", "datalist")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FURNITURE_ROLES = frozenset(
    {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "alertdialog"}
)
# Classes and ids that are furniture wherever they stand.
_CONTROLS = re.compile(
    r"(?:cookie|consent|gdpr)[-_]?(?:banner|bar|notice|popup|consent)|breadcrumbs?|skip[-_]?(?:link|nav|to).*"
    r"|navbar|navbox|headerlink|mw-editsection|(?:social|share)[-_](?:share|buttons|links)",
    re.IGNORECASE,
)
# These may be content too, such as a restaurant's menu or an article's own header.
_SURROUNDINGS = re.compile(
    r"(?:(?:site|page|main|top|global|left|right)[-_]?)?(?:(header|masthead|footer|cookies?)|menu|nav|navigation|sidebar)",
    re.IGNORECASE,
)


def read(data: bytes, encoding: str | None) -> DocumentFile:
    decoded = decode_text(data, encoding)
    page = parse(decoded.text)
    title = next((tag.get_text() for tag in page.find_all("title") if not tag.find_parent("svg")), "")
    show_marks(page)
    for unseen in page.find_all(_UNSEEN):
        unseen.clear()
    article = _article(page)
    framed = ("what its frames show is left out",) if article.find(["iframe", "frame"], src=True) else ()
    return DocumentFile(title, to_markdown(article), (*decoded.warnings, *framed))


def _length(tag: Tag) -> int:
    return sum(map(len, tag.stripped_strings))


def _article(page: BeautifulSoup) -> Tag:
    """Goes by what the markup says. Extractors that judge by density lose the headings and tables of short pages."""
    mains = [main for main in page.select("main, [role=main]") if _length(main) and not _is_hidden(main)]
    article = max(mains, key=_length, default=page)
    heading, whole = page.find("h1"), _length(article)
    around_heading = {id(tag) for tag in heading.parents} if heading else set()
    is_title = heading is not None and not heading.find("a") and len(page.find_all("h1", limit=2)) == 1
    waiting = [(tag, article is not page) for tag in article.find_all(recursive=False)]
    while waiting:
        tag, is_inside = waiting.pop()
        # A wrapper around the article can have any name, and may be hidden until a script has run.
        share = 0.8 if heading is None or _is_hidden(tag) else math.inf
        if id(tag) in around_heading:
            share = 0.5
        if _is_furniture(tag, is_inside) and (_length(tag) < share * whole or _is_mostly_links(tag)):
            # The page's title often stands in its header.
            kept = [heading] if heading and is_title and id(tag) in around_heading else []
            tag.clear()
            tag.extend(kept)
        else:
            is_inside = is_inside or tag.name in ("article", "section", "table", "blockquote", "figure")
            waiting += [(child, is_inside) for child in tag.find_all(recursive=False)]
    if heading and is_title and id(article) not in around_heading:
        article.insert(0, heading)
    return article


def _is_hidden(tag: Tag) -> bool:
    # A tab or a folded answer is one click away.
    is_folded = tag.get("role") in ("tabpanel", "region") or tag.get("hidden") == "until-found"
    return not is_folded and (tag.has_attr("hidden") or bool(_HIDDEN.search(str(tag.get("style", "")))))


def _is_mostly_links(tag: Tag) -> bool:
    return 2 * sum(map(_length, tag.find_all("a", href=True))) > _length(tag)


def _is_furniture(tag: Tag, is_inside_article: bool) -> bool:
    if tag.name in ("html", "body"):
        return False
    names = [str(name) for name in (*tag.get_attribute_list("class"), tag.get("id")) if name]
    is_control = tag.name == "nav" or tag.get("role") in _FURNITURE_ROLES
    # A section about cookie consent takes its id from its heading.
    is_section = tag.name == "section" or re.fullmatch("h[1-6]", tag.name) or "section" in names
    if is_control or _is_hidden(tag) or (not is_section and any(map(_CONTROLS.fullmatch, names))):
        return True
    if is_section or tag.name not in ("header", "footer", "aside", "div", "ul", "td", "table", "p"):
        return False
    named = [found for name in (tag.name, *names) if (found := _SURROUNDINGS.fullmatch(name))]
    is_frame = tag.name in ("header", "footer", "div") and any(found[1] for found in named)
    if not is_inside_article and (is_frame or (tag.name == "aside" and _is_beside_article(tag))):
        return True
    return (bool(named) or tag.name == "aside") and _is_mostly_links(tag)


def _is_beside_article(aside: Tag) -> bool:
    return aside.parent is not None and aside.parent.find("article") is not None
