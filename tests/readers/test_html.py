import pytest

ARTICLE = "<h1>Leave</h1><p>Ask <a href='/people/managers?from=nav'>your manager</a> two weeks before you go.</p>"
MENU = "<ul><li><a href='/'>Home</a><li><a href='/shop'>Shop</a></ul>"


@pytest.mark.parametrize(
    "page",
    [
        f"<header>Acme{MENU}</header><main>{ARTICLE}</main><footer>© Acme</footer>",
        f"<header>Acme</header><article>{ARTICLE}</article><aside>Popular</aside><footer>© Acme</footer>",
        f"<div id='header'>Acme</div><div class='menu'>{MENU}</div>{ARTICLE}<div class='site-footer'>© Acme</div>",
        f"<table><tr><td class='nav'>{MENU}<td>{ARTICLE}</table>",
        f"<div class='cookie-banner'>Accept all</div><div class='header'>{ARTICLE}</div><p hidden>Old</p>",
        "<header><h1>Leave</h1>Acme</header><main><p>Ask your man&shy;ager\n two weeks before you go.</main>",
    ],
)
def test_a_saved_page_gives_its_article(read, page):
    assert read("a.html", page).text == "# Leave\n\nAsk your manager two weeks before you go.\n"


def test_content_that_is_named_like_furniture_stays(read):
    page = f"<article><header>By Kim</header>{ARTICLE}<ul class='menu'><li>Soup</ul><aside>Note</aside></article>"
    assert all(word in read("a.html", page).text for word in ("By Kim", "Soup", "Note"))


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        (
            "<tr><th>Country<th>Hotel<th>Meals<tr><td>France<td rowspan=2>150<td>50<tr><td>Spain<td>40",
            ["| Country | Hotel | Meals |", "| --- | --- | --- |", "| France | 150 | 50 |", "| Spain | 150 | 40 |"],
        ),
        (
            "<tr><td rowspan=2>City<td colspan=2>Rate<tr><td>Day<td>Night<tr><td>Oslo<td>1<td>2",
            ["| City | Rate / Day | Rate / Night |", "| --- | --- | --- |", "| Oslo | 1 | 2 |"],
        ),
        (
            "<caption>Rates</caption><tr><th colspan=2>2026<tr><th>City<th>Rate<tr><td>Oslo<td><p>1<p>2<br>3",
            ["Rates", "", "2026", "", "| City | Rate |", "| --- | --- |", "| Oslo | 1 2 3 |"],
        ),
        (
            "<tr><th>City<th>Rate<tr><td>Oslo<td><table><tr><td>Day<td>1<tr><td>Night<td>2</table>",
            ["| City | Rate |", "| --- | --- |", "| Oslo | Day, 1; Night, 2 |"],
        ),
    ],
)
def test_each_value_stands_under_its_heading(read, rows, lines):
    assert read("a.html", f"<table>{rows}</table>").text.splitlines() == lines


def test_lists_are_numbered_as_a_browser_numbers_them(read):
    assert (
        read("a.html", "<ol type=a start=3><li>One<li value=7>Two<li>Three</ol>").text == "c. One\ng. Two\nh. Three\n"
    )


def test_text_does_not_become_structure(read):
    assert read("a.html", "<p># of seats</p><p>&lt;!-- page 9 --&gt;</p>").text == "\\# of seats\n\n\\<!-- page 9 -->\n"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<span class='selected-value red'>diesel</span><span class='selected-value'>depot</span>", "diesel depot"),
        ("<style>.c1,.c2{display:inline-block}</style><span class=c1>diesel</span><span>depot</span>", "diesel depot"),
        ("<div style='display:flex'><span>diesel</span><span>depot</span></div>", "diesel depot"),
        ("<a href=1>diesel</a><a href=2>depot</a>", "diesel depot"),
        ("<span class=topic>diesel</span><span class=topic>depot</span>", "diesel depot"),
        ("<span class=c1>die</span><span class=c1>sel</span> <b>de</b><i>pot</i>", "diesel depot"),
        ("<code><span class=tag>re</span><span class=tag>.sub</span></code>", "`re.sub`"),
        (
            "<ul class=to-do-list><li><div class='checkbox checkbox-on'></div> <span>Fuel</span></li>"
            "<li><div class='checkbox checkbox-off'></div> <span>Tyres</span></li></ul>",
            "- ☒ Fuel - ☐ Tyres",
        ),
        ("<ul class=inline-task-list><li class=checked>Fuel<li>Tyres</ul>", "- ☒ Fuel - ☐ Tyres"),
        ("<span class=user><span class='icon user-icon'><span>Z</span></span>Zoë</span>", "Zoë"),
        ("<span role=checkbox aria-checked=true></span>Fuel", "☒ Fuel"),
    ],
)
def test_labels_and_ticks_read_as_they_look(read, page, text):
    assert read("a.html", page).text.split() == text.split()
