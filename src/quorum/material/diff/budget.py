"""Chooses what the seats get when a change is larger than `max_parts` allows."""

import heapq
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from posixpath import splitext

from quorum.core.text import display_name
from quorum.material.diff.changes import Change
from quorum.material.diff.split import PART_BYTES, byte_size, split
from quorum.material.file_types import is_in_build_folder, is_source
from quorum.material.model import FileDiff

# More untracked files than this under one folder were probably not written by hand.
_MAX_BY_HAND = 100

_LAYOUT = str.maketrans("", "", " \t\r\"'`,;()")

_Rank = tuple[bool, bool, bool, bool, int]


def fit_into_parts(
    changes: list[Change], diffs: Iterable[tuple[Change, str]], max_parts: int
) -> list[list[FileDiff]]:
    """Return the diff's parts, and give each change that is left out its reason."""
    kept = _best(changes, diffs, max_parts * PART_BYTES)

    def parts_for(count: int) -> list[list[FileDiff]]:
        chosen = sorted(kept[:count], key=lambda item: item[0].path)
        files = [FileDiff(path=display_name(change.path), text=text) for change, text in chosen]
        parts = split(files, PART_BYTES)
        return parts if len(parts) <= max_parts else split(files, PART_BYTES, tight=True)

    if len(parts := parts_for(len(kept))) <= max_parts:
        return parts
    count = bisect_left(range(len(kept)), True, key=lambda n: len(parts_for(n)) > max_parts) - 1
    for change, _ in kept[count:]:
        change.omitted = "max-parts"
    return parts_for(count)


def _best(
    changes: list[Change], diffs: Iterable[tuple[Change, str]], capacity: int
) -> list[tuple[Change, str]]:
    """Return the diffs most worth reading, best first. At most `capacity` bytes are held."""
    group_sizes = Counter(_file_group(c.path) for c in changes if c.new and c.new.untracked)
    worst_first: list[tuple[_Rank, str, Change, str]] = []
    held = 0
    for change, text in diffs:
        size = byte_size(text)
        if size > capacity:
            change.omitted = "max-parts"
            continue
        is_tracked = not (change.new and change.new.untracked)
        by_hand = is_tracked or group_sizes[_file_group(change.path)] <= _MAX_BY_HAND
        is_own = not is_in_build_folder(change.path)
        rank = (by_hand, is_own, not _is_reformatted(text), is_source(change.path), -size)
        heapq.heappush(worst_first, (rank, change.path, change, text))
        held += size
        while held > capacity:
            _, _, dropped, dropped_text = heapq.heappop(worst_first)
            dropped.omitted = "max-parts"
            held -= byte_size(dropped_text)
    return [(change, text) for _, _, change, text in sorted(worst_first, reverse=True)]


def _is_reformatted(diff: str) -> bool:
    """Say whether a diff looks like a formatter's work. Layout can matter, so this only ranks."""
    hunks = diff.partition("\n@@ ")[2]
    old, new = ("".join(re.findall(f"\n[ {sign}](.*)", hunks)) for sign in "-+")
    return old != new and old.translate(_LAYOUT) == new.translate(_LAYOUT)


def _file_group(path: str) -> tuple[str, bool, str]:
    """Group files by type and top folder, with those in build folders counted apart."""
    top = path.partition("/")[0] if "/" in path else ""
    return top, is_in_build_folder(path), splitext(path)[1]
