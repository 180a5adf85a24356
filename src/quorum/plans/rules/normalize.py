"""Decides when two wordings are the same, and which words of a text are worth searching for."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from quorum.core.text.words import terms, words

# Some signs carry meaning: C++ is not C#, `< 3` is not `> 3`, and -1 is not 1.
_TOKEN = re.compile(r"[a-z0-9\x80-\U0010ffff]+(?:\+\+|#)?|!=|[<>]=?|(?<!\S)-(?=\d)")
_TYPED_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "\u2212": "-"})
_ARROW = re.compile("(?<![-=])[-=]++>|\u2192")
_APOSTROPHE = re.compile("['\u2019]")
_PLURAL = re.compile(r"(?<=[a-z][a-rt-z])s$")
_SILENT_E = re.compile(r"(?<=[sxzo])e$|(?<=[cs]h)e$")
_CAMEL_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_IRREGULAR = {
    "children": "child",
    "criteria": "criterion",
    "indices": "index",
    "matrices": "matrix",
    "people": "person",
    "schemata": "schema",
}
# Each of these words means something else without its last letter.
_NOT_PLURALS = frozenset(words("amqps ftps grpcs https imaps ios ldaps mqtts news smtps"))
# These words fit any plan or question, so they are not searched for.
_FILLER = frozenset(
    words(
        """add adding anything build change code create do every fix i implement keep know known let
        make me move my new one out over plan put support up update us use used uses using why
        work"""
    )
)


@lru_cache(maxsize=8192)
def fold(text: str) -> str:
    """Remove case, plurals, punctuation and spacing from the text, and keep its word order."""
    apart = _CAMEL_BREAK.sub(" ", unicodedata.normalize("NFKC", text).translate(_TYPED_SIGNS))
    plain = _APOSTROPHE.sub("", _ARROW.sub(" to ", apart.casefold()))
    # `\w` is avoided, because it would drop the vowel marks of Indic scripts.
    kept = (c if c.isascii() or unicodedata.category(c)[0] in "LMNS" else " " for c in plain)
    joined = " ".join(map(_singular, _TOKEN.findall("".join(kept))))
    # Between digits a break has meaning: 1.2 is not 12.
    return re.sub(r"(?<!\d) | (?!\d)", "", joined)


def shared(concepts: Iterable[str], others: Iterable[str]) -> list[str]:
    theirs = set(map(fold, others))
    return [concept for concept in concepts if fold(concept) in theirs]


def has_words(text: str, passage: str) -> bool:
    """Tell whether the text has the passage's words, side by side and in order."""
    wanted = spaced(passage)
    return bool(wanted) and f" {wanted} " in f" {spaced(text)} "


def spaced(text: str) -> str:
    """Return only the text's words, with identifiers split into their parts."""
    return " ".join(words(_CAMEL_BREAK.sub(" ", text).replace("_", " "))).lower()


@lru_cache(maxsize=1024)
def keywords(text: str) -> tuple[str, ...]:
    """Return the words that tell one subject from another, each once and in order."""
    found: dict[str, str] = {}
    for word in dict.fromkeys(spaced(text).split()):
        if word not in _FILLER and terms([word]) and (len(word) > 1 or not word.isascii()):
            found.setdefault(_singular(word), word)
    return tuple(found.values())


@lru_cache(maxsize=1024)
def folded_keywords(text: str) -> frozenset[str]:
    return frozenset(map(_singular, keywords(text)))


def _singular(word: str) -> str:
    """Return one key for singular and plural: `cookie` and `cookies` both give `cooky`."""
    if word in _NOT_PLURALS:
        return word
    stem = _SILENT_E.sub("", _PLURAL.sub("", _IRREGULAR.get(word, word)))
    return re.sub("(?<=..)ie$", "y", _PLURAL.sub("", stem))
