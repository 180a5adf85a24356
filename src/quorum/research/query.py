"""Reduces a topic to plain words, since each source gives punctuation a meaning of its own."""

import re
import unicodedata
from dataclasses import dataclass

_MOST_TERMS = 6  # GitHub and OpenAlex take five operators.
_MOST_REQUIRED = 4
_LONGEST_TERM = 32
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about an and andnot any are as at be best better between but by can could did do does
        for from get good has have how i if in into is it its make me more my need no not of on or
        our should so some than that the their them there these they this to use using versus vs
        want was way ways we were what when where which who why will with would you your""",
    )
)


@dataclass(frozen=True)
class Query:
    terms: list[str]
    """The terms keep the topic's order. They are in lower case, so none reads as an operator."""
    by_weight: list[str]
    """These are the same terms, with the most distinctive first."""
    broad: bool
    """If this is True, a result may match any of the terms, and the source ranks it."""
    limit: int

    @property
    def phrase(self) -> str:
        return " ".join(self.terms)

    def expression(self, form: str = "{}") -> str:
        return (" OR " if self.broad else " AND ").join(map(form.format, self.terms))


def make_query(topic: str, *, limit: int, exploratory: bool) -> Query:
    words = _words(topic)
    words = [word for word in words if word.lower() not in _FILLER] or words
    weighed = sorted(words, key=lambda word: _weight(word, topic), reverse=True)
    by_weight = list(dict.fromkeys(word.lower() for word in weighed))[:_MOST_TERMS]
    terms = [term for term in dict.fromkeys(word.lower() for word in words) if term in by_weight]
    # Hardly any record holds every word of a long sentence.
    return Query(terms, by_weight, exploratory or len(terms) > _MOST_REQUIRED, limit)


def _words(topic: str) -> list[str]:
    text = re.sub(
        r"(?<=\w)['\u2019](?:s|t|re|ve|ll|d|m)\b", "", unicodedata.normalize("NFKC", topic)
    )
    kept = (c if unicodedata.category(c)[0] in "LNM" or c in ".+#_" else " " for c in text)
    words = (word.lstrip(".+#_").rstrip("._")[:_LONGEST_TERM] for word in "".join(kept).split())
    return [word for word in words if word]


def _weight(word: str, topic: str) -> tuple[bool, int]:
    """Names such as SQLite, Next.js and C++ come first, then long words."""
    # A capital letter at the start of the topic does not mark a name.
    plain = word[1:] if topic.startswith(word) else word
    return plain != plain.lower() or bool(set(word) & set(".+#_")), len(word)
