"""Holds the masked copy of the project in which patches are written and tested."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.council import repository
from quorum.council.fixes.files import TextFile, Unusable, locate, with_lf
from quorum.council.records import Run
from quorum.council.run.start import selection_of
from quorum.material.collect import collect
from quorum.material.model import ChangedFiles
from quorum.material.snapshot import read_text
from quorum.store.database import reading
from quorum.store.run_folder import RunFolder


@dataclass(frozen=True)
class Workbench:
    run: Run
    snapshot: Path
    is_as_reviewed: bool
    reviewed: ChangedFiles
    old_versions: str | None
    """The folder of the copy that holds the changed files as they were before."""

    def read(self, path: str) -> TextFile:
        """Return a file that a patch may change."""
        file = locate(self.snapshot, path)
        if self.old_versions and file.is_relative_to(self.snapshot / self.old_versions):
            raise Unusable(f"{path} is an old version, and no file of the project")
        if self.has_changed(path):
            raise Unusable(f"{path} has changed since the review")
        return TextFile.read(file.read_bytes(), path)

    def has_changed(self, path: str) -> bool:
        """Say whether this copy's file differs from the one that the seats reviewed."""
        if self.is_as_reviewed:
            return False
        if file := self.reviewed.get(path):
            return with_lf(read_text(self.snapshot, path) or "") != with_lf(file.after or "")
        # A run keeps no text of the files outside its diff, so their time of change must do.
        root = self.run.spec.material.project.root
        with suppress(OSError, ValueError):
            return (root / path).stat().st_ctime > self.run.created_at
        return False


@contextmanager
def open_workbench(run: Run) -> Iterator[Workbench]:
    """Use the run's snapshot, or else the project as it is now. The caller holds the lease."""
    folder, material = RunFolder(run.id), run.spec.material
    if folder.snapshot.is_dir():
        yield Workbench(run, folder.snapshot, True, {}, material.old_versions)
        return
    # The seat helper looks for a run's files in this one place.
    folder.stand_in_mark.touch(mode=0o600)
    try:
        now = collect(selection_of(run.spec.options), folder.snapshot)
        if material.pull_request and now.receipt.head != material.receipt.head:
            raise UsageError(
                f"The pull request has new commits since the run {run.id}",
                remedy="Review it again",
                code="material_changed",
            )
        with reading() as db:
            reviewed = repository.load_changed_files(db, run.id)
        is_same = now.tree == material.tree or now.receipt.digest == material.receipt.digest
        yield Workbench(run, folder.snapshot, is_same, reviewed, now.old_versions)
    finally:
        folder.discard_stand_in()
