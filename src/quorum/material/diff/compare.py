"""Compares lines that carry more than their text, which git cannot do.

This is a patience diff. It takes near-linear time, where `difflib` alone can take cubic time.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from quorum.material.diff.hunks import NO_NEWLINE, Line, write_hunk

_CONTEXT = 3
_MAX_DEPTH = 8
_MAX_LINES_FOR_DIFFLIB = 120
_TEXT_LINE = re.compile(r".*\n|.+")

_Match = tuple[int, int]


class SourceLine(NamedTuple):
    number: int
    """This is the line's number in its file. Numbers may be skipped."""
    text: str
    """This includes the line end, if there is one."""
    origin: int | None = None
    """Two lines are the same only if they agree in this too."""


def text_lines(text: str) -> list[str]:
    """Split a text after each LF, and nowhere else."""
    return _TEXT_LINE.findall(text)


def compare(old: Sequence[SourceLine], new: Sequence[SourceLine]) -> str:
    """Return the hunks that lead from the old lines to the new ones."""
    lines = list(_edits(old, new))
    changed = (index for index, line in enumerate(lines) if line.text[0] != " ")
    shown = {near for index in changed for near in range(index - _CONTEXT, index + _CONTEXT + 1)}
    runs: list[list[Line]] = []
    for index, line in enumerate(lines):
        if index not in shown:
            continue
        if runs and _follows(runs[-1][-1], line):
            runs[-1].append(line)
        else:
            runs.append([line])
    return "".join(write_hunk(run) for run in runs if any(line.text[0] != " " for line in run))


def _follows(first: Line, second: Line) -> bool:
    sign = first.text[0]
    return (second.old, second.new) == (first.old + (sign != "+"), first.new + (sign != "-"))


def _edits(old: Sequence[SourceLine], new: Sequence[SourceLine]) -> Iterator[Line]:
    matches = _matches([line[1:] for line in old], [line[1:] for line in new], 0, 0, _MAX_DEPTH)
    old_from = new_from = 0
    old_number = new_number = 1
    for old_at, new_at in (*matches, (len(old), len(new))):
        removed, added = old[old_from:old_at], new[new_from:new_at]
        new_number = added[0].number if added else new_number
        for line in removed:
            yield Line(line.number, new_number, _signed("-", line))
            old_number = line.number + 1
        for line in added:
            yield Line(old_number, line.number, _signed("+", line))
        if old_at < len(old):
            yield Line(old[old_at].number, new[new_at].number, _signed(" ", new[new_at]))
            old_number, new_number = old[old_at].number + 1, new[new_at].number + 1
        old_from, new_from = old_at + 1, new_at + 1


def _signed(sign: str, line: SourceLine) -> str:
    return sign + line.text + ("" if line.text.endswith("\n") else f"\n{NO_NEWLINE}")


def _matches(
    old: Sequence[Hashable], new: Sequence[Hashable], old_start: int, new_start: int, depth: int
) -> Iterator[_Match]:
    """Yield the places of the lines that stay, in order. Lines left unmatched show as changed."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[~n] != new[~n]), shortest - head)
    yield from ((old_start + n, new_start + n) for n in range(head))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    old_start, new_start = old_start + head, new_start + head
    if old and new and depth and (anchors := _anchors(old, new)):
        i = j = 0
        for next_i, next_j in anchors:
            yield from _matches(
                old[i:next_i], new[j:next_j], old_start + i, new_start + j, depth - 1
            )
            yield old_start + next_i, new_start + next_j
            i, j = next_i + 1, next_j + 1
        yield from _matches(old[i:], new[j:], old_start + i, new_start + j, depth - 1)
    elif old and new and len(old) + len(new) <= _MAX_LINES_FOR_DIFFLIB:
        for i, j, size in SequenceMatcher(None, old, new).get_matching_blocks():
            yield from ((old_start + i + n, new_start + j + n) for n in range(size))
    yield from ((old_start + len(old) + n, new_start + len(new) + n) for n in range(tail))


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[_Match]:
    """Return the longest series of lines that stand once on each side, in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    ends: list[_Match] = []
    previous: dict[_Match, _Match | None] = {}
    for match in ((i, places[line]) for i, line in enumerate(old) if line in places):
        length = bisect_left(ends, match[1], key=lambda end: end[1])
        previous[match] = ends[length - 1] if length else None
        ends[length : length + 1] = [match]
    series = ends[-1:]
    while series and (earlier := previous[series[-1]]):
        series.append(earlier)
    return series[::-1]
