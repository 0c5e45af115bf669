import io

import pypdf
import pytest
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

ROWS = [["Country", "Hotel", "Meals"], ["France", "", "50"], ["Spain", "120", ""], ["", "90", "30"]]
TABLE = "| Country | Hotel | Meals |\n| --- | --- | --- |\n| France |  | 50 |\n| Spain | 120 |  |\n|  | 90 | 30 |"


def pdf(*pages, turned=False):
    writer = pypdf.PdfWriter()
    for drawing in pages:
        page = writer.add_blank_page(600, 600)
        font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
        fonts = DictionaryObject(
            {NameObject("/F"): DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})}
        )
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content = DecodedStreamObject()
        content.set_data((f"0 1 -1 0 600 0 cm {drawing}" if turned else drawing).encode())
        page.replace_contents(content)
        page.rotate(90 if turned else 0)
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def text(words, left, top, size=10):
    return f"BT /F {size} Tf {left} {600 - top} Td ({words}) Tj ET\n"


def prose(*lines, left=50, top=50):
    return "".join(text(line, left, top + 12 * number) for number, line in enumerate(lines))


def table(rows, *, ruled=False, by_column=False):
    places = [(row, column) for row in range(len(rows)) for column in range(len(rows[0]))]
    drawing = ""
    for row, column in sorted(places, key=lambda place: place[by_column]):
        left, top = 50 + 100 * column, 100 + 30 * row
        drawing += prose(*rows[row][column].splitlines(), left=left + 4, top=top + 12)
        drawing += f"{left} {570 - top} 100 30 re S\n" if ruled else ""
    return drawing


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("ruled", [False, True])
def test_each_value_stands_under_its_heading(read, ruled, by_column, turned):
    page = prose("Rates for the year") + table(ROWS, ruled=ruled, by_column=by_column) + prose("Ask first.", top=250)
    file = read("a.pdf", pdf(page, turned=turned))
    assert (file.text, file.warnings) == (f"<!-- page 1 -->\n\nRates for the year\n\n{TABLE}\n\nAsk first.\n", ())


@pytest.mark.parametrize("ruled", [False, True])
def test_a_cell_of_two_lines_is_one_cell(read, ruled):
    rows = [ROWS[0], ["United\nKingdom", "150", "60"], ["Spain", "120", "40"]]
    assert "| United Kingdom | 150 | 60 |\n| Spain" in read("a.pdf", pdf(table(rows, ruled=ruled))).text


def test_cells_that_are_centred_beside_a_taller_one_are_in_its_row(read):
    row = prose("United", "Kingdom", left=54, top=166) + text("150", 154, 172) + text("60", 254, 172)
    assert "| United Kingdom | 150 | 60 |\n" in read("a.pdf", pdf(table(ROWS[:2]) + row)).text


def test_rows_of_two_lines_each_stay_one_table(read):
    tall = (prose("United", "UK", left=54, top=top) + text("150", 154, top + 6) for top in (166, 196, 226, 256))
    assert read("a.pdf", pdf(table(ROWS[:2]) + "".join(tall))).text.endswith("50 |\n" + "| United UK | 150 |  |\n" * 4)


def test_close_rows_with_gaps_stay_apart(read):
    rows = [ROWS[0], ["Italy", "110", "45"], *ROWS[1:]]
    tops = [100, 120, 132, 144, 156]
    page = "".join(
        text(cell, 50 + 100 * n, top) for row, top in zip(rows, tops, strict=True) for n, cell in enumerate(row)
    )
    assert read("a.pdf", pdf(page)).text.endswith(TABLE.partition("--- |\n")[2] + "\n")


def test_a_column_that_is_empty_overleaf_does_not_shift_the_headings(read):
    pages = table(ROWS), table([["Italy", "", "45"], ["Malta", "", "35"], ["Peru", "", "25"]])
    assert "| Country | Meals |\n| --- | --- |\n| Italy | 45 |" in read("a.pdf", pdf(*pages)).text


def test_a_table_that_goes_on_overleaf_keeps_its_header(read):
    pages = table(ROWS), table([["Italy", "110", "45"], ["Malta", "", "35"]])
    assert "2 -->\n\n| Country | Hotel | Meals |\n| --- | --- | --- |\n| Italy |" in read("a.pdf", pdf(*pages)).text


@pytest.mark.parametrize(
    ("lines", "whole"),
    [
        (("Ask for reim-", "bursement soon."), "Ask for reimbursement soon."),
        (("An e-mail, or an e-", "mail."), "An e-mail, or an e-mail."),
        (("Order part AB-", "1234 now."), "Order part AB-1234 now."),
        (("It is for non-", "EU staff."), "It is for non-EU staff."),
        (("In the chat, use chat-", "optimized models."), "In the chat, use chat-optimized models."),
        (("The standard, or standard-", "ization."), "The standard, or standardization."),
        (("Under the under-", "standing."), "Under the understanding."),
        (("Die Reise und Reise-", "unterlagen."), "Die Reise und Reiseunterlagen."),
        (
            ("An e-mail, a to-do, an e-", "mail, a to-", "do, a follow-", "up."),
            "An e-mail, a to-do, an e-mail, a to-do, a follow-up.",
        ),
    ],
)
def test_a_word_that_is_broken_at_a_lines_end_is_whole(read, lines, whole):
    assert read("a.pdf", pdf(prose(*lines))).text.endswith(f"\n{whole}\n")


def test_a_word_that_is_broken_at_a_pages_end_is_whole(read):
    assert "Ask for reimbursement\n" in read("a.pdf", pdf(prose("Ask for reim-"), prose("bursement soon."))).text


def test_running_headers_and_page_numbers_stand_once(read):
    bodies = ["Ask for reim-", "bursement soon.", "That is all."]
    pages = [
        text("Acme handbook", 50, 25) + prose(body, top=100) + text(f"Page {number} of 3", 50, 575)
        for number, body in enumerate(bodies, 1)
    ]
    found = read("a.pdf", pdf(*pages)).text
    assert (found.count("Acme"), found.count("Page"), found.count("<!-- page")) == (1, 1, 3)
    assert found.endswith("3 -->\n\nThat is all.\n")


@pytest.mark.parametrize(("top", "size"), [("Invoice 100{}", 10), ("Total {}0", 10), ("Step {}", 18)])
def test_what_only_resembles_a_running_header_stays(read, top, size):
    pages = [text(top.format(n), 50, 25, size) + prose("Pay within a month, please.", top=100) for n in (1, 2, 3)]
    found = read("a.pdf", pdf(*pages)).text
    assert [top.format(n) in found for n in (1, 2, 3)] + [found.count("Pay")] == [True, True, True, 3]


def test_columns_of_prose_and_lists_are_not_tables(read):
    left, right = ([f"the {side} column has line {n} of its text" for n in range(12)] for side in ("left", "right"))
    steps = "".join(text(f"{n}.", 50, 300 + 14 * n) + text("Do it", 80, 300 + 14 * n) for n in (1, 2, 3))
    found = read("a.pdf", pdf(prose(*left) + prose(*right, left=320) + steps)).text
    assert found.split("\n\n")[1:] == [" ".join(left), " ".join(right), "1. Do it\n2. Do it\n3. Do it\n"]


def test_large_type_is_a_heading_and_a_raised_digit_stays_apart(read):
    page = text("Leave", 50, 30, 18) + text("It costs 10", 50, 60) + text("2", 96.2, 56, 6) + text("a day", 103, 60)
    assert read("a.pdf", pdf(page)).text.endswith("# Leave\n\nIt costs 10^2 a day\n")
