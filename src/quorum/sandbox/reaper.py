"""Stands between Code Quorum and one seat, and ends all that the seat started when either ends.

It is run as a script, `warden.py LIFELINE`, and needs the standard library alone. LIFELINE is a
pipe that nobody writes to: it closes when Code Quorum is done with the seat or dies, however it
dies. Stdin starts with the program, its environment and any Landlock grants. The rest of stdin
is the seat's.
"""

import marshal
import os
import select
import signal
import sys
import time
from contextlib import suppress

ERROR_PREFIX = "quorum-warden: "
CANNOT_START = 125
LENGTH_BYTES = 4
# Before this version a file can be emptied whatever the rules say.
LANDLOCK_NEEDED = 3

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_O_PATH = 0o10000000
_SWEEP_SECONDS = 3.0


def landlock_version() -> int:
    try:
        return _libc("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def main(lifeline: int) -> int:
    argv, env, grants = marshal.loads(_take(int.from_bytes(_take(LENGTH_BYTES))))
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
        _become(argv, env, grants)
    # Only the seat may hold its stdin, or a prompt that it never reads would block the writer.
    os.close(0)
    try:
        while lifeline not in select.select([lifeline, signals], [], [])[0]:
            if set(os.read(signals, 256)) != {signal.SIGCHLD}:
                break
            pid, status = os.waitpid(seat, os.WNOHANG)
            if pid:
                code = os.waitstatus_to_exitcode(status)
                return code if code >= 0 else 128 - code
        return 128 + signal.SIGKILL
    finally:
        _end_everything(seat, env.get("TMPDIR"))


def _take(count: int) -> bytes:
    """Exactly that much of stdin. A buffered read would swallow the start of the prompt."""
    data = b""
    while len(data) < count:
        data += os.read(0, count - len(data)) or sys.exit(CANNOT_START)
    return data


def _become(argv: list[str], env: dict[str, str], grants: dict[str, int] | None) -> None:
    try:
        os.setsid()
        # Python ignores these two, and a program would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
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
    # From version 6, signals and abstract sockets can be kept inside the fence too.
    handled = struct.pack("QQQ", every_right, 0, 0b11 if version >= 6 else 0)
    ruleset = _libc("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path, rights in grants.items():
        with suppress(FileNotFoundError, PermissionError):
            beneath = os.open(path, _O_PATH)
            _libc("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, beneath), 0)
            os.close(beneath)
    _libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    # Root's capabilities would reach around the fence.
    _libc("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))
    _libc("syscall", _RESTRICT_SELF, ruleset, 0)


def _libc(function: str, *arguments: int | bytes | None) -> int:
    import ctypes

    wide = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def _end_everything(seat: int, private_tmp: str | None) -> None:
    deadline = time.monotonic() + _SWEEP_SECONDS
    # macOS reports a group that holds only zombies as EPERM.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(seat, signal.SIGKILL)
    while time.monotonic() < deadline:
        strays = _children() if sys.platform == "linux" else _marked(private_tmp)
        if strays is None:
            return
        for pid in strays:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.002)


def _children() -> list[int] | None:
    """Those still alive, or None when there is no child left to wait for."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return None
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(pid))
    return found


def _marked(private_tmp: str | None) -> list[int] | None:
    """macOS cannot adopt orphans, so they are known by the TMPDIR that only this seat was given."""
    import subprocess

    if not private_tmp:
        return None
    listing = subprocess.run(["/bin/ps", "-xEww", "-o", "pid=,command="], capture_output=True)
    mark = os.fsencode(f" TMPDIR={private_tmp} ")
    rows = listing.stdout.splitlines()
    return [int(row.split()[0]) for row in rows if mark in row + b" "] or None


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
