"""Brings an earlier run's snapshot up to date: finds which of its files can stay.

A very large one is checked by a process of its own, while this one reads git's listings.
"""

import gc
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Set
from contextlib import ExitStack, suppress
from pathlib import Path

from quorum.material.copies import Copy, delete, read_index, survey
from quorum.material.source.worktree import SETTINGS, Worktree
from quorum.store.spare_snapshots import index_of

# This is the index of some 50,000 files. Fewer are checked before a process could have started.
LARGE_INDEX_BYTES = 8_000_000

Unchanged = Callable[[dict[str, Copy], Set[str]], dict[str, Copy]]
"""Picks from the intact copies, given the paths whose working files may have changed."""


class Spare(ExitStack):
    """The files that a snapshot's folder starts with. `root` is None for files that git stores."""

    def __init__(
        self, folder: Path, limit: int, root: Path | None, settings: Mapping[str, str]
    ) -> None:
        super().__init__()
        self._folder, self._limit, self._root, self._settings = folder, limit, root, settings
        self._worker: subprocess.Popen[bytes] | None = None

    def begin_check(self) -> None:
        with suppress(OSError):
            if index_of(self._folder).stat().st_size > LARGE_INDEX_BYTES:
                settings = {key: self._settings[key] for key in SETTINGS if key in self._settings}
                job = json.dumps([self._folder, self._limit, self._root, settings], default=str)
                # With `-P`, no module of the reviewed project can stand in for one of ours.
                command = [sys.executable, "-P", "-X", "utf8", "-m", __name__, job]
                self._worker = subprocess.Popen(
                    command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd="/"
                )
                self.callback(self.enter_context(self._worker).kill)

    def keep(self, unchanged: Unchanged) -> dict[str, Copy]:
        """Return the copies that `unchanged` picks, and delete all else, the index included."""
        copies = read_index(self._folder, self._limit)
        said = self._worker.communicate()[0] if self._worker else b""
        is_checked = self._worker and self._worker.returncode == 0
        index_of(self._folder).unlink(missing_ok=True)
        try:
            altered, strays, touched = json.loads(said) if is_checked else self.check(copies)
            for path in altered:
                del copies[path]
            kept = unchanged(copies, set(touched))
            delete(self._folder, strays + [path for path in copies if path not in kept])
        except OSError:
            # What cannot be cleaned is put aside, and goes with the run's folder.
            damaged = self._folder.rename(self._folder.with_name(f"{self._folder.name}-damaged"))
            shutil.rmtree(damaged, ignore_errors=True)
            self._folder.mkdir(mode=0o700)
            return {}
        return kept

    def check(self, copies: Mapping[str, Copy]) -> tuple[list[str], list[str], list[str]]:
        """Return the folder's survey, and the paths whose working files were touched.

        This changes nothing, so a worker that outlives a killed review can do no harm.
        """
        touched = []
        if self._root:
            with Worktree(self._root, self._settings, self._limit) as worktree:
                touched = [path for path in copies if not worktree.is_source(path, copies[path])]
        return *survey(self._folder, copies), touched


if __name__ == "__main__":
    gc.disable()
    folder, limit, root, settings = json.loads(sys.argv[1])
    spare = Spare(Path(folder), limit, root and Path(root), settings)
    json.dump(spare.check(read_index(Path(folder), limit)), sys.stdout)
