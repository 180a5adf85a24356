"""Marks the runs whose report a host has yet to fetch. The Stop hook, `plugin/remind`, reads them.

A marker is the file `pending/RUN_ID` in the state folder, with one line: the host's session id and,
from Claude Code, the id of the call that started the run.
"""

import time
from contextlib import suppress
from pathlib import Path

from quorum.core.system.paths import make_private, state_folder

STALE_SECONDS = 86_400


def mark(run_id: str, owner: str) -> None:
    # A reminder is never a reason to fail the call.
    with suppress(OSError):
        marker = make_private(_folder()) / run_id
        marker.touch(mode=0o600)
        marker.write_text(f"{owner}\n")
        for other in _folder().iterdir():
            if other.stat().st_mtime < time.time() - STALE_SECONDS:
                other.unlink()


def clear(run_id: str) -> None:
    with suppress(OSError):
        (_folder() / run_id).unlink()


def _folder() -> Path:
    return state_folder() / "pending"
