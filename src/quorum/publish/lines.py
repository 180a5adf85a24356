"""Finds the lines that can take a comment. One wrong line makes GitHub refuse the whole review."""

import re
from collections.abc import Iterable

from quorum.core.masking import MASK, mask_text
from quorum.council.rows.quotes import SHOWN_LINE_CHARACTERS
from quorum.council.view.result import ShownRow
from quorum.github.pulls import PullFile, Side

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class DiffLines:
    def __init__(self, files: Iterable[PullFile], *, moved: bool = False) -> None:
        self.moved = moved
        """This is the diff of a later commit than the reviewed one."""
        listed = list(files)
        self._files = {file.filename: file for file in listed}
        self._old_files = self._files | {
            file.previous_filename: file for file in listed if file.previous_filename
        }

    def place(self, row: ShownRow) -> tuple[str, int, Side] | None:
        """Return the cited line, or another line of the cited code, if the diff shows that text.

        The number alone is not enough: the head may have moved, or the run had another base.
        """
        if row.code is None or row.path is None:
            return None
        side: Side = "LEFT" if row.code.removed else "RIGHT"
        file = (self._old_files if row.code.removed else self._files).get(row.path)
        if file is None:
            return None
        shown = _numbered(file.patch or "", side)
        if row.is_ours:
            # A row of our own cites a secret's line, and quotes none of it.
            is_there = MASK in mask_text(shown.get(row.line or 0, ""))[0]
            return (file.filename, row.line, side) if row.line and is_there else None
        cited = dict(enumerate(row.code.text.split("\n"), start=row.code.line))
        for number in sorted(cited, key=lambda number: number != row.line):
            if number in shown and _as_cited(shown[number]) == cited[number]:
                return file.filename, number, side
        return None

    def nearest_file(self, row: ShownRow) -> str | None:
        """Return the row's file, or else the first one: a thread has to be on a changed file."""
        file = self._old_files.get(row.path or "") or next(iter(self._files.values()), None)
        return file.filename if file else None

    def in_one_hunk(self, path: str, first: int, last: int) -> list[str]:
        """Return these lines of the new file, or none unless a single hunk shows them all."""
        file, wanted = self._files.get(path), range(first, last + 1)
        for hunk in re.split(r"\n(?=@@)", (file and file.patch) or ""):
            if (shown := _numbered(hunk, "RIGHT")).keys() >= set(wanted):
                return [shown[number] for number in wanted]
        return []


def _as_cited(line: str) -> str:
    return mask_text(line)[0][:SHOWN_LINE_CHARACTERS].rstrip()


def _numbered(patch: str, side: Side) -> dict[int, str]:
    lines: dict[int, str] = {}
    number = 0
    for line in patch.split("\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1 if side == "LEFT" else 2])
        elif line.startswith((" ", "-" if side == "LEFT" else "+")):
            lines[number] = line[1:]
            number += 1
    return lines
