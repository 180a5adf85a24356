"""Turns a policy into Landlock rules, for a Linux where bubblewrap is absent or blocked."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from quorum.sandbox.policy import Access, Policy

# These are the kernel's access rights, from linux/landlock.h.
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << n for n in range(6))
_MAKE_DIR, _MAKE_FILE, _MAKE_SOCKET, _MAKE_FIFO = (1 << n for n in range(7, 11))
_MAKE_LINK, _REFER, _TRUNCATE = (1 << n for n in range(12, 15))

_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_MAKE = _MAKE_DIR | _MAKE_FILE | _MAKE_SOCKET | _MAKE_FIFO | _MAKE_LINK
_WRITE = _READ | _FOR_FILES | _MAKE | _REMOVE_DIR | _REMOVE_FILE | _REFER
_KERNEL_FILES = {
    "/proc": _READ,
    "/sys/devices/system/cpu": _READ,
    "/sys/fs/cgroup": _READ,
    **{f"/dev/{name}": _FOR_FILES for name in ("null", "zero", "random", "urandom")},
}


def grants(policy: Policy) -> dict[str, int]:
    """Return the rights beneath each path, which the reaper hands to the kernel.

    A right on a folder covers all that is in it, so of a login only the token itself is granted.
    """
    rules = policy.rules()
    hidden = [path for path, access in rules.items() if access == "hidden"]
    granted = {path: rights for path, rights in _KERNEL_FILES.items() if os.path.exists(path)}
    for path, access in rules.items():
        if access != "hidden":
            granted.update(_around(hidden, path, access))
    return granted


def _around(hidden: list[Path], path: Path, access: Access) -> Iterator[tuple[str, int]]:
    """Landlock can only grant, so a folder with something hidden in it is granted in pieces."""
    if not any(path in closed.parents for closed in hidden):
        rights = _WRITE if access == "write" else _READ
        yield str(path), rights if os.path.isdir(path) else rights & _FOR_FILES
        return
    with suppress(PermissionError):
        for entry in path.iterdir():
            if entry not in hidden and not entry.is_symlink():
                yield from _around(hidden, entry, access)
