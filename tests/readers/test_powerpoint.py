import io

import pptx
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE


def test_a_deck_is_read_slide_by_slide(read):
    deck = pptx.Presentation()
    first, hidden, _, last = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(4))
    first.shapes.title.text, hidden.shapes.title.text, last.shapes.title.text = "Travel", "Old", "Sales"
    hidden.element.set("show", "0")
    first.shapes.add_group_shape().shapes.add_textbox(0, 5000, 99, 99).text = "Net of tax"
    table = first.shapes.add_table(3, 2, 0, 1000, 999, 999).table
    for cell, text in zip(table.iter_cells(), ["Country", "Hotel", "France", "150", "Spain", ""], strict=True):
        cell.text = text
    table.cell(1, 1).merge(table.cell(2, 1))
    first.notes_slide.notes_text_frame.text = "Ask first."
    sales = CategoryChartData()
    sales.categories = ["Q1", "Q2"]
    sales.add_series("Units", [None, 7])
    last.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 999, 999, sales)
    deck.save(saved := io.BytesIO())

    file = read("a.pptx", saved.getvalue())
    assert (file.title, file.warnings) == ("Travel", ("slides without text: 3", "hidden slides are left out: 2"))
    assert [line for line in file.text.splitlines() if line and "---" not in line] == [
        *("<!-- slide 1 -->", "## Travel", "| Country | Hotel |", "| France | 150 |", "| Spain | 150 |"),
        *("Net of tax", "Notes: Ask first.", "<!-- slide 4 -->", "## Sales", "|  | Units |", "| Q1 |  |", "| Q2 | 7 |"),
    ]
