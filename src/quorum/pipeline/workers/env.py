"""Defines what a worker may read and write, beyond a seat's private home and environment."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import quorum
from quorum.pipeline import mailbox
from quorum.pipeline.workers.log import WorkerLog
from quorum.sandbox import programs
from quorum.sandbox.policy import SYSTEM_FOLDERS, real
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.model import Request, Seat

_SESSION = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$")
_PACKAGE = Path(quorum.__file__).parent


@dataclass(frozen=True)
class WorkerEnv:
    request: Request
    """Its snapshot is the worktree."""
    mailbox: Path
    conversation: Path
    """This is the only part of a CLI's home that outlives a turn."""
    hidden: tuple[Path, ...]
    log: WorkerLog

    @property
    def worktree(self) -> Path:
        return self.request.snapshot

    @property
    def writable(self) -> tuple[Path, ...]:
        return self.worktree, self.mailbox

    def readable(self, workspace: Workspace) -> tuple[Path, ...]:
        """List the read-only paths. A hook planted in `.git` would run when a person used git."""
        python = programs.describe(Path(sys.executable)).files
        return self.worktree / ".git", tools(workspace), _PACKAGE, _libraries(), *python

    def session(self, pattern: str) -> str | None:
        """Return the id of the newest conversation that the CLI has saved."""
        saved = sorted(self.conversation.glob(pattern), key=lambda path: path.lstat().st_mtime)
        return found[0] if saved and (found := _SESSION.search(saved[-1].stem)) else None

    def equip(
        self, invocation: Invocation, workspace: Workspace, scripts: Mapping[str, str]
    ) -> Invocation:
        """Make the invocation start in the worktree, with `quorum` and `scripts` on its PATH."""
        for name, script in {"quorum": self._quorum(), **scripts}.items():
            (tools(workspace) / name).write_text(f"#!/bin/sh\n{script}\n")
            (tools(workspace) / name).chmod(0o700)
        wanted = invocation.policy
        policy = replace(
            wanted,
            readable=(*wanted.readable, *self.readable(workspace)),
            writable=(*wanted.writable, *self.writable),
            hidden=(*wanted.hidden, *self.hidden),
            runs_commands=True,
        )
        env = {**invocation.env, mailbox.VARIABLE: str(self.mailbox)}
        env["PATH"] = search_path(
            self.request.seat, tools(workspace), *invocation.program.search_path
        )
        return replace(invocation, cwd=self.worktree, env=env, policy=policy)

    def _quorum(self) -> str:
        places = [str(_PACKAGE.parent), str(_libraries())]
        start = f"import sys; sys.path += {places!a}; from quorum.cli import main; main()"
        # codex's sandbox does not follow the links that lead from an environment to its Python.
        command = shlex.join([str(real(sys.executable)), "-I", "-S", "-c", start])
        return f'{mailbox.VARIABLE}={shlex.quote(str(self.mailbox))} exec {command} "$@"'


def search_path(seat: Seat, *first: Path) -> str:
    """Build a PATH from `first` and those entries of the user's PATH that the sandbox shows."""
    shown = (*SYSTEM_FOLDERS, *seat.read_paths)
    usual = [each for each in os.get_exec_path() if any(map(Path(each).is_relative_to, shown))]
    return os.pathsep.join(dict.fromkeys([*map(str, first), *usual, *programs.SYSTEM_PATH]))


def tools(workspace: Workspace) -> Path:
    (workspace.root / "bin").mkdir(exist_ok=True)
    return workspace.root / "bin"


def _libraries() -> Path:
    """Return the folder of our dependencies, which may be apart from the interpreter."""
    spec = find_spec("typer")
    return Path(spec.origin).parents[1] if spec and spec.origin else _PACKAGE
