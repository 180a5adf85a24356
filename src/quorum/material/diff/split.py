"""Cuts a diff into parts that each fit a prompt, and reads back what it removes."""

import json
from collections.abc import Iterator, Sequence

from quorum.material.diff.hunks import CONTINUES, HUNK_START, Line, read_hunk, write_hunk
from quorum.material.model import FileDiff

PART_BYTES = 200 * 1024

_MIN_ROOM = 64


def split(diffs: Sequence[FileDiff], budget: int, *, tight: bool = False) -> list[list[FileDiff]]:
    """Return ordered parts of at most `budget` UTF-8 bytes. Each piece repeats its file's header.

    A file that fits in a part stays whole, unless `tight` asks for every part to be filled. Only
    a budget too small for a header and a few characters is exceeded.
    """
    parts = _Parts(budget)
    for diff in diffs:
        size = byte_size(diff.text)
        header, *hunks = HUNK_START.split(diff.text) if size > parts.room else [diff.text]
        if hunks and (tight or size > budget):
            _Cutter(parts, diff.path, header, tight).cut(hunks)
        else:
            parts.add(diff)
    return [part for part in parts.parts if part]


def removed_lines(diffs: Sequence[FileDiff], path: str) -> list[tuple[int, str]]:
    """Return the old number and text of each line removed from a file, by its old or new name."""
    names = {f"\nrename from {name}\n" for name in (path, json.dumps(path, ensure_ascii=False))}
    removed: dict[int, str] = {}
    for diff in diffs:
        header = diff.text.partition("\n@@ -")[0]
        if diff.path != path and not any(name in header for name in names):
            continue
        for hunk in HUNK_START.split(diff.text)[1:]:
            for line in read_hunk(hunk)[1]:
                if line.text.startswith("-"):
                    text = line.text[1:].partition("\n")[0]
                    removed[line.old] = removed.get(line.old, "") + text
    return [(number, text.removesuffix("\r")) for number, text in removed.items()]


def added_numbers(diffs: Sequence[FileDiff], path: str) -> set[int]:
    """Return the new numbers of the lines that are added to a file."""
    hunks = (hunk for d in diffs if d.path == path for hunk in HUNK_START.split(d.text)[1:])
    return {line.new for hunk in hunks for line in read_hunk(hunk)[1] if line.text.startswith("+")}


def byte_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


class _Parts:
    def __init__(self, budget: int) -> None:
        self.budget = self.room = budget
        self.parts: list[list[FileDiff]] = [[]]

    def add(self, diff: FileDiff) -> None:
        size = byte_size(diff.text)
        if size > self.room:
            self.begin_next()
        self.parts[-1].append(diff)
        self.room -= size

    def begin_next(self) -> None:
        self.parts.append([])
        self.room = self.budget


class _Cutter:
    """Spreads one file over parts: by hunk, then by line, then within a line."""

    def __init__(self, parts: _Parts, path: str, header: str, tight: bool) -> None:
        self._parts, self._path, self._header, self._tight = parts, path, header, tight
        self._whole_room = parts.budget - byte_size(header)
        self._room = parts.room - byte_size(header)
        self._hunks: list[str] = []

    def cut(self, hunks: list[str]) -> None:
        for hunk in hunks:
            size = byte_size(hunk)
            if size <= self._room:
                self._take(hunk)
            elif size <= self._whole_room and not self._tight:
                self._next_part()
                self._take(hunk)
            else:
                self._cut_hunk(hunk)
        self._flush()

    def _cut_hunk(self, hunk: str) -> None:
        heading, lines = read_hunk(hunk)
        last = lines[-1] if lines else Line(0, 0, "")
        digits = len(str(max(last.old, last.new, len(lines))))
        reserve = len("@@ -, +, @@\n") + 4 * digits + byte_size(heading)
        longest = max(self._whole_room - reserve, _MIN_ROOM)
        run: list[Line] = []
        used = reserve
        for line in (piece for whole in lines for piece in _pieces(whole, longest)):
            size = byte_size(line.text)
            if used + size > self._room or (run and run[-1].text.endswith(f"\n{CONTINUES}")):
                self._take(write_hunk(run, heading))
                self._next_part()
                run, used = [], reserve
            run.append(line)
            used += size
        self._take(write_hunk(run, heading))

    def _take(self, hunk: str) -> None:
        self._hunks.append(hunk)
        self._room -= byte_size(hunk)

    def _next_part(self) -> None:
        self._flush()
        self._parts.begin_next()
        self._room = self._whole_room

    def _flush(self) -> None:
        if body := "".join(self._hunks):
            self._parts.add(FileDiff(path=self._path, text=self._header + body))
        self._hunks = []


def _pieces(line: Line, room: int) -> Iterator[Line]:
    """Split a line that no part could hold into several with the same number."""
    if byte_size(line.text) <= room:
        yield line
        return
    sign, (text, _, remark) = line.text[0], line.text[1:].partition("\n")
    data, start, step = text.encode(), 0, room - len(CONTINUES) - 2
    while start < len(data):
        piece = data[start : start + step].decode(errors="ignore")
        start += byte_size(piece)
        yield Line(
            line.old, line.new, f"{sign}{piece}\n{CONTINUES if start < len(data) else remark}"
        )
