"""Writes each change as a unified diff of whole masked files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from quorum.core.masking import mask
from quorum.core.text import display_name
from quorum.core.text.decoding import decode_source
from quorum.material.diff.changes import Change
from quorum.material.diff.compare import compare
from quorum.material.diff.hunks import Header, Version, write_file_diff
from quorum.material.diff.lock_files import shorten
from quorum.material.diff.split import PART_BYTES
from quorum.material.file_types import is_binary, is_illegible, is_lock_file, stands_for_a_program
from quorum.material.limits import MB
from quorum.material.model import ChangedFile
from quorum.material.notebooks import is_notebook
from quorum.material.snapshot import masked_lines
from quorum.material.source.listing import SUBMODULE, Entry
from quorum.material.source.reader import SourceReader

_BATCH_BYTES = 4 * MB
_INVISIBLE = "Only the encoding changed"
_SAME_CELLS = "Only the outputs or the metadata changed"
_ONLY_NAMED = "The whole file is deleted. Its lines are not shown, for lack of room"
# Decoded text holds no NUL, so one can mark the end of a masked line.
_TAG = re.compile(r"\0[-\d]*")


@dataclass(frozen=True)
class _Pair:
    change: Change
    old: str
    new: str
    line_ends: str | None


def write_diffs(
    reader: SourceReader, changes: list[Change], scratch: Path
) -> Iterator[tuple[Change, str]]:
    """Yield the diff of each change that can have one, and give the others their reason."""
    batch: list[_Pair] = []
    locks: list[_Pair] = []
    size = 0
    for pair in _pairs(reader, changes):
        is_lock = is_lock_file(pair.change.path)
        if not pair.change.new and (is_lock or len(pair.old) > PART_BYTES):
            yield pair.change, named_deletion(pair.change)
        elif is_lock:
            locks.append(pair)
        else:
            batch.append(pair)
            size += len(pair.old) + len(pair.new)
        if size > _BATCH_BYTES:
            yield from _compare(batch, scratch)
            batch, size = [], 0
    yield from _compare(batch, scratch)
    yield from _compare_locks(locks, scratch)


def changed_files(reader: SourceReader, changes: list[Change]) -> dict[str, ChangedFile]:
    """Return the texts that the diffs were made from."""
    files = {}
    for pair in _pairs(reader, changes):
        change = pair.change
        files[display_name(change.path)] = ChangedFile(
            before=_TAG.sub("", pair.old) if change.old else None,
            after=_TAG.sub("", pair.new) if change.new else None,
            renamed_from=change.renamed_from and display_name(change.renamed_from),
            line_ends=pair.line_ends,
            mode=next(entry.mode for entry in (change.new, change.old) if entry),
        )
    return files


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
        if change.new and not change.new.problem:
            new = _commit_line(change.new) or reader.snapshot.read(change.path)
        limit = reader.limits.file_bytes
        if change.new and is_lock_file(change.path) and (change.new.problem or len(old) > limit):
            # The snapshot has no room for so large a lock file, and yet its diff is short.
            limit = reader.limits.lock_file_bytes
            old = reader.read(change.path, change.old, limit) if change.old else b""
            whole = reader.read(change.path, change.new, limit)
            new = new or mask(whole, change.path)[0]
            if len(whole) > limit or not whole or is_illegible(change.path, new):
                change.omitted = "too-large"
                continue
        old_is_binary = is_binary(change.renamed_from or change.path, old)
        is_opaque = is_binary(change.path, new) or stands_for_a_program(change.path, new)
        if is_opaque or (old_is_binary and not change.new):
            change.omitted = "binary"
        elif old_is_binary:
            yield _pair(change, b"", new)
        elif len(old) > limit and change.new:
            change.omitted = "too-large"
        else:
            yield _pair(change, old, new)


def _pair(change: Change, old: bytes, new: bytes) -> _Pair:
    masked, secrets = mask(old, change.renamed_from or change.path)
    if is_illegible(change.renamed_from or change.path, masked):
        masked, secrets = b"", []
    old_text, new_text = decode_source(masked).text, decode_source(new).text
    if change.new and change.new.converted:
        old_text, new_text = old_text.replace("\r\n", "\n"), new_text.replace("\r\n", "\n")
    if line_ends := _converted_line_ends(old_text, new_text):
        old_text, new_text = old_text.replace("\r\n", "\n"), new_text.replace("\r\n", "\n")
    if secrets:
        old_text = _tagged(old_text, masked_lines(old, masked))
    if change.new and change.new.masked_lines:
        new_text = _tagged(new_text, change.new.masked_lines)
    return _Pair(change, old_text, new_text, line_ends)


def _converted_line_ends(old: str, new: str) -> str | None:
    """Return the kind of line end that some otherwise unchanged lines have been given."""
    if "\r\n" not in old and "\r\n" not in new:
        return None
    before, after = set(old.split("\n")[:-1]), set(new.split("\n")[:-1])
    lost, gained = before - after, after - before
    if any(f"{line}\r" in gained for line in lost):
        return "CRLF"
    return "LF" if any(f"{line}\r" in lost for line in gained) else None


def _tagged(text: str, tags: Mapping[int, int]) -> str:
    """Tag the masked lines, so that two of them differ when their secrets do."""
    lines = enumerate(text.split("\n"))
    return "\n".join(f"{line}\0{tags[n]}" if n in tags else line for n, line in lines)


def _commit_line(entry: Entry) -> bytes:
    return f"Subproject commit {entry.blob}\n".encode() if entry.mode == SUBMODULE else b""


def _compare(pairs: list[_Pair], scratch: Path) -> Iterator[tuple[Change, str]]:
    hunks = compare({pair.change.path: (pair.old, pair.new) for pair in pairs}, scratch)
    return ((pair.change, _file_diff(pair, hunks[pair.change.path])) for pair in pairs)


def _compare_locks(pairs: list[_Pair], scratch: Path) -> Iterator[tuple[Change, str]]:
    texts = {pair.change.path: (pair.old, pair.new) for pair in pairs}
    short = shorten(texts, compare(texts, scratch))
    for pair in pairs:
        remark, hunks = short[pair.change.path]
        yield pair.change, _file_diff(pair, hunks, remark)


def _file_diff(pair: _Pair, hunks: str, remark: str = "") -> str:
    change, old, new = pair.change, pair.change.old, pair.change.new
    if pair.line_ends:
        converted = f"The line ends changed to {pair.line_ends}. That alone is not shown"
        remark = f"{remark}\n{converted}".strip()
    elif old and new and old.blob != new.blob and not (hunks or remark):
        remark = _SAME_CELLS if is_notebook(change.path) else _INVISIBLE
    header = Header(
        Version(change.renamed_from or change.path, old.mode) if old else None,
        Version(change.path, new.mode) if new else None,
        remark,
    )
    return write_file_diff(header, _TAG.sub("", hunks))
