"""Letters in place of seats, and words that no longer say who wrote them."""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count, product
from string import ascii_uppercase

from quorum.council.records import Brief

_VENDORS = (
    "anthropic", "antigravity", "chatgpt", "claude", "codex", "deepseek", "gemini", "grok",
    "kimi", "llama", "mistral", "openai", "opencode", "qwen", "gpt",
)  # fmt: skip
_EDITION = r"(?:[- ]?\d[\w.-]*\w|[- ]?\d|[- ](?:code|cli|opus|sonnet|haiku|pro|flash|coder)\b)*"
_INTRODUCTION = r"\b(as|I am|I.m|this is|speaking as|signed,?|reviewed by)\s+(?:the\s+)?"
_MADE_BY = re.compile(
    r"\b(model|assistant|AI),?\s+(?:made|built|trained|created|developed) by [A-Z]\w+"
)
_STAND_IN = "a reviewer"


def deal_letters(labels: dict[str, str], seats: Iterable[str]) -> dict[str, str]:
    """`labels`, plus the next letters for those of `seats` that have none, in a random order."""
    newcomers = list(set(seats) - labels.keys())
    random.SystemRandom().shuffle(newcomers)
    free = (letter for letter in _letters() if letter not in labels.values())
    return labels | dict(zip(newcomers, free, strict=False))


def _letters() -> Iterator[str]:
    for width in count(1):
        yield from map("".join, product(ascii_uppercase, repeat=width))


def redactor(brief: Brief) -> Callable[[str], str]:
    """A function that takes the names of seats, models and vendors out of a seat's words."""
    names = {seat.name.lower() for seat in brief.seats}
    for seat in brief.seats:
        if seat.model:
            names |= {seat.model.lower(), seat.model.lower().rpartition("/")[2]}
    subject = _subject_matter(brief)
    # A name that is also a word ("local"), or that the material is about, carries meaning. It
    # goes only where the writer introduces itself with it.
    telling = {name for name in names if not name.isalpha()} | set(_VENDORS)
    anywhere = re.compile(_any_of(name for name in telling if name not in subject), re.IGNORECASE)
    introduced = re.compile(
        rf"{_INTRODUCTION}(?:{_any_of(_VENDORS)}|{_any_of(names)}(?=[,.:;]| seat| I\b| and ))",
        re.IGNORECASE,
    )
    anyone = _any_of(names | telling)
    signed = re.compile(
        rf"^[ *\[]*{anyone}(?: here[,.:]|[*\]]*:| *$) *|(?:—|\u2013|--|^-) *{anyone} *$",
        re.IGNORECASE | re.MULTILINE,
    )

    def redact(text: str) -> str:
        text = introduced.sub(rf"\1 {_STAND_IN}", signed.sub("", text))
        return _MADE_BY.sub(r"\1", anywhere.sub(_STAND_IN, text))

    return redact


def _any_of(names: Iterable[str]) -> str:
    """A pattern for these names as words of their own, so that paths and identifiers stay whole."""
    choices = "|".join(map(re.escape, sorted(filter(None, names), key=len, reverse=True)))
    return rf"(?<![\w/.])(?:{choices or '(?!)'}){_EDITION}(?![\w/]|\.\w)"


def _subject_matter(brief: Brief) -> str:
    material = brief.material
    texts = [diff.text for part in material.parts for diff in part]
    texts += [material.plan.text if material.plan else "", brief.options.subject or ""]
    return "\n".join(texts).lower()
