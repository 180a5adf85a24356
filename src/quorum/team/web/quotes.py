"""Finds a clash's quote in the plan that it came from, so that the page can mark it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

# A judge's quote may differ from the plan in these, and so may an agent's own stance.
_COUNTS = re.compile(r"[^\s_'\"\u2018\u2019\u201c\u201d-]")
_WORD_EDGE = re.compile(r"(?<![A-Za-z0-9])|(?![A-Za-z0-9])")
# A quote of this many letters counts even where it begins or ends inside a word.
_NO_ACCIDENT = 16
_MOST_PLACES = 1000
_CONTEXT = 600


@dataclass(frozen=True)
class MarkedText:
    before: str
    quote: str
    """This is empty if the plan does not have those words."""
    after: str
    is_clipped: bool


def marked(text: str, quote: str, *, whole: bool = False) -> MarkedText:
    """Split the text around the quote. Unless `whole`, only what is near the quote is kept."""
    start, end = _place(text, quote)
    first, last = 0, len(text)
    if not whole:
        first = max(0, start - _CONTEXT)
        last = min(last, end + 2 * _CONTEXT - (start - first))
    before = f"…{text[first:start]}" if first else text[:start]
    after = f"{text[end:last]}…" if last < len(text) else text[end:]
    return MarkedText(before, text[start:end], after, last - first < len(text))


@lru_cache(maxsize=256)
def _place(text: str, quote: str) -> tuple[int, int]:
    places = [found.start() for found in _COUNTS.finditer(text) for _ in found[0].casefold()]
    letters, wanted = ("".join(_COUNTS.findall(each)).casefold() for each in (text, quote))
    singular = wanted.removesuffix("s")
    for form in filter(None, dict.fromkeys([wanted, singular, singular and f"{singular}s"])):
        for found in islice(re.finditer(re.escape(form), letters), _MOST_PLACES):
            start, end = places[found.start()], places[found.end() - 1] + 1
            if _WORD_EDGE.match(text, start) and _WORD_EDGE.match(text, end):
                return start, end
    if len(wanted) >= _NO_ACCIDENT and (at := letters.find(wanted)) >= 0:
        return places[at], places[at + len(wanted) - 1] + 1
    return 0, 0
