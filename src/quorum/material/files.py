"""Opens a file without following a link or waiting on a FIFO."""

import os
import stat
from pathlib import Path
from typing import BinaryIO

# Without O_NONBLOCK, opening a FIFO waits for a writer.
READ_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def open_regular(path: Path | str, folder: int | None = None) -> BinaryIO | None:
    """Open a file without following a link to it. Return None if it is not a regular file."""
    descriptor = os.open(path, READ_FLAGS, dir_fd=folder)
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return os.fdopen(descriptor, "rb")
    os.close(descriptor)
    return None
