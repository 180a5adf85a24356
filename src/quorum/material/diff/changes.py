"""Works out which files changed or were renamed, and lists those left out with the reason."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain

from quorum.core.masking import is_secret_path, mask
from quorum.core.text import counted, display_name
from quorum.material.diff.moved_files import moved_out_of_hiding
from quorum.material.diff.renames import Origins
from quorum.material.diff.split import PART_BYTES
from quorum.material.file_types import is_binary, is_code, is_generated, is_lock_file
from quorum.material.limits import SnapshotLimits
from quorum.material.model import Omission
from quorum.material.source.listing import (
    FILE,
    PROGRAM,
    SUBMODULE,
    Entry,
    blob_id,
    read_tree,
    tree_changes,
)
from quorum.material.source.reader import SourceReader
from quorum.material.targets import Target

EMPTY_BLOBS = (blob_id(b"", "sha1"), blob_id(b"", "sha256"))
_HIDDEN = ("ignored", "hidden-by-change")
_IF_CODE = {"secret": "secret-code", "history": "nested-repository"}
_DETAILS = {
    "history": "it is part of a version-control store, which can hold any file ever committed",
    "copied-secret": "it repeats the content of a secret file; read it yourself",
    "dirty-submodule": "it holds uncommitted work; commit that, or review it from inside",
    "encoding": "it is not UTF-8, Windows-1252, or UTF-16 with a byte-order mark; save it as UTF-8",
    "hidden-by-change": "the change itself adds the .quorumignore pattern; land the pattern first",
    "moved-hidden": "it was moved from a place that .quorumignore hides, and edited; read it",
    "nested-repository": "it is a repository of its own; review it from inside, or git-ignore it",
    "no-room": "its submodule does not fit in the snapshot's limits; review it from inside",
    "not-fetched": "this partial clone lacks it or its .quorumignore; `git diff` fetches a change",
    "program": "no seat can read it, so a person has to accept it",
    "secret-code": "it is a program with the name of a secret file; read it yourself",
    "special-file": "it is a FIFO, socket or device",
    "submodule": "it is another project, which seats may read if it is checked out",
    "unmerged": "resolve the conflict and stage the file",
    "unread-submodule": "its old or new commit is not here; run `git submodule update --init`",
    "unreadable": "check its permissions",
    "unsafe-path": "git itself would refuse to check this path out",
    "unusable-name": "the file system cannot hold this name, or takes it for another file's",
}


@dataclass(slots=True)
class Change:
    path: str
    old: Entry | None
    new: Entry | None
    renamed_from: str | None = None
    omitted: str | None = None
    """This is the reason why the file is left out, if it is."""


def changed_paths(reader: SourceReader) -> list[str]:
    """Return every changed path, including those outside `--path`."""
    old, new = reader.old, reader.new
    differing = [path for path in new.in_doubt(old) if _differs(old.get(path), new[path])]
    return sorted(reader.deleted + differing)


def differs_from(reader: SourceReader, changed: list[str], target: Target) -> bool:
    """Return whether the selected files differ from the head's. `changed` counts from the base."""
    committed = tree_changes(reader.git, target.base, target.head)
    for path in filter(reader.is_selected, {*(changed or changed_paths(reader)), *committed}):
        pair = committed.get(path, reader.old.get(path)), reader.new.get(path)
        then, now = (entry if entry and not entry.submodule else None for entry in pair)
        if (then or now) and _differs(then, now):
            return True
    return False


def find_changes(
    reader: SourceReader, paths: list[str], keeps: Callable[[str], bool]
) -> list[Change]:
    changes = [Change(path, reader.old.get(path), reader.new.get(path)) for path in paths]
    for change in changes:
        change.omitted = _reason(reader, change)
    # A file that is left out of the diff is still in the snapshot, so all of them are checked.
    _withhold_moved_secrets(reader, reader.old, reader.deleted, changes)
    _withhold_moved_hidden_files(reader, reader.old, reader.deleted, changes)
    return _pair_renames(reader, [change for change in changes if keeps(change.path)])


def whole_project_files(reader: SourceReader, head: str | None) -> list[Change]:
    """List the files of a review without a diff. Each one in the snapshot counts as sent."""
    files, committed = [], read_tree(reader.git, head)
    for path, entry in sorted(reader.new.items()):
        if not reader.is_selected(path):
            continue
        change = Change(path, committed.get(path), entry)
        change.omitted = reader.reason_to_hide(path) or entry.problem
        if change.omitted in _IF_CODE:
            change.omitted = _withheld_reason(reader, change, change.omitted)
        elif change.omitted == "too-large" and is_generated(path):
            change.omitted = "generated"
        elif not change.omitted and entry.mode == SUBMODULE:
            change.omitted = "submodule"
        files.append(change)
    if head and (uncommitted := [file for file in files if _differs(file.old, file.new)]):
        deleted = [path for path in committed if path not in reader.new]
        _withhold_moved_secrets(reader, committed, deleted, uncommitted)
        _withhold_moved_hidden_files(reader, committed, deleted, uncommitted)
    return files


def source_files(reader: SourceReader, files: list[Change]) -> list[str]:
    """List the code that the seats of a review without a diff have to open."""
    return [
        display_name(file.path)
        for file in files
        if not file.omitted and file.new and _is_file(file.new) and not is_generated(file.path)
        if (copy := reader.snapshot.copies.get(file.path)) is None or not copy.blank
        if is_code(file.path) or (copy and copy.script)
    ]


def omissions(changes: list[Change], limits: SnapshotLimits, max_parts: int) -> list[Omission]:
    size = f"{max_parts} x {PART_BYTES // 1024} KB"
    details = _DETAILS | {
        "too-large": limits.too_large,
        "max-parts": f"over the diff's limit of {size}; raise `--max-parts`, or use `--path`",
    }
    return [
        Omission(path=display_name(c.path), reason=c.omitted, detail=details.get(c.omitted))
        for c in changes
        if c.omitted
    ]


def _withheld_reason(reader: SourceReader, change: Change, reason: str) -> str:
    """Return the reason for a withheld file. Leaving out a program makes a review incomplete."""
    entry = change.new or change.old
    # Settings such as .envrc often start with `#!`, and a store has too many files to look into.
    is_plain_secret = reason == "secret" and not posixpath.basename(change.path).startswith(".")
    may_be_script = entry and (is_plain_secret or entry.mode == PROGRAM)
    is_script = entry and may_be_script and reader.is_script(change.path, entry)
    return _IF_CODE[reason] if is_code(change.path) or is_script else reason


def _differs(old: Entry | None, new: Entry | None) -> bool:
    if old is None or new is None or not new.blob:
        return True
    return old.blob != new.blob or old.mode != new.mode or new.problem == "dirty-submodule"


def _reason(reader: SourceReader, change: Change) -> str | None:
    problems = [entry.problem for entry in (change.new, change.old) if entry and entry.problem]
    reason = "secret" if "secret" in problems else reader.reason_to_hide(change.path)
    if reason in _IF_CODE:
        return _withheld_reason(reader, change, reason)
    if reason := reason or next((each for each in problems if each in _HIDDEN), None):
        return reason
    if is_lock_file(change.path):
        obstacle = _obstacle(reader, change)
        return None if obstacle == "too-large" else obstacle
    return "generated" if is_generated(change.path) else _obstacle(reader, change)


def _obstacle(reader: SourceReader, change: Change) -> str | None:
    """Return what keeps a file that is not hidden from being shown."""
    if change.old and not reader.is_fetched(change.old):
        return "not-fetched"
    return next((e.problem for e in (change.new, change.old) if e and e.problem), None)


def _withhold_moved_secrets(
    reader: SourceReader, before: Mapping[str, Entry], deleted: list[str], changes: list[Change]
) -> None:
    """A secret file stays secret under a new name, even one that `--path` alone selects."""
    stored_paths = reader.snapshot.paths
    not_stored = {path for path in chain(deleted, reader.new) if path not in stored_paths}
    secrets = [
        (path, entry)
        for path in sorted(filter(is_secret_path, not_stored))
        for entry in (before.get(path), reader.new.get(path))
        if entry and entry.blob and entry.blob not in EMPTY_BLOBS and _is_file(entry)
    ]
    if not secrets:
        return
    copies = {entry.blob for _, entry in secrets}
    known = {entry.blob for path, entry in secrets if entry is before.get(path)}
    gone = {p: entry for p, entry in secrets if p not in reader.new and reader.is_fetched(entry)}
    stored_files = zip(reader.contents(gone.items()), gone, strict=True)
    contents = (mask(data, path)[0] for data, path in stored_files)
    origins = Origins(zip(gone, contents, strict=True))
    for change in changes:
        entry = change.new or change.old
        stored = reader.snapshot.copies.get(change.path)
        # A blank file repeats no secret, even if a secret file is just as blank.
        if entry is None or (stored.blank if stored else change.omitted):
            continue
        if entry.blob in copies or (
            gone and stored and origins.repeated_in(reader.snapshot.read(change.path))
        ):
            # Only a plain move is expected. Anything else could be a way to hide from review.
            moved = entry.blob in known and change.old is None and not is_code(change.path)
            change.omitted = "secret" if moved else "copied-secret"
            reader.snapshot.remove(change.path)


def _withhold_moved_hidden_files(
    reader: SourceReader, before: Mapping[str, Entry], deleted: list[str], changes: list[Change]
) -> None:
    added = {c.path: c.new for c in changes if c.new and not c.old and c.omitted != "ignored"}
    moved = moved_out_of_hiding(reader, before, deleted, added)
    for change in changes:
        if change.path in moved and change.omitted not in (
            "secret",
            "secret-code",
            "copied-secret",
        ):
            change.omitted = "ignored" if moved[change.path] else "moved-hidden"
            reader.snapshot.remove(change.path)
    if exposed := [path for path in moved if not reader.reason_to_hide(path)]:
        reader.notes.append(
            f"The change moves {counted(len(exposed), 'file')} that .quorumignore hid, such as "
            f"{min(exposed)}. This review hides the new paths too; add them there for later ones."
        )


def _pair_renames(reader: SourceReader, changes: list[Change]) -> list[Change]:
    shown = [change for change in changes if not change.omitted]
    deleted = {c.path: c.old for c in shown if c.old and not c.new and _is_file(c.old)}
    if not deleted:
        return changes
    added = [c for c in shown if c.new and not c.old and _is_file(c.new) and not c.new.problem]
    # A binary file is left out, and would take the deletion of its origin with it.
    added = [c for c in added if not is_binary(c.path, reader.snapshot.read(c.path))]

    def pair(change: Change, origin: str) -> None:
        change.renamed_from, change.old = origin, deleted.pop(origin)

    by_content: dict[str, list[str]] = {}
    for path, entry in reversed(deleted.items()):
        by_content.setdefault(entry.blob, []).append(path)
    for change in added:
        if change.new and (same := by_content.get(change.new.blob)):
            pair(change, same.pop())
    if deleted and (added := [change for change in added if not change.old]):
        origins = Origins(zip(deleted, reader.contents(deleted.items()), strict=True))
        for change in added:
            candidates = origins.like(reader.snapshot.read(change.path))
            if origin := next((path for path in candidates if path in deleted), None):
                pair(change, origin)
    moved = {change.renamed_from for change in changes}
    return [change for change in changes if change.path not in moved]


def _is_file(entry: Entry) -> bool:
    return entry.mode in (FILE, PROGRAM)
