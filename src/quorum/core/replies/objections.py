"""Recognises an objection in text that is no valid answer, or in prose beside one.

A match never approves anything: it sends a reply back, or keeps a verdict from being an approval.
So the patterns take only labels and set phrases, and not every mention of a serious word.
"""

import re

from quorum.core.replies.dialects import SERIOUS_WORDS

_FLAGS = re.IGNORECASE | re.MULTILINE
_LABEL = r"(?:critical|high|blocker|blocking|p[01])"
_NOT_EMPTY = r"(?![^\w\[]{0,12}(?:\[\s{0,40}\]|\Z|(?:none|no|nothing|n/a|0|false|null)\b))"
# A bar after the word, as in `critical|high`, is the prompt's own list of choices.
_NO_CHOICE = r"(?!\||\W{1,5}(?:high|medium|could.not)\b)"
_SERIOUS_RATING = re.compile(
    rf'(?:\b(?:severity|priority)|"level)\W{{1,8}}(?:{"|".join(SERIOUS_WORDS)})\b{_NO_CHOICE}'
    rf"|^[^a-z\n]{{0,10}}{_LABEL}(?:[ _-](?:severity|priority))?"
    r"(?:[ _](?:issue|bug|finding|problem|defect)s?)?"
    rf'[*_" ]{{0,3}}(?:[\]):\n]|[-\u2013\u2014] ){_NOT_EMPTY}'
    rf"|(?<!\w)[(\[]\**{_LABEL}\**[)\]](?!\W{{1,5}}(?:none|0)\b)"
    rf"|\| \W{{0,4}}{_LABEL}\W{{0,4}} \|(?! (?:medium|high)\b){_NOT_EMPTY}",
    _FLAGS,
)
_OBJECTION = re.compile(
    r"(?:^|[.!:;]|\bI(?: am|.m)?\b|\bplease)\W{0,6}"
    r"(?:(?:do not|don.t) (?:merge|ship)|request(?:ing)?[ _-]changes"
    r"|changes[ _-](?:are )?(?:requested|required))\b"
    r"(?!\||\W{1,5}(?:none|no)\b)"
    r"|\b(?:should|must) not be merged\b|\bnot (?:safe|ready) (?:to|for) (?:merge|merging|ship)\b"
    r"|(?:\bI found|^found|\b(?:change|patch|PR) introduces) (?:an?|one|two|three|several|[1-9]) "
    r"(?:critical|high.severity|blocking)\b",
    _FLAGS,
)
_FIRST_FINDING = re.compile(r'"findings"\s*:\s*\[\s*\{')


def objects(text: str) -> bool:
    """Say whether the text says that the change must not go ahead."""
    return bool(_OBJECTION.search(text))


def holds_objection(text: str) -> bool:
    """Say whether the text objects, or rates something high or critical."""
    return objects(text) or bool(_SERIOUS_RATING.search(text))


def ends_before_a_rating(reply: str) -> bool:
    """Say whether a reply starts its first finding, the most serious one, and never rates it."""
    started = _FIRST_FINDING.search(reply)
    return started is not None and not re.search(r'"severity"\W+\w+["|]', reply[started.end() :])
