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
from quorum.material.diff.split import PART_BYTES
from quorum.material.file_types import is_binary, is_illegible
from quorum.material.limits import MB
from quorum.material.model import ChangedFile
from quorum.material.notebooks import is_notebook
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
        else:
            batch.append(pair)
            size += len(pair.old) + len(pair.new)
        if size > _BATCH_BYTES:
            yield from _compare(batch, scratch)
            batch, size = [], 0
    if batch:
        yield from _compare(batch, scratch)


def changed_files(reader: SourceReader, changes: list[Change]) -> dict[str, ChangedFile]:
    """Return the texts that the diffs were made from."""
    files = {}
    for pair in _pairs(reader, changes):
        change = pair.change
        files[display_name(change.path)] = ChangedFile(
            before=_TAG.sub("", pair.old) if change.old else None,
            after=_TAG.sub("", pair.new) if change.new else None,
            renamed_from=change.renamed_from and display_name(change.renamed_from),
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
    if is_illegible(change.renamed_from or change.path, masked):
        masked, count = b"", 0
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


def _compare(pairs: list[_Pair], scratch: Path) -> Iterator[tuple[Change, str]]:
    hunks = compare({pair.change.path: (pair.old, pair.new) for pair in pairs}, scratch)
    return ((pair.change, _file_diff(pair.change, hunks[pair.change.path])) for pair in pairs)


def _file_diff(change: Change, hunks: str) -> str:
    old, new = change.old, change.new
    if_unseen = _SAME_CELLS if is_notebook(change.path) else _INVISIBLE
    header = Header(
        Version(change.renamed_from or change.path, old.mode) if old else None,
        Version(change.path, new.mode) if new else None,
        if_unseen if old and new and old.blob != new.blob else "",
    )
    return write_file_diff(header, _TAG.sub("", hunks))
