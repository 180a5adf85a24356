import pytest

from rig.host import connect
from rig.user import BUGGY_APP, answer, finding, voter

pytestmark = pytest.mark.usefixtures("in_process")

REASON = "Callers never pass an EMPTY-LIST."


def seats_say(user, *findings, vote="unsure"):
    for name in ("first", "second"):
        user.api_seat(name, voter(answer(*findings), vote))


def dismiss(user, project):
    seats_say(user, finding())
    run_id = user.review(project)["run_id"]
    assert user.quorum("resolve", run_id, "f1", "--dismiss", "--reason", REASON).returncode == 0
    return run_id


@pytest.fixture
def dismissed(once):
    """The id of a run whose blocking row a person has dismissed."""
    return once(dismiss)


def test_a_dismissal_follows_moved_code_and_light_rewording_into_any_worktree(
    user, project, dismissed
):
    other = user.home / "Code/other"
    project.git("worktree", "add", "--quiet", "-b", "other", str(other))
    (other / "app.py").write_text("# A comment.\n" * 10 + BUGGY_APP)
    seats_say(
        user, finding("Division by zero in mean when the list is empty", line=12), vote="refute"
    )

    result = user.json("q-review", cwd=other)

    (row,) = result["rows"]
    assert row["dismissed"] == {"by": "person", "reason": REASON, "run_id": dismissed, "row": "F1"}
    assert (result["verdict"], row["blocks"]) == ("approve", False)
    assert REASON in user.quorum("show", result["run_id"], "--format", "markdown").stdout
    assert user.json("show", dismissed)["verdict"] == "request-changes"


@pytest.mark.parametrize(
    ("code", "raised"),
    [
        (BUGGY_APP.replace("len(values)", "len(values) * 2"), finding()),
        (BUGGY_APP, finding(severity="critical")),
        (BUGGY_APP, finding("mean exhausts a generator before len is taken")),
        (BUGGY_APP + BUGGY_APP.replace("mean", "other"), finding(line=4)),
    ],
    ids=["edited", "graver", "another bug", "a copy of the line"],
)
def test_the_row_returns_when_in_doubt(user, project, dismissed, code, raised):
    project.write({"app.py": code})
    seats_say(user, raised)

    result = user.review(project, "--fresh")

    assert (result["verdict"], result["rows"][0]["dismissed"]) == ("request-changes", None)


def test_a_dismissal_stays_in_its_repository(user, dismissed):
    other = user.repo("other")
    other.write({"app.py": BUGGY_APP})

    assert user.review(other)["verdict"] == "request-changes"


def dismiss_and_prune(user, project):
    dismiss(user, project)
    user.quorum("prune", "--keep", "0")
    return user.review(project)


@pytest.mark.parametrize("ending", ["--undo", "--accept"])
def test_a_dismissal_outlives_pruning_and_can_be_ended_from_a_later_run(
    user, project, once, ending
):
    later = once(dismiss_and_prune)
    assert later["verdict"] == "approve"

    assert user.quorum("resolve", later["run_id"], "F1", ending).returncode == 0

    assert user.review(project)["verdict"] == "request-changes"
    assert user.json("show", later["run_id"])["verdict"] == "approve"


@pytest.mark.anyio
async def test_a_host_cannot_acquit_itself(user, project):
    nit = finding("The heading is vague", severity="low", path="README.md", line=1, quote="# Stat")
    seats_say(user, finding(), nit)
    decisions = [{"row": row, "decision": "dismiss", "reason": REASON} for row in ("F1", "F2")]
    async with connect(user) as host:
        await host.report(run_id := await host.start(project))
        reply = await host.call("q_resolve", run_id=run_id, decisions=decisions)

    assert f"quorum resolve {run_id} F1 --dismiss" in reply
    serious, slight = user.review(project)["rows"]
    assert (serious["blocks"], slight["dismissed"]["by"]) == (True, "host")

    user.quorum("resolve", run_id, "F1", "--dismiss")

    confirmed = user.review(project)
    assert confirmed["verdict"] == "approve"
    assert confirmed["rows"][0]["dismissed"]["reason"] == REASON


def test_a_bad_decision_is_refused(user, dismissed):
    for arguments, expected in [
        (["F2", "--accept"], "no row 'F2'"),
        (["F1"], "--accept, --dismiss or --undo"),
        (["F1", "--undo"], None),
        (["F1", "--undo"], "no decision to undo"),
        (["F1", "--dismiss"], "has no reason"),
    ]:
        done = user.quorum("resolve", dismissed, *arguments)
        assert done.returncode == (2 if expected else 0)
        assert (expected or "") in done.stderr


def test_a_second_review_says_what_is_new_still_open_and_gone(user, project):
    fixed = finding("Vague heading", severity="low", path="README.md", line=1, quote="# Statistics")
    seats_say(user, finding(), fixed)
    earlier = user.review(project)
    project.commit({"app.py": "\n" * 30 + BUGGY_APP, "db.py": "run(query % name)\n"})
    project.commit({"README.md": "# The mean of a list\n"})
    added = finding("SQL injection through name", path="db.py", line=1, quote="query % name")
    seats_say(user, finding(line=32), added)

    later = user.review(project)

    assert [row["status"] for row in earlier["rows"]] == [None, None]
    assert {row["path"]: row["status"] for row in later["rows"]} == {
        "app.py": "still-open",
        "db.py": "new",
    }
    assert later["previous_run"] == earlier["run_id"]
    assert [row["title"] for row in later["no_longer_raised"]] == [fixed["title"]]


def test_a_review_of_other_files_does_not_call_a_row_gone(user, project):
    seats_say(user, finding())
    user.review(project)
    project.write({"README.md": "# Other work\n"})
    seats_say(user)
    assert user.review(project, "working")["no_longer_raised"] == []
    seats_say(user, finding())
    assert user.review(project)["rows"][0]["status"] == "still-open"


@pytest.mark.anyio
async def test_a_hosts_dismissal_does_not_outrank_a_persons_acceptance(user, project):
    seats_say(user, finding(severity="medium"))
    user.quorum("resolve", user.review(project)["run_id"], "F1", "--accept")
    async with connect(user) as host:
        await host.report(run_id := await host.start(project))
        dismissal = {"row": "F1", "decision": "dismiss", "reason": REASON}
        await host.call("q_resolve", run_id=run_id, decisions=[dismissal])

    assert user.review(project)["rows"][0]["dismissed"] is None


def test_a_dismissal_without_a_quote_holds_only_on_the_same_material(user, project):
    seats_say(user, finding(path=None, line=None, quote=None))
    user.quorum("resolve", user.review(project)["run_id"], "F1", "--dismiss", "--reason", REASON)
    assert user.review(project)["verdict"] == "approve"
    project.commit({"README.md": "# Changed\n"})

    assert user.review(project)["verdict"] == "request-changes"
