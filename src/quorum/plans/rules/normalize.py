"""Decides when two wordings are the same, and which words of a text are worth searching for."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from quorum.core.text.words import terms, whole_stem, words

# Some signs carry meaning: C++ is not C#, `< 3` is not `> 3`, and -1 is not 1.
_TOKEN = re.compile(r"[a-z0-9\x80-\U0010ffff]+(?:\+\+|#)?|!=|[<>]=?|(?<!\S)-(?=\d)")
_TYPED_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "\u2212": "-"})
_ARROW = re.compile("(?<![-=])[-=]++>|\u2192")
_APOSTROPHE = re.compile("['\u2019]")
_PLURAL = re.compile(r"(?<=[a-z][a-rt-z])s$")
_SILENT_E = re.compile(r"(?<=[sxzo])e$|(?<=[cs]h)e$")
_CAMEL_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_SIGNED = re.compile(r"\b[a-z]+(?:\+\+|#(?!\w))")
_FILE = re.compile(r"(?:\.?/)?(?P<path>(?P<folder>.*/)?[^/]*\w\.(?P<ending>[a-z]\w{0,7}))")
# Without a folder, only these endings tell a file from an attribute or a host.
_FILE_ENDINGS = frozenset(
    words(
        """c cc cpp cs css go h hpp html ini java js json jsx kt lock md mjs php proto py rb rs scss
        sh sql svelte swift tf toml ts tsx txt vue xml yaml yml"""
    )
)
_NOT_FILES = frozenset({"d3.js", "express.js", "next.js", "node.js", "react.js", "vue.js"})
_LONGEST_PATH = 250
_MOST_FILES = 50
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


@lru_cache(maxsize=65_536)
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


def keywords(text: str) -> tuple[str, ...]:
    """Return the words that tell one subject from another, each once and in order."""
    found: dict[str, str] = {}
    for word in dict.fromkeys(spaced(text).split()):
        if word not in _FILLER and terms([word]) and (len(word) > 1 or not word.isascii()):
            found.setdefault(_singular(word), word)
    return tuple(found.values())


def folded_keywords(text: str) -> frozenset[str]:
    return frozenset(map(_singular, keywords(text)))


@lru_cache(maxsize=65_536)
def topics(phrase: str) -> frozenset[str]:
    """Return the folded keywords of a concept or a position, which is short enough to cache."""
    return folded_keywords(phrase)


def stems(text: str) -> set[str]:
    return set(map(whole_stem, spaced(text).split()))


def signed_words(text: str) -> set[str]:
    """Return words such as C++ and C#, whose signs no search index keeps."""
    return set(_SIGNED.findall(text.casefold()))


def named_files(text: str) -> list[str]:
    """Return the first paths and names of files that the text mentions."""
    pieces = (piece.rstrip(".-") for piece in re.findall(r"[\w.@/-]+", text))
    found = (_FILE.fullmatch(piece) for piece in pieces if len(piece) <= _LONGEST_PATH)
    paths = (f["path"] for f in found if f and (f["folder"] or f["ending"] in _FILE_ENDINGS))
    return [path for path in dict.fromkeys(paths) if path.lower() not in _NOT_FILES][:_MOST_FILES]


def _singular(word: str) -> str:
    """Return one key for singular and plural: `cookie` and `cookies` both give `cooky`."""
    if word in _NOT_PLURALS:
        return word
    stem = _SILENT_E.sub("", _PLURAL.sub("", _IRREGULAR.get(word, word)))
    return re.sub("(?<=..)ie$", "y", _PLURAL.sub("", stem))
