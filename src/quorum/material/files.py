"""A file's name and bytes as valid text, the same in the diff, the snapshot and citations."""

import codecs
import os
import re
import stat
from pathlib import Path
from typing import BinaryIO

from quorum.core.masking import wide_encoding

# Without O_NONBLOCK, opening a FIFO waits for a writer.
READ_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK

_NARROW_CODE = re.compile(rb"[a-z]{2}[ (.][ -~]{10}")
_CONTROL = re.compile("[\x00-\x07\x0e-\x19]")
_WINDOWS_1252 = {0xDC00 + n: bytes([n]).decode("cp1252", "replace") for n in range(128, 256)}


def decode_source(data: bytes) -> str:
    """A project file's text. As in git, only LF ends a line; a NUL shows as `␀`."""
    text = wide_text(data)
    if text is None:
        data = data.removeprefix(codecs.BOM_UTF8)
        try:
            text = data.decode()
        except UnicodeDecodeError:
            # Byte by byte, so that one stray byte does not change how the other lines read.
            text = data.decode(errors="surrogateescape").translate(_WINDOWS_1252)
    return text.replace("\0", "␀")


def wide_text(data: bytes) -> str | None:
    """The text of a UTF-16 or UTF-32 file. A mark put in front of plain code does not make one."""
    encoding = wide_encoding(data)
    if encoding is None or _NARROW_CODE.search(data):
        return None
    text = data.decode(encoding, "replace")
    return None if _CONTROL.search(text) else text.removeprefix("\ufeff")


def open_regular(path: Path | str, folder: int | None = None) -> BinaryIO | None:
    """Open a file without following a link to it. None if it is not a regular file."""
    descriptor = os.open(path, READ_FLAGS, dir_fd=folder)
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return os.fdopen(descriptor, "rb")
    os.close(descriptor)
    return None
