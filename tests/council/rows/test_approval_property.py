"""Drives whole runs with generated answers, slips, votes, failures and dismissals."""

import json
import random
import re
from collections import Counter

from quorum.council import service
from quorum.council.rows.matrix import PERSON, Decision
from quorum.store.database import writing
from quorum.store.tables.council import record
from rig.council import long_run, review
from rig.seats import become
from rig.user import answer, is_ballot

RUNS = long_run(32)
QUOTE = "return sum(values) / len(values)"
TITLES = [
    "mean divides by zero on an empty list",
    "An empty list makes mean divide by zero",
    "mean overflows on huge values",
    "mean reads an iterator twice",
]
PLACES = [
    *[{"path": "app.py", "line": 2, "quote": QUOTE}] * 3,
    {"path": "/app.py", "line": 9, "quote": f"{QUOTE};"},
    {"path": "README.md", "line": 1, "quote": QUOTE},
    {"path": "ghost.py", "line": 999, "quote": "launch(missiles)"},
    {"path": "app.py", "line": 2, "quote": "eval(values)"},
    {},
]
RATINGS = [
    *(({"severity": word}, True) for word in ("critical", "high", "P1")),
    ({"priority": "critical"}, True),
    *(({"severity": word}, False) for word in ("medium", "low", "nit")),
]


def generate_seat(rng, marks):
    """Returns a script, and adds the mark of each serious finding that it gives to `marks`."""
    if rng.random() < 0.08:
        return [{"status": 401}]
    findings = []
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
        (rating, is_serious), mark = rng.choice(RATINGS), f"mark{rng.getrandbits(40)}"
        said = {"title": rng.choice(TITLES), "fix": mark, "out_of_scope": rng.random() < 0.4}
        findings.append(said | rating | rng.choice(PLACES))
        marks += [mark] if is_serious else []
    reply = rng.choice([answer(*findings)] * 3 + [answer() | {"issues": findings}])
    reply |= rng.choice([{}] * 6 + [{"conclusion": c} for c in ("approve", "could-not-review")])
    text = json.dumps(reply)[: -1 if rng.random() < 0.08 else None]
    vote = rng.choice(["refute"] * 5 + ["confirm", "unsure", None])

    def script(request):
        if not is_ballot(request):
            return {"text": text}
        rows = re.findall(r"### (F\d+)", request.text)
        votes = [{"row": row, "vote": vote, "reason": "I looked."} for row in rows]
        return {"answer": {"votes": votes}} if vote else {"status": 401}

    return script


def test_an_approval_shows_what_set_each_serious_finding_aside(user, project, models, monkeypatch):
    project.git("switch", "--quiet", "main")
    project.commit({"scope.md": "Speed is out of scope.\n"})
    project.git("switch", "--quiet", "topic")
    project.git("rebase", "--quiet", "main")
    user.council(first=answer(), second=answer(), third=answer())
    become(user, monkeypatch)
    rng, seen = random.Random(12), Counter()
    for number in range(RUNS):
        marks = []
        # A run without a serious finding would check nothing.
        while not marks:
            for seat in ("first", "second", "third"):
                models.scripts[seat] = generate_seat(rng, marks)
        options = {"scope_path": rng.choice([None, "scope.md"]), "rounds": rng.choice([1, 2, 2, 2])}

        result = review(project, fresh=True, **options)
        # Each case starts with an empty record, and only the decisions carry over.
        with writing() as db:
            db.execute(record.delete())

        for mark in marks if result.verdict in ("approve", "approve-with-fixes") else ():
            (row,) = [row for row in result.rows if mark in [each.fix for each in row.members]]
            assert row.severity in ("critical", "high")
            ways = {
                "dismissal": row.dismissed,
                "scope": row.out_of_scope and options["scope_path"],
                "refuted false citation": len(row.refuted_by) >= 2 and row.citation == "false",
            }
            if result.verdict != "approve":
                ways |= {"refutation": len(row.refuted_by) >= 2}
            assert any(ways.values()), (number, row)
            seen.update(way for way, shown in ways.items() if shown)
        if result.rows and rng.random() < 0.1:
            made = Decision(row=result.rows[0].id, decision="dismiss", reason="No.", by=PERSON)
            service.resolve(result.run_id, [made], by=PERSON)

    assert seen.keys() == {"dismissal", "scope", "refutation", "refuted false citation"}, seen
