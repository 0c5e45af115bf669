"""What the manual and the code point to exists."""

import re

import pytest

from tests.docs.checks import find_command
from tests.docs.pages import GUIDES, REFERENCE, ROOT, anchors, inline


def links(page):
    targets = (token.attrs.get("href") or token.attrs["src"] for token in inline(page, "link_open", "image"))
    for target in targets:
        if not target.startswith("https://"):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def resolves(file, anchor):
    return file.exists() and (not anchor or anchor in anchors(file))


@pytest.mark.parametrize("page", GUIDES + REFERENCE, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    assert [(file.name, anchor) for file, anchor in links(page) if not resolves(file, anchor)] == []


def test_the_readme_leads_to_every_page():
    assert set(GUIDES[1:] + REFERENCE) - {file for file, _ in links(ROOT / "README.md")} == set()


def test_pages_that_the_code_names_exist():
    files = [
        ROOT / "app.py",
        *(file for top in ("layers", "infra", "benchmarks") for file in (ROOT / top).rglob("*.py")),
    ]
    named = {found for file in files for found in re.findall(r"\b(docs/[\w/-]+\.md)#?([\w-]*)", file.read_text())}
    assert named
    assert [(page, anchor) for page, anchor in named if not resolves(ROOT / page, anchor)] == []


def test_source_files_that_the_guides_name_exist():
    tops = ("layers", "functions", "infra", "scripts", "benchmarks", "examples", "tests")
    files = [*ROOT.glob("*.py"), *(file for top in tops for file in (ROOT / top).rglob("*.py"))]
    spans = {token.content for page in GUIDES for token in inline(page, "code_inline")}
    named = {span for span in spans if re.fullmatch(r"[\w/]+\.py", span)}
    assert named
    assert [name for name in named if not any(file.match(name) for file in files)] == []


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_commands_named_in_sentences_exist(page):
    for words in (token.content.split() for token in inline(page, "code_inline")):
        if words[0] == "memsteward" and len(words) > 1:
            command, rest = find_command(words[1:])
            flags = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
            assert {word for word in rest if word.startswith("--")} <= flags, words
