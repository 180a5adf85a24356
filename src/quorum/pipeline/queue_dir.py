"""Manages a queue's private folder, and the lock that allows one daemon for each repository."""

import hashlib
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from quorum.core.errors import UsageError
from quorum.core.projects.project import Project
from quorum.core.system.locks import lock, try_lock
from quorum.core.system.paths import make_private, state_folder
from quorum.core.text import inert, one_line
from quorum.git.project import find_project
from quorum.pipeline.task import now


class Holder(BaseModel):
    pid: int
    host: str
    since: datetime
    about: str


@dataclass(frozen=True)
class QueueDir:
    root: Path
    project: str
    """This key is the same for every worktree of the repository."""

    @classmethod
    def of(cls, cwd: Path) -> Self:
        found = find_project(cwd)
        if not found.is_git:
            raise UsageError(
                f"{one_line(str(found.root))} is not in a git repository",
                remedy="Start in the repository that the tasks are for, or name it with `--cwd`",
            )
        if inert(found.key) != found.key:
            raise UsageError(f"{inert(found.key)} is not plain UTF-8 text", remedy="Rename it")
        return cls(found.root, found.key)

    @property
    def as_project(self) -> Project:
        return Project(root=self.root, key=self.project, is_git=True)

    @property
    def folder(self) -> Path:
        name = hashlib.sha256(self.project.encode()).hexdigest()[:12]
        # The path is resolved, because sandboxes match real paths.
        return state_folder().resolve() / "pipeline" / name

    @contextmanager
    def lock(self, about: str) -> Iterator[None]:
        """Lock all of the repository's tasks. The kernel releases the lock, even after SIGKILL."""
        with self._lock_file() as file:
            _refuse_rival(_holder(file))
            me = Holder(pid=os.getpid(), host=socket.gethostname(), since=now(), about=about)
            file.write_text(me.model_dump_json(), encoding="utf-8")
            lease = lock(file)
        with lease:
            yield

    def holder(self) -> Holder | None:
        with self._lock_file() as file:
            return _holder(file)

    def require_vacant(self) -> None:
        _refuse_rival(self.holder())

    @contextmanager
    def _lock_file(self) -> Iterator[Path]:
        """Give the file to one process at a time, so that a probe is not mistaken for a daemon."""
        for folder in (state_folder(), self.folder.parent, self.folder):
            make_private(folder)
        with lock(self.folder):
            file = self.folder / "daemon.lock"
            file.touch(mode=0o600)
            yield file


def _refuse_rival(other: Holder | None) -> None:
    if other:
        raise UsageError(
            f"A daemon already serves this repository: pid {other.pid} on {other.host}",
            remedy="`quorum status` shows what it is doing. Stop it to start another",
            code="daemon_running",
        )


def _holder(file: Path) -> Holder | None:
    if vacant := try_lock(file, shared=True):
        vacant.release()
        return None
    return Holder.model_validate_json(file.read_bytes())
