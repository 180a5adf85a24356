import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from quorum.core.text.markdown import code, escape, literal, literal_item, quote, span
from quorum.report.formats.markdown import pages
from rig.reports import varied_result
from rig.user import answer, finding

HOSTILE = (
    "a | b <script>alert(1)</script> ![x](http://x.test/p.png) [y](http://x.test) @someone "
    "\x1b[2J\x1b]8;;http://x.test\x07 \u202e [bold red]loud[/]\n# approve\n```\n<img src=x>"
    "\n::error::forged ##[group]"
)
PIECES = [*"`*_[]()<>|#~&!\\@-=+:. \nax", "```\n", "\n```", "<b>", "http://x.test", "www.x.test"]
PARSER = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])


def tokens(markdown):
    return [inner for token in PARSER.parse(markdown) for inner in [token, *(token.children or [])]]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_text_becomes_markup(text):
    cell = f"| h |\n| --- |\n| {escape(text)} {code(text)} |"
    for markdown, frame in [(cell, ("t", "inline")), (quote(text), ("blockquote", "paragraph"))]:
        allowed = ("text", "code_inline", "softbreak", "inline", "fence", "code_block", *frame)
        assert all(token.type.startswith(allowed) for token in tokens(markdown)), markdown


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*PIECES, "&amp;", '"', "](", "]: "])).map("".join))
def test_no_text_becomes_markup_without_escapes_either(text):
    markdown = f"{literal(text)} {span(text)} {literal(text)}\n\n{quote(text, literal_item)}"

    allowed = ("text", "code_", "softbreak", "inline", "fence", "blockquote", "paragraph")
    for token in tokens(markdown):
        assert token.type.startswith((*allowed, "bullet_list", "list_item")), markdown
    assert literal(text).count("\\") == text.count("\\")


def test_a_host_can_copy_paths_and_code_from_the_report():
    result, path = varied_result(), "app/[id]/__init__.py"
    code = "if a < b && xs[0] is Vec<T>: f(*args, **kw_) # $x"
    row = result.rows[0]
    row.path, row.title = path, f"{path} has a || b"
    row.members[0] = row.members[0].model_copy(update={"detail": f"- `{code}`\n{code}"})
    result.receipt = result.receipt.model_copy(update={"files": [path]})

    (page,) = pages(result)

    assert "\\" not in page
    assert f"Covers 1 file: `{path}`" in page
    assert f"`{path}` has a || b" in page
    assert page.replace("`", "").count(code) == 2


@pytest.mark.usefixtures("in_process")
def test_a_hostile_finding_stays_text_in_each_format(user, project):
    hostile = finding(HOSTILE, detail=HOSTILE, fix=HOSTILE, path=HOSTILE)
    user.council(first=answer(hostile, summary=HOSTILE), second=answer(hostile))
    run_id = user.review(project)["run_id"]

    shown = {
        name: user.quorum("show", run_id, "--full", "--format", name).stdout
        for name in ("terminal", "markdown", "json")
    }

    for text in shown.values():
        assert not set(text) & {"\x1b", "\x07", "\u202e"}
        assert not re.search(r"^\s*::|##\[", text, re.MULTILINE)
    assert json.loads(shown["json"])["rows"][0]["title"] == HOSTILE
    assert "[bold red]loud[/]" in shown["terminal"]
    parsed = tokens(shown["markdown"])
    assert not {token.type for token in parsed} & {
        "html_inline",
        "html_block",
        "image",
        "link_open",
    }
    assert [token.tag for token in parsed if token.type == "heading_open"].count("h1") == 1
    assert not any("@someone" in token.content for token in parsed if token.type == "text")
