"""Reads and writes the text of a unified diff: a file's header, its hunks and their lines."""

import json
import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from quorum.core.text import display_name
from quorum.material.source.listing import FILE

HUNK_START = re.compile(r"^(?=@@ -\d)", re.MULTILINE)
NO_NEWLINE = "\\ No newline at end of file\n"
CONTINUES = "\\ This line continues in the next part\n"

_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@(.*)\n")
# A line keeps the remark that follows it, such as "No newline at end of file".
_LINE = re.compile(r".*\n(?:\\.*\n)?|.+")
_NEEDS_QUOTES = re.compile('[\x00-\x1f"\\\\]')


@dataclass(frozen=True, slots=True)
class Line:
    """Holds one line of a hunk. Its text starts with its sign."""

    old: int
    new: int
    text: str


class Version(NamedTuple):
    """Names the old or the new side of a file's diff."""

    path: str
    mode: str


class Header(NamedTuple):
    old: Version | None
    new: Version | None
    remark: str = ""
    """This says what the hunks leave out, or why there are none."""


def read_hunk(hunk: str) -> tuple[str, list[Line]]:
    """Return a hunk's heading, and its lines with their old and new numbers."""
    found = _HUNK_HEADER.match(hunk)
    if found is None:
        raise ValueError("not a hunk")
    # An empty range names the line before it.
    old, new = int(found[1]) + (found[2] == "0"), int(found[3]) + (found[4] == "0")
    lines = []
    for line in _LINE.finditer(hunk, found.end()):
        lines.append(Line(old, new, line[0]))
        old += line[0][0] != "+"
        new += line[0][0] != "-"
    return found[5], lines


def write_hunk(lines: list[Line], heading: str = "") -> str:
    if not lines:
        return ""
    old = sum(line.text[0] != "+" for line in lines)
    new = sum(line.text[0] != "-" for line in lines)
    ranges = f"-{lines[0].old - (not old)},{old} +{lines[0].new - (not new)},{new}"
    return f"@@ {ranges} @@{heading}\n" + "".join(line.text for line in lines)


def write_file_diff(header: Header, hunks: str) -> str:
    old, new, remark = header
    paths = [version.path for version in (old, new) if version]
    before, after = _quoted(f"a/{paths[0]}"), _quoted(f"b/{paths[-1]}")
    text = f"diff --git {before} {after}\n"
    if new and not old:
        text, before = f"{text}new file mode {new.mode}\n", os.devnull
    elif old and not new:
        text, after = f"{text}deleted file mode {old.mode}\n", os.devnull
    elif old and new and old.mode != new.mode:
        text += f"old mode {old.mode}\nnew mode {new.mode}\n"
    elif new and new.mode != FILE:
        # Real ids would let a reader test guesses at a masked value.
        text += f"index 0000000..0000000 {new.mode}\n"
    if paths[0] != paths[-1]:
        text += f"rename from {_quoted(paths[0])}\nrename to {_quoted(paths[-1])}\n"
    if remark:
        text += f"{remark}\n"
    return f"{text}--- {before}\n+++ {after}\n{hunks}" if hunks else text


def _quoted(path: str) -> str:
    name = display_name(path)
    return json.dumps(name, ensure_ascii=False) if _NEEDS_QUOTES.search(name) else name
