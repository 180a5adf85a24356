"""Gives the seats letters, and removes from their words whatever says who wrote them."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count, product
from string import ascii_uppercase

from quorum.core.text import key_of
from quorum.council.records import Run
from quorum.material.model import Diff
from quorum.seats.model import Seat

_VENDORS = (
    "anthropic", "antigravity", "chatgpt", "claude", "codex", "deepseek", "gemini", "grok",
    "kimi", "llama", "mistral", "openai", "opencode", "qwen", "gpt",
)  # fmt: skip
_EDITION = r"(?:[- ]?\d[\w.-]*\w|[- ]?\d|[- ](?:code|cli|opus|sonnet|haiku|pro|flash|coder)\b)*"
_INTRODUCTION = (
    r"((?:^|(?<=[.!?:] ))\W{0,20}(?:as|this is)|\bas(?= [^,.]{1,40}, (?:I|my)\b)"
    r"|\b(?:I am|I.m|speaking as|signed,?|reviewed by|my name is|call me))\s+(?:the\s+)?"
)
_MADE_BY = re.compile(
    r"(\b(?:model|assistant|AI|reviewer)|\bI(?: am| was|.m)(?: [\w-]+){0,4}?),?\s"
    r"(?:(?:made|built|trained|created|developed) by [A-Z]\w+|"
    rf"(?:from|by) (?i:{'|'.join(_VENDORS)}|google|meta|xai|alibaba)\b)"
)


def deal_letters(labels: dict[str, str], seats: Iterable[str], seed: str) -> dict[str, str]:
    """Add the next letters to `labels`, in the seed's order, for the seats that have none."""
    newcomers = sorted(set(seats) - labels.keys(), key=lambda seat: key_of(seed, seat))
    free = (letter for letter in _letters() if letter not in labels.values())
    return labels | dict(zip(newcomers, free, strict=False))


def _letters() -> Iterator[str]:
    for width in count(1):
        yield from map("".join, product(ascii_uppercase, repeat=width))


def names_in(diff: Diff, seats: Iterable[Seat]) -> list[str]:
    """Return those of the seats' and models' names that the diff mentions."""
    text = "\n".join(file.text for part in diff for file in part).lower()
    return sorted(name for name in _names(seats) if name in text)


def _names(seats: Iterable[Seat]) -> set[str]:
    names = set()
    for seat in seats:
        model = (seat.model or "").lower()
        names |= {seat.name.lower(), model, model.rpartition("/")[2]}
    return names - {""}


def redactor(run: Run) -> Callable[[str], str]:
    """Make a function that takes out of a seat's words whatever says which seat wrote them."""
    names = _names(run.spec.seats)
    # A name that is also a word ("local"), or that the material is about, carries meaning. It
    # goes only where the writer introduces itself or signs with it.
    subject = _subject_matter(run)
    telling = (name for name in names if name in _VENDORS or not name.isalpha())
    anywhere = re.compile(_any_of(name for name in telling if name not in subject), re.IGNORECASE)
    anyone = _any_of(names | set(_VENDORS))
    introduced = re.compile(
        rf"{_INTRODUCTION}(?:\w+'s )?{anyone}(?=[,.:;!]| \(| seat| I\b| and |$)",
        re.IGNORECASE | re.MULTILINE,
    )
    signed = re.compile(
        rf"\A[ *\[]*{anyone}(?: here[,.:]|[*\]]*:) +|(?:—|\u2013|--|\n-?) *{anyone}\s*\Z",
        re.IGNORECASE,
    )

    def redact(text: str) -> str:
        text = introduced.sub(r"\1 a reviewer", signed.sub("", text))
        return _MADE_BY.sub(r"\1", anywhere.sub("[name withheld]", text))

    return redact


def _any_of(names: Iterable[str]) -> str:
    """Match these names only as words of their own, so that paths and identifiers stay whole."""
    choices = "|".join(map(re.escape, sorted(filter(None, names), key=len, reverse=True)))
    return rf"(?<![\w/.])(?:{choices or '(?!)'}){_EDITION}(?![\w/]|\.\w)"


def _subject_matter(run: Run) -> str:
    material = run.spec.material
    texts = [
        *run.spec.names_in_diff,
        material.plan.text if material.plan else "",
        run.spec.options.subject or "",
    ]
    members = (member for row in run.matrix.rows for member in row.members)
    texts += [f"{member.path} {member.code.text}" for member in members if member.code]
    return "\n".join(texts).lower()
