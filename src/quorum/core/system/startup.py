"""Prepares the interpreter when a command or the server starts."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """Keep the garbage collector off the modules that are imported in this block.

    They never become garbage, and one pass over them holds the interpreter lock for about 100 ms.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def restart_in_utf8() -> None:
    """Make file names and output UTF-8 in any locale. Python sets that mode only at start."""
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
