"""Opens files and folders without following a link or waiting on a FIFO."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, Self

# Without O_NONBLOCK, opening a FIFO waits for a writer.
READ_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def open_regular(path: Path | str, folder: int | None = None) -> BinaryIO | None:
    """Open a file without following a link to it. Return None if it is not a regular file."""
    descriptor = os.open(path, READ_FLAGS, dir_fd=folder)
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return os.fdopen(descriptor, "rb")
    os.close(descriptor)
    return None


def by_folder(paths: Iterable[str]) -> dict[str, list[str]]:
    """Return the names in each folder. A folder ends with a slash, and the root is empty."""
    folders: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        end = path.rfind("/") + 1
        folders[path[:end]].append(path[end:])
    return folders


class Folders:
    """Opens the folders below a root. It keeps the last one open, so sorted paths are quickest."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._open: tuple[str, int] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def folder_of(self, path: str) -> tuple[int, str]:
        """Return the open folder that holds this path, and the name within it."""
        folder, _, name = path.rpartition("/")
        if self._open is None or self._open[0] != folder:
            self._close()
            descriptor = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
            for step in filter(None, folder.split("/")):
                parent = descriptor
                try:
                    descriptor = os.open(step, READ_FLAGS | os.O_DIRECTORY, dir_fd=parent)
                finally:
                    os.close(parent)
            self._open = folder, descriptor
        return self._open[1], name

    def _close(self) -> None:
        if self._open:
            os.close(self._open[1])
            self._open = None
