from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quorum.core.projects.project import Project
from quorum.core.replies.answers import SEVERITIES
from quorum.council.options import RunOptions
from quorum.council.records import Call, Run, RunSpec
from quorum.council.rows.matrix import CastVote, Matrix, Member, Row
from quorum.council.verdict import decide
from quorum.material.model import Material, Receipt
from quorum.seats.model import Seat
from rig.user import answer, finding, voter

SEATS = ["a", "b", "c", "d"]
members = st.builds(
    Member,
    title=st.just("A bug"),
    severity=st.sampled_from([None, *SEVERITIES]),
    seat=st.sampled_from(SEATS),
    citation=st.sampled_from(["verified", "false"]),
    out_of_scope=st.booleans(),
)
votes = st.builds(CastVote, seat=st.sampled_from(SEATS), round=st.just(2), reason=st.just(""))
rows = st.builds(
    Row,
    id=st.just("F1"),
    blocks=st.booleans(),
    members=st.lists(members, min_size=1),
    votes=st.lists(votes, max_size=3),
)


@st.composite
def runs(draw):
    names, part_count = SEATS[: draw(st.integers(1, 4))], draw(st.integers(0, 3))
    pieces = {name: [draw(st.integers(1, 2)) for _ in range(part_count)] for name in names}
    outcomes = st.sampled_from(["answered"] * 4 + ["failed", "late", "capped", "stopped"])
    calls = [
        Call(
            seat=name,
            stage="find",
            covers=[f"{part + 1}.{piece + 1}"],
            state=(state := draw(outcomes)),
            reply=answer() if state == "answered" else None,
            findings_cut=draw(st.sampled_from([0] * 20 + [1])),
        )
        for name in names
        for part, count in enumerate(pieces[name])
        for piece in range(count)
    ]
    receipt = {"base": None, "head": None, "digest": "", "files": [], "omitted": [], "target": ""}
    material = Material(
        project=Project(root=Path("/project"), key="", is_git=True),
        receipt=Receipt(**receipt, redactions=0, complete=draw(st.booleans())),
        part_count=part_count,
        whole_project=False,
        empty=False,
        see_it="",
    )
    minimum = draw(st.none() | st.integers(1, 4))
    spec = RunSpec(
        options=RunOptions(workflow="review", cwd=Path("/project"), min_seats=minimum),
        material=material,
        seats=[Seat(name=name, adapter="api") for name in names],
        stances={},
        pieces=pieces,
    )
    state = draw(st.sampled_from(["done", "done", "interrupted", "cancelled"]))
    matrix = Matrix(rows=draw(st.lists(rows, max_size=2)))
    return Run(id="", created_at=0, state=state, gate="open", spec=spec, calls=calls, matrix=matrix)


@given(runs())
def test_an_approval_takes_a_quorum_on_every_part_full_coverage_and_no_blocking_row(run):
    spec = run.spec
    needed = spec.options.min_seats or min(2, len(spec.seats))
    missed = {(c.seat, c.covers[0].split(".")[0]) for c in run.calls if c.state != "answered"}
    quorum = all(
        sum((seat.name, str(part + 1)) not in missed for seat in spec.seats) >= needed
        for part in range(spec.part_count)
    )
    whole = spec.material.receipt.complete and run.state == "done"
    clean = not any(c.findings_cut for c in run.calls) and not any(
        r.blocks for r in run.matrix.rows
    )

    assert decide(run).startswith("approve") is bool(quorum and whole and clean)


@pytest.mark.parametrize(
    ("said", "verdict", "code"),
    [
        (answer(), "approve", 0),
        (answer(finding(severity=None)), "approve-with-fixes", 0),
        (answer(finding(severity="critical")), "request-changes", 1),
    ],
)
def test_the_exit_code_follows_the_verdict(user, project, said, verdict, code):
    user.council(first=said, second=said)

    done = user.quorum("q-review", cwd=project.path)

    assert (done.stdout.split(":")[0], done.returncode) == (verdict, code)


@pytest.mark.usefixtures("in_process")
def test_an_empty_change_calls_no_seat(user, project, models):
    user.council(first=answer(), second=answer())

    done = user.quorum("q-review", "working", cwd=project.path)

    assert (done.stdout.split(":")[0], done.returncode) == ("nothing-to-review", 0)
    assert not models.requests


@pytest.mark.usefixtures("in_process")
def test_a_change_of_which_nothing_can_be_sent_is_not_approved(user, project, models):
    user.council(first=answer(), second=answer())
    project.write({"app.min.js": "run()\n"})

    assert user.review(project, "working")["verdict"] == "request-changes"
    assert not models.requests


@pytest.mark.usefixtures("in_process")
def test_seats_that_give_no_answer_are_named_and_the_rest_go_on(user, project):
    faults = {
        "denied": ({"status": 401}, "auth"),
        "silent": ({"text": ""}, "empty"),
        "sorry": ({"text": "I'm sorry, I can't help with that."}, "refused"),
        "cut": ({"text": '{"summary": "Fine", "findings": [{"ti'}, "malformed"),
    }
    for name, (step, _) in faults.items():
        user.api_seat(name, [step])
    user.council(sound=answer())

    result = user.review(project)

    errors = {seat["name"]: seat["error"] for seat in result["seats"] if not seat["label"]}
    assert {name: error["code"] for name, error in errors.items()} == {
        name: code for name, (_, code) in faults.items()
    }
    assert all(error["cause"] and error["remedy"] for error in errors.values())
    assert result["verdict"] == "incomplete"
    enough = user.review(project, "--agent", "sound", "--agent", "denied", "--min-seats", "1")
    assert enough["verdict"] == "approve"


@pytest.mark.usefixtures("in_process")
def test_a_seat_that_never_answers_times_out(user, project):
    user.api_seat("stalled", [{"stall": True}])

    result = user.review(project, "--timeout", "0.5")

    assert (result["verdict"], result["seats"][0]["error"]["code"]) == ("incomplete", "timeout")


def big_change(project):
    filler = "".join(f"value_{number} = 1  # {'padding ' * 10}\n" for number in range(75))
    project.commit(
        {f"m{number:02}.py": f"name = 'FILE{number:02}'\n{filler}" for number in range(30)}
    )


@pytest.mark.usefixtures("in_process")
def test_every_file_of_a_large_change_reaches_every_seat(user, project, models):
    big_change(project)
    bug = finding("The last file is misnamed", path="m29.py", line=1, quote="FILE29")

    def reader(request):
        return voter(answer(*[bug] * ("FILE29" in request.text)))(request)

    user.council(large=answer(), small=answer())
    assert user.review(project, "--max-parts", "1")["verdict"] == "incomplete"
    user.models.requests.clear()
    user.api_seat("large", reader)
    user.api_seat("small", reader, context_tokens=32_000)

    result = user.review(project, "--fresh")

    assert (result["verdict"], result["receipt"]["parts"]) == ("request-changes", 2)
    assert result["rows"][0]["raised_by"] == ["A", "B"]
    for seat in ("large", "small"):
        assert all(f"FILE{number:02}" in models.sent(seat) for number in range(30))
    assert max(len(r.text) for r in models.requests if r.script == "small") < 32_000 * 2


@pytest.mark.usefixtures("in_process")
def test_a_part_that_too_few_answered_is_not_approved(user, project):
    big_change(project)
    user.council(first=answer())
    user.api_seat(
        "second", lambda r: {"status": 401} if "FILE29" in r.text else {"answer": answer()}
    )

    result = user.review(project)

    assert result["verdict"] == "incomplete"
    assert sorted(seat["state"] for seat in result["seats"]) == ["answered", "partial"]


@pytest.mark.parametrize(("count", "verdict"), [(200, "approve-with-fixes"), (201, "incomplete")])
@pytest.mark.usefixtures("in_process")
def test_findings_past_the_limit_make_the_coverage_incomplete(user, project, count, verdict):
    user.council(only=answer(*[finding(f"Nit {n}", severity="low") for n in range(count)]))

    assert user.review(project)["verdict"] == verdict
