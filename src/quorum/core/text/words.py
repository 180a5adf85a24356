"""Turns a finding's text into terms that survive rewording."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache

from snowballstemmer.english_stemmer import EnglishStemmer

Weights = Mapping[str, float]

# Chinese and Japanese have no spaces, so there each character is a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_PART_BREAK = re.compile(r"_+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ations?|ions?|ing|ed|ly|es|(?<!s)s|e)$")
_STEM_LENGTH = 5
# This matches backticks, a call, a dotted name, snake_case or camelCase.
_CODE = re.compile(r"`[^`\n]+`|\b\w+(?:\(|(?:\.\w\w+)+)|\b\w*(?:_|[a-z][A-Z])\w*")
# These are written as code, but they name the failure and not the place.
_FAILURE = re.compile(r"\w*(?:Error|Exception)|None|null|NULL|nil")
_SYNONYMS = {"none": "null", "nil": "null"}
_STOP_WORDS = frozenset(
    _WORD.findall(
        """a about after all also an and any are as at be because been before being both but by can
        could did do does doesn't don't e.g. each either for from had has have here how if in
        instead into is isn't it it's its just like may might more must no not now of on only or
        other our rather should since so some still such than that the their them then there these
        they this those through to too via was we were what when where whether which while who will
        with without won't would you"""
    )
)


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def names(text: str) -> set[str]:
    """Return the words that the text writes as code."""
    return identifiers(" ".join(_CODE.findall(text)))


def identifiers(code: str) -> set[str]:
    return {word for word in words(code) if not _FAILURE.fullmatch(word)}


def terms(of_words: Iterable[str], stem: Callable[[str], str] | None = None) -> dict[str, float]:
    """Return each stem with its weight, which grows slowly with repetition."""
    counts: dict[str, float] = defaultdict(float)
    for word in of_words:
        for term, share in _shares(word, stem or _short_stem):
            counts[term] += share
    return {term: min(count, 1) + math.log(max(count, 1)) for term, count in counts.items()}


def cosine(a: Weights, b: Weights) -> float:
    # `fsum` is exact, so the order of a set cannot tip a tie.
    overlap = math.fsum(a[term] * b[term] for term in a.keys() & b.keys())
    return overlap and overlap / (math.hypot(*a.values()) * math.hypot(*b.values()))


def _shares(word: str, stem: Callable[[str], str]) -> Iterator[tuple[str, float]]:
    # A long identifier is one piece of evidence, so its parts share one word's weight.
    parts = [part.casefold() for part in _PART_BREAK.split(word) if part]
    for part in parts:
        if part not in _STOP_WORDS:
            yield stem(part), len(parts) ** -0.5
    if len(parts) > 1:
        yield "_".join(parts), 0.5


@lru_cache(maxsize=10_000)
def whole_stem(word: str) -> str:
    """Remove only a word's ending, so that "transaction" stays apart from "transfer"."""
    # A stemmer holds the word that it is working on, so threads cannot share one.
    return str(EnglishStemmer().stemWord(_as_verb(_SYNONYMS.get(word, word))))


def _as_verb(word: str) -> str:
    """Turn "division", "collision" or "exclusion" into its verb, which no stemmer does."""
    return re.sub(r"(?<=[iou])sions?$", "de", word)


def _short_stem(word: str) -> str:
    if not word.isalpha():
        return word
    word = _as_verb(re.sub(r"ie[sd]$", "y", _SYNONYMS.get(word, word)))
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", _SUFFIX.sub("", word))[:_STEM_LENGTH]


# These words fit any bug, and a rewording swaps them freely.
FILLER_WORDS = words(
    """allow argument bug call cannot case cause check code crash error exception fail
    failure function get given happen input issue lack lead list method missing never occur
    parameter pass possible potential problem raise result risk throw trigger use used
    using value variable vulnerability vulnerable"""
)
FILLER = frozenset(terms(FILLER_WORDS))
