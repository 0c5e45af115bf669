import io
import zipfile

NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def docx(body, **parts):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {NAMESPACE}>{xml}</w:{name}>")
    return saved.getvalue()


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(text, style=""):
    return f"<w:p><w:pPr>{style}</w:pPr>{run(text)}</w:p>"


def in_list(list_id, depth=0):
    return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>'


def numbering(*levels):
    """List 1 has these levels, and list 2 starts them again."""
    definition = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (style, text) in enumerate(levels)
    )
    again = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    lists = (f'<w:num w:numId="{n}"><w:abstractNumId w:val="0"/>{own}</w:num>' for n, own in ((1, ""), (2, again)))
    return f'<w:abstractNum w:abstractNumId="0">{definition}</w:abstractNum>{"".join(lists)}'


def lines(file):
    return [line for line in file.text.splitlines() if line]


def test_steps_go_on_after_a_paragraph_until_a_list_starts_again(read):
    steps = [("Open", in_list(1)), ("Pour", in_list(1)), ("Wait.", ""), ("Close", in_list(1)), ("Dry", in_list(2))]
    data = docx("".join(paragraph(*step) for step in steps), numbering=numbering(("decimal", "%1.")))
    assert lines(read("a.docx", data)) == ["1. Open", "2. Pour", "Wait.", "3. Close", "1. Dry"]


def test_clauses_have_the_numbers_that_their_styles_and_levels_give(read):
    style = (
        f'<w:style w:type="paragraph" w:styleId="Clause"><w:pPr>{in_list(1)}<w:outlineLvl w:val="0"/></w:pPr></w:style>'
    )
    clause = paragraph("Terms", '<w:pStyle w:val="Clause"/>') + paragraph("Pay", in_list(1, 1)) * 2
    levels = numbering(("upperRoman", "Article %1"), ("lowerLetter", "%1(%2)"))
    assert lines(read("a.docx", docx(clause * 2, numbering=levels, styles=style))) == [
        *("# Article I Terms", "I(a) Pay", "I(b) Pay"),
        *("# Article II Terms", "II(a) Pay", "II(b) Pay"),
    ]


def test_a_numbering_style_that_is_not_known_gets_a_warning(read):
    file = read("a.docx", docx(paragraph("Go", in_list(1)), numbering=numbering(("thaiLetters", "%1."))))
    assert (file.text, "thaiLetters" in file.warnings[0]) == ("1. Go\n", True)


def test_a_cell_that_spans_rows_stands_in_each(read):
    def row(*cells):
        merges = {"150": '<w:vMerge w:val="restart"/>', "": "<w:vMerge/>"}
        return "".join(f"<w:tc><w:tcPr>{merges.get(text, '')}</w:tcPr>{paragraph(text)}</w:tc>" for text in cells)

    rows = row("Country", "Hotel", "Meals"), row("France", "150", "50"), row("Spain", "", "40")
    data = docx(f"<w:tbl><w:tr>{'</w:tr><w:tr>'.join(rows)}</w:tr></w:tbl>")
    assert lines(read("a.docx", data))[2:] == ["| France | 150 | 50 |", "| Spain | 150 | 40 |"]


def test_marks_fields_and_margins_are_kept_and_hidden_text_is_not(read):
    runs = run("Pay ") + run("90", "<w:strike/>") + run("secret", "<w:vanish/>") + run(" 10")
    runs += run("2", '<w:vertAlign w:val="superscript"/>') + f"<w:fldSimple>{run(' by May')}</w:fldSimple>"
    file = read("a.docx", docx(f"<w:p>{runs}</w:p>", header1=paragraph("Draft"), footer1=paragraph("Page 1 of 2")))
    assert (lines(file), file.warnings) == (["Pay ~~90~~ 10^2 by May", "Draft"], ("its hidden text is left out",))
