"""Scripted seats write the proofs, and the real sandbox runs them."""

import json
import re
from itertools import product

import pytest

from quorum.council.view.result import Result
from quorum.publish import text
from rig.clis import command_seat
from rig.council import faults, row_voter
from rig.host import connect
from rig.user import BUGGY_APP, CLEAN_APP, answer, finding, is_ballot, voter

pytestmark = [pytest.mark.needs("sandbox"), pytest.mark.usefixtures("in_process")]

SEES_IT = """
import sys, app
try:
    print("mean([]) gave", app.mean([]))
except ZeroDivisionError:
    print("mean([]) " + "raised")
    sys.exit(10)
"""
FIX = {"app.py": BUGGY_APP.replace("len(values)", "(len(values) or 1)")}


def is_proof(request):
    return '\\"proofs\\"' in request.text


def prover(*scripts, vote="unsure", said=None, path="proof_f1.py"):
    """Raises the usual finding, and proves it with the first script, and later the last."""
    otherwise = voter(said or answer(finding()), vote)

    def script(request):
        if not is_proof(request):
            return otherwise(request)
        content = scripts[-1 if "did not work" in request.text else 0]
        rows = re.findall(r"### (F\d+)", request.text)
        written = {"path": path, "content": content, "command": ["python3", path]}
        return {"answer": {"proofs": [written | {"row": row} for row in rows]}}

    return script


def row_prover(*provers, votes=()):
    """Raises one finding for each of these scripts, which then writes the proof of that row."""
    otherwise = row_voter(faults(len(provers)), votes or ["unsure"] * len(provers))

    def script(request):
        if not is_proof(request):
            return otherwise(request)
        offers = {f"F{n}": each(request)["answer"]["proofs"] for n, each in enumerate(provers, 1)}
        own = [proof for row, offer in offers.items() for proof in offer if proof["row"] == row]
        return {"answer": {"proofs": own}}

    return script


def by_row(prompt):
    return dict(re.findall(r"### (F\d+)(.*?)(?=### F|$)", prompt))


def statuses(result):
    return {row["id"]: row["proof"]["status"] for row in result["rows"]}


def ballots(models):
    return {request.script: request.text for request in models.requests if is_ballot(request)}


def test_each_status(user, project, models):
    cases = {
        "F1": ("regression", prover(SEES_IT)),
        "F2": ("shown", prover("raise SystemExit(10)")),
        "F3": ("not-shown", prover("print('all is well')")),
        "F4": ("broken", prover("import absent")),
        "F5": ("regression", prover("import absent", SEES_IT)),
    }
    user.api_seat("first", row_prover(*(script for _, script in cases.values())))
    user.council(second=answer())
    before = project.fingerprint()

    result = user.review(project, "--prove")

    assert (result["verdict"], [row["blocks"] for row in result["rows"]]) == (
        "request-changes",
        [True] * 5,
    )
    assert statuses(result) == {row: status for row, (status, _) in cases.items()}
    first, again = (request.text for request in models.requests if is_proof(request))
    assert "No module named" not in first
    sent_back = {row: "No module named" in said for row, said in by_row(again).items()}
    assert sent_back == {"F4": True, "F5": True}
    assert by_row(ballots(models)["first"]).keys() == {"F3"}
    examined = by_row(ballots(models)["second"])
    for row, (status, _) in cases.items():
        assert ("Proof script" in examined[row]) == (status != "broken")
        assert ("mean([]) raised" in examined[row]) == (status == "regression")
    assert project.fingerprint() == before


def test_a_proof_is_evidence_and_votes_decide(user, project):
    cases = [
        (SEES_IT, "unsure", "refute", "unsure", True),
        (SEES_IT, "unsure", "refute", "refute", False),
        ("pass", "refute", "unsure", "unsure", False),
        ("pass", "confirm", "unsure", "unsure", True),
    ]
    scripts, first, second, third, blocks = zip(*cases, strict=True)
    user.api_seat("first", row_prover(*map(prover, scripts), votes=first))
    user.api_seat("second", row_voter(answer(), second))
    user.api_seat("third", row_voter(answer(), third))

    rows = user.review(project, "--prove")["rows"]

    assert tuple(row["blocks"] for row in sorted(rows, key=lambda row: row["id"])) == blocks


def test_a_proof_must_be_a_new_file_inside_the_copy(user, project):
    paths = ["app.py", "../outside.py", "/tmp/outside.py"]
    user.api_seat("first", row_prover(*(prover("raise SystemExit(10)", path=p) for p in paths)))

    proofs = [row["proof"] for row in user.review(project, "--prove")["rows"]]

    assert [(each["status"], each["head"]["exit_code"]) for each in proofs] == [
        ("broken", None)
    ] * 3


def test_another_raiser_proves_the_row_of_a_program_that_only_reviews(user, project, models):
    command_seat(user, "a-program", f"print({json.dumps(answer(finding()))!r})")
    for name in ("first", "second"):
        user.api_seat(name, prover(SEES_IT))

    result = user.review(project, "--prove")

    assert result["rows"][0]["proof"]["status"] == "regression"
    assert [request.script for request in models.requests if is_proof(request)] == ["first"]
    (error,) = [seat["error"] for seat in result["seats"] if seat["error"]]
    assert "when asked for proofs" in error["cause"]
    assert error["remedy"] == "Have the seat's program print the JSON that its prompt asks for"


def test_a_proof_that_is_stopped_is_broken_and_the_review_goes_on(user, project):
    user.api_seat("first", prover("while True: print('x' * 999)"))

    result = user.review(project, "--prove")

    proof = result["rows"][0]["proof"]
    assert (result["verdict"], proof["status"]) == ("request-changes", "broken")
    assert proof["head"]["ending"].startswith("printed more than")


def test_a_proof_sees_no_committed_secret_on_the_head_or_on_the_base(user):
    token, repo = "ghp_" + "a1B2c3" * 6, user.repo()
    repo.commit({"app.py": CLEAN_APP, ".env": "PASSWORD=x\n", "config.py": f"KEY = '{token}'\n"})
    repo.git("switch", "--quiet", "--create", "topic")
    repo.commit({"app.py": BUGGY_APP})
    # It prints only what it found, since the masking of its output would hide a token.
    looking = "print(os.path.exists('.env'), 'a1B2c3a1' in config.KEY, os.path.exists('app.py'))"
    user.api_seat("first", prover(f"import os, config\n{looking}\nraise SystemExit(10)"))

    proof = user.review(repo, "--prove")["rows"][0]["proof"]

    assert proof["head"]["output"] == proof["base"]["output"] == "False False True"


def test_setup_runs_only_on_a_base_and_a_review_without_one_says_so(user, project):
    setup = "grep -q max app.py && mkdir node_modules && touch node_modules/made"
    user.configure(projects={str(project.path): {"environment": {"setup": setup}}})
    user.api_seat("first", prover(f"open('node_modules/made'){SEES_IT}"))

    change, whole = (user.review(project, *more, "--prove") for more in ([], ["all", "--fresh"]))

    assert (change["rows"][0]["proof"]["status"], change["notes"]) == ("regression", [])
    assert whole["rows"][0]["proof"]["status"] == "broken"
    assert ["runs only on a change's base" in note for note in whole["notes"]] == [True]


def test_nothing_is_asked_or_run_unless_proofs_are_on(user, project, models):
    user.configure(projects={str(project.path): {"environment": {"setup": "exit 1"}}})
    user.api_seat("first", prover(SEES_IT))

    result = user.review(project)

    assert (result["rows"][0]["proof"], result["notes"], len(models.requests)) == (None, [], 1)
    assert not (user.home / ".cache/code-quorum/environments").exists()


def prove(user, project):
    user.api_seat("first", prover(SEES_IT))
    user.council(second=answer())
    user.review(project, "--prove")


@pytest.mark.parametrize(
    ("edit", "vote", "verdict", "examined"),
    [
        ({"app.py": BUGGY_APP.replace("return", "return 0.0 +")}, "refute", "request-changes", 0),
        (FIX, "refute", "approve", 2),
        (FIX, "unsure", "request-changes", 2),
        (FIX, "confirm", "request-changes", 2),
    ],
)
def test_the_next_review_runs_the_proof_again(
    user, project, models, once, edit, vote, verdict, examined
):
    once(prove)
    project.commit(edit)
    for seat in ("first", "second"):
        user.api_seat(seat, voter(answer(), vote))

    result = user.review(project, "--prove")

    assert (result["verdict"], len(ballots(models))) == (verdict, examined)
    assert all("suit only the script" in prompt for prompt in ballots(models).values())
    assert [row["outcome"] for row in result["no_longer_raised"]] == ["fixed"] * (
        verdict == "approve"
    )
    assert not any(map(is_proof, models.requests))


def prove_by_chance(user, project):
    flaky = "raise SystemExit(0 if 'More' in open('README.md').read() else 10)"
    user.api_seat("first", prover(flaky))
    user.council(second=answer())
    user.review(project, "--prove")


@pytest.mark.parametrize(
    ("vote", "verdict"), [("unsure", "request-changes"), ("refute", "approve")]
)
def test_a_flaky_proof_closes_no_row_by_itself(user, project, once, vote, verdict):
    once(prove_by_chance)
    project.commit({"README.md": "More.\n"})
    for seat in ("first", "second"):
        user.api_seat(seat, voter(answer(), vote))

    assert user.review(project, "--prove")["verdict"] == verdict


def test_a_proof_outlasts_an_edit_that_keeps_it_from_running(user, project, once):
    once(prove)
    user.api_seat("first", voter(answer()))

    project.commit({"app.py": f"import absent\n{BUGGY_APP}"})
    (broken,) = user.review(project, "--prove")["rows"]
    project.commit({"app.py": f"import os\n{BUGGY_APP}"})
    (again,) = user.review(project, "--prove")["rows"]

    assert (broken["proof"]["status"], again["proof"]["status"]) == ("broken", "regression")


def test_a_broken_proof_runs_again_at_no_cost_once_the_environment_is_fixed(user, project, models):
    user.api_seat("first", prover(f"import os; os.environ['APP_ENV']{SEES_IT}"))
    broken = user.review(project, "--prove")
    user.configure(projects={str(project.path): {"environment": {"env": {"APP_ENV": "test"}}}})
    models.requests.clear()

    again = user.review(project, "--prove")

    assert (statuses(broken), statuses(again)) == ({"F1": "broken"}, {"F1": "regression"})
    assert models.requests == []


def test_a_capped_run_resumes_with_its_proof_and_the_scoreboard_counts_it(user, project, models):
    user.env["GATEWAY_KEY"] = "dummy"
    script = prover(SEES_IT)
    user.api_seat("first", lambda r: script(r) | {"cost": 1}, api_key_env="GATEWAY_KEY")
    capped = user.review(project, "--prove", "--max-cost", "0.5")

    resumed = user.json("resume", capped["run_id"])
    repeated = user.review(project, "--prove")

    assert (capped["state"], capped["rows"][0]["proof"]) == ("interrupted", None)
    assert resumed["rows"][0]["proof"] == repeated["rows"][0]["proof"] != None  # noqa: E711
    assert len(models.requests) == 2
    assert [(each["proved"], each["unshown"]) for each in user.json("scoreboard")] == [(1, 0)]
    assert re.search(r"PROVED +UNSHOWN.*\n.* 1 +0 ", user.quorum("scoreboard").stdout)


def test_every_format_shows_the_proof_masked_and_inert(user, project):
    token = "ghp_" + "a1B2c3" * 6
    printing = f"print('\\x1b[2J', '{token[:3]}' + '{token[3:]}', '\\n::error::x')\n"
    script = f"{printing}# {token}\n" + "# filler\n" * 50 + SEES_IT + "# the last line"
    user.api_seat("first", prover(script))
    run_id = user.review(project, "--prove")["run_id"]

    for name, row in [*product(("terminal", "markdown"), ([], ["--row", "F1"])), ("html", [])]:
        shown = user.quorum("show", run_id, "--full", "--format", name, *row).stdout
        assert all(said in shown for said in ("proof: regression", "# filler", "mean([]) raised"))
        assert ("# the last line" in shown) == bool(row or name == "html") != ("is cut" in shown)
        assert token not in shown
        assert not re.search(r"\x1b|^\s*::", shown, re.MULTILINE)
    sarif = json.loads(user.quorum("show", run_id, "--format", "sarif").stdout)
    assert sarif["runs"][0]["results"][0]["properties"]["proof"] == "regression"
    result = Result.model_validate(user.json("show", run_id))
    assert token not in result.model_dump_json()
    for comment in (text.inline(result, result.rows[0]), text.in_brief(result, result.rows[0])):
        assert ("proof: regression" in comment, "mean([]) raised" in comment) == (True, False)


@pytest.mark.anyio
async def test_a_host_gets_proofs_only_where_the_user_has_turned_them_on(user, project, models):
    expected = ("regression", "shown", "not-shown", "broken")
    scripts = (SEES_IT, "raise SystemExit(10)", "pass", "1 / 0")
    user.api_seat("first", row_prover(*map(prover, scripts)))
    async with connect(user) as host:
        started = await host.client.call_tool(
            "q_start", {"workflow": "review", "cwd": str(project.path), "prove": True}
        )
        if not started.is_error:
            await host.report(json.loads(started.content[0].text)["run_id"])
        assert not any(map(is_proof, models.requests))
        user.configure(defaults={"prove": True})
        run_id = await host.start(project, fresh=True)
        assert user.json("show", run_id)["rows"] == []
        report = await host.report(run_id)

    assert all(f"proof: {status}" in report for status in expected)
    assert sorted(statuses(user.json("show", run_id)).values()) == sorted(expected)


def test_only_the_ten_most_serious_rows_get_a_proof(user, project):
    severities = ["low", *["medium"] * 10, "low"]
    found = [finding(f"Fault {n}", severity=severity) for n, severity in enumerate(severities)]
    # These proofs are refused, which spares ten runs of the sandbox.
    user.api_seat("first", prover("pass", path="app.py", said=answer(*found)))

    rows = user.review(project, "--prove")["rows"]

    assert len(rows) == 12
    assert [row["severity"] for row in rows if row["proof"]] == ["medium"] * 10
