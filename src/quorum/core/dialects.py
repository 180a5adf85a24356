"""Reads an answer whose keys, scales or conclusion are in a model's own words.

A request to reformat is a second paid call, so what is clear is read. What is not clear is left
as it is, to fail validation and be sent back. Nothing that may be a finding is dropped.
"""

import re
from collections.abc import Iterator
from typing import Any


def _table(**meanings: str) -> dict[str, str]:
    return {
        word: name.replace("_", "-") for name, said in meanings.items() for word in said.split()
    }


_SEVERITIES = _table(
    critical="critical blocker fatal severe p0 s0 sev0 sev1",
    high="high major error blocking important serious p1 s1 sev2",
    medium="medium moderate normal warning p2 s2 sev3",
    low="low minor info informational nit nitpick note suggestion trivial p3 p4 s3 s4 sev4",
)
_CONCLUSIONS = _table(
    approve="approve approved accept accepted lgtm ok pass approve-with-fixes",
    request_changes="request-changes changes-requested requested-changes needs-changes needs-work "
    "reject rejected block blocked fail do-not-merge",
    could_not_review="could-not-review cannot-review unable-to-review not-reviewed incomplete",
)
_ORDER = ("critical", "high", "medium", "low")
_SEVERITY_KEYS = ("severity", "priority", "level", "sev", "criticality", "importance")
# These often hold prose, so they count only where they hold one of the words above.
_LOOSE_SEVERITY_KEYS = ("impact", "risk", "risk_level", "severity_level", "type", "category")
_OTHER_KEYS = {
    "title": ("issue", "finding", "problem", "summary", "name", "message", "description"),
    "detail": ("details", "description", "explanation", "body", "message"),
    "path": ("file", "filename", "file_path", "filepath", "location"),
    "line": ("line_number", "start_line", "lines"),
    "fix": ("suggestion", "recommendation", "remediation"),
}
_LISTS_OF_FINDINGS = re.compile(
    r"(?:\w+_)?(?:finding|issue|problem|bug|defect|vulnerabilit(?:y|ie)|blocker|concern|flaw)s?"
    r"|critical|high|must_fix"
)
_TAG_IN_TITLE = re.compile(r"\W{0,3}(\w+)[*_]{0,2}[\]):]")
_SERIOUS = "|".join(word for word, meaning in _SEVERITIES.items() if meaning in _ORDER[:2])
_SERIOUS_FINDING = re.compile(
    rf"\b(?:severity|priority)\W{{1,8}}(?:{_SERIOUS})\b(?!\|)"
    rf"|^\W{{0,8}}(?:critical|high|p[01])\W{{0,3}}[\]):]",
    re.IGNORECASE | re.MULTILINE,
)


def severity_of(value: object) -> object:
    """Return our word for a severity, or the value itself if it is none that we know."""
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    return _SEVERITIES.get(re.sub(r"\A(s|sev|p)[ -](?=\d)", r"\1", word), word or None)


def conclusion_of(value: object) -> object:
    if not isinstance(value, str):
        return value
    word = re.sub(r"[\s_]+", "-", value.strip().rstrip(".").lower())
    return _CONCLUSIONS.get(word, word or None)


def holds_serious_finding(reply: str) -> bool:
    """Say whether a reply that could not be read seems to rate something high or critical."""
    return bool(_SERIOUS_FINDING.search(reply))


def is_finding(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    keys = {key.lower() for key in value}
    return not keys.isdisjoint(_SEVERITY_KEYS) and not keys.isdisjoint(
        ("title", *_OTHER_KEYS["title"])
    )


def in_our_words(answer: dict[str, Any]) -> dict[str, Any]:
    """Return the answer with all its findings under `findings`, and their fields under our keys."""
    others = {key.lower(): value for key, value in answer.items() if key != "findings"}
    elsewhere = [found for key, value in others.items() for found in _findings_under(key, value)]
    findings = answer.get("findings", elsewhere or None)
    if isinstance(findings, list):
        merged = findings + [each for each in elsewhere if each not in findings]
        answer = answer | {"findings": list(map(_finding, merged))}
    if answer.get("conclusion") is None:
        said = (conclusion_of(others.get(key)) for key in ("conclusion", "verdict", "decision"))
        known = [word for word in said if word in _CONCLUSIONS.values()]
        if False in (others.get("approve"), others.get("approved")):
            known.append("request-changes")
        answer = answer | {"conclusion": known[-1] if known else None}
    return answer


def _findings_under(key: str, value: object, depth: int = 0) -> Iterator[object]:
    if depth > 4:
        return
    is_named = bool(_LISTS_OF_FINDINGS.fullmatch(key.lower()))
    if isinstance(value, list):
        for item in value:
            if not (is_named or is_finding(item)):
                yield from _findings_under("", item, depth + 1)
            elif isinstance(item, dict) and (
                rated := _SEVERITIES.get(key.split("_")[0].rstrip("s"))
            ):
                yield {"level": rated} | item
            else:
                yield item
    elif isinstance(value, dict):
        if is_named and is_finding(value):
            yield value
        for inner, item in value.items():
            yield from _findings_under(inner, item, depth + 1)


def _finding(given: object) -> object:
    if not isinstance(given, dict):
        return given
    finding = {key.lower(): value for key, value in given.items()}
    for ours, theirs in _OTHER_KEYS.items():
        wanted = (int, str) if ours == "line" else str
        usable = (finding[key] for key in theirs if isinstance(finding.get(key), wanted))
        if finding.get(ours) is None and (value := next(usable, None)):
            finding[ours] = value
    stated = [severity_of(finding.get(key)) for key in _SEVERITY_KEYS]
    ratings = [rating for rating in stated if rating in _ORDER]
    if not ratings:
        tag = _TAG_IN_TITLE.match(str(finding.get("title")))
        hints = [*(finding.get(key) for key in _LOOSE_SEVERITY_KEYS), tag and tag[1]]
        ratings = [rating for rating in map(severity_of, hints) if rating in _ORDER]
    if finding.get("blocking") is True or finding.get("blocker") is True:
        ratings.append("high")
    unknown = [rating for rating in stated if rating is not None and rating not in _ORDER]
    # A rating on an unknown scale may be the serious one, unless our own key has spoken.
    if unknown and stated[0] not in _ORDER:
        return finding | {"severity": unknown[0]}
    return finding | {"severity": min(ratings, key=_ORDER.index, default=None)}
