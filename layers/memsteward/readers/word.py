"""Word documents. Mammoth converts them, once what Word works out on screen has been written into the text."""

import io
import re
from zipfile import ZipFile

import mammoth
from lxml import etree

from memsteward.readers.document import DocumentFile, check_text_size, listing
from memsteward.readers.html_markdown import parse, to_markdown
from memsteward.readers.office import office_file
from memsteward.readers.word_numbering import Element, Numbering, Styles, W, setting

_STRICT = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_TEXT_PARTS = re.compile(r"word/(document\d*|footnotes|endnotes)\.xml")
_MARGINS = re.compile(r"word/(header|footer)\d*\.xml")
_ON = ("true", "1", "on")
_LEFT_OUT = {
    "equations": "{*}oMath",
    "charts": "{*}chart",
    "SmartArt diagrams": "{*}relIds",
    "embedded objects": "{*}OLEObject",
    "embedded pages": W + "altChunk",
    "comments": W + "commentReference",
}


def read(data: bytes, _encoding: str | None) -> DocumentFile:
    with office_file(data, "Word", ".docx") as archive:
        styles = Styles(_part(archive, "word/styles.xml"))
        numbering = Numbering(_part(archive, "word/numbering.xml"), styles)
        parts = {name: _part(archive, name) for name in archive.namelist() if _TEXT_PARTS.fullmatch(name)}
        check_text_size(sum(len(text.text or "") for root in parts.values() for text in root.iter(W + "t")))
        left_out = [name for name, tag in _LEFT_OUT.items() if any(list(root.iter(tag)) for root in parts.values())]
        warnings = [f"its {name} are left out" for name in left_out]
        if sum(_remove_hidden(root, styles) for root in parts.values()):
            warnings.append("its hidden text is left out")
        for root in parts.values():
            _write_out(root, styles, numbering)
            for body in root.findall(W + "body"):
                for line in _margin_lines(archive):
                    etree.SubElement(body, W + "p").append(_run(line))
        html = mammoth.convert_to_html(
            _repacked(archive, parts),
            style_map="p[style-name='Title'] => h1:fresh",
            convert_image=mammoth.images.img_element(lambda _: {}),
        ).value
    page = parse(html)
    for link_back in page.select("a[href^='#footnote-ref'], a[href^='#endnote-ref']"):
        link_back.clear()
    warnings += listing("these styles of numbering are shown as 1, 2, 3", numbering.unknown_styles)
    return DocumentFile("", to_markdown(page), tuple(warnings))


def _part(archive: ZipFile, name: str) -> Element:
    if name not in archive.namelist():
        return None
    xml = archive.read(name).replace(_STRICT, W[1:-1].encode())
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def _repacked(archive: ZipFile, parts: dict[str, Element]) -> io.BytesIO:
    """Without pictures, and without the lists that Mammoth would number in its own way."""
    with ZipFile(packed := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            if name in parts:
                copy.writestr(name, etree.tostring(parts[name]))
            elif name.endswith((".xml", ".rels")) and name != "word/numbering.xml":
                copy.writestr(name, archive.read(name))
    return packed


def _run(text: str) -> Element:
    run = etree.Element(W + "r")
    etree.SubElement(run, W + "t").text = text
    return run


def _text(element: Element) -> str:
    return "".join(" " if part.tag == W + "tab" else part.text or "" for part in element.iter(W + "t", W + "tab"))


def _remove_hidden(root: Element, styles: Styles) -> bool:
    """Returns whether there was any."""
    # A text box is stored twice, and Mammoth reads the fallback.
    etree.strip_elements(root, _COMPATIBILITY + "Choice")
    had_text = False
    for paragraph in root.iter(W + "p"):
        for run in list(paragraph.iter(W + "r")):
            holders = (
                run,
                *styles.chain(setting(run, "rPr", "rStyle")),
                *styles.chain(setting(paragraph, "pPr", "pStyle")),
            )
            if next(filter(None, (setting(holder, "rPr", "vanish") for holder in holders)), None) in _ON:
                had_text = had_text or bool(_text(run).strip())
                etree.strip_elements(run, W + "t")
    return had_text


def _write_out(root: Element, styles: Styles, numbering: Numbering) -> None:
    for paragraph in list(root.iter(W + "p")):
        is_deleted = any(paragraph.find(f"{W}pPr/{W}rPr/{W}{mark}") is not None for mark in ("del", "moveFrom"))
        if not is_deleted and (mark := numbering.mark(paragraph)):
            paragraph.insert(int(paragraph.find(W + "pPr") is not None), _run(f"{mark} "))
        # A company's own heading styles are known only by their level in the outline.
        outline = styles.inherited(paragraph, "outlineLvl")
        if outline in tuple("012345") and (style := paragraph.find(f"{W}pPr/{W}pStyle")) is not None:
            style.set(W + "val", f"Heading{int(outline) + 1}")
    # Mammoth passes over these, with the text inside them.
    etree.strip_tags(root, *(W + name for name in ("fldSimple", "customXml", "moveTo", "dir", "bdo")))
    for element in list(root.iter(W + "cr", W + "ptab", W + "dstrike")):
        element.tag = W + {"cr": "br", "ptab": "tab", "dstrike": "strike"}[etree.QName(element).localname]
    for row in root.iter(W + "tr"):
        # A row may begin some columns in.
        for _ in range(min(int(setting(row, "trPr", "gridBefore") or 0), 63)):
            row.insert(0, etree.Element(W + "tc"))


def _margin_lines(archive: ZipFile) -> list[str]:
    """What headers and footers say, once each, and without page numbers."""
    lines = []
    for name in sorted(filter(_MARGINS.fullmatch, archive.namelist()), reverse=True):
        root = _part(archive, name)
        _remove_hidden(root, Styles(None))
        for paragraph in root.iter(W + "p"):
            line = _text(paragraph).strip()
            if paragraph.find(f".//{W}p") is None and not re.fullmatch(r"(?i)(page|of|[\W\d])*", line):
                lines.append(line)
    return list(dict.fromkeys(lines))
