"""Keeps the garbage collector off the loaded modules.

They never become garbage, and one pass over them holds the interpreter lock for about 100 ms.
"""

import gc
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
