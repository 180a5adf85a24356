"""However a seat words an objection or a vote, it is not lost. Clean replies still approve."""

import json

import pytest

from quorum.core.errors import SeatError
from quorum.core.replies.answers import Review
from quorum.council.records import FIND, Call
from quorum.council.verdict import seems_to_object
from rig.council import faults, row_voter
from rig.seats import ApiSeat, become
from rig.user import answer, finding, is_ballot, voter

pytestmark = pytest.mark.usefixtures("in_process")

CLEAN = answer()
BUG = {"title": "mean divides by zero", "path": "app.py", "line": 2}
OBJECTS = {"conclusion": "request-changes"}
APPROVES = {"conclusion": "approve"}
MEDIUM = answer(BUG | {"severity": "medium"})
OBJECTION = answer(summary="Do not merge: SQL injection")
CRITICAL = finding(severity="critical")
CUT_OFF = json.dumps(answer(CRITICAL))[:-30]
BLOCKS, FIXES = "request-changes", "approve-with-fixes"


@pytest.fixture
def seat(user, monkeypatch):
    """One seat without a run around it, since there are many cases."""
    become(user, monkeypatch)
    return ApiSeat(user)


def in_turn(*replies):
    """The first reply, and the second once the first has been sent back."""

    def script(request):
        reply = replies[-1] if "Your earlier reply" in request.text else replies[0]
        return {"text": reply if isinstance(reply, str) else json.dumps(reply)}

    return script


def after(prose, said=CLEAN):
    return f"{prose}\n\n```json\n{json.dumps(said)}\n```"


REPLIES = {
    "approves": ([CLEAN | APPROVES], "approve", 1),
    "says nothing": ([CLEAN], "approve", 1),
    "too large": ([answer(summary="The diff is too large for me to review.")], "incomplete", 1),
    "objects twice": ([OBJECTION | OBJECTS], BLOCKS, 2),
    "objects in words": ([OBJECTION], BLOCKS, 2),
    "then names it": ([OBJECTION, answer(BUG | {"severity": "low"})], FIXES, 2),
    "priority": ([answer(BUG | {"priority": "critical"})], BLOCKS, 1),
    "P0": ([answer(BUG | {"severity": "P0"})], BLOCKS, 1),
    "P3": ([answer(BUG | {"severity": "P3"})], FIXES, 1),
    "a number": ([answer(BUG | {"priority": 1}), answer(CRITICAL)], BLOCKS, 2),
    "issues": ([CLEAN | {"issues": [CRITICAL]}], BLOCKS, 1),
    "no issues": ([CLEAN | {"issues": [], "files": ["a.py"]}], "approve", 1),
    "issues in prose": ([CLEAN | {"issues": ["SQL injection"]}], "incomplete", 2),
    "beside it": ([json.dumps(CLEAN) + json.dumps(CRITICAL)], "incomplete", 2),
    "tidied away": ([CUT_OFF, CLEAN], "incomplete", 2),
    "tidied": ([CUT_OFF, answer(CRITICAL)], BLOCKS, 2),
    "objects, unrated": ([answer(BUG) | OBJECTS], BLOCKS, 1),
    "approves, unrated": ([answer(BUG) | APPROVES], FIXES, 1),
    "insists on a medium": ([MEDIUM | OBJECTS], BLOCKS, 2),
    "lets a medium pass": ([MEDIUM | OBJECTS, MEDIUM | APPROVES], FIXES, 2),
    "objects, then says nothing": ([CLEAN | OBJECTS, CLEAN | APPROVES], BLOCKS, 2),
    "drops its medium": ([MEDIUM | OBJECTS, CLEAN | APPROVES], BLOCKS, 2),
    "a verdict with a reason": ([CLEAN | {"verdict": "REQUEST CHANGES: it crashes"}], BLOCKS, 2),
    "an approval with a reason": ([CLEAN | {"verdict": "Approve: it is sound"}], "approve", 1),
    "two verdicts": ([CLEAN | APPROVES | {"verdict": "reject"}], BLOCKS, 2),
    "recommendation": ([CLEAN | {"recommendation": "Do not merge"}], BLOCKS, 2),
    "status": ([CLEAN | {"status": "CHANGES_REQUESTED"}], BLOCKS, 2),
    "good status": ([CLEAN | {"status": "completed", "safe_to_merge": True}], "approve", 1),
    "not safe": ([CLEAN | {"safe_to_merge": False}], BLOCKS, 2),
    "in the summary": ([answer(summary="It crashes on []. Requesting changes.")], BLOCKS, 2),
    "belies its approval": ([answer(summary="Do not merge: it crashes.") | APPROVES], BLOCKS, 2),
    "not ready": ([answer(summary="This is not safe to merge: it crashes.")], BLOCKS, 2),
    "found one": ([answer(summary="I found a critical SQL injection in mean.")], BLOCKS, 2),
    "found none": ([answer(summary="I found no critical bugs, and no changes.")], "approve", 1),
    "camel case": ([answer(BUG | {"riskLevel": "Critical"})], BLOCKS, 1),
    "rating": ([answer(BUG | {"rating": "critical"})], BLOCKS, 1),
    "confidence": ([answer(BUG | {"confidence": "high"})], FIXES, 1),
    "cvss": ([answer(BUG | {"cvss": 9.8})], BLOCKS, 1),
    "title starts": ([answer({"title": "CRITICAL - mean crashes"})], BLOCKS, 1),
    "title ends": ([answer({"title": "mean crashes (critical)"})], BLOCKS, 1),
    "title's own word": ([answer({"title": "High-latency call in a critical path"})], FIXES, 1),
    "in the detail": ([answer(BUG | {"detail": "Severity: high. It crashes."})], BLOCKS, 1),
    "comments": ([CLEAN | {"comments": [{"body": "Crash", "severity": "high"}]}], BLOCKS, 1),
    "camel list": ([CLEAN | {"criticalIssues": [BUG]}], BLOCKS, 1),
    "required changes": ([CLEAN | {"required_changes": [BUG]}], BLOCKS, 1),
    "one in prose": ([CLEAN | {"critical_issue": "mean crashes on []"}], BLOCKS, 1),
    "none in prose": ([CLEAN | {"critical_issues": "None found."}], "approve", 1),
    "by file": ([answer({"summary": "app.py", "issues": [finding()]})], BLOCKS, 1),
    "prose beside": ([after("**Critical:** mean crashes."), answer(finding())], BLOCKS, 2),
    "prose beside, twice": ([after("Do not merge this: mean crashes.")], "incomplete", 2),
    "prose repeats it": ([after("**High:** mean crashes.", answer(finding()))], BLOCKS, 1),
    "harmless prose": ([after("Critical: none\nHigh: 0\n## Critical issues\nNone.")], "approve", 1),
    "an excuse beside": ([after("I was unable to read the files.")], "incomplete", 1),
    "a broken one beside": (
        [json.dumps(CLEAN) + '\n{"title": "Crash", "severity": "critical", "de'],
        "incomplete",
        2,
    ),
    "prose, tidied": (["It looks sound, with no critical issues.", CLEAN], "approve", 2),
    "prose, tidied away": (["mean crashes on []. Do not merge.", CLEAN], "incomplete", 2),
}


@pytest.mark.parametrize("kind", REPLIES)
def test_an_objection_counts_in_any_words(seat, models, kind):
    replies, verdict, calls = REPLIES[kind]

    try:
        findings = seat.ask(in_turn(*replies), Review).with_objection().findings
        is_serious = any(each.severity in ("critical", "high") for each in findings)
        meant = BLOCKS if is_serious else FIXES if findings else "approve"
    except SeatError:
        meant = "incomplete"

    assert (meant, len(models.requests)) == (verdict, calls)


@pytest.mark.parametrize(
    "kind",
    [
        "objects twice",
        "insists on a medium",
        "approves, unrated",
        "harmless prose",
        "prose, tidied away",
    ],
)
def test_the_verdict_follows_what_a_reply_meant(user, project, models, kind):
    replies, verdict, calls = REPLIES[kind]
    user.api_seat("only", in_turn(*replies))

    assert (user.review(project)["verdict"], len(models.requests)) == (verdict, calls)


def test_a_seat_may_say_that_it_could_not_review(user, project, models):
    user.council(only=CLEAN | {"conclusion": "could-not-review"})

    assert (user.review(project)["verdict"], len(models.requests)) == ("incomplete", 1)
    assert "could-not-review" in models.requests[0].text


UNREADABLE = {
    "### 1. mean crashes on an empty list (Critical)": "incomplete",
    "1. **High** - mean crashes on an empty list": "incomplete",
    "## Critical issues\n\n- mean crashes on an empty list": "incomplete",
    "| # | Level | Issue |\n|---|---|---|\n| 1 | High | mean crashes |": "incomplete",
    "mean crashes on an empty list.\n\nVerdict: REQUEST CHANGES": "incomplete",
    '{"conclusion": "request-changes", "summary": "mean cra': "incomplete",
    '{"summary": "Hm.", "findings": [{"title": "mean crashes", "detail": "If the': "incomplete",
    '{"summary": "Hm.", "findings": [{"title": "A typo", "severity": "low", "pa': "approve",
    "I cannot access the repository. In the diff:\n- Critical: mean crashes": "incomplete",
    "I cannot access the repository.": "approve",
    "## Critical issues\n\nNone found.\n\n**High-level:** it is sound.": "approve",
    'I must give "severity": "critical|high" and "approve|request-changes". Fine.': "approve",
}


@pytest.mark.parametrize("text", UNREADABLE, ids=range(len(UNREADABLE)))
def test_an_objection_is_seen_in_an_unreadable_reply(seat, text):
    seat.fails([{"text": text}], shape=Review)

    kept = seat.progress.unreadable
    call = Call(seat="local", stage=FIND, covers=[], state="failed", unreadable=kept)
    assert seems_to_object(call) == (UNREADABLE[text] == "incomplete")


@pytest.mark.parametrize("text", [text for text in UNREADABLE if text.startswith("I can")])
def test_the_others_do_not_approve_over_an_unreadable_objection(user, project, text):
    user.council(first=CLEAN, second=CLEAN)
    user.api_seat("third", [{"text": text}])

    assert user.review(project)["verdict"] == UNREADABLE[text]


@pytest.mark.parametrize(("text", "noted"), [("Critical: it crashes", True), ("Hm.", False)])
def test_a_resumed_run_says_that_an_unreadable_objection_was_not_repeated(
    user, project, text, noted
):
    user.council(first=CLEAN)
    user.api_seat("second", [{"text": text}])
    run_id = user.review(project)["run_id"]
    user.council(second=CLEAN)

    result = user.json("resume", run_id)

    assert (result["verdict"], "--raw" in "".join(result["notes"])) == ("approve", noted)


@pytest.mark.parametrize(("read", "verdict"), [("README", "incomplete"), ("a.f90", "approve")])
def test_code_in_a_rarer_language_has_to_be_opened_too(user, read, verdict):
    repo = user.repo("solver")
    repo.commit({"README": "A solver.\n", "a.f90": "end\n"})
    user.api_seat("only", [{"read": read}, {"answer": CLEAN}])

    assert user.review(repo, "all")["verdict"] == verdict


def blocking(result):
    return {row["id"] for row in result["rows"] if row["blocks"]}


def examiner(reply):
    text = reply if isinstance(reply, str) else json.dumps({"votes": [reply]})
    return lambda request: {"text": text} if is_ballot(request) else {"answer": CLEAN}


def test_a_confirmation_counts_however_it_is_spelled(user, project):
    names = ["F1: mean divides by zero", "### F2", "3", 4]
    confirmations = [*({"row": name, "vote": "confirm"} for name in names), "Confirmed"]
    others = ["uncertain", {"row": "F72", "vote": "confirm"}]
    user.council(first=faults(7))
    for name in ("second", "fourth"):
        user.api_seat(name, voter(CLEAN, "refute"))
    user.api_seat("third", row_voter(CLEAN, confirmations + others))

    assert blocking(user.review(project)) == {"F1", "F2", "F3", "F4", "F5"}


def test_a_refutation_needs_a_reason(user, project):
    reasons = [
        {},
        {"reason": "..."},
        {"reason": "I could not access the file, so I cannot confirm it."},
        {"explanation": "Its only caller checks for an empty list."},
    ]
    votes = [{"row": f"F{n}", "vote": "refute"} | said for n, said in enumerate(reasons, 1)]
    user.council(first=faults(4))
    user.api_seat("third", voter(CLEAN, "refute"))
    user.api_seat("second", examiner(json.dumps({"votes": votes})))

    assert blocking(user.review(project)) == {"F1", "F2", "F3"}


def block_alone(user, project):
    user.council(only=answer(finding()))
    user.review(project)


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("F1 is still there: an empty list crashes.", "incomplete"),
        (json.dumps(answer(finding())), "incomplete"),
        (json.dumps(CLEAN), "incomplete"),
        ({"row": "F1", "vote": "refute", "reason": "It is guarded now."}, "approve"),
    ],
    ids=["in prose", "as a finding", "with a review", "with a vote"],
)
def test_an_examiner_that_objects_without_a_ballot_closes_nothing(
    user, project, once, reply, verdict
):
    once(block_alone)
    project.write({"app.py": "def mean(values):\n    return sum(values) / float(len(values))\n"})
    user.api_seat("only", examiner(reply))

    assert user.review(project)["verdict"] == verdict


def refute_for_the_guard(user, project):
    project.commit({"report.py": "def report(values):\n    return mean(values) if values else 0\n"})
    user.council(first=answer(finding()))
    for name in ("second", "third"):
        user.api_seat(name, voter(CLEAN, "refute", "report() checks for an empty list."))
    assert user.review(project)["verdict"] == FIXES


@pytest.mark.parametrize(
    ("raisers", "vote", "verdict"),
    [(2, "unsure", BLOCKS), (1, "confirm", BLOCKS), (1, "unsure", BLOCKS), (1, "refute", FIXES)],
)
def test_a_refutation_does_not_outlive_the_guard_that_it_rested_on(
    user, project, once, raisers, vote, verdict
):
    once(refute_for_the_guard)
    project.commit({"report.py": "def report(values):\n    return mean(values)\n"})
    user.api_seat("second", voter(answer(finding()) if raisers == 2 else CLEAN, vote))

    assert user.review(project)["verdict"] == verdict


@pytest.mark.parametrize("other", ["mean divides by zero on an empty list", None])
def test_refuting_one_claim_of_a_row_does_not_end_another(user, project, models, other):
    other = other or "mean raises TypeError on an empty generator, not only on an empty list"
    user.council(first=answer(finding(severity="critical")), second=answer(finding(other)))
    for name in ("third", "fourth", "fifth"):
        user.api_seat(name, voter(CLEAN, "refute"))

    (row,) = user.review(project)["rows"]

    ballots = [request.text for request in models.requests if is_ballot(request)]
    assert (row["refuted"], [text.count(other) for text in ballots]) == (True, [1, 1, 1])


def test_a_quote_from_a_windows_1252_file_is_verified(user, project):
    project.commit({"menu.py": 'x = "café"\n'.encode("cp1252")})
    cited = (
        finding(word, path="menu.py", line=1, quote=f'x = "{word}"') for word in ("café", "tea")
    )
    user.council(only=answer(*cited))

    citations = {row["title"]: row["citation"] for row in user.review(project)["rows"]}

    assert citations == {"café": "verified", "tea": "false"}
