"""Decides when two wordings are the same, and which words of a text are worth searching for."""

import re
import unicodedata
from functools import lru_cache

from quorum.core.words import terms, words

# Some signs are no punctuation: C++ is not C#, `< 3` is not `> 3`, and -1 is not 1.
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
# Without its last letter, each is something else.
_NOT_PLURALS = frozenset(words("amqps ftps grpcs https imaps ios ldaps mqtts news smtps"))
# Words that fit any plan or question.
_FILLER = frozenset(
    words(
        """add adding anything build change code create do every fix i implement keep know known let
        make me move my new one out over plan put support up update us use used uses using why
        work"""
    )
)


@lru_cache(maxsize=8192)
def fold(text: str) -> str:
    """The text without case, plurals, punctuation and spacing. The order of its words stays."""
    apart = _CAMEL_BREAK.sub(" ", unicodedata.normalize("NFKC", text).translate(_TYPED_SIGNS))
    plain = _APOSTROPHE.sub("", _ARROW.sub(" to ", apart.casefold()))
    # Not `\w`, which would drop the vowel marks of Indic scripts.
    kept = (c if c.isascii() or unicodedata.category(c)[0] in "LMNS" else " " for c in plain)
    joined = " ".join(map(_singular, _TOKEN.findall("".join(kept))))
    # Between digits a break has meaning: 1.2 is not 12.
    return re.sub(r"(?<!\d) | (?!\d)", "", joined)


def spaced(text: str) -> str:
    """The text's words alone, with identifiers taken apart."""
    return " ".join(words(_CAMEL_BREAK.sub(" ", text).replace("_", " "))).lower()


@lru_cache(maxsize=1024)
def keywords(text: str) -> tuple[str, ...]:
    """The words that tell one subject from another, each once and in order."""
    found: dict[str, str] = {}
    for word in dict.fromkeys(spaced(text).split()):
        if word not in _FILLER and terms([word]) and (len(word) > 1 or not word.isascii()):
            found.setdefault(_singular(word), word)
    return tuple(found.values())


@lru_cache(maxsize=1024)
def folded_keywords(text: str) -> frozenset[str]:
    return frozenset(map(_singular, keywords(text)))


def _singular(word: str) -> str:
    """One key for both numbers. It need not be a word: `cookie` and `cookies` give `cooky`."""
    if word in _NOT_PLURALS:
        return word
    stem = _SILENT_E.sub("", _PLURAL.sub("", _IRREGULAR.get(word, word)))
    return re.sub("(?<=..)ie$", "y", _PLURAL.sub("", stem))
