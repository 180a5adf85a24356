"""Gathers the edits of several patches, and writes them as one diff that `git apply` takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from quorum.core.masking import MASK
from quorum.council.fixes.files import TextFile, lines_of, new_lines, span
from quorum.council.patch_model import LineEdit
from quorum.material.diff.hunks import (
    NO_NEWLINE,
    Header,
    Line,
    Version,
    write_file_diff,
    write_hunk,
)
from quorum.material.source.listing import FILE

CONTEXT_LINES = 3


@dataclass
class Changes:
    """Holds edits that do not overlap, with the masked files that they were made in."""

    files: dict[str, TextFile] = field(default_factory=dict)
    rows: dict[LineEdit, str] = field(default_factory=dict)

    def add(self, row: str, edits: Sequence[LineEdit], files: dict[str, TextFile]) -> str | None:
        """Take in a row's patch, or else return the row whose patch stands in its way."""
        for other, other_row in self.rows.items():
            differs = files.get(other.path, self.files[other.path]) != self.files[other.path]
            if differs or any(_overlap(edit, other) for edit in edits):
                return other_row
        self.files |= files
        self.rows |= dict.fromkeys(edits, row)
        return None

    def of(self, path: str) -> list[LineEdit]:
        return sorted((edit for edit in self.rows if edit.path == path), key=lambda e: e.line)

    def as_text(self) -> str:
        return "".join(map(self._file_diff, sorted(self.files)))

    def as_bytes(self) -> bytes:
        """Write each file's lines in its own encoding, since git compares bytes."""
        written = b""
        for path, file in sorted(self.files.items()):
            header, start, hunks = self._file_diff(path).partition("\n@@ ")
            # Git takes no diff of a UTF-16 file, so that one is only for reading.
            encoding = "utf-8" if file.encoding.startswith("utf") else file.encoding
            written += (header + start).encode() + hunks.encode(encoding)
        return written

    def _file_diff(self, path: str) -> str:
        hunks = _hunks(lines_of(self.files[path].text), self.of(path))
        header = Header(Version(path, FILE), Version(path, FILE))
        return write_file_diff(header, "".join(map(write_hunk, hunks)))


def _overlap(one: LineEdit, other: LineEdit) -> bool:
    """Two rows may be cured by the very same edit, which is then made once."""
    if one.path != other.path or one == other:
        return False
    first, second = sorted((one, other), key=lambda edit: edit.line)
    return second.line < first.line + max(len(lines_of(first.old)), 1)


def _hunks(lines: list[str], edits: list[LineEdit]) -> Iterator[list[Line]]:
    def context(indexes: range) -> list[int]:
        # A masked line differs from the real file's, so git would not find it.
        return list(takewhile(lambda index: MASK not in lines[index], indexes[:CONTEXT_LINES]))

    def numbered(sign: str, index: int, text: str) -> Line:
        ending = "" if text.endswith("\n") else f"\n{NO_NEWLINE}"
        return Line(index + 1, index + 1 + growth, sign + text + ending)

    hunk: list[Line] = []
    written = growth = 0
    next_starts = [edit.line - 1 for edit in edits[1:]] + [len(lines)]
    for edit, next_start in zip(edits, next_starts, strict=True):
        replaced, added = span(edit), new_lines(edit, lines)
        before = context(range(replaced.start - 1, written - 1, -1))[::-1]
        if hunk and replaced.start - len(before) > written:
            yield hunk
            hunk = []
        hunk += [numbered(" ", index, lines[index]) for index in before]
        hunk += [numbered("-", replaced.start, text) for text in lines[replaced]]
        hunk += [numbered("+", replaced.start, text) for text in added]
        growth += len(added) - len(lines[replaced])
        after = context(range(replaced.stop, next_start))
        hunk += [numbered(" ", index, lines[index]) for index in after]
        written = replaced.stop + len(after)
    yield hunk
