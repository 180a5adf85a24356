"""Runs any program as a seat. It gets the prompt on stdin, and answers on stdout."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path

from quorum.core.errors import SeatError
from quorum.sandbox import programs
from quorum.sandbox.policy import SYSTEM_FOLDERS, Policy, real
from quorum.sandbox.supervisor import Output
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.adapter import Adapter
from quorum.seats.cli import runner
from quorum.seats.cli.failure_log import FailureLog
from quorum.seats.model import Reply, Request, Schema, Seat
from quorum.seats.unreadable import keep_unreadable

_INSTALL = "Set the seat's `command` in models.toml to the absolute path of an executable file"
_LOGIN = "Check its key, and that the seat's `env` in models.toml names that variable"
_INTERPRETER = re.compile(r"(python|pypy|node|bun|deno|ruby|perl|php|java|(ba|z|da)?sh)[\d.]*")
_LAUNCHERS = ("env", "nice", "timeout", "uv")
_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jar", ".sh")
_SHARED_FOLDERS = ("/", "/home", "/Users", "/tmp", "/var/tmp")
_REPOSITORY_DEPTH = 3


def check(seat: Seat) -> None:
    script = _script(_program(seat), _arguments(seat))
    if script and not script.is_absolute():
        raise SeatError(
            f"`{script}` would be looked for in the reviewed project",
            remedy="Give the script's absolute path in the seat's `command` in models.toml",
            code="not_installed",
        )
    if seat.model or seat.effort:
        raise SeatError(
            "A `command` seat cannot be given a model or an effort",
            remedy="Remove them, and put the program's own options in the seat's `command`",
            code="unsupported",
        )


def route(seat: Seat) -> tuple[str, bool]:
    name = Path(seat.command[0]).name if seat.command else seat.name
    return f"the program {name}, on its own terms", False


async def call(request: Request, schema: Schema) -> Reply:
    stdout = bytearray()

    def conclude(output: Output) -> Reply:
        if output.exit_code:
            keep_unreadable(request, stdout.decode(errors="replace"))
            # Once it has begun to answer, its stderr may be commentary on that answer.
            raise runner.crash(request, output, _LOGIN, quote=not stdout.strip())
        return Reply(stdout.decode(errors="replace"))

    invoke = partial(invocation, request, schema)
    return await runner.run(
        FailureLog(request), invoke, lambda line: stdout.extend(line + b"\n"), conclude
    )


def invocation(request: Request, schema: Schema, workspace: Workspace) -> Invocation:
    program = _program(request.seat)
    args = _arguments(request.seat)
    files = _files(arg.partition("=")[2] if arg.startswith("--") else arg for arg in args)
    folder = real(_script(program, args) or program.path).parent
    policy = Policy(readable=tuple(files))
    if _is_dedicated(folder, request.project):
        # An environment's interpreter is a link to an install elsewhere.
        for python in _files(str(folder / name / "bin/python") for name in (".venv", "venv")):
            files += programs.describe(python).files
        policy = Policy(readable=(*files, folder), hidden=tuple(_repositories(folder)))
    # `python -m` looks in the working folder first, where the project could supply the module.
    env = {"PYTHONSAFEPATH": "1"} if _runs_a_module(program, args) else {}
    return Invocation(program, args, request.prompt, request.snapshot, env, policy=policy)


def _files(names: Iterable[str]) -> list[Path]:
    return [Path(name) for name in names if os.path.isabs(name) and os.path.isfile(name)]


def _arguments(seat: Seat) -> list[str]:
    return [os.path.expanduser(arg) for arg in seat.command[1:]]


def _script(program: programs.Program, args: list[str]) -> Path | None:
    """Return the file that an interpreter or a launcher is told to run, if there is one."""
    is_interpreter = _INTERPRETER.fullmatch(program.path.name)
    if not is_interpreter and program.path.name not in _LAUNCHERS:
        return None
    words = list(takewhile(lambda arg: arg not in ("-c", "-m"), args))
    for path in map(Path, words):
        is_script = path.suffix in _SCRIPT_SUFFIXES and "=" not in path.parts[0]
        is_bare = not path.suffix and not _INTERPRETER.fullmatch(path.name)
        if is_script or (is_bare and path.is_absolute() and os.path.isfile(path)):
            return path
    return next(iter(_files(words)), None) if is_interpreter else None


def _runs_a_module(program: programs.Program, args: list[str]) -> bool:
    options = takewhile(lambda arg: arg.startswith("-"), args)
    return program.path.name.startswith("python") and "-m" in options


def _program(seat: Seat) -> programs.Program:
    name = os.path.expanduser(seat.command[0]) if seat.command else ""
    if name and os.sep not in name:
        return programs.require(name, _INSTALL)
    # A relative path would name a program of the reviewed project.
    if os.path.isabs(name) and programs.is_executable(Path(name)):
        return programs.describe(Path(name))
    raise SeatError(f"`{name}` is not an executable file", remedy=_INSTALL, code="not_installed")


def _is_dedicated(folder: Path, project: Path | None) -> bool:
    """Say whether the folder is neither a shared one nor part of the real project."""
    named = map(Path, (*_SHARED_FOLDERS, tempfile.gettempdir()))
    shared = map(real, (Path.home(), *SYSTEM_FOLDERS, *named))
    return folder not in shared and not (project and folder.is_relative_to(real(project)))


def _repositories(folder: Path, depth: int = _REPOSITORY_DEPTH) -> Iterator[Path]:
    for name in next(os.walk(folder), ("", [], []))[1]:
        child = folder / name
        if child.is_symlink() or name == "node_modules":
            continue
        if os.path.lexists(child / ".git"):
            yield child
        elif depth > 1:
            yield from _repositories(child, depth - 1)


ADAPTER = Adapter(
    check=check,
    route=route,
    call=call,
    invocation=invocation,
    takes_model=False,
    reports_reads=False,
    is_vendor=False,
)
