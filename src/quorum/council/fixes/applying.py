"""Writes patches into the working tree, all or nothing. Only the shell's `fix --apply` calls it."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from quorum.core.errors import UsageError
from quorum.core.masking import mask
from quorum.council.fixes.diff import Changes
from quorum.council.fixes.files import TextFile, Unusable, locate
from quorum.council.fixes.stored import load_patches
from quorum.council.patch_model import Patch


class _Rewrite(NamedTuple):
    before: bytes
    after: bytes


def gather(run_id: str, patches: Sequence[Patch]) -> tuple[Changes, dict[str, str]]:
    """Put the patches together. Also say, for each row that is left out, why that is."""
    stored, changes, left_out = load_patches(run_id), Changes(), {}
    for patch in patches:
        if patch.status == "fails" or not patch.edits:
            left_out[patch.row] = patch.reason
        elif other := changes.add(patch.row, patch.edits, stored[patch.row].files):
            left_out[patch.row] = f"It changes the same lines as the patch for {other}."
    return changes, left_out


def apply_patches(run_id: str, root: Path, patches: Sequence[Patch]) -> list[str]:
    """Return the files that were written. Those that hold their patches already are left alone."""
    changes, left_out = gather(run_id, patches)
    if left_out:
        row, others = next(iter(left_out)), [p.row for p in patches if p.row not in left_out]
        remedy = f"`quorum fix {run_id} {' '.join(others)} --apply` applies the rest"
        raise UsageError(
            f"Nothing was written, since the patch for {row} cannot be applied. {left_out[row]}",
            remedy=remedy if others else "Make the change by hand",
            code="bad_patch",
        )
    rewrites = {}
    try:
        for path in sorted(changes.files):
            if rewrite := _rewrite(file := locate(root, path), path, changes):
                rewrites[file] = rewrite
    except Unusable as refusal:
        raise Unusable(f"Nothing was written. {refusal.cause}") from None
    _write_all(rewrites)
    return [str(file.relative_to(root)) for file in rewrites]


def _rewrite(file: Path, path: str, changes: Changes) -> _Rewrite | None:
    before, reviewed, edits = file.read_bytes(), changes.files[path], changes.of(path)
    masked = TextFile.read(mask(before)[0], path).plain
    if masked != reviewed.plain:
        # An earlier `--apply` may have been killed between two files.
        if masked == TextFile.read(mask(reviewed.edited(edits))[0], path).plain:
            return None
        raise Unusable(f"{path} has changed since the review")
    if not os.access(file, os.W_OK):
        raise Unusable(f"{path} is read-only")
    return _Rewrite(before, TextFile.read(before, path).edited(edits))


def _write_all(rewrites: Mapping[Path, _Rewrite]) -> None:
    """Write every draft before the first rename, so that a full disk changes no file."""
    renamed = []
    try:
        for file, rewrite in rewrites.items():
            _write_draft(file, rewrite.after)
        for file in rewrites:
            renamed.append(file)
            _draft(file).replace(file)
    except BaseException:
        for file in renamed:
            if file.read_bytes() == rewrites[file].after:
                _write_draft(file, rewrites[file].before)
                _draft(file).replace(file)
        raise
    finally:
        for file in rewrites:
            _draft(file).unlink(missing_ok=True)


def _draft(file: Path) -> Path:
    # The name is fixed, so that the next attempt clears what a killed one has left.
    return file.with_name(f".{file.name}.quorum-draft")


def _write_draft(file: Path, data: bytes) -> None:
    draft = _draft(file)
    draft.unlink(missing_ok=True)
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as opened:
        opened.write(data)
        opened.flush()
        os.fsync(opened.fileno())
    shutil.copymode(file, draft)
