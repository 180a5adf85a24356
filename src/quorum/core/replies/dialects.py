"""Reads an answer or a vote whose keys, scales or conclusion are in a model's own words.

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
    "reject rejected block blocked fail do-not-merge changes-required request-change",
    could_not_review="could-not-review cannot-review unable-to-review not-reviewed incomplete",
)
_VOTES = _table(
    confirm="confirm confirmed confirms agree agreed valid",
    refute="refute refuted refutes disagree",
    unsure="unsure uncertain unknown unclear abstain inconclusive",
)
_ORDER = ("critical", "high", "medium", "low")
SERIOUS_WORDS = tuple(word for word, meaning in _SEVERITIES.items() if meaning in _ORDER[:2])
_CONCLUSION_KEYS = ("conclusion", "verdict", "decision")
# These also say how other things went, so only an objection counts there.
_LOOSE_CONCLUSION_KEYS = re.compile(
    r"(?:(?:overall|final|review|merge|approval)_)?(?:recommendation|status|result|verdict|outcome)"
)
_APPROVAL_KEYS = re.compile(r"approved?|lgtm|mergeable|(?:safe|ready|ok)_to_merge")
_SEVERITY_KEYS = ("severity", "priority", "level", "sev", "criticality", "importance")
# These often hold prose, so they count only where they hold one of the words above.
_LOOSE_SEVERITY_KEYS = re.compile(r"(?:severity|priority|impact|risk)\w*|rating|type|category")
_CVSS_FLOORS = ((9, "critical"), (7, "high"), (4, "medium"), (0, "low"))
_PROSE_KEYS = ("description", "body", "comment", "text", "detail", "details")
_OTHER_KEYS = {
    "title": ("issue", "finding", "problem", "summary", "name", "message", *_PROSE_KEYS),
    "detail": ("details", "description", "explanation", "body", "message"),
    "path": ("file", "filename", "file_path", "filepath", "location"),
    "line": ("line_number", "start_line", "lines"),
    "fix": ("suggestion", "recommendation", "remediation"),
}
_LISTS_OF_FINDINGS = re.compile(
    r"(?:\w+_)?(?:finding|issue|problem|bug|defect|vulnerabilit(?:y|ie)|blocker|concern|flaw)s?"
    r"|critical|high|must_fix|required_(?:changes|fixes)"
)
_NOTHING = re.compile(
    r"\W*(?:\Z|(?:none|no|nothing|n/a|0|false|there (?:are|is) no(?:ne)?)\b)", re.I
)
_TAGS_IN_TITLE = (
    re.compile(r"\A\W{0,4}(\w+)[*_]{0,2}(?:[\]):]| [-\u2013\u2014] )"),
    re.compile(r"(?<!\w)[(\[](\w+)[)\]]\W{0,3}\Z"),
)
_RATING_IN_DETAIL = re.compile(r"\b(?:severity|priority)\W{1,6}(\w+)", re.IGNORECASE)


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


def vote_of(value: object) -> object:
    return _VOTES.get(value.strip(" .").lower(), value) if isinstance(value, str) else value


def vote_in_our_words(given: object) -> object:
    """Return the vote with its row as a bare id, and its reason under our key."""
    if not isinstance(given, dict):
        return given
    vote = _plain_keys(given)
    if named := re.search(r"\bF-?(\d+)\b|\A\W*(\d+)\W*\Z", str(vote.get("row")), re.IGNORECASE):
        vote["row"] = f"F{named[1] or named[2]}"
    keys = ("reason", "reasoning", "explanation", "evidence", "rationale", "justification")
    reasons = (vote.get(key) for key in (*keys, *_PROSE_KEYS))
    return vote | {"reason": next((r for r in reasons if r and isinstance(r, str)), "")}


def is_finding(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    keys = _plain_keys(value).keys()
    return not keys.isdisjoint(_SEVERITY_KEYS) and not keys.isdisjoint(
        ("title", *_OTHER_KEYS["title"])
    )


def in_our_words(answer: dict[str, Any]) -> dict[str, Any]:
    """Return the answer with all its findings under `findings`, and their fields under our keys."""
    others = _plain_keys({key: value for key, value in answer.items() if key != "findings"})
    elsewhere = list(_findings_under("", others))
    for key, value in others.items():
        if _rating_in(key) in _ORDER[:2] and isinstance(value, str) and not _NOTHING.match(value):
            elsewhere.append({"title": value, "level": _rating_in(key)})
    findings = answer.get("findings", elsewhere or None)
    if isinstance(findings, list):
        # Findings may be grouped, as by file, in entries that look like findings themselves.
        elsewhere += [inner for each in findings for inner in _findings_under("", each)]
        merged = findings + [each for each in elsewhere if each not in findings]
        answer = answer | {"findings": list(map(_finding, merged))}
    return answer | {"conclusion": _conclusion(answer.get("conclusion"), others)}


def _plain_keys(given: dict[str, Any]) -> dict[str, Any]:
    """Spell `riskLevel`, `Risk Level` and `risk-level` as `risk_level`."""
    gap = r"(?<=[a-z])(?=[A-Z])|[ -]"
    return {re.sub(gap, "_", key).lower(): value for key, value in given.items()}


def _conclusion(stated: object, others: dict[str, Any]) -> object:
    """Return the conclusion under any key. An objection outweighs an approval beside it."""

    def opening(value: object) -> object:
        # A reason may follow, as in "Reject: it crashes".
        if not isinstance(value, str):
            return None
        return conclusion_of(re.split(r"[:,.;(!]| [-\u2013\u2014] ", value)[0])

    said = [opening(others.get(key)) for key in _CONCLUSION_KEYS]
    if "could-not-review" in said:
        return "could-not-review"
    for key, value in others.items():
        is_verdict = key in _CONCLUSION_KEYS or _LOOSE_CONCLUSION_KEYS.fullmatch(key)
        if (is_verdict and opening(value) == "request-changes") or (
            value is False and _APPROVAL_KEYS.fullmatch(key)
        ):
            return "request-changes"
    return stated if stated is not None else ("approve" if "approve" in said else None)


def _rating_in(key: str) -> str | None:
    """Return the severity that the name of a list gives its findings, as `critical_issues` does."""
    if not _LISTS_OF_FINDINGS.fullmatch(key):
        return None
    first = key.split("_")[0]
    if first in ("must", "required"):
        return "high"
    return _SEVERITIES.get(first) or _SEVERITIES.get(first.removesuffix("s"))


def _findings_under(key: str, value: object, depth: int = 0) -> Iterator[object]:
    if depth > 5:
        return
    is_named, rated = bool(_LISTS_OF_FINDINGS.fullmatch(key)), _rating_in(key)
    if isinstance(value, list):
        for item in value:
            if not (is_named or is_finding(item)):
                yield from _findings_under("", item, depth + 1)
            else:
                yield {"level": rated} | item if rated and isinstance(item, dict) else item
    elif isinstance(value, dict):
        if is_named and is_finding(value):
            yield value
        for inner, item in _plain_keys(value).items():
            yield from _findings_under(inner, item, depth + 1)


def _hinted_ratings(finding: dict[str, Any]) -> Iterator[object]:
    """Yield what may be a rating, in a finding that has none under a key for it."""
    for key, value in finding.items():
        if _LOOSE_SEVERITY_KEYS.fullmatch(key):
            yield value
        elif key in ("cvss", "cvss_score") and isinstance(value, int | float):
            yield next((word for floor, word in _CVSS_FLOORS if value >= floor), None)
    for tag in _TAGS_IN_TITLE:
        yield from tag.findall(str(finding.get("title")))
    yield from _RATING_IN_DETAIL.findall(str(finding.get("detail")))


def _finding(given: object) -> object:
    if not isinstance(given, dict):
        return given
    finding = _plain_keys(given)
    for ours, theirs in _OTHER_KEYS.items():
        wanted = (int, str) if ours == "line" else str
        usable = (finding[key] for key in theirs if isinstance(finding.get(key), wanted))
        if finding.get(ours) is None and (value := next(usable, None)):
            finding[ours] = value
    stated = [severity_of(finding.get(key)) for key in _SEVERITY_KEYS]
    ratings = [rating for rating in stated if rating in _ORDER]
    if not ratings:
        hints = map(severity_of, _hinted_ratings(finding))
        ratings = [rating for rating in hints if rating in _ORDER]
    if finding.get("blocking") is True or finding.get("blocker") is True:
        ratings.append("high")
    unknown = [rating for rating in stated if rating is not None and rating not in _ORDER]
    # A rating on an unknown scale may be the serious one, unless our own key has spoken.
    if unknown and stated[0] not in _ORDER:
        return finding | {"severity": unknown[0]}
    return finding | {"severity": min(ratings, key=_ORDER.index, default=None)}
