"""Works out what changed between two reviews, from the changed files that each one stored."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from quorum.core.masking import MASK
from quorum.material.diff.compare import compare
from quorum.material.diff.hunks import (
    CONTINUES,
    HUNK_START,
    Header,
    Version,
    read_hunk,
    write_file_diff,
)
from quorum.material.diff.renames import Origins
from quorum.material.file_types import is_lock_file
from quorum.material.model import ChangedFile, ChangedFiles, Collected, Diff, FileDiff
from quorum.material.snapshot import read_text
from quorum.material.source.listing import FILE

_OTHER_LINE_ENDS = "The line ends changed"
_LEFT = "This file is no longer part of the change"


def changed_since(
    diff: Diff, files: ChangedFiles, now: Collected, snapshot: Path
) -> list[FileDiff]:
    """Return the diff from the state that an earlier review was shown to the present one.

    A file whose base has moved, or whose earlier text was not stored, comes as `now` has it. A
    file that only `diff` holds is taken to be reverted, so leave hidden files out of `diff`.
    """
    shown, present = _by_path(diff), _by_path(now.parts)
    earlier = {path: file for path, file in files.items() if path in shown}
    # A lock file comes as `now` has it, which is short already.
    earlier = {path: file for path, file in earlier.items() if not is_lock_file(path)}
    former = _former_paths(earlier, now.changed_files)
    steps = {path: (was, earlier[was], now.changed_files[path]) for path, was in former.items()}
    pieces = {path: own for path, own in present.items() if own != shown.get(path)}
    for was in shown.keys() - former.values() - present.keys():
        file = earlier.get(was)
        path = (file and file.renamed_from) or was
        if file and path not in present and read_text(snapshot, path) == file.before:
            steps[path] = was, file, file.model_copy(update={"after": file.before})
        else:
            header = Header(Version(was, FILE), Version(was, FILE), _LEFT)
            pieces[was] = [FileDiff(path=was, text=write_file_diff(header, ""))]
    hunks = compare({path: (a.after or "", b.after or "") for path, (_, a, b) in steps.items()})
    for path, (was, old, new) in steps.items():
        remark = "" if old.line_ends == new.line_ends else _OTHER_LINE_ENDS
        header = Header(_version(was, old), _version(path, new), remark)
        is_same = header.old == header.new and not hunks[path] and not remark
        step = [] if is_same else [FileDiff(path=path, text=write_file_diff(header, hunks[path]))]
        # A line whose secret alone has changed reads the same in both texts.
        unseen = _lines(present.get(path, [])) - _lines(shown[was]) - _lines(step)
        if not any(MASK in line for line in unseen):
            pieces[path] = step
    return [piece for path in sorted(pieces) for piece in pieces[path]]


def changed_lines(diff: Diff) -> set[tuple[str, str]]:
    """Return each path with each line that is added or removed there, unless it is blank."""
    return {(path, line) for path, pieces in _by_path(diff).items() for line in _lines(pieces)}


def _by_path(diff: Diff) -> dict[str, list[FileDiff]]:
    pieces = defaultdict(list)
    for piece in chain(*diff):
        pieces[piece.path].append(piece)
    return dict(pieces)


def _lines(pieces: Iterable[FileDiff]) -> set[str]:
    found, started = set(), ""
    for hunk in (hunk for piece in pieces for hunk in HUNK_START.split(piece.text)[1:]):
        for line in read_hunk(hunk)[1]:
            text, _, remark = line.text[1:].partition("\n")
            text, started = started + text, ""
            if remark == CONTINUES:
                started = text
            elif line.text[0] != " " and text.strip():
                found.add(line.text[0] + text)
    return found


def _former_paths(earlier: ChangedFiles, present: ChangedFiles) -> dict[str, str]:
    """Map each present file to the earlier one that had the same start, even if it was renamed."""
    starts = {(file.renamed_from or path, file.before): path for path, file in earlier.items()}
    gone = {p: f.after or "" for p, f in earlier.items() if f.before is None and p not in present}
    origins = Origins((path, text.encode()) for path, text in gone.items())
    former = {}
    for path, file in present.items():
        names = [file.renamed_from or path]
        if file.before is None and path not in earlier:
            names += origins.like((file.after or "").encode())
        if name := next((name for name in names if (name, file.before) in starts), None):
            former[path] = starts.pop((name, file.before))
    return former


def _version(path: str, file: ChangedFile) -> Version | None:
    return None if file.after is None else Version(path, file.mode)
