"""No lost finding, slip or non-review ends in an approval. Each fault has a case that approves."""

import json

import pytest

from rig.host import connect
from rig.user import answer, finding, is_ballot, voter

pytestmark = pytest.mark.usefixtures("in_process")

QUERY = 'return db.execute("SELECT * FROM users WHERE name = " + name)'
INJECTION = finding("SQL injection through name", severity="critical")
INJECTION |= {"path": "src/db.py", "line": 2, "quote": QUERY}
INVENTED = INJECTION | {"path": "ghost.py", "line": 999, "quote": "launch(missiles)"}
CUT_OFF = json.dumps(answer(INJECTION))[:-30]


@pytest.fixture(autouse=True)
def query(project):
    project.commit({"src/db.py": f"def find(db, name):\n    {QUERY}\n"})


def asked(models, seat, ballots):
    return [r.text for r in models.requests if r.script == seat and is_ballot(r) == ballots]


def test_a_slip_in_a_citation_is_corrected_and_the_row_blocks(user, project):
    slips = [
        *(
            {"path": p}
            for p in ("/src/db.py", "app/src/db.py", "src\\db.py", "SRC/DB.py", "app.py")
        ),
        *({"path": p} for p in ("project/src/./db.py", "src/db.py::find", "lib/db.py", "ghost.py")),
        {"quote": QUERY.replace('"', "'")},
        {"quote": f"{QUERY};"},
        {"quote": QUERY.replace("users", "user")},
        {"quote": QUERY.replace('"', '\\"')},
        {"quote": "\n" * 40_000 + QUERY, "detail": "\n" * 40_000},
    ]
    user.council(only=answer(*(INJECTION | s | {"title": f"Bug {n}"} for n, s in enumerate(slips))))

    rows = user.review(project)["rows"]

    places = [(row["path"], row["line"], row["blocks"]) for row in rows]
    assert places == [("src/db.py", 2, True)] * len(slips)


@pytest.mark.parametrize(
    ("vote", "verdict"), [("confirm", "request-changes"), ("refute", "approve")]
)
def test_a_false_citation_is_put_to_an_examiner(user, project, vote, verdict):
    user.api_seat("first", voter(answer(INVENTED), vote))
    user.api_seat("second", voter(answer(), vote))

    result = user.review(project)

    (row,) = result["rows"]
    assert (result["verdict"], row["citation"], row["unverified"]) == (verdict, "false", False)


def test_two_findings_of_one_answer_never_share_a_row(user, project, models):
    wide = INJECTION | {"title": "The query on name selects every column", "severity": "low"}
    reworded = INJECTION | {"title": "SQL injection through the name argument", "severity": "low"}
    user.council(first=answer(wide, INJECTION, reworded), second=answer())

    result = user.review(project)

    assert [len(row["members"]) for row in result["rows"]] == [1, 1, 1]
    assert result["verdict"] == "request-changes"
    assert INJECTION["title"] in asked(models, "second", ballots=True)[0]


@pytest.mark.parametrize("quote", [QUERY, "eval(request.args)"])
def test_an_examiner_gets_the_words_that_make_a_row_serious(user, project, models, quote):
    mild = INJECTION | {"severity": "low", "detail": "MILD-WORDS, and name is not escaped."}
    user.api_seat("first", voter(answer(mild), "refute"))
    user.council(second=answer(INJECTION | {"quote": quote, "detail": "SERIOUS-WORDS"}))
    user.api_seat("third", voter(answer(), "refute"))

    result = user.review(project)

    (prompt,) = asked(models, "third", ballots=True)
    assert "SERIOUS-WORDS" in prompt
    assert "MILD-WORDS" not in prompt
    assert result["verdict"] == "request-changes"


def test_a_dismissal_hides_no_other_bug_on_its_line(user, project):
    def about(noun):
        detail = (
            f"A caller can send any {noun}, and the gateway then pays out the wrong sum unseen."
        )
        return finding(f"The {noun} is not validated before the refund", detail=detail)

    user.council(only=answer(about("currency")))
    run_id = user.review(project)["run_id"]
    user.quorum("resolve", run_id, "F1", "--dismiss", "--reason", "We take only euros.")
    for noun, verdict in [("currency", "approve"), ("amount", "request-changes")]:
        user.council(only=answer(about(noun)))

        result = user.review(project, "--fresh")

        (row,) = result["rows"]
        assert result["verdict"] == verdict
        assert (row["resembles"] or row["dismissed"])["reason"] == "We take only euros."
        shown = user.quorum("show", result["run_id"]).stdout
        assert "We take only euros." in " ".join(shown.split())


def test_the_findings_of_a_seat_that_could_not_review_still_count(user, project, models):
    user.council(first=answer(), second=answer())
    user.council(third=answer(INJECTION) | {"conclusion": "could-not-review"})

    result = user.review(project)

    third = next(seat for seat in result["seats"] if seat["name"] == "third")
    assert (result["verdict"], third["error"]["code"]) == ("request-changes", "unread")


@pytest.mark.anyio
async def test_an_unreadable_reply_is_kept_behind_the_gate(user, project):
    token = "ghp_" + "aB3dE6gH9j" * 4
    user.council(first=answer(), second=answer())
    async with connect(user) as host:
        for text, verdict in [("Looks fine", "approve"), (CUT_OFF, "incomplete")]:
            user.api_seat("third", [{"text": f"RAW-WORDS {token} {text}"}])
            run_id = await host.start(project)
            report = await host.report(run_id)
            assert report.startswith(f"# {verdict}: 2 of 3 seats answered · 1 reply unreadable")
            assert "RAW-WORDS" not in report
        assert user.quorum("show", run_id, "--raw").returncode == 2
        await host.call("q_resolve", run_id=run_id, decisions=[])

    raw = user.quorum("show", run_id, "--raw").stdout
    assert ("RAW-WORDS" in raw, token in raw) == (True, False)


@pytest.mark.parametrize(
    ("reads", "opened", "verdict"),
    [(["README.md"], 0, "incomplete"), (["app.py", "src/db.py"], 2, "approve")],
)
def test_a_whole_project_is_approved_only_once_its_code_was_opened(
    user, project, reads, opened, verdict
):
    user.api_seat("only", [*({"read": path} for path in reads), {"answer": answer()}])

    result = user.review(project, "all")

    assert (result["verdict"], result["receipt"]["source_files_opened"]) == (verdict, opened)
    first_line = user.quorum("show", result["run_id"]).stdout.splitlines()[0]
    assert f"{opened} of 2 source files opened" in first_line


def test_opposite_plans_differ(user, project):
    def plan(*titles):
        detail = "It is already deployed, the team knows how to run it, and reads stay quick."
        return answer(*({"title": title, "detail": detail} for title in titles))

    same = "Hash each token before it is stored"
    user.council(
        first=plan("Store the session cache in Redis", "Keep the legacy export endpoint", same),
        second=plan(
            "Store the session cache in Postgres", "Remove the legacy export endpoint", same
        ),
    )

    rows = user.json("q-plan", "Add sessions", cwd=project.path)["rows"]

    assert [row["title"] for row in rows if len(row["raised_by"]) > 1] == [same]


@pytest.mark.anyio
async def test_a_seat_that_names_itself_stays_anonymous(user, project):
    project.commit({"CLAUDE.md": "Claude reads this file.\n"})
    said = "I'm a reviewer, made by Anthropic. My name is Claude. CLAUDE.md is sound."
    user.council(first=answer(summary=said))
    async with connect(user) as host:
        report = await host.report(await host.start(project))

    assert "Anthropic" not in report
    assert "is Claude" not in report
    assert "CLAUDE.md is sound" in report


def test_the_grace_period_ends_the_only_examiner(user, project):
    user.council(raiser=answer(INJECTION))
    user.api_seat("slow", lambda r: {"stall": True} if is_ballot(r) else {"answer": answer()})

    result = user.review(project, "--grace", "0.2")

    assert result["verdict"] == "request-changes"
    assert [seat["error"]["code"] for seat in result["seats"] if seat["error"]] == ["late"]


def test_a_change_that_commits_a_secret_gets_a_row(user, project, models):
    token = "ghp_" + "aB3dE6gH9j" * 4
    project.commit({".env": "A=1\n", "ci.py": f"import os\nkey = '{token}'\n"})
    user.council(first=answer(finding(severity="medium")), second=answer())
    first = user.review(project, "--extended")
    for row in first["rows"][:2]:
        user.quorum("resolve", first["run_id"], row["id"], "--dismiss", "--reason", "A dummy.")
    dismissed = user.review(project, "--extended")

    assert (first["verdict"], dismissed["verdict"]) == ("request-changes", "approve-with-fixes")
    assert "an access token" not in models.sent()
    for result, counts in [(first, True), (dismissed, False)]:
        rows = [row for row in result["rows"] if row["raised_by"] == ["quorum"]]
        own = {(row["path"], row["line"], row["counts"]) for row in rows}
        assert own == {(".env", None, counts), ("ci.py", 2, counts)}
        assert token not in json.dumps(result)
        for format_name in ("terminal", "markdown", "html"):
            assert "ci.py" in user.quorum("show", result["run_id"], "--format", format_name).stdout
