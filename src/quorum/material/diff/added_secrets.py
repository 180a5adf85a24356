"""Finds the files in which a change adds a secret. Only the place is kept, never the value."""

from collections import Counter

from quorum.core.masking import is_secret_path, mask
from quorum.core.text import display_name
from quorum.material.diff.changes import EMPTY_BLOBS, Change
from quorum.material.model import AddedSecret
from quorum.material.snapshot import masked_lines
from quorum.material.source.listing import FILE, PROGRAM, SUBMODULE, Entry
from quorum.material.source.reader import SourceReader


def added_secrets(reader: SourceReader, changes: list[Change]) -> list[AddedSecret]:
    moved = {entry.blob for path, entry in reader.old.items() if path not in reader.new}
    places: dict[str, int | None] = {}
    masked: list[tuple[Change, Entry]] = []
    for change in changes:
        old, new = change.old, change.new
        # A file with the problem `secret` is one that git stores encrypted.
        if not new or new.mode not in (FILE, PROGRAM) or new.problem == "secret":
            continue
        if (
            new.submodule
            or new.blob in EMPTY_BLOBS
            or (new.blob == old.blob if old else new.blob in moved)
        ):
            continue
        if _is_secret_file(change):
            places[change.path] = None
        elif new.masked_lines and change.omitted != "binary":
            masked.append((change, new))
    known = _masked_before(reader, [change for change, _ in masked])
    for change, new in masked:
        unused = known.get(change.path, Counter())
        for index, fingerprint in (new.masked_lines or {}).items():
            unused[fingerprint] -= 1
            if unused[fingerprint] < 0:
                places.setdefault(change.path, index + 1)
    return [AddedSecret(path=display_name(path), line=places[path]) for path in sorted(places)]


def _is_secret_file(change: Change) -> bool:
    if change.omitted == "secret-code":
        # A script such as bin/kubeconfig only shares a secret file's name.
        return is_secret_path(change.path) and "." in change.path.rpartition("/")[2]
    return change.omitted in ("secret", "copied-secret")


def _masked_before(reader: SourceReader, changes: list[Change]) -> dict[str, Counter[int]]:
    """Return the fingerprints of the masked lines that each file already had."""
    files = {
        change.path: (change.renamed_from or change.path, change.old)
        for change in changes
        if change.old and change.old.mode != SUBMODULE and reader.is_fetched(change.old)
        if change.old.blob
    }
    contents = zip(files, reader.contents([*files.values()]), strict=True)
    return {path: Counter(masked_lines(data, mask(data)[0]).values()) for path, data in contents}
