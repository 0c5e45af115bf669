import pytest

from memsteward.readers import UnreadableFileError

PAGE = """---
title: Install
groups: [staff]
---
import Tabs from '@theme/Tabs';
import {
  Note,
} from "./note";

export const meta = {
  draft: false,

  owner: "it's {ours}",
};

{/* Ask Ilse <Why> */}
# Install

import duties are paid on a List<String>, as in `<Tabs>`.

<Tabs onChange={(tab) => tab > 1} icon={<Icon name="x" />}>
    <TabItem value="a" label="Linux">
        ## On Linux

        ```jsx
        import App from "./app";
        <App />
        ```
    </TabItem>
</Tabs>

<Note>It needs <Kbd>root</Kbd>.</Note>

<PriceTable />
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_page_gives_what_a_reader_sees(read, newline):
    file = read("install.mdx", PAGE.replace("\n", newline))
    assert (file.title, file.groups) == ("Install", ["staff"])
    assert [line.rstrip() for line in file.text.splitlines()[4:] if line.strip()] == [
        "# Install",
        "import duties are paid on a List<String>, as in `<Tabs>`.",
        "Linux",
        "## On Linux",
        *("```jsx", 'import App from "./app";', "<App />", "```"),
        "It needs root.",
    ]
    assert file.warnings == ("what these components draw is left out: PriceTable",)


def test_a_pages_own_constants_are_shown_and_its_layout_is_not(read):
    page = """export const v = "4.2";\n\n<div style={{a: 1}}>Get {v},{' '}<motion.b>not</motion.b> {other}.</div>"""
    assert read("a.mdx", page).text == "Get 4.2, not {other}.\n"


def test_a_tag_that_never_ends_is_named(read):
    with pytest.raises(UnreadableFileError, match="line 3"):
        read("a.mdx", "# A\n\n<Card title={open\n\nText")
