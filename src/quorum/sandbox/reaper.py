"""Stands between Code Quorum and one seat, and ends all that the seat started when either ends.

It is run as a script, `reaper.py LIFELINE`, and needs the standard library alone. LIFELINE is a
pipe that nobody writes to: it closes when Code Quorum is done with the seat or dies, however it
dies. Stdin starts with the program, its environment, and any Landlock grants and limits. The
rest of stdin is the seat's.
"""

import marshal
import os
import select
import signal
import sys
import time
from collections import namedtuple
from contextlib import suppress

ERROR_PREFIX = "quorum-sandbox: "
LIMIT_PREFIX = "quorum-limit: "
CANNOT_START = 125
LENGTH_BYTES = 4
# Before this version a file can be emptied whatever the rules say.
LANDLOCK_NEEDED = 3

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_O_PATH = 0o10000000
_SWEEP_SECONDS = 3.0
_THREADS_EACH = 8
_LIMIT_POLL_SECONDS = 0.03 if sys.platform == "linux" else 0.2
# Linux hands orphans to the reaper. Elsewhere it has to note them while they have a parent.
_ANCESTRY_POLL_SECONDS = None if sys.platform == "linux" else 1.0

# `typing` is avoided, because importing it would slow the start of every seat.
Process = namedtuple("Process", ("parent", "started", "memory", "threads"))


def landlock_version() -> int:
    try:
        return _libc("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def main(lifeline: int) -> int:
    argv, env, grants, limits = marshal.loads(_take(int.from_bytes(_take(LENGTH_BYTES))))
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":
        # Processes that detach themselves become our children instead of init's.
        _libc("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    seat = os.fork()
    if seat == 0:
        _become(argv, env, grants, limits)
    # Only the seat may hold its stdin, or a prompt that it never reads would block the writer.
    os.close(0)
    family: dict[int, Process] = {}
    pause = _LIMIT_POLL_SECONDS if limits else _ANCESTRY_POLL_SECONDS
    try:
        while lifeline not in (ready := select.select([lifeline, signals], [], [], pause)[0]):
            if pause:
                family = descendants(os.getpid(), _processes(), family)
            if limits and (limit := _exceeded(family, limits)):
                os.write(2, f"{LIMIT_PREFIX}{limit}\n".encode())
                break
            if not ready:
                continue
            if set(os.read(signals, 256)) != {signal.SIGCHLD}:
                break
            pid, status = os.waitpid(seat, os.WNOHANG)
            if pid:
                code = os.waitstatus_to_exitcode(status)
                return code if code >= 0 else 128 - code
        return 128 + signal.SIGKILL
    finally:
        _end_everything(seat, env.get("TMPDIR"), family)


def _take(count: int) -> bytes:
    """Read exactly that much of stdin. A buffered read would swallow the start of the prompt."""
    data = b""
    while len(data) < count:
        data += os.read(0, count - len(data)) or sys.exit(CANNOT_START)
    return data


def _become(
    argv: list[str],
    env: dict[str, str],
    grants: dict[str, int] | None,
    limits: dict[str, int] | None,
) -> None:
    try:
        os.setsid()
        # Python ignores these two, and a program would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        if limits:
            _apply_limits(limits)
        if grants is not None:
            _apply_landlock(grants)
        os.execve(argv[0], argv, env)
    except (OSError, ValueError) as error:
        os.write(2, f"{ERROR_PREFIX}{error}\n".encode(errors="replace"))
    finally:
        os._exit(CANNOT_START)


def _apply_landlock(grants: dict[str, int]) -> None:
    import struct

    version = landlock_version()
    every_right = (1 << (16 if version >= 5 else 15)) - 1
    # From version 6, signals and abstract sockets can be kept inside the sandbox too.
    handled = struct.pack("QQQ", every_right, 0, 0b11 if version >= 6 else 0)
    ruleset = _libc("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path, rights in grants.items():
        with suppress(FileNotFoundError, PermissionError):
            beneath = os.open(path, _O_PATH)
            _libc("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, beneath), 0)
            os.close(beneath)
    _libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    # Root's capabilities would bypass the sandbox.
    _libc("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))
    _libc("syscall", _RESTRICT_SELF, ruleset, 0)


def _libc(function: str, *arguments: int | bytes | None) -> int:
    import ctypes

    wide = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def _apply_limits(limits: dict[str, int]) -> None:
    """Have the kernel bound what can happen between two looks at the processes."""
    import resource

    bounds = {resource.RLIMIT_FSIZE: limits["file_bytes"], resource.RLIMIT_CORE: 0}
    # This one counts all of the user's processes, and on Linux their threads. Root is exempt.
    running = sum(process.threads for process in _processes().values())
    bounds[resource.RLIMIT_NPROC] = running + limits["processes"] * _THREADS_EACH
    if sys.platform == "linux":
        # Runtimes reserve more than they use, so this is looser than the limit itself.
        bounds[resource.RLIMIT_DATA] = limits["memory_bytes"] * 2
    for kind, bound in bounds.items():
        now = resource.getrlimit(kind)[0]
        lowest = bound if now == resource.RLIM_INFINITY else min(bound, now)
        resource.setrlimit(kind, (lowest, lowest))
    # The reaper must get its turn however many processes compete with it.
    os.nice(10)


def _exceeded(family: dict[int, Process], limits: dict[str, int]) -> str | None:
    threads = sum(process.threads for process in family.values())
    if len(family) > limits["processes"] or threads > limits["processes"] * _THREADS_EACH:
        return "processes"
    memory = sum(process.memory for process in family.values())
    return "memory" if memory > limits["memory_bytes"] else None


def descendants(
    ancestor: int, processes: dict[int, Process], known: dict[int, Process]
) -> dict[int, Process]:
    """Return the descendants of `ancestor`, and of those in `known` that have lost their parent."""
    children: dict[int, list[int]] = {}
    for pid, process in processes.items():
        children.setdefault(process.parent, []).append(pid)
    # The start time tells a known process from a new one that was given its number.
    alive = known.keys() & processes.keys()
    waiting = [pid for pid in alive if processes[pid].started == known[pid].started]
    waiting += children.pop(ancestor, [])
    found = {}
    while waiting:
        pid = waiting.pop()
        found[pid] = processes[pid]
        waiting += children.pop(pid, [])
    return found


def _processes() -> dict[int, Process]:
    if sys.platform != "linux":
        return listed_by_ps()
    found, page = {}, os.sysconf("SC_PAGE_SIZE")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            stat = file.read().rpartition(b")")[2].split()
            found[int(pid)] = Process(int(stat[1]), stat[19], int(stat[21]) * page, int(stat[17]))
    return found


def listed_by_ps() -> dict[int, Process]:
    rows = (row.split(None, 4) for row in _ps("-A", "-o", "pid=,ppid=,rss=,stat=,lstart="))
    return {
        int(pid): Process(int(parent), started, int(kilobytes) * 1024, 1)
        for pid, parent, kilobytes, state, started in rows
        if not state.startswith(b"Z")
    }


def _ps(*options: str) -> list[bytes]:
    import subprocess

    try:
        with subprocess.Popen(["/bin/ps", *options], stdout=subprocess.PIPE) as ps:
            rows = ps.communicate()[0].splitlines()
    except OSError:
        return []
    return [row for row in rows if int(row.split()[0]) != ps.pid]


def _end_everything(seat: int, private_tmp: str | None, family: dict[int, Process]) -> None:
    deadline = time.monotonic() + _SWEEP_SECONDS
    if sys.platform != "linux":
        # macOS cannot adopt orphans, so ancestry has to be read while the parents are alive.
        family = descendants(os.getpid(), _processes(), family)
    # macOS reports a group that holds only zombies as EPERM.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(seat, signal.SIGKILL)
    while time.monotonic() < deadline:
        if sys.platform == "linux" and not _has_children():
            return
        family = descendants(os.getpid(), _processes(), family)
        strays = [*family, *(() if sys.platform == "linux" else _marked(private_tmp))]
        if sys.platform != "linux" and not strays:
            return
        for pid in strays:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.002)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _marked(private_tmp: str | None) -> list[int]:
    """Find orphans on macOS by the TMPDIR that only this seat was given."""
    mark = os.fsencode(f" TMPDIR={private_tmp} ")
    rows = _ps("-xEww", "-o", "pid=,command=") if private_tmp else []
    return [int(row.split()[0]) for row in rows if mark in row + b" "]


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
