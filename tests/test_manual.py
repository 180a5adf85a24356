"""Every link between the project's pages, and every page that the code names, leads somewhere."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("skills/*/*.md")]


def read(page):
    """Return the page's anchors, as GitHub makes them, and the addresses that it links to."""
    anchors, links = {""}, []
    tokens = MarkdownIt().enable("table").parse(page.read_text())
    for before, token in zip([None, *tokens], tokens, strict=False):
        parts = token.children or []
        if before and before.type == "heading_open":
            title = "".join(part.content for part in parts).lower()
            anchors.add(re.sub(r"[^\w -]", "", title).replace(" ", "-"))
        links += filter(None, (part.attrGet("href") or part.attrGet("src") for part in parts))
    return anchors, [link for link in map(urlsplit, links) if not link.scheme]


def test_every_link_and_anchor_resolves():
    pages = {page.resolve(): read(page) for page in PAGES}
    targets = [
        (page, (page.parent / link.path).resolve() if link.path else page, link.fragment)
        for page, (_, links) in pages.items()
        for link in links
    ]

    assert len(targets) > len(pages)
    assert [
        f"{page.name} -> {target.name}#{anchor}"
        for page, target, anchor in targets
        if not target.exists() or (target in pages and anchor not in pages[target][0])
    ] == []


def test_every_page_that_the_code_or_a_skill_names_exists():
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("skills/*/*.md")]
    named = {name for file in files for name in re.findall(r"docs/[\w-]+\.md", file.read_text())}

    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
