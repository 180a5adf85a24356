"""The strict test of whether one finding only rewords another."""

import re

from quorum.core.answers import Finding
from quorum.core.words import FILLER, Weights, cosine, names, terms, words

_READ_CHARACTERS = 2000
_OPERATOR = re.compile(r"[<>!=]=+|(?<!\S)[<>+*/%](?!\S)|&&|\|\|")
_NEGATION = re.compile(r"\b(?:no|not|never|cannot|without|missing|lacks?)\b|n['\u2019]t\b", re.I)

_TITLES_RELATED = 0.5
_TITLES_SUFFICE = 0.6
_DETAILS_AGREE = 0.4
_DETAILS_SUFFICE = 0.6
_FULL_DETAIL_TERMS = 5


def same_issue(a: Finding, b: Finding) -> bool:
    """Say whether two findings on the same code surely say the same thing. Doubt means no."""
    if _spelling(a) == _spelling(b):
        return True
    titles = a.title[:_READ_CHARACTERS], b.title[:_READ_CHARACTERS]
    details = (a.detail or "")[:_READ_CHARACTERS], (b.detail or "")[:_READ_CHARACTERS]
    texts = f"{titles[0]}\n{details[0]}", f"{titles[1]}\n{details[1]}"
    if _contradicts(titles[0], texts[1]) or _contradicts(titles[1], texts[0]):
        return False
    if _swaps_a_name(*titles) or _swaps_a_name(*texts):
        return False
    # Every bug on a line names that line's identifiers, so sharing them proves nothing.
    named = names(texts[0]) | names(texts[1])

    def prose(text: str) -> Weights:
        found = terms(word for word in words(text) if word not in named)
        return {term: weight for term, weight in found.items() if term not in FILLER}

    (title_a, title_b), (text_a, text_b) = map(prose, titles), map(prose, texts)
    if cosine(title_a, title_b) < _TITLES_RELATED:
        return False
    detail_a, detail_b = map(prose, details)
    detail_agreement = cosine(detail_a, detail_b)
    # Each title says something that the other finding never does: only full details outweigh it.
    if title_a.keys() - text_b.keys() and title_b.keys() - text_a.keys():
        in_common = len(detail_a.keys() & detail_b.keys())
        return detail_agreement >= _DETAILS_SUFFICE and in_common >= _FULL_DETAIL_TERMS
    if detail_a and detail_b:
        return detail_agreement >= _DETAILS_AGREE
    return cosine(title_a, title_b) >= _TITLES_SUFFICE


def _spelling(finding: Finding) -> list[str]:
    return f"{finding.title} {finding.detail or ''}".casefold().split()


def _contradicts(title: str, other_text: str) -> bool:
    """Say whether the title holds a negation or an operator that the other finding lacks."""
    if _NEGATION.search(title) and not _NEGATION.search(other_text):
        return True
    return not set(_OPERATOR.findall(title)) <= set(_OPERATOR.findall(other_text))


def _swaps_a_name(a: str, b: str) -> bool:
    """Say whether the texts are one sentence about two different names."""
    first, second, named = words(a), words(b), names(a) | names(b)
    return (
        len(first) == len(second)
        and first != second
        and all(x == y or {x, y} <= named for x, y in zip(first, second, strict=True))
    )
