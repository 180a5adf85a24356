"""Finds the lines that can take a comment. One wrong line makes GitHub refuse the whole review."""

import re
from collections.abc import Iterable

from quorum.core.masking import mask_text
from quorum.council.rows.quotes import SHOWN_LINE_CHARACTERS
from quorum.council.view.result import ShownRow
from quorum.github.pulls import PullFile, Side

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class DiffLines:
    def __init__(self, files: Iterable[PullFile]) -> None:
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
        cited = dict(enumerate(row.code.text.split("\n"), start=row.code.line))
        for number in sorted(cited, key=lambda number: number != row.line):
            if number in shown and _as_cited(shown[number]) == cited[number]:
                return file.filename, number, side
        return None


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
