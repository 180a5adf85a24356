"""Splits a large change into groups of related files, each small enough to be searched closely."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import PurePosixPath

from quorum.material.diff.split import PART_BYTES, split
from quorum.material.known_tests import is_test, subject_of
from quorum.material.model import Diff, FileDiff

GROUP_LINES = 600
# Each group costs a call for each seat, so a very large change gets larger groups instead.
_SHARES = 10
# So few lines are not worth calls of their own.
_FEW_LINES = 20
_CHANGED_LINE = re.compile(r"(?m)^[-+]")

_Placed = tuple[tuple[str, ...], FileDiff]


def count_changed_lines(files: Iterable[FileDiff]) -> int:
    return sum(len(_CHANGED_LINE.findall(file.text.partition("\n@@ -")[2])) for file in files)


def related_groups(diff: Diff) -> Diff:
    """Keep a test with its source, and a folder's files together where they fit in one group."""
    files = [file for part in diff for file in part]
    limit = max(GROUP_LINES, count_changed_lines(files) // _SHARES)
    sources: dict[str, list[PurePosixPath]] = {}
    for path in (PurePosixPath(file.path) for file in files if not is_test(file.path)):
        sources.setdefault(subject_of(path.name), []).append(path)
    placed = sorted(((_place(file.path, sources), file) for file in files), key=lambda p: p[0])
    groups: Diff = [[]]
    for unit in _units(placed, limit, 0):
        held = count_changed_lines(groups[-1])
        if held > _FEW_LINES and held + count_changed_lines(unit) > limit:
            groups.append([])
        groups[-1] += unit
    return [part for group in groups for part in split(group, PART_BYTES)]


def _place(name: str, sources: dict[str, list[PurePosixPath]]) -> tuple[str, ...]:
    """Return the folders and the stem of the file, or of the source that it tests."""
    own = PurePosixPath(name)
    tested = sources.get(subject_of(name), []) if is_test(name) else []
    path = max(tested, key=lambda each: len(set(each.parts) & set(own.parts)), default=own)
    return *path.parent.parts, subject_of(name)


def _units(placed: list[_Placed], limit: int, depth: int) -> Iterator[list[FileDiff]]:
    """Yield the largest folders that fit the limit. A file is never parted from its tests."""
    files = [file for _, file in placed]
    if count_changed_lines(files) <= limit or all(len(place) <= depth for place, _ in placed):
        yield files
        return
    for _, inside in groupby(placed, lambda each: each[0][depth : depth + 1]):
        yield from _units(list(inside), limit, depth + 1)
