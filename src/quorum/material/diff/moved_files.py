"""Keeps a file that `.quorumignore` hid out of sight when the change moves it."""

from collections.abc import Mapping

from quorum.material.diff.renames import Origins
from quorum.material.source.listing import FILE, PROGRAM, Entry
from quorum.material.source.reader import SourceReader


def moved_out_of_hiding(
    reader: SourceReader, before: Mapping[str, Entry], deleted: list[str], added: dict[str, Entry]
) -> dict[str, bool]:
    """Return the added files that come from hidden ones, and whether each is unedited."""
    gone = {
        path: before[path]
        for path in deleted
        if before[path].mode in (FILE, PROGRAM)
        if reader.reason_to_hide(path) in ("ignored", "not-fetched")
    }
    if not gone or not added:
        return {}
    by_content = {entry.blob: path for path, entry in gone.items()}
    fetched = {path: entry for path, entry in gone.items() if reader.is_fetched(entry)}
    origins = Origins(zip(fetched, reader.contents(fetched.items()), strict=True))
    sources = {}
    for path, entry in added.items():
        copy = reader.snapshot.copies.get(path)
        if entry.blob in by_content and not (copy and copy.blank):
            sources[path] = by_content[entry.blob]
        elif copy and (alike := origins.like(reader.snapshot.read(path))):
            sources[path] = alike[0]
    # All that a renamed folder holds stays hidden, however much of it was rewritten.
    folders = {_folders(origin, path) for path, origin in sources.items()}
    for old, new in folders:
        if new and not any(path.startswith(new) for path in before):
            inside = {path: old + path[len(new) :] for path in added if path.startswith(new)}
            sources |= {path: was for path, was in inside.items() if reader.reason_to_hide(was)}
    hidden = {
        entry.blob for path, entry in gone.items() if reader.reason_to_hide(path) == "ignored"
    }
    return {path: added[path].blob in hidden for path in sources}


def _folders(old: str, new: str) -> tuple[str, str]:
    """Return the folders that a move leads from and to, without the ending that they share."""
    before, after = old.split("/")[:-1], new.split("/")[:-1]
    while len(before) > 1 and len(after) > 1 and before[-1] == after[-1]:
        del before[-1], after[-1]
    return "".join(f"{name}/" for name in before), "".join(f"{name}/" for name in after)
