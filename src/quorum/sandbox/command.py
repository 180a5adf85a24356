"""Runs a command on a throwaway copy of a project, with the project's own dependencies."""

import os
import re
import shutil
import signal
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import anyio

from quorum.core.errors import UsageError
from quorum.core.system.locks import lock, try_lock
from quorum.core.system.paths import resolve_inside
from quorum.core.system.threads import run_quick, run_slow
from quorum.core.text import one_line
from quorum.sandbox import programs, view
from quorum.sandbox.backends.choose import NoSandbox, sandbox_for
from quorum.sandbox.environment import Environment
from quorum.sandbox.limits import LimitReached
from quorum.sandbox.policy import Limits, Policy, real
from quorum.sandbox.supervisor import Output, process_slot, supervise
from quorum.sandbox.workspace import Invocation, Reach, Workspace, prepare_launch, remove_folder

Fill = Callable[[Path], object]
"""This makes the folder that it is given, and puts a project's files in it. It may block."""

PROOF_LIMITS = Limits()

_LINES_KEPT = 80
_LINE_BYTES = 2_000
# Some test runners colour their output even in a pipe, and NO_COLOR would change what is tested.
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_SCRATCH_PREFIX = "code-quorum-copy-"


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    """The first word is looked for on the copy's PATH."""
    policy: Policy
    seconds: float | None = None
    """This limits the time of a command whose policy has no limits."""
    tools: Sequence[programs.Program] = ()
    """It may also run these programs, besides the project's interpreters."""


@dataclass(frozen=True)
class Outcome:
    status: int | None
    """This is None if the command was stopped."""
    ending: str
    """This says how it ended, as in "exited with status 1"."""
    output: str
    """This is the end of stdout and stderr together. It is not masked."""
    limit: str | None = None
    """This names the limit that stopped it: time, memory, processes, disk or output."""


def why_no_proofs() -> NoSandbox | None:
    """Return the reason why this machine cannot run proofs, if there is one. This blocks."""
    try:
        sandbox_for(Policy(network=False), Path("/"))
    except NoSandbox as refusal:
        return refusal
    return None


async def run_proof(
    environment: Environment,
    snapshot: Path,
    argv: Sequence[str],
    files: Mapping[str, str],
    limits: Limits = PROOF_LIMITS,
    without: str | None = None,
) -> Outcome:
    """Run `argv` on a copy of `snapshot` with these new files, under limits and with no network.

    The copy lacks the folder `without`.
    """
    if not argv or any("\0" in word for word in argv):
        raise _bad_proof("Its command is empty or holds a NUL", "Give a program and its arguments")

    def fill(copy: Path) -> None:
        _copy_folder(str(snapshot), str(copy), without)
        for name, content in files.items():
            _add_file(environment, copy, name, content)

    words = [word.encode(errors="replace").decode() for word in argv]
    command = Command(words, Policy(hidden=(snapshot.parent,), network=False, limits=limits))
    async with process_slot():
        return await run_on_copy(environment, command, fill, snapshot.parent)


async def run_on_copy(
    environment: Environment, command: Command, fill: Fill, near: Path
) -> Outcome:
    """Run a command on what `fill` writes. The copy is made in the folder `near`, if that suits."""
    async with scratch(near) as folder:
        await run_slow(fill, folder / "files")
        attached = await run_slow(view.attach, environment, folder / "files", command.tools)
        return await run_in(attached, command)


async def run_in(attached: view.View, command: Command) -> Outcome:
    last = deque[bytes](maxlen=_LINES_KEPT)
    output = Output(lambda line: last.append(_COLOUR.sub(b"", line)[:_LINE_BYTES]))
    ending, limit = "", None
    invoke = partial(_invocation, attached, command)
    async with prepare_launch(Reach(attached.copy), invoke) as launch:
        try:
            with anyio.fail_after(command.seconds):
                await supervise(launch, output)
        except TimeoutError:
            ending, limit = f"did not finish within {command.seconds:g} s", "time"
        except LimitReached as reached:
            ending, limit = reached.cause.removeprefix("It "), reached.limit
    if command.policy.limits and output.exit_code == 128 + signal.SIGXFSZ:
        ending, limit = f"wrote a file over {command.policy.limits.file_bytes >> 20} MB", "disk"
    printed = b"\n".join(last).decode(errors="replace")
    if limit:
        return Outcome(None, ending, printed, limit)
    return Outcome(output.exit_code, f"exited with status {output.exit_code}", printed)


@asynccontextmanager
async def scratch(near: Path) -> AsyncIterator[Path]:
    """Lend a private folder, which is removed afterwards."""
    clean_up = ExitStack()
    try:
        with anyio.CancelScope(shield=True):
            folder = await run_quick(_make_scratch, near, clean_up)
        yield folder
    finally:
        with anyio.CancelScope(shield=True):
            await run_slow(clean_up.close)


def _make_scratch(near: Path, clean_up: ExitStack) -> Path:
    # Without a mount the command sees this path, and many tools skip what is below a dot folder.
    if not view.CAN_MOUNT and any(part.startswith(".") for part in real(near).parts):
        near = Path(tempfile.gettempdir())
    near.mkdir(mode=0o700, parents=True, exist_ok=True)
    for old in near.glob(f"{_SCRATCH_PREFIX}*"):
        # A folder is locked before it is filled, so a filled one with no lock was abandoned.
        with suppress(OSError):
            if not old.is_symlink() and os.listdir(old) and (abandoned := try_lock(old)):
                with abandoned:
                    remove_folder(old)
    folder = real(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=near))
    clean_up.enter_context(lock(folder))
    clean_up.callback(remove_folder, folder)
    return folder


def _invocation(attached: view.View, command: Command, workspace: Workspace) -> Invocation:
    policy = attached.extend(command.policy)
    if policy.limits:
        (workspace.root / "shared").mkdir()
        policy = replace(policy, shared_temp=workspace.root / "shared")
    # The shell reports a missing program as status 127, and leaves stderr to the sandbox.
    args = ["-c", 'exec 2>&1; exec "$@"', "sh", *command.argv]
    shell = programs.describe(Path("/bin/sh"))
    return Invocation(shell, args, "", attached.cwd, attached.env, policy=policy)


def _copy_folder(source: str, target: str, without: str | None = None) -> None:
    # `shutil.copytree` also copies times and attributes, which takes twice as long.
    os.mkdir(target, 0o700)
    with os.scandir(source) as entries:
        for entry in entries:
            if entry.name == without:
                continue
            path = f"{target}/{entry.name}"
            if entry.is_symlink():
                os.symlink(os.readlink(entry), path)
            elif entry.is_dir():
                _copy_folder(entry.path, path)
            else:
                opener = partial(os.open, mode=entry.stat().st_mode & 0o700 | 0o600)
                with open(entry, "rb", 0) as old, open(path, "xb", opener=opener) as new:
                    shutil.copyfileobj(old, new)


def _add_file(environment: Environment, copy: Path, name: str, content: str) -> None:
    shown, remedy = repr(one_line(name, 100)), "Give the relative path of a new file"
    if not (path := resolve_inside(copy, name)):
        raise _bad_proof(f"Its file {shown} is not inside the project", remedy)
    if any(map(path.relative_to(copy).is_relative_to, environment.folders)):
        raise _bad_proof(f"Its file {shown} is inside a dependency folder", remedy)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "xb", opener=partial(os.open, mode=0o700)) as file:
            file.write(content.encode(errors="replace"))
    except OSError as error:
        raise _bad_proof(f"Its file {shown} cannot be made: {error.strerror}", remedy) from None


def _bad_proof(cause: str, remedy: str) -> UsageError:
    return UsageError(cause, remedy=remedy, code="bad_proof")
