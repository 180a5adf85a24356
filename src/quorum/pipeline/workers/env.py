"""Defines what a worker may read and write, beyond a seat's private home and environment."""

import os
import re
import shlex
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import anyio

import quorum
from quorum.core.system.threads import run_slow
from quorum.pipeline import mailbox
from quorum.pipeline.workers.log import WorkerLog
from quorum.sandbox import programs
from quorum.sandbox.environment import Environment
from quorum.sandbox.policy import Mount, real
from quorum.sandbox.view import View, attach
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.model import Request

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
    environment: Environment
    log: WorkerLog
    dollars_left: float
    """A metered CLI that can stop itself at a cost is told to stop at this one."""

    @property
    def worktree(self) -> Path:
        return self.request.snapshot

    @asynccontextmanager
    async def attached(self) -> AsyncIterator["AttachedEnv"]:
        """Give the worktree the project's dependencies for the length of one turn."""
        with anyio.CancelScope(shield=True):
            attached = await run_slow(self._attach)
        try:
            yield attached
        finally:
            with anyio.CancelScope(shield=True):
                await run_slow(attached.view.detach)

    def _attach(self) -> "AttachedEnv":
        seat = self.request.seat
        own = programs.named_in(shlex.join(seat.command) or seat.adapter, lambda _: True)
        needs = [*_quorum_files(), *(file for program in own for file in program.files)]
        view = attach(self.environment, self.worktree, needs=needs)
        # Imports must lead to the worktree, so `read_paths` cannot open the checkout.
        outside = tuple(p for p in seat.read_paths if not self.environment.is_project_code(p))
        request = replace(self.request, seat=seat.model_copy(update={"read_paths": outside}))
        return AttachedEnv(**vars(replace(self, request=request)), view=view)


@dataclass(frozen=True)
class AttachedEnv(WorkerEnv):
    view: View

    @property
    def writable(self) -> tuple[Path, ...]:
        return self.view.cwd, self.mailbox

    def readable(self, workspace: Workspace) -> tuple[Path, ...]:
        """List the read-only paths. A hook planted in `.git` would run when a person used git."""
        return self.view.cwd / ".git", workspace.tools, *_quorum_files()

    def shell_variables(self, workspace: Workspace) -> dict[str, str]:
        """Return the variables for the model's commands.

        They lead into the worktree, so a CLI that holds a login must not be given them itself.
        """
        return {**self.view.env, "PATH": f"{workspace.tools}{os.pathsep}{self.view.env['PATH']}"}

    def session(self, pattern: str) -> str | None:
        """Return the id of the newest conversation that the CLI has saved."""
        saved = sorted(self.conversation.glob(pattern), key=lambda path: path.lstat().st_mtime)
        return found[0] if saved and (found := _SESSION.search(saved[-1].stem)) else None

    def equip(
        self, invocation: Invocation, workspace: Workspace, scripts: Mapping[str, str]
    ) -> Invocation:
        """Make the invocation start in the worktree, with `quorum` and `scripts` on its PATH."""
        workspace.tools.mkdir(exist_ok=True)
        for name, script in {"quorum": self._quorum(), **scripts}.items():
            (workspace.tools / name).write_text(f"#!/bin/sh\n{script}\n")
            (workspace.tools / name).chmod(0o700)
        wanted = self.view.extend(invocation.policy)
        git = [Mount(self.worktree / ".git", self.view.cwd / ".git")] if wanted.mounts else []
        policy = replace(
            wanted,
            readable=(*wanted.readable, self.worktree / ".git", *self.readable(workspace)),
            writable=(*wanted.writable, *self.writable),
            hidden=(*wanted.hidden, *self.hidden),
            mounts=(*wanted.mounts, *git),
            runs_commands=True,
        )
        path = (workspace.tools, *invocation.program.search_path, *programs.system_path())
        env = {"PATH": os.pathsep.join(map(str, path)), **invocation.env}
        env[mailbox.VARIABLE] = str(self.mailbox)
        return replace(invocation, cwd=self.view.cwd, env=env, policy=policy)

    def _quorum(self) -> str:
        places = [str(_PACKAGE.parent), str(_libraries())]
        start = f"import sys; sys.path += {places!a}; from quorum.cli import main; main()"
        # codex's sandbox does not follow the links that lead from an environment to its Python.
        command = shlex.join([str(real(sys.executable)), "-I", "-S", "-c", start])
        return f'{mailbox.VARIABLE}={shlex.quote(str(self.mailbox))} exec {command} "$@"'


def _quorum_files() -> tuple[Path, ...]:
    return _PACKAGE, _libraries(), *programs.describe(Path(sys.executable)).files


def _libraries() -> Path:
    """Return the folder of our dependencies, which may be apart from the interpreter."""
    spec = find_spec("typer")
    return Path(spec.origin).parents[1] if spec and spec.origin else _PACKAGE
