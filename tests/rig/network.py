"""Leaves the test run with loopback as its only network, so that no CLI can reach its vendor."""

import atexit
import ctypes
import errno
import fcntl
import functools
import os
import re
import socket
import struct
import subprocess
import sys
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1
MARK = "QUORUM_TESTS_OFFLINE"
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


def is_offline():
    return MARK in os.environ


def go_offline():
    """Enter a network namespace. Without one, refuse this process's own outside connections."""
    if is_offline():
        return
    # A child tries first, because a namespace that is only half set up cannot be left again.
    trial = [sys.executable, __file__]
    if sys.platform == "linux" and subprocess.run(trial, capture_output=True).returncode == 0:
        enter_namespace()
        os.environ[MARK] = "1"
    else:
        sys.addaudithook(refuse_outside)


def refuse_outside(event, arguments):
    """Fail a connection or a lookup that would leave this machine, as a namespace would."""
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host and not _LOOPBACK.fullmatch(os.fsdecode(host)):
        raise OSError(errno.ENETUNREACH, "The tests have only loopback as their network")


def proxy_variables():
    """Without a namespace, point the commands under test at a proxy that refuses everything."""
    if is_offline():
        return {}
    url = f"http://127.0.0.1:{_closed_port().getsockname()[1]}"
    return {"ALL_PROXY": url, "NO_PROXY": "localhost,127.0.0.1,::1"}


@functools.cache
def _closed_port():
    """Hold a port without listening on it, so that no other program can take it."""
    port = socket.socket()
    port.bind(("127.0.0.1", 0))
    atexit.register(port.close)
    return port


def skip_reverse_lookups():
    """Every HTTPServer looks up its own host name, which can take 35 seconds on a Mac."""
    socket.getfqdn = lambda name="": name or "localhost"


def enter_namespace():
    uid, gid = os.getuid(), os.getgid()
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | (CLONE_NEWUSER if uid else 0)):
        raise OSError(ctypes.get_errno(), "unshare")
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


if __name__ == "__main__":
    enter_namespace()
