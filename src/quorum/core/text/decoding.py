"""Turns bytes into text."""

import logging
from typing import NamedTuple

# Latin-1 fits any bytes, so the library never guesses. It stands for "some other encoding".
_OTHER = "latin-1"
_ENCODINGS = ("utf-8", "windows-1252", _OTHER)

# The library warns about every empty file.
logging.getLogger("bs4.dammit").disabled = True


class Decoded(NamedTuple):
    """Holds a text, with the encoding and the byte-order mark that it was saved with."""

    text: str
    encoding: str
    mark: bytes

    @property
    def is_known(self) -> bool:
        return self.encoding != _OTHER

    @property
    def is_wide(self) -> bool:
        return self.encoding.startswith(("utf-16", "utf-32"))

    def encode(self, text: str) -> bytes:
        """Return another text, saved in the same way as this one."""
        return self.mark + text.encode(self.encoding)


def decode(data: bytes) -> Decoded:
    """Read bytes as their byte-order mark says, or else as UTF-8 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    read = UnicodeDammit(data, user_encodings=_ENCODINGS)
    mark = data[: len(data) - len(read.markup)]
    return Decoded(read.unicode_markup or "", read.original_encoding or _OTHER, mark)


def decode_document(data: bytes) -> str:
    """Return the text of a file that a user typed, with LF line ends."""
    return decode(data).text.replace("\r\n", "\n").replace("\r", "\n")


def decode_source(data: bytes) -> Decoded:
    """Read a project's file for review. Line ends are kept, and a NUL shows as `␀`."""
    read = decode(data)
    return read._replace(text=read.text.replace("\0", "␀"))
