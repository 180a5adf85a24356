"""Keeps the garbage collector off the loaded modules.

They never become garbage, and one pass over them holds the interpreter lock for about 100 ms.
"""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """For imports. No later collection looks at what is alive when they end."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def restart_in_utf8() -> None:
    """Returns at once in a UTF-8 locale. In any other, Python's mode can only be set at start."""
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
