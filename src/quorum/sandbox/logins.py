"""Removes what a call left in a login folder, apart from the token."""

import os
import stat
from contextlib import suppress

from quorum.core.system.locks import try_lock
from quorum.sandbox.policy import Login, real

# bubblewrap leaves a file of this mode where an entry vanished just before it could be covered.
_MOUNT_POINT_MODE = 0o444


def entries(login: Login | None) -> set[tuple[str, int]]:
    """Return the names and inodes in the login's folder, if a seat will be able to add to them."""
    if login and login.companions:
        with suppress(OSError), os.scandir(real(login.token).parent) as found:
            return {(entry.path, entry.inode()) for entry in found}
    return set()


def tidy(login: Login | None, before: set[tuple[str, int]]) -> None:
    """Remove only what is surely a leftover. The user's own sessions write to this folder too."""
    for path, _ in entries(login) - before:
        with suppress(OSError):
            found = os.lstat(path)
            if not stat.S_ISREG(found.st_mode) or found.st_size:
                continue
            is_lock = login and path == f"{real(login.token)}.lock"
            is_leftover = is_lock or stat.S_IMODE(found.st_mode) == _MOUNT_POINT_MODE
            if is_leftover and (unused := try_lock(path)):
                with unused:
                    os.unlink(path)
