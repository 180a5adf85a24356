"""Notes what the edits between two reviews did, and tells later whether all of that still holds."""

import os
import re

from quorum.core.text import display_name, key_of
from quorum.council.history.lineage import WHOLE_PROJECT, Present, Reviewed
from quorum.council.rows.matrix import Ground
from quorum.material.diff.compare import compare
from quorum.material.model import ChangedFiles

# This matches a run of changed lines, and the line on either side of it.
_EDIT = re.compile(r"^( .*\n)?((?:-.*\n)*+(?:\+.*\n)*+)(?<=\n)(?=( .*\n)?)", re.MULTILINE)


def edits_since(then: Reviewed, texts: ChangedFiles, now: Present) -> list[Ground]:
    """Where a file's earlier text is not known, all of the file counts as edited."""
    if WHOLE_PROJECT in (then.line, now.reviewed.line):
        return [_ground(now, "")]
    moved = _moved_files(then, now)
    known = {path: file.before for path, file in now.material.changed_files.items()}
    known = {path: text for path, text in known.items() if path not in {*moved, *then.files}}
    known |= {path: file.after for path, file in texts.items()}
    unknown = {*moved, *then.files, *now.reviewed.files} - known.keys()
    grounds = [_ground(now, path) for path in sorted(unknown)]
    pairs = {path: (text or "", now.read(path) or "") for path, text in known.items()}
    for path, hunks in compare(pairs).items():
        for before, changed, after in _EDIT.findall(re.sub(r"(?m)^\\.*\n", "", hunks)):
            added = re.sub(r"(?m)^-.*\n", "", changed)
            if changed:
                lines = re.sub(r"(?m)^.", "", before + added + after if added else changed)
                ground = _ground(now, path, lines)
                # The diff of a notebook shows lines that its file does not hold.
                grounds.append(_ground(now, path) if added and ground.state == "0" else ground)
    return grounds


def still_holds(ground: Ground, now: Present) -> bool:
    return not now.shows(ground.path) or ground == _ground(now, ground.path, ground.lines)


def what_remains(ground: Ground, now: Present) -> list[Ground]:
    """Return the ground, or what is left of its lines once some of them have been edited."""
    if still_holds(ground, now):
        return [ground]
    lines = {f"{line}\n" for line in ground.lines.split("\n") if line.strip()}
    return [_ground(now, ground.path, line) for line in sorted(lines) or [""]]


def _ground(now: Present, path: str, lines: str = "") -> Ground:
    if not path:
        return Ground(path="", state=now.reviewed.content)
    text = f"\n{now.read(path) or ''}\n"
    state = str(text.count(f"\n{lines}")) if lines else key_of(text)
    return Ground(path=path, lines=lines, state=state)


def _moved_files(then: Reviewed, now: Present) -> set[str]:
    """Return the files in which the two bases differ. Git knows none for a posted row."""
    if then.base == now.reviewed.base:
        return set()
    bases = str(then.base), str(now.reviewed.base)
    done = now.git.attempt("diff-tree", "-r", "--name-only", "-z", *bases, "--")
    names = filter(None, os.fsdecode(done.stdout).split("\0"))
    return set(map(display_name, names))
