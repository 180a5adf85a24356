"""Leaves the test run with loopback as its only network, so that no CLI can reach its vendor."""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1
MARK = "QUORUM_TESTS_OFFLINE"


def is_offline():
    return MARK in os.environ


def go_offline():
    """Move this process and its future children into a network namespace, where that is allowed."""
    if is_offline() or sys.platform != "linux":
        return
    # Tried in a child first: a namespace that is only half set up cannot be left again.
    if subprocess.run([sys.executable, __file__], capture_output=True).returncode == 0:
        enter_namespace()
        os.environ[MARK] = "1"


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
