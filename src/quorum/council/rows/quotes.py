"""Finds a quote among a file's lines, exactly or despite a slip."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cached_property
from heapq import nsmallest
from itertools import accumulate

from quorum.council.rows.matrix import Code

SHOWN_LINES = 12
SHOWN_LINE_CHARACTERS = 400
SLIPS = str.maketrans(dict.fromkeys("'`\u2018\u2019\u201c\u201d", '"') | dict.fromkeys(";,\\"))
# A shorter quote could be found in another file, or be nearly matched, by chance.
TELLING_CHARACTERS = 12
_NEARLY = 0.9
_NEAR_CHARACTERS = 400
_NEAR_LINES = 200
_MISCOUNTED_LINES = 20

Span = tuple[int, int]


def squeezed(text: str) -> str:
    return "".join(text.split())


class SearchableLines:
    """Numbered lines, searched without regard to white space."""

    def __init__(
        self, lines: Iterable[tuple[int, str]], added: Iterable[int] = (), *, removed: bool = False
    ) -> None:
        self.lines, self.removed, self._added = dict(lines), removed, set(added)
        self._numbers = list(self.lines)
        texts = [squeezed(text) for text in self.lines.values()]
        self._text = "".join(texts)
        self._ends = list(accumulate(map(len, texts)))

    def nearest(self, needle: str, line: int | None) -> Span | None:
        return min(self.spans(needle), key=lambda span: self.rank(span, line), default=None)

    def rank(self, span: Span, line: int | None) -> tuple[bool, bool, int]:
        """Put first live code on the given line, then changed code near it, then the nearest."""
        distance = max(span[0] - (line or 0), (line or 0) - span[1], 0)
        is_changed = not self._added.isdisjoint(range(span[0], span[1] + 1))
        is_near = line is None or distance <= _MISCOUNTED_LINES
        return bool(distance or self.removed), not (is_changed and is_near), distance

    def nearly(self, quote: str, line: int | None) -> Span | None:
        """Find a quote that was copied with a slip, such as another kind of quotation mark."""
        wanted = squeezed(quote).translate(SLIPS).casefold()
        if len(wanted) < TELLING_CHARACTERS:
            return None
        if span := self._without_slips.nearest(wanted, line):
            return span
        if len(wanted) > _NEAR_CHARACTERS:
            return None
        matcher, height = SequenceMatcher(None, b=wanted, autojunk=False), quote.count("\n")
        for first in nsmallest(_NEAR_LINES, self.lines, key=lambda n: abs(n - (line or 0))):
            matcher.set_seq1(squeezed("".join(self._without_slips._between(first, first + height))))
            # The first two are cheap upper bounds of the third.
            ratios = (matcher.real_quick_ratio, matcher.quick_ratio, matcher.ratio)
            if self.lines[first].strip() and all(ratio() >= _NEARLY for ratio in ratios):
                return first, first + height
        return None

    @cached_property
    def _without_slips(self) -> "SearchableLines":
        return SearchableLines(
            (n, text.translate(SLIPS).casefold()) for n, text in self.lines.items()
        )

    def code(self, span: Span) -> Code:
        first, last = span
        lines = self._between(first, last)
        # The same line elsewhere in the file is other code, so its neighbours tell them apart.
        margin = 3 if self._text.count(squeezed("".join(lines))) > 1 else 0
        anchor = "\n".join(line.rstrip() for line in self._between(first - margin, last + margin))
        return Code(
            text="\n".join(line[:SHOWN_LINE_CHARACTERS].rstrip() for line in lines[:SHOWN_LINES]),
            line=first,
            removed=self.removed,
            anchor=hashlib.sha256(f"{self.removed}:{anchor}".encode()).hexdigest()[:32],
        )

    def _between(self, first: int, last: int) -> list[str]:
        return [self.lines[number] for number in range(first, last + 1) if number in self.lines]

    def spans(self, needle: str) -> Iterator[Span]:
        start = self._text.find(needle)
        while start >= 0:
            first = bisect_right(self._ends, start)
            last = bisect_right(self._ends, start + len(needle) - 1)
            yield self._numbers[first], self._numbers[last]
            start = self._text.find(needle, self._ends[first])
