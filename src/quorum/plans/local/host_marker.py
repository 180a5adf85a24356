"""Tells the edit hook, `plugin/guard`, that a host's server was started with plans on.

The marker is the file `hosts/PID` in the state folder, named for the host's process. It counts only
while a server holds its lock, which the kernel releases when the server ends. This module is apart
from `edit_hook` so that the server's start, and the hook with plans off, do not load SQLAlchemy.
"""

import os
from contextlib import suppress
from pathlib import Path

from quorum.core.system.locks import lock, try_lock
from quorum.core.system.paths import make_private, state_folder


def announce() -> None:
    """Mark this server's host as having plans on, for as long as this process lives."""
    # The tools themselves explain a state folder that cannot be written.
    with suppress(OSError):
        make_private(state_folder())
        for marker in make_private(_folder()).iterdir():
            if marker.name.isdecimal() and not _is_running(int(marker.name)):
                marker.unlink(missing_ok=True)
        marker = _folder() / str(os.getppid())
        marker.touch(mode=0o600)
        lock(marker, shared=True)


def is_announced(host: int) -> bool:
    with suppress(OSError):
        if not (vacant := try_lock(_folder() / str(host))):
            return True
        vacant.release()
    return False


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except (OSError, OverflowError):
        return False
    return True


def _folder() -> Path:
    return state_folder() / "hosts"
