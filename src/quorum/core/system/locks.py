"""Locks on files and folders. The kernel ends each one with its process, even after SIGKILL."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass
class Lock:
    """A lock that is held until its `with` block ends."""

    descriptor: int
    _released: bool = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    @contextmanager
    def handed_over(self) -> Iterator[int]:
        """Lend the descriptor to a child that is started in the block. It then holds the lock."""
        yield self.descriptor
        self._released = True
        os.close(self.descriptor)

    def release(self) -> None:
        if not self._released:
            self._released = True
            # Closing is not enough: a child between fork and exec still shares the descriptor.
            fcntl.flock(self.descriptor, fcntl.LOCK_UN)
            os.close(self.descriptor)


def lock(path: Path | str, *, shared: bool = False) -> Lock:
    """Lock a file or folder that exists, and wait for whoever holds it now."""
    return _take(path, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)


def try_lock(path: Path | str, *, shared: bool = False) -> Lock | None:
    """Like `lock`, but return None at once if somebody else holds it."""
    try:
        return _take(path, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return None


def _take(path: Path | str, operation: int) -> Lock:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
    except BaseException:
        os.close(descriptor)
        raise
    return Lock(descriptor)
