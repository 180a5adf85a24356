"""Quotes the function around each hunk, for a seat that cannot open files.

Functions are found by their indentation, which works for formatted code in most languages.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from quorum.core.text import fenced, one_line
from quorum.material.diff.hunks import read_hunk
from quorum.material.diff.split import byte_size
from quorum.material.file_types import is_code
from quorum.material.snapshot import read_text

_FILE = re.compile(r'(?m)^\+\+\+ (b/.*|"b/(?:[^"\\\x00-\x1f]|\\["\\nt])*")\n((?:[-+ \\@].*\n)+)')
_HUNK = re.compile(r"(?m)^@@ -\d+(?:,\d+)? \+\d+(?:,\d+)? @@.*\n(?:[-+ \\].*\n)+")
_FUNCTION = re.compile(
    r"\s*+(?!(?:if|else|elif|for|foreach|while|switch|match|case|catch|try|with|return|do)\b|\})"
    r"(?:.*\b(?:def|fn|func|fun|function|sub)\b|[^=.(]*\w\(.*\{\s*$|.*=> *\{\s*$)"
)
_HEADING = "\n\n## The functions around these changes, as they are now\n"


def enclosing_functions(diff: str, snapshot: Path, room: int) -> str:
    """Return a section for a prompt that holds a diff, in at most `room` bytes."""
    section = _HEADING
    for named, hunks in _FILE.findall(diff):
        path = (json.loads(named) if named.startswith('"') else named).removeprefix("b/")
        text = read_text(snapshot, path) if is_code(path) else None
        lines = text.split("\n") if text else []
        for start, end in _spans(hunks, lines):
            code = fenced("\n".join(lines[start:end]))
            quote = f"\n{one_line(path)}, from line {start + 1}:\n\n{code}\n"
            if byte_size(section) + byte_size(quote) <= room:
                section += quote
    return "" if section == _HEADING else section


def _spans(hunks: str, lines: list[str]) -> Iterator[tuple[int, int]]:
    """Yield each function that holds a changed line, unless its hunk shows all of it."""
    done = 0
    for hunk in _HUNK.findall(hunks):
        shown = read_hunk(hunk)[1]
        for line in shown:
            # A removed line belongs with the line above the place where it stood.
            index = line.new - 1 - (line.text[0] == "-" and line.new > 1)
            if line.text[0] != " " and done <= index < len(lines) and lines[index].strip():
                start, done = _function_around(lines, index)
                if start + 1 < shown[0].new or done > shown[-1].new:
                    yield start, done


def _function_around(lines: list[str], index: int) -> tuple[int, int]:
    start, depth = index, _indent(lines[index]) + 1
    for above in range(index, -1, -1):
        if _can_open(lines[above]) and _indent(lines[above]) < depth:
            start, depth = above, _indent(lines[above])
            if not depth or _FUNCTION.match(lines[above][:200]):
                break
    below = range(index + 1, len(lines))
    end = next((n for n in below if _can_open(lines[n]) and _indent(lines[n]) <= depth), len(lines))
    while end > index + 1 and not lines[end - 1].strip():
        end -= 1
    return start, end


def _can_open(line: str) -> bool:
    """Return whether a line can start a block. A blank line or a lone bracket cannot."""
    return bool(line.strip()) and not re.match(r"\s*(?:[])}{]|end\b)", line)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
