"""Writes each change as a unified diff of whole masked files.

Git compares numbered scratch copies outside any repository, so no setting, attribute or driver of
the user's or the project's can have a say.
"""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from quorum.core.masking import mask
from quorum.core.text.decoding import decode_source
from quorum.git.client import NO_USER_SETTINGS, Git
from quorum.material.diff.changes import Change
from quorum.material.diff.compare import compare
from quorum.material.diff.hunks import NO_NEWLINE, Header, Version, write_file_diff
from quorum.material.diff.split import PART_BYTES
from quorum.material.file_types import is_binary
from quorum.material.limits import MB
from quorum.material.notebooks import cell_lines, is_notebook
from quorum.material.snapshot import masked_lines
from quorum.material.source.listing import SUBMODULE, Entry
from quorum.material.source.reader import SourceReader

_BATCH_BYTES = 4 * MB
_INVISIBLE = "Only the encoding or the line ends changed"
_SAME_CELLS = "Only the outputs or the metadata changed"
_ONLY_NAMED = "The whole file is deleted. Its lines are not shown, for lack of room"
# Decoded text holds no NUL, so one can mark the end of a masked line.
_TAG = re.compile(r"\0[-\d]*")


@dataclass(frozen=True)
class _Pair:
    change: Change
    old: str
    new: str


def write_diffs(
    reader: SourceReader, changes: list[Change], scratch: Path
) -> Iterator[tuple[Change, str]]:
    """Yield the diff of each change that can have one, and give the others their reason."""
    batch: list[_Pair] = []
    size = 0
    for pair in _pairs(reader, changes):
        if not pair.change.new and len(pair.old) > PART_BYTES:
            yield pair.change, named_deletion(pair.change)
        elif is_notebook(pair.change.path):
            hunks = compare(cell_lines(pair.old), cell_lines(pair.new))
            yield pair.change, _file_diff(pair.change, hunks, _SAME_CELLS)
        elif pair.old and pair.new and pair.old != pair.new:
            batch.append(pair)
            size += len(pair.old) + len(pair.new)
        else:
            yield pair.change, _file_diff(pair.change, _one_sided_hunk(pair))
        if size > _BATCH_BYTES:
            yield from _compare(batch, scratch)
            batch, size = [], 0
    if batch:
        yield from _compare(batch, scratch)


def named_deletion(change: Change) -> str:
    """Return the diff of a deleted file without its lines."""
    old = Version(change.path, change.old.mode) if change.old else None
    return write_file_diff(Header(old, None, _ONLY_NAMED), "")


def _pairs(reader: SourceReader, changes: list[Change]) -> Iterator[_Pair]:
    shown = [change for change in changes if not change.omitted]
    stored = reader.contents(
        (c.renamed_from or c.path, c.old) for c in shown if c.old and c.old.mode != SUBMODULE
    )
    for change in shown:
        old = new = b""
        if change.old:
            old = _commit_line(change.old) or next(stored)
        if change.new:
            new = _commit_line(change.new) or reader.snapshot.read(change.path)
        old_is_binary = is_binary(change.renamed_from or change.path, old)
        if is_binary(change.path, new) or (old_is_binary and not change.new):
            change.omitted = "binary"
        elif old_is_binary:
            yield _pair(change, b"", new)
        elif len(old) > reader.limits.file_bytes and change.new:
            change.omitted = "too-large"
        else:
            yield _pair(change, old, new)


def _pair(change: Change, old: bytes, new: bytes) -> _Pair:
    masked, count = mask(old)
    old_text, new_text = decode_source(masked).text, decode_source(new).text
    if change.new and change.new.converted:
        old_text, new_text = old_text.replace("\r\n", "\n"), new_text.replace("\r\n", "\n")
    if count:
        old_text = _tagged(old_text, masked_lines(old, masked))
    if change.new and change.new.masked_lines:
        new_text = _tagged(new_text, change.new.masked_lines)
    return _Pair(change, old_text, new_text)


def _tagged(text: str, tags: Mapping[int, int]) -> str:
    """Tag the masked lines, so that two of them differ when their secrets do."""
    lines = enumerate(text.split("\n"))
    return "\n".join(f"{line}\0{tags[n]}" if n in tags else line for n, line in lines)


def _commit_line(entry: Entry) -> bytes:
    return f"Subproject commit {entry.blob}\n".encode() if entry.mode == SUBMODULE else b""


def _one_sided_hunk(pair: _Pair) -> str:
    if pair.old == pair.new:
        return ""
    sign, text = ("-", pair.old) if pair.old else ("+", pair.new)
    body = text.removesuffix("\n")
    lines = body.count("\n") + 1
    span = "1" if lines == 1 else f"1,{lines}"
    ranges = f"-{span} +0,0" if pair.old else f"-0,0 +{span}"
    ending = f"\n{NO_NEWLINE}" if body == text else "\n"
    return f"@@ {ranges} @@\n{sign}" + body.replace("\n", f"\n{sign}") + ending


def _compare(pairs: list[_Pair], scratch: Path) -> Iterator[tuple[Change, str]]:
    for side in "ab":
        (scratch / side).mkdir()
        for number, pair in enumerate(pairs):
            text = pair.old if side == "a" else pair.new
            (scratch / side / str(number)).write_bytes(text.encode())
    git = Git(scratch, {**NO_USER_SETTINGS, "GIT_DIR": os.devnull})
    done = git.attempt("diff", "--no-index", "--text", "--no-renames", "--no-prefix", "a", "b")
    for side in "ab":
        shutil.rmtree(scratch / side)
    # Git clips the heading after a hunk's numbers by bytes.
    sections = ("\n" + done.stdout.decode(errors="ignore")).split("\ndiff --git a/")[1:]
    if done.returncode != 1 or len(sections) != len(pairs):
        raise git.failure("diff", done.stderr)
    for section in sections:
        change = pairs[int(section[: section.index(" ")])].change
        hunks = section[section.index("\n@@ ") + 1 :].removesuffix("\n") + "\n"
        yield change, _file_diff(change, hunks)


def _file_diff(change: Change, hunks: str, if_unseen: str = _INVISIBLE) -> str:
    old, new = change.old, change.new
    header = Header(
        Version(change.renamed_from or change.path, old.mode) if old else None,
        Version(change.path, new.mode) if new else None,
        if_unseen if old and new and old.blob != new.blob else "",
    )
    return write_file_diff(header, _TAG.sub("", hunks))
