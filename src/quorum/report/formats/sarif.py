"""Writes the report as SARIF 2.1.0, within the stricter rules of GitHub's code scanning."""

import re
from collections import Counter
from typing import Any
from urllib.parse import quote

import quorum
from quorum.core.replies.answers import severity_rank
from quorum.core.text import inert, json_text
from quorum.council.view.result import Result, ShownRow
from quorum.report import proof, wording
from quorum.report.alerts import code_key, digest, is_open, listed_paths, real_path

SarifObject = dict[str, Any]

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_MAX_RESULTS = 25_000
_MESSAGE_CHARACTERS = 8_000
# Severity is not in a rule's id: it varies between runs, and a new id is a new alert.
_RULES = {
    "finding": (
        "Finding of a Code Quorum council",
        "One or more models raised this independently. Its citation was checked against the code; "
        "its reasoning was not.",
        "Check the claim against the code. `quorum resolve RUN ROW --dismiss --reason TEXT` "
        "keeps a wrong one from returning.",
    ),
    "incomplete": (
        "The review is incomplete",
        "Too few seats answered, part of the change was not read, or the run has no result yet. "
        "The absence of findings says nothing.",
        "`quorum show RUN` gives the cause, and `quorum resume RUN` asks what is unanswered.",
    ),
}


def render(result: Result) -> str:
    gaps = _gaps(result)
    fingerprints = _fingerprints(result.rows)
    # GitHub ignores `suppressions`, so a row that was set aside would become an open alert.
    results = [_finding(result, row, fingerprints[row.id]) for row in result.rows if is_open(row)]
    if gaps:
        text = " ".join(["This review is incomplete.", wording.seats_answered(result) + ".", *gaps])
        place = _location(_stand_in(result))
        results.insert(0, _result("incomplete", "error", text, place, f"{digest('incomplete')}:1"))
    run = {
        "tool": {"driver": _driver()},
        "automationDetails": {"id": f"code-quorum/{result.workflow}/{result.run_id}"},
        "invocations": [
            {"executionSuccessful": not gaps, "toolExecutionNotifications": _notices(result, gaps)}
        ],
        "results": results[:_MAX_RESULTS],
        "properties": {
            "verdict": result.verdict,
            "summary": inert(wording.verdict_line(result)),
            "receipt": result.receipt.model_dump(include={"base", "head", "digest", "complete"}),
        },
    }
    return json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _gaps(result: Result) -> list[str]:
    if wording.is_released(result) and result.verdict != "incomplete" and not result.reasons:
        return []
    return wording.warnings(result) or [f"The run is {result.state}."]


def _driver() -> SarifObject:
    rules = [
        {
            "id": rule,
            "shortDescription": {"text": short},
            "fullDescription": {"text": full},
            "help": {"text": advice},
        }
        for rule, (short, full, advice) in _RULES.items()
    ]
    return {"name": "Code Quorum", "version": quorum.__version__, "rules": rules}


def _fingerprints(rows: list[ShownRow]) -> dict[str, str]:
    """Number the rows on the same code. Closed rows count too, so closing one renumbers none."""
    seen: Counter[str] = Counter()
    fingerprints = {}
    for row in sorted(rows, key=lambda row: (severity_rank(row.severity), row.title.casefold())):
        key = code_key(row) if row.code else digest(code_key(row), *row.title.casefold().split())
        seen[key] += 1
        fingerprints[row.id] = f"{key}:{seen[key]}"
    return fingerprints


def _finding(result: Result, row: ShownRow, fingerprint: str) -> SarifObject:
    path = real_path(result, row)
    location, caveat = _location(path or _stand_in(result)), None
    if path is None:
        caveat = "This is not about this line: the finding has no checked place in the code."
    elif row.code and row.code.removed:
        caveat = f"The change removes this code, which was at line {row.code.line}."
    elif row.code:
        location = _location(path, row.code.line, row.code.text)
    labels = [wording.weight(result, row), wording.row_label(row)]
    paragraphs = [
        row.title.strip() or "Untitled finding",
        caveat,
        " · ".join(filter(None, [*labels, *wording.row_facts(result, row)])),
        row.detail,
        row.fix and f"Fix: {row.fix}",
        f"Proof: {proof.meaning(row.proof)}" if row.proof else None,
        *(f"Also raised as: {title}" for title in wording.other_titles(row)),
        *wording.rulings(result, row),
    ]
    level = "error" if row.blocks else "note" if row.refuted or row.severity == "low" else "warning"
    text = "\n\n".join(filter(None, paragraphs))
    properties = {"row": row.id, "severity": row.severity, "citation": row.citation}
    properties |= {"proof": row.proof.status} if row.proof else {}
    return _result("finding", level, text, location, fingerprint) | {"properties": properties}


def _result(
    rule: str, level: str, text: str, location: SarifObject, fingerprint: str
) -> SarifObject:
    return {
        "ruleId": rule,
        "level": level,
        "message": _message(text),
        "locations": [location],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }


def _location(path: str, line: int = 1, code: str = "") -> SarifObject:
    lines = code.split("\n")
    region = {
        "startLine": line,
        "startColumn": 1,
        "endLine": line + len(lines) - 1,
        "endColumn": len(lines[-1].encode("utf-16-le", "replace")) // 2 + 1,
    }
    artifact = {"uri": quote(path, errors="replace"), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _stand_in(result: Result) -> str:
    """Pick a file for a result that has no location, since GitHub would not show it otherwise."""
    return next(listed_paths(result), ".")


def _notices(result: Result, gaps: list[str]) -> list[SarifObject]:
    said = [("error", gap) for gap in gaps]
    said += [("warning", trouble) for trouble in wording.troubles(result)]
    said += [
        ("note", f"{row.id} is left out ({wording.set_aside(row)}).")
        for row in result.rows
        if not is_open(row)
    ]
    return [{"level": level, "message": _message(text)} for level, text in said]


def _message(text: str) -> SarifObject:
    """Even in SARIF's plain text, `[a](b)` is a link and `{0}` a placeholder."""
    unlinked = re.sub(r"[\\\[\]]", r"\\\g<0>", inert(wording.clipped(text, _MESSAGE_CHARACTERS)))
    return {"text": unlinked.replace("{", "{{").replace("}", "}}")}
