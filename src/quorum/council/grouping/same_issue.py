"""The strict test of whether one finding only rewords another."""

import re
from difflib import SequenceMatcher

from quorum.core.replies.answers import Finding
from quorum.core.text.words import FILLER_WORDS, Weights, cosine, names, terms, whole_stem, words

_READ_CHARACTERS = 2000
_TITLE_WORDS = 60
_OPERATOR = re.compile(r"[<>!=]=+|(?<!\S)[<>+*/%](?!\S)|&&|\|\|")
_NEGATION = re.compile(r"\b(?:no|not|never|cannot|without|missing|lacks?)\b|n['\u2019]t\b", re.I)

# What a text turns down, as in "rather than Redis" or "I rejected Postgres".
_REJECTED = re.compile(r"\b(?:rather than|instead of|reject\w*)((?:\W+\w+){1,4})", re.I)
_OPPOSITES = [
    [set(side.split()) for side in pair.split("/")]
    for pair in (
        "keep add retain preserve introduce use adopt / remove drop delete avoid retire replace",
        "enable allow permit accept / disable deny forbid reject block",
        "increase raise more longer / decrease lower reduce less fewer shorter",
        "before / after",
        "with / without",
        "sync synchronous synchronously / async asynchronous asynchronously",
    )
]
_TITLES_RELATED = 0.5
_TITLES_SUFFICE = 0.6
_DETAILS_AGREE = 0.4
_DETAILS_SUFFICE = 0.6
_FULL_DETAIL_TERMS = 5
_FILLER = frozenset(terms(FILLER_WORDS, whole_stem))


def same_issue(a: Finding, b: Finding) -> bool:
    """Say whether two findings on the same code surely say the same thing. Doubt means no."""
    if _spelling(a) == _spelling(b):
        return True
    titles = a.title[:_READ_CHARACTERS], b.title[:_READ_CHARACTERS]
    details = (a.detail or "")[:_READ_CHARACTERS], (b.detail or "")[:_READ_CHARACTERS]
    texts = f"{titles[0]}\n{details[0]}", f"{titles[1]}\n{details[1]}"
    if _contradicts(titles[0], texts[1]) or _contradicts(titles[1], texts[0]):
        return False
    if _swaps_a_word(*titles) or _swaps_a_name(*texts) or _are_opposites(*titles):
        return False
    if _rejects(texts[0], *titles) or _rejects(texts[1], *reversed(titles)):
        return False
    # Every bug on a line names that line's identifiers, so sharing them proves nothing.
    named = names(texts[0]) | names(texts[1])

    def prose(text: str) -> Weights:
        found = terms((word for word in words(text) if word not in named), whole_stem)
        return {term: weight for term, weight in found.items() if term not in _FILLER}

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


def _swaps_a_word(a: str, b: str) -> bool:
    """Say whether two titles share most of their words, and each has a word in the other's place.

    Alike details cannot outweigh that: "the currency is not validated" is not about the amount.
    """
    first, second = (_telling_words(title) for title in (a, b))
    edits = SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    kept = sum(end - start for edit, start, end, _, _ in edits if edit == "equal")
    changes = {edit for edit, *_ in edits} - {"equal"}
    return _swaps_a_name(a, b) or (changes == {"replace"} and kept > 0)


def _telling_words(text: str) -> list[str]:
    stems = terms(words(text)[:_TITLE_WORDS], whole_stem)
    return [stem for stem in stems if stem not in _FILLER]


def _are_opposites(a: str, b: str) -> bool:
    first, second = (set(words(title.casefold())) for title in (a, b))
    only_a, only_b = first - second, second - first
    return any(
        (only_a & one and only_b & other) or (only_a & other and only_b & one)
        for one, other in _OPPOSITES
    )


def _rejects(text: str, title: str, other_title: str) -> bool:
    """Say whether a finding turns down what the other's title chooses."""

    def chosen(title: str) -> set[str]:
        return set(_telling_words(_REJECTED.sub("", title)))

    rejected = _telling_words(" ".join(_REJECTED.findall(text)))
    return not (chosen(other_title) - chosen(title)).isdisjoint(rejected)


def _swaps_a_name(a: str, b: str) -> bool:
    """Say whether the texts are one sentence about two different names."""
    first, second, named = words(a), words(b), names(a) | names(b)
    return (
        len(first) == len(second)
        and first != second
        and all(x == y or {x, y} <= named for x, y in zip(first, second, strict=True))
    )
