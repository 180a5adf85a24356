"""Reads the lines of `.quorumignore`, which are written as in `.gitignore`."""

import re
import unicodedata
from contextlib import suppress
from itertools import product
from math import prod
from pathlib import Path
from typing import NamedTuple

# These are the character classes of git that pathspec lacks.
_CLASSES = {"alnum": "0-9A-Za-z", "alpha": "A-Za-z", "digit": "0-9", "xdigit": "0-9A-Fa-f"}
_CLASSES |= {"lower": "a-z", "upper": "A-Z", "blank": " \t", "space": " \t"}
_CLASS = re.compile(r"\[:(\w+):\]")
_CHOICE = re.compile(r"\{([^{},]*,[^{}]*)\}")
_MAX_CHOICES = 256
# Each further star multiplies the time that a match can take.
_MANY_STARS = re.compile(r"(?:\*++[^*/]++){4}\*|(?:\*\*/[^*].*?){5}")


class IgnorePattern(NamedTuple):
    regex: re.Pattern[str]
    hides: bool


def read_line(line: str, folder: Path, *, ignore_case: bool) -> list[IgnorePattern]:
    """Return a line's patterns, or raise ValueError. A slip hides what it was meant to hide."""
    line = unicodedata.normalize("NFC", line)
    if line.lstrip().startswith("#"):
        return []
    if _MANY_STARS.search(line):
        raise ValueError("it has too many stars")
    if not _CLASSES.keys() >= set(_CLASS.findall(line)):
        raise ValueError("it has an unknown character class")
    readings = [_CLASS.sub(lambda found: _CLASSES[found[1]], line)]
    if not line.lstrip().startswith("!"):
        meant = re.sub(r"\s#.*", "", readings[0]).strip().strip("\"'`")
        meant = re.sub(r"^\./", "/", re.sub(r"(?<=[\w.*])\\(?! )", "/", meant))
        inside = meant.removeprefix(unicodedata.normalize("NFC", str(folder)))
        for glob in (meant, *_choices(inside if inside[:1] == "/" else meant)):
            readings += [glob, re.sub(r"(?<!\\)[][]", r"\\\g<0>", glob)] if glob[:1] != "!" else []
    found = (_compile(reading, ignore_case) for reading in dict.fromkeys(readings))
    return [pattern for pattern in found if pattern]


def hides(patterns: list[IgnorePattern], path: str) -> bool | None:
    """Return what the last pattern that matches says, if any does. A folder ends with a slash."""
    path = unicodedata.normalize("NFC", path)
    return next((each.hides for each in reversed(patterns) if each.regex.search(path)), None)


def _choices(glob: str) -> list[str]:
    """Spell out `*.{csv,tsv}` as a shell would. Git takes the braces for part of a name."""
    pieces = _CHOICE.split(glob)
    choices = [[*map(str.strip, p.split(","))] if n % 2 else [p] for n, p in enumerate(pieces)]
    if prod(map(len, choices)) > _MAX_CHOICES:
        raise ValueError("it has too many choices in braces")
    return ["".join(chosen) for chosen in product(*choices)]


def _compile(glob: str, ignore_case: bool) -> IgnorePattern | None:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    # pathspec lets a pattern match all that is below a folder, so `!folder/` would uncover files
    # that git hides. Here a pattern matches one whole path, and the caller walks down.
    glob = re.sub(r"/\*\*(/? *)$", r"/**/*\1", re.sub(r"\*{3,}", "**", glob))
    with suppress(ValueError, re.error):
        regex, include = GitIgnoreSpecPattern.pattern_to_regex(glob.replace("[[", "["))
        if regex and include is not None:
            flags = re.DOTALL | (re.IGNORECASE if ignore_case else 0)
            return IgnorePattern(re.compile(rf"{regex}\Z", flags), include)
    return None
