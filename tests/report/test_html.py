import hashlib
import re
from base64 import b64encode
from html import unescape
from html.parser import HTMLParser

import pytest

from quorum.report.formats.html import render
from rig import reports
from rig.reports import poisoned, varied_result
from rig.user import answer, finding


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text, self.style = set(), [], "", ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if self.cdata_elem == "style":
            self.style += data
        else:
            self.text += data

    def handle_comment(self, data):
        self.tags.add("comment")

    def values(self, name):
        return [value for key, value in self.attributes if key == name]


def test_the_page_holds_the_verdict_every_row_its_code_and_votes_the_seats_and_the_receipt():
    result = varied_result()

    page = Page(render(result))

    expected = ["request-changes", "2 of 3 seats answered", "return total // len(people)"]
    expected += [
        "first confirms",
        "No caller checks the login.",
        "in removed code",
        "if not people",
    ]
    expected += ["first-model", "failed", result.receipt.head[:10], reports.PATH, result.run_id]
    for words in [*expected, *(row.title for row in result.rows)]:
        assert words in page.text
    assert page.values("href") == [f"#{row.id}" for row in result.rows]
    assert sorted(page.values("id")) == sorted(row.id for row in result.rows)


def test_the_policy_allows_the_pages_own_style_and_nothing_else():
    page = Page(render(varied_result()))

    digest = b64encode(hashlib.sha256(page.style.encode()).digest()).decode()
    assert page.values("content")[0].startswith(f"default-src 'none'; style-src 'sha256-{digest}';")
    assert "prefers-color-scheme: dark" in page.style
    assert not re.search(r"url\(|@import", page.style)
    assert not page.tags & {"script", "link", "img", "iframe"}


def test_other_peoples_words_add_no_element_attribute_or_command():
    source = render(poisoned(varied_result()))

    page, plain = Page(source), Page(render(varied_result()))
    assert page.tags <= plain.tags
    assert dict(page.attributes).keys() <= dict(plain.attributes).keys()
    assert page.values("href") == plain.values("href")
    assert "<script>alert(1)</script>" in page.text
    assert "::error::x" in page.text
    assert not re.search(r"^\s*::|##\[|[\x1b\u202e]", source, re.MULTILINE)


def test_code_is_shown_as_written_even_with_backticks_inside():
    result, code = varied_result(), "const tag = `<b>${name}</b>`;\n```\n  done"
    detail = f"In __init__, ``a ` b``:\n````js\n{code}\n````\nSo\nthere."
    members = result.rows[0].members
    members[0] = members[0].model_copy(update={"detail": detail})

    source = unescape(render(result))

    assert f"In __init__, <code>a ` b</code>:<pre>{code}</pre>So\nthere." in source


@pytest.mark.parametrize(
    ("command", "shown"),
    [(["q-review", "working"], "nothing-to-review"), (["q-plan", "Add <b>median"], "<b>median")],
)
def test_a_file_that_ends_in_html_gets_the_page_for_any_run(user, project, command, shown):
    user.council(first=answer(finding("Sort first", severity=None)))

    done = user.quorum(*command, "--output", user.home / "report.html", cwd=project.path)

    assert done.returncode == 0
    assert shown in Page((user.home / "report.html").read_text()).text
