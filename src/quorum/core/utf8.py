"""Makes file names and output UTF-8, whatever the locale."""

import os
import sys


def restart_in_utf8() -> None:
    """Returns at once in a UTF-8 locale. In any other, Python's mode can only be set at start."""
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
