"""Lets git compare texts.

Git gets numbered scratch copies outside any repository, so no setting, attribute or driver of the
user's or the project's can have a say.
"""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from quorum.git.client import NO_USER_SETTINGS, Git
from quorum.material.diff.hunks import HUNK_START, NO_NEWLINE, Line, read_hunk, write_hunk
from quorum.material.notebooks import cell_lines, is_notebook


def compare(texts: Mapping[str, tuple[str, str]], scratch: Path | None = None) -> dict[str, str]:
    """Return the hunks that lead from each path's old text to its new one. There may be none."""
    pairs = dict(texts)
    cells = {path: [*map(cell_lines, pair)] for path, pair in pairs.items() if is_notebook(path)}
    for path, (old, new) in cells.items():
        pairs[path] = "".join(old.values()), "".join(new.values())
    edited = {path: (old, new) for path, (old, new) in pairs.items() if old and new and old != new}
    hunks = {path: _one_sided(*pair) for path, pair in pairs.items() if path not in edited}
    if edited:
        hunks |= zip(edited, _git_diff([*edited.values()], scratch), strict=True)
    for path, (old, new) in cells.items():
        hunks[path] = _renumbered(hunks[path], [0, *old], [0, *new])
    return hunks


def _one_sided(old: str, new: str) -> str:
    if old == new:
        return ""
    sign, text = ("-", old) if old else ("+", new)
    body = text.removesuffix("\n")
    lines = body.count("\n") + 1
    span = "1" if lines == 1 else f"1,{lines}"
    ranges = f"-{span} +0,0" if old else f"-0,0 +{span}"
    ending = f"\n{NO_NEWLINE}" if body == text else "\n"
    return f"@@ {ranges} @@\n{sign}" + body.replace("\n", f"\n{sign}") + ending


def _git_diff(pairs: list[tuple[str, str]], scratch: Path | None) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="quorum-", dir=scratch) as folder:
        for side, texts in zip("ab", zip(*pairs, strict=True), strict=True):
            Path(folder, side).mkdir()
            for number, text in enumerate(texts):
                Path(folder, side, f"{number:07}").write_bytes(text.encode())
        git = Git(Path(folder), {**NO_USER_SETTINGS, "GIT_DIR": os.devnull})
        done = git.attempt("diff", "--no-index", "--text", "--no-renames", "--no-prefix", "a", "b")
    # Git clips the heading after a hunk's numbers by bytes.
    sections = ("\n" + done.stdout.decode(errors="ignore")).split("\ndiff --git a/")[1:]
    if done.returncode != 1 or len(sections) != len(pairs):
        raise git.failure("diff", done.stderr)
    return [each[each.index("\n@@ ") + 1 :].removesuffix("\n") + "\n" for each in sorted(sections)]


def _renumbered(hunks: str, old_numbers: list[int], new_numbers: list[int]) -> str:
    """Give a notebook's lines their numbers in the file. A hunk ends where the numbers jump."""
    runs: list[list[Line]] = []
    following = None
    for hunk in HUNK_START.split(hunks)[1:]:
        for line in read_hunk(hunk)[1]:
            in_old, in_new = line.text[0] != "+", line.text[0] != "-"
            old = old_numbers[line.old] if in_old else old_numbers[line.old - 1] + 1
            new = new_numbers[line.new] if in_new else new_numbers[line.new - 1] + 1
            if (old, new) != following:
                runs.append([])
            runs[-1].append(Line(old, new, line.text))
            following = old + in_old, new + in_new
    return "".join(write_hunk(run) for run in runs if any(line.text[0] != " " for line in run))
