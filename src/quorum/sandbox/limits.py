"""Watches the time and disk space of a limited program. The reaper watches its processes."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import anyio

from quorum.core.errors import SeatError
from quorum.core.system.threads import run_quick
from quorum.sandbox.policy import Limits

_POLL_SECONDS = 0.1


class LimitReached(SeatError):
    code = "limit"

    def __init__(self, limit: str, limits: Limits) -> None:
        self.limit = limit
        passed = {
            "time": f"did not finish within {limits.seconds:g} s",
            "memory": f"used more than {limits.memory_bytes >> 20} MB of memory",
            "processes": f"started more than {limits.processes} processes, or too many threads",
            "disk": f"wrote more than {limits.disk_bytes >> 20} MB or {limits.new_files:,} files",
            "output": f"printed more than {limits.output_bytes >> 10:,} KB",
        }
        super().__init__(f"It {passed[limit]}", remedy="Make it do less")


async def watch_time(limits: Limits) -> None:
    await anyio.sleep(limits.seconds)
    raise LimitReached("time", limits)


async def watch_disk(limits: Limits, folders: Sequence[Path], started: float) -> None:
    """Stop a program that writes too much. Neither system has a quota that a user can set."""
    before = [os.statvfs(folder) for folder in folders]
    pause = _POLL_SECONDS
    while True:
        await anyio.sleep(pause)
        began = time.monotonic()
        is_filling = any(map(_has_lost_half, folders, before))
        if is_filling or await run_quick(_wrote_too_much, limits, folders, started):
            raise LimitReached("disk", limits)
        pause = max(_POLL_SECONDS, time.monotonic() - began)


def _has_lost_half(folder: Path, before: os.statvfs_result) -> bool:
    """Notice files that no listing shows, such as those that are deleted but still open."""
    with suppress(OSError):
        now = os.statvfs(folder)
        return now.f_bavail * 2 < before.f_bavail or now.f_favail * 2 < before.f_favail
    return False


def _wrote_too_much(limits: Limits, folders: Sequence[Path], started: float) -> bool:
    size = 0
    changed = (stat for stat in _walk(folders) if stat.st_ctime >= started)
    for count, stat in enumerate(changed, 1):
        size += stat.st_blocks * 512
        if count > limits.new_files or size > limits.disk_bytes:
            return True
    return False


def _walk(folders: Sequence[Path]) -> Iterator[os.stat_result]:
    waiting = list(map(str, folders))
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    yield entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
