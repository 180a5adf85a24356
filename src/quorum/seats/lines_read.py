"""Works out which lines of the snapshot's files a model was shown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from quorum.core.text.decoding import decode_source
from quorum.seats.model import CallProgress

Ranges = list[tuple[int, int]]

_NUMBERED = re.compile(r"^ *(\d{1,9})[\t→:]", re.MULTILINE)
# `nl`, `grep -n` and the like put a number or a path in front of each line.
_PREFIXES = tuple(map(re.compile, (r"\A\s*\d+[\t:| -]", r"\A\S+?[:-]\d+[:-]", r"\A[^\s:]+:")))
_COMPARED_CHARACTERS = 200
# Files share lines such as `}`, so a few matches do not show that a file was printed.
_TELLING_LINES = 100


def numbers_in(listing: str) -> set[int]:
    """Return the numbers of the lines in what a read tool gave."""
    return set(map(int, _NUMBERED.findall(listing)))


def texts_in(printed: str) -> Iterator[str]:
    """Yield what each line that a shell printed may be in its file."""
    for line in printed.split("\n"):
        yield from {_compared(line), *(_compared(prefix.sub("", line)) for prefix in _PREFIXES)}


def unseen_lines(snapshot: Path, files: Iterable[str], progress: CallProgress) -> dict[str, Ranges]:
    """Map each of these files that the model opened to its lines of code that it never saw."""
    opened = {}
    for name in files:
        if name not in progress.opened and not progress.printed:
            continue
        path = snapshot / name
        text = decode_source(path.read_bytes()).text if path.is_file() else ""
        lines = {n: line for n, line in enumerate(map(_compared, text.split("\n")), 1) if line}
        seen = progress.opened.get(name)
        if seen is None:
            seen = _printed(lines, progress.printed)
            if len(seen) < min(len(lines) / 2, _TELLING_LINES):
                continue
        opened[name] = _ranges(sorted(lines.keys() - seen))
    return opened


def _printed(lines: dict[int, str], printed: Counter[str]) -> set[int]:
    """Return the lines that were printed. A repeated line has to be printed as many times."""
    needed: Counter[str] = Counter()
    seen = set()
    for number, line in lines.items():
        needed[line] += 1
        if needed[line] <= printed[line]:
            seen.add(number)
    return seen


def _compared(line: str) -> str:
    return line.strip()[:_COMPARED_CHARACTERS]


def _ranges(numbers: list[int]) -> Ranges:
    runs = (list(run) for _, run in groupby(enumerate(numbers), key=lambda at: at[1] - at[0]))
    return [(run[0][1], run[-1][1]) for run in runs]
