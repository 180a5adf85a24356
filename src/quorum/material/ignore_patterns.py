"""Reads one ignore file as git does.

The libraries for this let a pattern match everything below a folder, which makes `!folder/`
uncover files that git would hide. Here a pattern matches one path, and the caller walks down.
"""

import re
from dataclasses import dataclass

from quorum.core.text.decoding import decode_document

# Git compares bytes, so each character of a pattern or a path here stands for one byte.
_PIECE = re.compile(r"\\.|\*+|\[[!^]?+\]?+(?:\[:[^\]]*:\]|\\.|[^\]\\])*+\]|.")
_MEMBER = re.compile(r"\[:([^\]]*):\]|\\?(.)(?:-\\?(.))?")
_WITHOUT_TRAILING_SPACES = re.compile(r"(?: *+(?:\\.|[^ ]))*+")
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_NOTHING = "(?!)"


@dataclass(frozen=True)
class IgnorePattern:
    regex: re.Pattern[str]
    hides: bool
    folders_only: bool
    by_name: bool


def read_patterns(rules: bytes, *, ignore_case: bool) -> list[IgnorePattern]:
    flags = re.ASCII | re.DOTALL | (re.IGNORECASE if ignore_case else 0)
    patterns = []
    for line in _as_bytes(decode_document(rules)).split("\n"):
        text = "".join(_WITHOUT_TRAILING_SPACES.findall(line)[:1])
        glob = text.removeprefix("!").removesuffix("/")
        if glob and not text.startswith("#"):
            regex = re.compile(_translate(glob.removeprefix("/")), flags)
            patterns.append(IgnorePattern(regex, text[0] != "!", text[-1] == "/", "/" not in glob))
    return patterns


def hides(patterns: list[IgnorePattern], path: str, *, is_folder: bool) -> bool | None:
    """Return what the last matching pattern says, or None if none matches."""
    path = _as_bytes(path)
    name = path.rpartition("/")[2]
    for pattern in reversed(patterns):
        applies = is_folder or not pattern.folders_only
        if applies and pattern.regex.fullmatch(name if pattern.by_name else path):
            return pattern.hides
    return None


def _as_bytes(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("latin-1")


def _translate(glob: str) -> str:
    names: list[list[str]] = [[]]
    for piece in _PIECE.findall(glob):
        if piece in ("/", "\\/"):
            names.append([])
        else:
            names[-1].append(piece)
    runs = [""]
    for number, name in enumerate(names, 1):
        is_last = number == len(names)
        if len(name) == 1 and name[0].startswith("**"):
            runs.append("[^/]+" if is_last else "")
        else:
            runs[-1] += _translate_name(name) + ("" if is_last else "/")
    return _with_gaps(runs, "(?:[^/]+/)*")


def _translate_name(pieces: list[str]) -> str:
    runs = [""]
    for piece in pieces:
        if piece.startswith("*"):
            runs.append("")
        else:
            runs[-1] += _translate_character(piece)
    return _with_gaps(runs, "[^/]*")


def _with_gaps(runs: list[str], gap: str) -> str:
    """Join the runs. The earliest place of a middle one is as good as any, so none is retried."""
    middle = "".join(f"(?>{gap}?{run})" for run in runs[1:-1])
    return runs[0] + middle + (gap + runs[-1] if len(runs) > 1 else "")


def _translate_character(piece: str) -> str:
    # As in git, a malformed pattern matches nothing.
    if piece in ("[", "\\"):
        return _NOTHING
    if not piece.startswith("["):
        return "[^/]" if piece == "?" else re.escape(piece[-1])
    negated, members = piece[1] in "!^", ""
    for name, first, last in _MEMBER.findall(piece[1 + negated : -1]):
        if first:
            members += re.escape(first) + (f"-{re.escape(last)}" if last > first else "")
        elif name in _CLASSES:
            members += _CLASSES[name]
        else:
            return _NOTHING
    return f"(?!/)[{'^' * negated}{members}]"
