"""Scores how alike two findings are, by their words and their place."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

from quorum.core.replies.answers import Finding
from quorum.core.text.words import FILLER, Weights, cosine, identifiers, names, terms, words

THRESHOLD = 0.21
APART = -math.inf

_FEWEST_FINDINGS = 8
_NEARBY_LINES = 10
_TELLING_QUOTE = 16
_SAME_PLACE_BOOST = 1.25
_TITLES_AGREE = 0.35
_ONE_WORD_DISCOUNT = 0.5
_OTHER_CODE_DISCOUNT = 0.8
_CONTEXT_DISCOUNT = 0.2
_READ_CHARACTERS = 800
# How a title ends when it says where: "in the copy loop", "when parsing dates".
_WHEREABOUTS = re.compile(
    r"(?<!results)(?<!resulting) in (?:the )?\w+(?: \w+)?$| wh(?:en|ile) \w+ing .*"
)


class FindingKey(NamedTuple):
    """The parts of a finding that grouping compares. Keys sort by place, then by words."""

    path: str
    line: int
    quote: str
    title: str
    detail: str
    fix: str

    @classmethod
    def of(cls, finding: Finding) -> Self:
        path = posixpath.normpath(finding.path.replace("\\", "/")) if finding.path else ""
        texts = (finding.quote, finding.title, finding.detail, finding.fix)
        return cls(path, finding.line or 0, *((text or "").strip() for text in texts))

    @property
    def words(self) -> Finding:
        return Finding(title=self.title, detail=self.detail)

    def clipped(self) -> "FindingKey":
        return FindingKey(self.path, self.line, *(text[:_READ_CHARACTERS] for text in self[2:]))


class Template(NamedTuple):
    """A text split into its names and numbers, and the sentence around them."""

    sentence: str
    blanks: frozenset[str]

    @classmethod
    def of(cls, text: list[str], named: set[str]) -> Self:
        blanks = frozenset(w for w in text if w in named or not w.isalpha())
        return cls(" ".join("_" if word in blanks else word.casefold() for word in text), blanks)


@dataclass(frozen=True, slots=True)
class Profile:
    path: str
    line: int
    code: str
    weights: Weights
    context: frozenset[str]  # terms that say where the bug is, and not what it is
    title_terms: frozenset[str]
    templates: tuple[Template, Template]  # of the title, and of the title with its detail


def profiles(keys: Sequence[FindingKey]) -> list[Profile]:
    """Read each finding, weighing its terms by how rare they are among these findings."""
    alone = [_profile(key.clipped()) for key in keys]
    spread = Counter(term for each in alone for term in each.weights)
    rarity = {term: _rarity(count, len(alone)) for term, count in spread.items()}
    return [
        replace(each, weights={term: w * rarity[term] for term, w in each.weights.items()})
        for each in alone
    ]


def elsewhere(a: Profile, b: Profile) -> bool:
    """Say whether the two cite different files, or far-apart lines and different code."""
    if a.path and b.path and a.path != b.path:
        return True
    return (
        bool(a.line and b.line) and abs(a.line - b.line) > _NEARBY_LINES and not _same_quote(a, b)
    )


def similarity(a: Profile, b: Profile) -> float:
    """Score at least THRESHOLD for one issue, and APART for two that must stay apart."""
    same_line = a.line == b.line != 0
    if elsewhere(a, b) or (not same_line and _one_template(a, b)):
        return APART
    if not (a.line and b.line) and not _same_quote(a, b):
        return cosine(a.weights, b.weights)
    # Any two findings on one piece of code name the same things, so the rest has to decide.
    context = a.context | b.context | FILLER
    score = cosine(_discounted(a.weights, context), _discounted(b.weights, context))
    # Long details dilute the cosine, and one word in common inflates it for short titles.
    in_common = len((a.weights.keys() & b.weights.keys()) - context)
    if in_common <= 1:
        score *= _ONE_WORD_DISCOUNT
    elif same_line or _same_quote(a, b) or not (a.code and b.code):
        score *= _SAME_PLACE_BOOST
    else:
        score *= _OTHER_CODE_DISCOUNT
    return max(score, _TITLES_AGREE) if _titles_agree(a, b, context) else score


def _titles_agree(a: Profile, b: Profile, context: frozenset[str]) -> bool:
    """Say whether one title says all that the other does."""
    shorter, longer = sorted((a.title_terms - context, b.title_terms - context), key=len)
    return shorter <= longer if len(shorter) > 1 else bool(shorter) and shorter == longer


def _same_quote(a: Profile, b: Profile) -> bool:
    # One reviewer may quote more of the code than another, but a scrap is found anywhere.
    shorter, longer = sorted((a.code, b.code), key=len)
    return shorter in longer if len(shorter) >= _TELLING_QUOTE else shorter == longer != ""


def _rarity(holders: int, total: int) -> float:
    # Among two or three findings, a word that all use is agreement and not a common word.
    return 0.3 + math.log((max(total, _FEWEST_FINDINGS) + 3) / (holders + 3))


# Each merge of a run groups its findings again, and reading them is most of that work.
@lru_cache(maxsize=1024)
def _profile(key: FindingKey) -> Profile:
    # The title is counted twice, or a long detail would drown it.
    text = f"{key.title} {key.title if key.detail else ''} {key.detail} {key.fix}"
    named = names(f"{key.title}\n{key.detail}") | identifiers(key.quote)
    whereabouts = _WHEREABOUTS.search(key.title)
    title = words(key.title)
    return Profile(
        key.path,
        key.line,
        code="".join(key.quote.split()),
        weights=terms(words(text)),
        context=frozenset(terms([*named, *words(whereabouts[0] if whereabouts else "")])),
        title_terms=frozenset(terms(title)),
        templates=(Template.of(title, named), Template.of(title + words(key.detail), named)),
    )


def _one_template(a: Profile, b: Profile) -> bool:
    """Say whether the two are one sentence, filled in with other names or numbers."""
    pairs = zip(a.templates, b.templates, strict=True)
    return any(x.sentence == y.sentence and x.blanks != y.blanks for x, y in pairs)


def _discounted(weights: Weights, context: frozenset[str]) -> Weights:
    return {term: w * _CONTEXT_DISCOUNT if term in context else w for term, w in weights.items()}
