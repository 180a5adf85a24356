"""Works out what changed between two reviews, from their diffs and the present snapshot.

Undoing the present diff gives the base's text, and the earlier diff then gives the text that was
reviewed. A line counts as unchanged only if both diffs add it, or both keep the same line of the
base. So every line that the present diff adds or removes is in the earlier diff or in the result.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from quorum.material.diff.compare import SourceLine, compare, text_lines
from quorum.material.diff.hunks import (
    CONTINUES,
    HUNK_START,
    Header,
    Version,
    read_header,
    read_hunk,
    write_file_diff,
)
from quorum.material.diff.renames import Origins
from quorum.material.model import Diff, FileDiff

ReadText = Callable[[str], str | None]

_LEFT = "This file is no longer part of the change"


@dataclass
class _Side:
    """Holds what a diff shows of the old or the new text, by line number."""

    shown: dict[int, str] = field(default_factory=dict)
    changed: set[int] = field(default_factory=set)


@dataclass
class _Patch:
    """Holds one file's diff, with its pieces joined again."""

    path: str
    header: Header
    old: _Side
    new: _Side
    pieces: list[FileDiff] = field(compare=False)

    @property
    def identity(self) -> tuple[bool, str]:
        """Two diffs are of one file if they start from the same file, or add the same path."""
        return (True, self.header.old.path) if self.header.old else (False, self.path)


def changed_since(before: Diff, now: Diff, read_text: ReadText) -> list[FileDiff]:
    """Return the diff from the state that `before` showed to the one that `now` shows.

    A file whose earlier text cannot be rebuilt exactly comes whole, in the pieces that `now` has.
    A file that only `before` holds is taken to be reverted, so leave hidden files out of `before`.
    """
    earlier = {patch.identity: patch for patch in _patches(before)}
    present = {patch.identity: patch for patch in _patches(now)}
    _follow_renamed_additions(earlier, present)
    diffs: list[FileDiff] = []
    for identity, patch in present.items():
        if (was := earlier.pop(identity, None)) != patch:
            found = _between(was, patch, read_text) if was else None
            diffs += patch.pieces if found is None else found
    paths = {patch.path for patch in present.values()}
    for was in earlier.values():
        if was.path not in paths:
            diffs += _reverted(was, read_text)
    return sorted(diffs, key=lambda diff: diff.path)


def changed_lines(diff: Diff) -> set[tuple[str, str]]:
    """Return each path with each line that is added or removed there, unless it is blank."""
    return {
        (patch.path, sign + side.shown[number].removesuffix("\n"))
        for patch in _patches(diff)
        for sign, side in (("-", patch.old), ("+", patch.new))
        for number in side.changed
        if side.shown[number].strip()
    }


def _patches(diff: Diff) -> list[_Patch]:
    pieces: dict[str, list[FileDiff]] = {}
    for part in diff:
        for piece in part:
            pieces.setdefault(piece.path, []).append(piece)
    return [_joined(path, found) for path, found in pieces.items()]


def _joined(path: str, pieces: list[FileDiff]) -> _Patch:
    patch = _Patch(path, read_header(path, pieces[0].text), _Side(), _Side(), pieces)
    started = ""
    for hunk in (hunk for piece in pieces for hunk in HUNK_START.split(piece.text)[1:]):
        for line in read_hunk(hunk)[1]:
            sign, (text, _, remark) = line.text[0], line.text[1:].partition("\n")
            if remark == CONTINUES:
                started += text
                continue
            text, started = started + text + ("" if remark else "\n"), ""
            for side, number, own in ((patch.old, line.old, "-"), (patch.new, line.new, "+")):
                if sign in (" ", own):
                    side.shown[number] = text
                if sign == own:
                    side.changed.add(number)
    return patch


def _follow_renamed_additions(
    earlier: dict[tuple[bool, str], _Patch], present: dict[tuple[bool, str], _Patch]
) -> None:
    """File an added file that has been renamed since under its present name."""

    def only_in(own: dict[tuple[bool, str], _Patch], other: Iterable[_Patch]) -> dict[str, bytes]:
        taken = {patch.path for patch in other}
        added = (p for p in own.values() if not p.header.old and p.path not in taken)
        return {patch.path: "".join(patch.new.shown.values()).encode() for patch in added}

    gone, joined = only_in(earlier, present.values()), only_in(present, earlier.values())
    origins = Origins(gone.items())
    for path, data in joined.items():
        if origin := next((name for name in origins.like(data) if (False, name) in earlier), None):
            earlier[False, path] = earlier.pop((False, origin))


def _between(was: _Patch, now: _Patch, read_text: ReadText) -> list[FileDiff] | None:
    """Return the diff from one patch's result to the other's, or None if they do not fit."""
    old, new = was.header.new, now.header.new
    text = read_text(new.path) if new else ""
    if text is None or was.header.remark or now.header.remark:
        return None
    if was.header.old != now.header.old or (not new and (not old or old.path != now.path)):
        return None
    # Where git stores a CRLF checkout with LF, the diff has LF and the snapshot has CRLF.
    for reading in dict.fromkeys((text, text.replace("\r\n", "\n"))):
        base = _apply(text_lines(reading), now.new, now.old)
        if base is None or (base and not now.header.old):
            continue
        base_lines = [line.text for line in base]
        earlier = _apply(base_lines, was.old, was.new)
        present = _apply(base_lines, now.old, now.new)
        if earlier is not None and present is not None and (old or not earlier):
            hunks = compare(earlier, present)
            if not hunks and old == new:
                return []
            return [FileDiff(path=now.path, text=write_file_diff(Header(old, new), hunks))]
    return None


def _reverted(was: _Patch, read_text: ReadText) -> list[FileDiff]:
    """Return the diff that takes a file back to the base. Failing that, name the file."""
    base = was.header.old
    untouched = _Patch(base.path if base else was.path, Header(base, base), _Side(), _Side(), [])
    found = _between(was, untouched, read_text) if base or read_text(was.path) is None else None
    if found is not None:
        return found
    version = Version(was.path, next(side.mode for side in (was.header.new, base) if side))
    return [FileDiff(path=was.path, text=write_file_diff(Header(version, version, _LEFT), ""))]


def _apply(lines: list[str], start: _Side, end: _Side) -> list[SourceLine] | None:
    """Turn one side of a diff into the other. A line that stays has its first number as origin."""
    size = len(lines) - len(start.changed) + len(end.changed)
    if not _agrees(lines, start) or any(not 0 < number <= size for number in end.shown):
        return None
    kept = ((text, n) for n, text in enumerate(lines, 1) if n not in start.changed)
    result = [
        SourceLine(n, end.shown[n]) if n in end.changed else SourceLine(n, *next(kept))
        for n in range(1, size + 1)
    ]
    return result if _agrees([line.text for line in result], end) else None


def _agrees(lines: list[str], side: _Side) -> bool:
    return all(0 < n <= len(lines) and lines[n - 1] == text for n, text in side.shown.items())
