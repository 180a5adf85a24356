"""The write policy: what a worker is given on top of a seat's private home and environment."""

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
from quorum.pipeline.journal import Journal
from quorum.seats import programs
from quorum.seats.cell import Cell, Invocation
from quorum.seats.model import Request

_SESSION = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$")
_PACKAGE = Path(quorum.__file__).parent


@dataclass(frozen=True)
class Bench:
    request: Request
    """Its snapshot is the worktree."""
    mailbox: Path
    conversation: Path
    """The only part of a CLI's home that outlives a turn."""
    hidden: tuple[Path, ...]
    journal: Journal

    @property
    def worktree(self) -> Path:
        return self.request.snapshot

    @property
    def writable(self) -> tuple[Path, ...]:
        return self.worktree, self.mailbox

    def readable(self, cell: Cell) -> tuple[Path, ...]:
        """`.git` is among them, or a hook planted there would run when a person looks in."""
        python = programs.describe(Path(sys.executable)).files
        return self.worktree / ".git", _tools(cell), _PACKAGE, _libraries(), *python

    def session(self, pattern: str) -> str | None:
        """The id of the newest conversation that the CLI has saved."""
        saved = sorted(self.conversation.glob(pattern), key=lambda path: path.lstat().st_mtime)
        return found[0] if saved and (found := _SESSION.search(saved[-1].stem)) else None

    def equip(self, invocation: Invocation, cell: Cell, scripts: Mapping[str, str]) -> Invocation:
        """Start it in the worktree, with `quorum` and these other shell scripts on its PATH."""
        _tools(cell).mkdir()
        for name, script in {"quorum": self._quorum(), **scripts}.items():
            (_tools(cell) / name).write_text(f"#!/bin/sh\n{script}\n")
            (_tools(cell) / name).chmod(0o700)
        wanted = invocation.policy
        policy = replace(
            wanted,
            readable=(*wanted.readable, *self.readable(cell)),
            writable=(*wanted.writable, *self.writable),
            hidden=(*wanted.hidden, *self.hidden),
            runs_commands=True,
        )
        env = {**invocation.env, mailbox.VARIABLE: str(self.mailbox)}
        env["PATH"] = search_path(_tools(cell), *invocation.program.search_path)
        return replace(invocation, cwd=self.worktree, env=env, policy=policy)

    def _quorum(self) -> str:
        places = [str(_PACKAGE.parent), str(_libraries())]
        start = f"import sys; sys.path += {places!a}; from quorum.cli import main; main()"
        command = shlex.join([sys.executable, "-I", "-c", start])
        return f'{mailbox.VARIABLE}={shlex.quote(str(self.mailbox))} exec {command} "$@"'


def search_path(*first: Path) -> str:
    """The user's PATH too: what the sandbox does not show of it is passed over."""
    folders = [*map(str, first), *filter(os.path.isabs, os.get_exec_path()), *programs.SYSTEM_PATH]
    return os.pathsep.join(dict.fromkeys(folders))


def _tools(cell: Cell) -> Path:
    return cell.root / "bin"


def _libraries() -> Path:
    """Where our dependencies are installed, which need not be with the interpreter."""
    spec = find_spec("typer")
    return Path(spec.origin).parents[1] if spec and spec.origin else _PACKAGE
