"""Turns bytes into text."""

import re
from typing import NamedTuple

# Latin-1 accepts any bytes, so the library never goes on to ask an optional guesser like chardet.
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")
_WIDE_ENCODINGS = ("utf-16le", "utf-16be", "utf-32le", "utf-32be")
# The library misreads, or logs a warning for, a file that holds only a byte-order mark.
_LONE_MARKS = {"\ufeff".encode(name): name for name in ("utf-8", *_WIDE_ENCODINGS)}
_PLAIN_CODE = re.compile(rb"[a-z]{2}[ (.][ -~]{10}")
_CONTROL = re.compile("[\x00-\x07\x0e-\x19]")


class Decoded(NamedTuple):
    """Holds a text, with the encoding and the byte-order mark that it was saved with."""

    text: str
    encoding: str
    mark: bytes = b""

    @property
    def is_wide(self) -> bool:
        return self.encoding in _WIDE_ENCODINGS

    def encode(self, text: str) -> bytes:
        """Return another text, saved in the same way as this one."""
        return self.mark + text.encode(self.encoding)


def decode(data: bytes, *, allow_wide: bool = True) -> Decoded:
    """Read a file's bytes as text. This is the only place that chooses an encoding."""
    if data.isascii() and b"\0" not in data:
        # Such data reads the same in every candidate encoding, and bs4 is slow to import.
        return Decoded(data.decode("ascii"), "utf-8")
    if data in _LONE_MARKS:
        return Decoded("", _LONE_MARKS[data], data)
    from bs4.dammit import UnicodeDammit

    excluded = () if allow_wide else _WIDE_ENCODINGS
    read = UnicodeDammit(data, user_encodings=_ENCODINGS, exclude_encodings=excluded)
    mark = data[: len(data) - len(read.markup)]
    # The one exception is UTF-16 without a mark, which the library cannot read. It also gives up
    # on a marked file with one damaged character, which would leave that file's secrets unmasked.
    evident = read.detector.sniffed_encoding or _unmarked_utf16(data)
    if evident and evident != read.original_encoding and evident not in excluded:
        return Decoded(read.markup.decode(evident, "replace"), evident, mark)
    return Decoded(read.unicode_markup or "", read.original_encoding or "utf-8", mark)


def _unmarked_utf16(data: bytes) -> str | None:
    # Mostly-Latin UTF-16 has a zero in every other byte, and hardly any between.
    start = data[:1024]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) * 4 > len(start) and min(even, odd) * 16 < len(start):
        return "utf-16be" if even > odd else "utf-16le"
    return None


def decode_document(data: bytes) -> str:
    """Return the text of a file that a user typed, with LF line ends."""
    return decode(data).text.replace("\r\n", "\n").replace("\r", "\n")


def decode_source(data: bytes) -> Decoded:
    """Read a project's file for review. Line ends are kept, and a NUL shows as `␀`."""
    read = decode(data)
    # A UTF-16 mark in front of plain code would turn that code into unreadable characters.
    if read.is_wide and (_PLAIN_CODE.search(data) or _CONTROL.search(read.text)):
        read = decode(data, allow_wide=False)
    return read._replace(text=read.text.replace("\0", "␀"))
