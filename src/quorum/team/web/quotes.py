"""Finds a clash's quote in the plan that it came from, so that the page can mark it."""

import re
from dataclasses import dataclass

# A judge's quote may differ from the plan in these, and so may an agent's own stance.
_COUNTS = re.compile(r"[^\s_'\"\u2018\u2019\u201c\u201d-]")
_WORD_EDGE = re.compile(r"(?<![A-Za-z0-9])|(?![A-Za-z0-9])")
# A quote of this many letters counts even where it begins or ends inside a word.
_NO_ACCIDENT = 16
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


def _place(text: str, quote: str) -> tuple[int, int]:
    places = [found.start() for found in _COUNTS.finditer(text) for _ in found[0].casefold()]
    letters, wanted = ("".join(_COUNTS.findall(each)).casefold() for each in (text, quote))
    singular = wanted.removesuffix("s")
    for form in filter(None, dict.fromkeys([wanted, singular, singular and f"{singular}s"])):
        at = -1
        while (at := letters.find(form, at + 1)) >= 0:
            start, end = places[at], places[at + len(form) - 1] + 1
            is_words = _WORD_EDGE.match(text, start) and _WORD_EDGE.match(text, end)
            if is_words or len(form) >= _NO_ACCIDENT:
                return start, end
    return 0, 0
