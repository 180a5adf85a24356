"""Finds private keys, in any layout, and base64 that wraps one."""

import re
from collections.abc import Iterator

from quorum.core.masking.matcher import compiled
from quorum.core.masking.values import Span

# A line break can fall inside a mark in base64, but then one of its halves is whole.
HINT = rb"PRIVATE KEY|UFJJV|SBLRV|BSSV|UgS0V|WQV"

_KEY_START = re.compile(rb"PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = re.compile(rb"(.*?)(?:(-----END)|\r\n?|\n|(?:\\r)?\\{1,4}n|\Z)")
_KEY_RUN = re.compile(rb"[A-Za-z0-9+/]{40,}={0,2}")
_LONE_WORD = re.compile(rb"""(?:[\s"'#*>]|// |\+ ){0,120}([\w+/-]++={0,2})[\s"',+\\]{0,120}+""")
_KEY_TAIL = re.compile(rb"(?<![\w+/])([A-Za-z0-9+/]{2,39}={0,2}) *\Z")
_MAX_LINES_WITHOUT_KEY = 8

# This is "PRIVATE KEY" in base64, at each of the three offsets that it can have.
_WRAPPED_MARKS = (b"UFJJVkFURSBLRV", b"BSSVZBVEUgS0VZ", b"QUklWQVRFIEtFW")
_BASE64_RUN = rb"[A-Za-z0-9+/]{40,}+={0,2}"
_BASE64_BLOCK = re.compile(
    rb"""%s(?:(?:["' +,\\]{0,4}\r?\n[ \t"'#]{0,80}|\\n)%s)*+""" % (_BASE64_RUN, _BASE64_RUN)
    + rb"""(?:\r?\n[ \t]{0,80}(?:[A-Za-z0-9+/]{4}){0,9}[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]{2}(?!.))?"""
)
_BASE64_PIECE = re.compile(rb"(?:\\n)?([A-Za-z0-9+/=]{4,})")


def wrapped_keys(data: bytes) -> Iterator[list[Span]]:
    if not compiled(HINT).search(data):
        return
    for block in _BASE64_BLOCK.finditer(data):
        pieces = list(_BASE64_PIECE.finditer(data, *block.span()))
        joined = b"".join(piece[1] for piece in pieces)
        if any(mark in joined for mark in _WRAPPED_MARKS):
            yield [piece.span(1) for piece in pieces]


def private_keys(data: bytes) -> Iterator[list[Span]]:
    position = 0
    while header := _KEY_START.search(data, position):
        position = header.end()
        if b"-----BEGIN " in data[max(0, header.start() - 40) : header.start()]:
            spans, position = _key_body(data, position)
            if spans:
                yield spans


def _key_body(data: bytes, position: int) -> tuple[list[Span], int]:
    """Return the key material after a BEGIN line, and where it stops.

    Only what looks like base64 is taken, so code between a pair of fake markers stays visible.
    """
    certain: list[Span] = []
    if_closed: list[Span] = []
    misses = 0
    for line in _KEY_LINE.finditer(data, position):
        start, end = line.span(1)
        position = line.end()
        runs = [run.span() for run in _KEY_RUN.finditer(data, start, end)]
        word = _LONE_WORD.fullmatch(data, start, end)
        if runs:
            certain += runs
            if line[2] and (tail := _KEY_TAIL.search(data, runs[-1][1], end)):
                certain.append(tail.span(1))
        elif word and _is_key_word(word[1], follows_key=bool(certain)):
            if_closed.append(word.span(1))
        if line[2]:
            return sorted(certain + if_closed), position
        misses = 0 if runs or word or b"-----BEGIN " in line[1] else misses + 1
        if misses > _MAX_LINES_WITHOUT_KEY:
            break
    return certain, position


def _is_key_word(word: bytes, *, follows_key: bool) -> bool:
    """Return whether this is a key's short last line, and not a command or a keyword."""
    if word.endswith(b"="):
        return len(word) % 4 == 0
    is_mixed = bool(re.search(rb"[A-Z0-9]", word))
    return is_mixed and (len(word) >= 12 or (follows_key and len(word) % 4 == 0))
