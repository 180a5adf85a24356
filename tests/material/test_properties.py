import difflib
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quorum.core.system.paths import resolve_inside
from quorum.material.diff.split import removed_lines, split
from quorum.material.model import FileDiff

CONTINUES = "\\ This line continues in the next part"
LINE = st.sampled_from(["", "a", "b", "-- x", "@@ -1 +1 @@", "\\", "я" * 30, "\f", "日x" * 200])
VERSIONS = st.tuples(st.lists(LINE, max_size=30), st.lists(LINE, max_size=30))


def file_diff(path, old, new):
    lines = difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="", n=1)
    return FileDiff(path=path, text="\n".join([f"diff --git a/{path} b/{path}", *lines, ""]))


def numbered(diffs):
    """Return every line by file, sign and number, as a model reads it from the hunk headers."""
    lines = {}
    for diff in diffs:
        assert diff.text.startswith(f"diff --git a/{diff.path} ")
        for hunk in re.split(r"(?m)^(?=@@ )", diff.text)[1:]:
            header, *body = hunk.removesuffix("\n").split("\n")
            ranges = re.match(r"@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@", header).groups()
            body = [line for line in body if line != CONTINUES]
            for other, start, count in (("+", *ranges[:2]), ("-", *ranges[2:])):
                side = [line for line in body if line[0] != other]
                assert len(side) == int(count or 1)
                for number, line in enumerate(side, int(start)):
                    key = diff.path, other, line[0], number
                    lines[key] = lines.get(key, "") + line[1:]
    return lines


@given(st.lists(VERSIONS, max_size=4), st.integers(200, 3000), st.integers(200, 900), st.booleans())
def test_splitting_and_splitting_again_keeps_every_line_in_place(files, first, second, tight):
    diffs = [file_diff(f"f{n}", *versions) for n, versions in enumerate(files)]
    parts = split(diffs, first, tight=tight)
    smaller = [piece for part in parts for piece in split(part, second)]

    for budget, result in ((first, parts), (second, smaller)):
        assert all(0 < sum(len(d.text.encode()) for d in part) <= budget for part in result)
        pieces = [diff for part in result for diff in part]
        assert numbered(pieces) == numbered(diffs)
        assert {piece.path for piece in pieces} == {diff.path for diff in diffs}
        for diff, (old, _) in zip(diffs, files, strict=True):
            removed = removed_lines(pieces, diff.path)
            assert removed == removed_lines(diffs, diff.path)
            assert all(old[number - 1] == text for number, text in removed)


def test_a_file_that_fits_in_a_part_stays_whole():
    diffs = [file_diff(name, [], ["line"] * 30) for name in "ab"]
    assert split(diffs, 400) == [[diffs[0]], [diffs[1]]]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    outer = tmp_path_factory.mktemp("confinement").resolve()
    (outer / "root/folder").mkdir(parents=True)
    (outer / "root-beside").mkdir()
    for folder in ("", "root-beside"):
        (outer / folder / "file").write_text("outside")
    for folder in ("root", "root/folder"):
        (outer / folder / "file").write_text("inside")
    links = {"up": "..", "in": "folder", "beside": "../root-beside", "loop": "loop"}
    for name, target in (links | {"trick": "loop/../up"}).items():
        (outer / "root" / name).symlink_to(target)
    return outer / "root"


STEPS = [
    "trick",
    "..",
    ".",
    "",
    "folder",
    "root",
    "up",
    "in",
    "beside",
    "loop",
    "\0",
    "~",
    "\ud800",
]


@given(st.lists(st.sampled_from(STEPS), max_size=3))
def test_no_path_resolves_to_a_file_outside_its_root(root, steps):
    resolved = resolve_inside(root, "/".join([*steps, "file"]))
    if resolved and os.path.isfile(resolved):
        assert resolved.read_text() == "inside"


def test_a_path_inside_resolves_through_links(root):
    assert resolve_inside(root, "./in/file") == root / "folder/file"


def test_a_link_that_leaves_by_way_of_a_loop_is_outside(root):
    assert resolve_inside(root, "trick/file") is None
