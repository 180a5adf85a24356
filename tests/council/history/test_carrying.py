"""The second review remembers the first."""

import json

import pytest

from rig.host import connect
from rig.releases import restore_store
from rig.user import BUGGY_APP, CLEAN_APP, answer, finding, is_ballot, voter

pytestmark = pytest.mark.usefixtures("in_process")

FILLER = {f"m{n}.py": "".join(f"value_{n}_{k} = {k}\n" for k in range(40)) for n in range(5)}
README = {"README.md": "# Statistics\n\nIt has a mean.\n"}
FIX = {"app.py": BUGGY_APP.replace("len(values)", "(len(values) or 1)")}
CALLER_FIX = {"report.py": "def report(values):\n    return mean(values) if values else 0\n"}
REASON = "The empty list is handled now."


def seats(user, first, second=None):
    """Both seats now find nothing, and examine in these ways."""
    steps = {
        "down": {"status": 401},
        "silent": {"answer": {"votes": []}},
        "cannot vote": {"answer": answer()},
    }
    for name, way in (("first", first), ("second", second or first)):
        if way in steps:
            user.api_seat(name, lambda r, w=way: steps[w] if is_ballot(r) else {"answer": answer()})
        else:
            user.api_seat(name, voter(answer(), way, REASON))


def block(user, project):
    project.commit(FILLER)
    user.council(first=answer(finding(detail="EARLIER-WORDS")), second=answer())
    result = user.review(project)
    assert result["verdict"] == "request-changes"
    return result["run_id"]


def block_small_branch(user, project):
    user.council(first=answer(finding()), second=answer())
    user.review(project)


def block_uncommitted_work(user, project):
    project.commit({"app.py": CLEAN_APP, "docs/a.md": "Text.\n"})
    project.write({"app.py": BUGGY_APP, "docs/a.md": "More text.\n"})
    user.council(first=answer(finding()), second=answer())
    user.review(project, "working")


@pytest.fixture
def blocked(once):
    return once(block)


@pytest.mark.parametrize(
    ("edit", "ways", "verdict", "outcome"),
    [
        (README, ["silent"], "request-changes", None),
        (README, ["down"], "request-changes", None),
        (README, ["cannot vote"], "request-changes", None),
        (README, ["refute", "unsure"], "request-changes", None),
        (CALLER_FIX, ["refute"], "approve", "fixed"),
        (FIX, ["refute", "unsure"], "request-changes", None),
        (FIX, ["refute", "confirm"], "request-changes", None),
        (FIX, ["unsure"], "request-changes", None),
        (FIX, ["cannot vote"], "incomplete", None),
    ],
)
def test_a_blocker_that_nobody_repeats_ends_only_by_the_rules(
    user, project, models, blocked, edit, ways, verdict, outcome
):
    project.write(edit)
    seats(user, *ways)

    result = user.review(project, "--rounds", "1")

    assert result["verdict"] == verdict
    closed = [(row["id"], row["outcome"], row["reason"]) for row in result["no_longer_raised"]]
    assert closed == ([("F1", outcome, REASON if outcome == "fixed" else None)] if outcome else [])
    still_open = [(row["id"], row["status"], row["carried_from"]) for row in result["rows"]]
    assert still_open == ([] if outcome else [("F1", "still-open", blocked)])
    assert {r.script for r in models.requests if is_ballot(r)} == {"first", "second"}
    for request in models.requests:
        assert ("EARLIER-WORDS" in request.text) == is_ballot(request)
        assert f"+++ b/{next(iter(edit))}" in request.text


def test_a_fix_that_could_not_be_checked_is_checked_next_and_its_id_is_never_used_again(
    user, project, blocked
):
    project.write(FIX)
    seats(user, "down")
    assert user.review(project)["verdict"] == "incomplete"
    seats(user, "refute")

    assert user.review(project)["no_longer_raised"][0]["outcome"] == "fixed"
    assert "has closed F1" in user.quorum("show", "last", "--row", "F1").stderr

    project.commit(README)
    user.council(first=answer(finding("Vague", path="README.md", line=3, quote="It has a mean.")))

    assert [(row["id"], row["status"]) for row in user.review(project)["rows"]] == [("F2", "new")]


def test_a_fresh_review_asks_again_and_forgets_no_row(user, project, models, blocked):
    seats(user, "unsure")

    result = user.review(project, "--fresh")

    assert (result["verdict"], len(models.requests)) == ("request-changes", 4)
    for format_name in ("terminal", "markdown", "html"):
        shown = user.quorum("show", result["run_id"], "--format", format_name).stdout
        assert blocked in shown


def test_a_minor_row_stays_at_no_cost_until_its_code_changes(user, project, models):
    project.commit(FILLER)
    user.council(first=answer(finding(severity="low")), second=answer())
    user.review(project)
    seats(user, "refute")
    project.commit({"app.py": f"import math\n{BUGGY_APP}"})
    kept = user.review(project)
    project.commit(FIX)
    gone = user.review(project)

    assert (kept["verdict"], kept["rows"][0]["line"]) == ("approve-with-fixes", 3)
    assert (gone["verdict"], gone["no_longer_raised"][0]["outcome"]) == ("approve", "gone")
    assert not any(map(is_ballot, models.requests))


def test_a_refuted_row_stays_refuted_until_it_is_raised_again(user, project):
    user.council(first=answer(finding()))
    for name in ("second", "third"):
        user.api_seat(name, voter(answer(), "refute", REASON))
    user.review(project)
    user.council(first=answer(), second=answer(), third=answer())
    project.commit(README)
    (row,) = user.review(project)["rows"]
    project.commit(CALLER_FIX)
    user.council(first=answer(finding()))

    assert (row["set_aside"], row["votes"][-1]["reason"]) == ("refuted", REASON)
    assert user.review(project)["verdict"] == "request-changes"


def test_a_dismissal_ends_a_blocker_until_it_is_undone(user, project, blocked):
    seats(user, "unsure")
    user.quorum("resolve", blocked, "F1", "--dismiss", "--reason", "It is never empty.")
    project.commit(README)
    assert user.review(project)["verdict"] == "approve"
    user.quorum("resolve", blocked, "F1", "--undo")

    assert [row["id"] for row in user.review(project)["rows"] if row["blocks"]] == ["F1"]


def test_a_review_of_another_folder_does_not_close_a_blocker(user, project, blocked):
    project.commit({"docs/a.md": "Text.\n"})
    seats(user, "refute")

    assert user.review(project, "--path", "docs")["verdict"] == "request-changes"


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_row_holds_up_nothing_once_the_base_has_taken_the_change_in(user, project, blocked, how):
    project.git("switch", "--quiet", "main")
    if how != "rebase":
        project.git("merge", "--quiet", *(["--squash"] if how == "squash" else []), "topic")
    project.commit({"other.py": "x = 1\n"})
    project.git("switch", "--quiet", "topic")
    project.git(*(["rebase"] if how == "rebase" else ["reset", "--hard"]), "main")
    project.commit(README)
    seats(user, "unsure")

    result = user.review(project)

    assert result["verdict"] == ("request-changes" if how == "rebase" else "approve")
    assert result["receipt"]["since"] is None


@pytest.mark.parametrize(
    ("steps", "verdict"),
    [
        (["reset --soft main"], "request-changes"),
        (["reset main", "switch --create again"], "request-changes"),
        (["reset --soft main", "commit --message=Squashed", "switch main"], "approve"),
    ],
)
def test_a_row_stays_with_work_whose_commits_are_taken_back(user, project, once, steps, verdict):
    once(block_small_branch)
    for step in ["commit --amend --message=Again", *steps]:
        project.git(*step.split())
    project.write({"app.py": BUGGY_APP.replace("sum(values)", "float(sum(values))")})
    seats(user, "unsure")

    assert user.review(project)["verdict"] == verdict


@pytest.mark.parametrize(("committed", "verdict"), [("docs", "request-changes"), (".", "approve")])
def test_a_row_leaves_the_uncommitted_work_with_its_commit(user, project, once, committed, verdict):
    once(block_uncommitted_work)
    project.git("commit", "--quiet", "--message=Some", committed)
    project.write(CALLER_FIX)
    seats(user, "unsure")

    assert user.review(project, "working")["verdict"] == verdict


@pytest.mark.anyio
async def test_the_hosts_serious_row_is_examined_in_the_next_review(user, project, models):
    seats(user, "refute")
    async with connect(user) as host:
        own = finding("HOST-WORDS divide by zero"), finding("HOST-NIT", severity="low", line=1)
        assert (await host.report(await host.start(project), *own)).startswith("# request-changes")
        assert "HOST-WORDS" not in models.sent()
        assert (await host.report(await host.start(project))).startswith("# approve-with-fixes")

    assert ["HOST-WORDS" in request.text for request in models.requests] == [False] * 2 + [True] * 2
    assert "HOST-NIT" not in models.sent()


@pytest.mark.anyio
async def test_a_host_cannot_dismiss_a_seats_blocker_and_sees_it_fixed(user, project, blocked):
    seats(user, "unsure")
    async with connect(user) as host:
        project.commit(README)
        launch = await host.call("q_start", workflow="review", cwd=str(project.path))
        run_id = json.loads(launch)["run_id"]
        report = await host.report(run_id)
        made = [{"row": "F1", "decision": "dismiss", "reason": "I am sure."}]
        await host.call("q_resolve", run_id=run_id, decisions=made)
        assert (await host.report(await host.start(project))).startswith("# request-changes")
        project.commit(CALLER_FIX)
        seats(user, "refute")
        fixed = await host.report(await host.start(project))

    assert "EARLIER-WORDS" not in launch
    assert report.startswith("# request-changes")
    assert "first" not in report
    assert fixed.startswith("# approve")
    assert f"It is fixed: {REASON}" in fixed


@pytest.mark.parametrize("fix", [FIX, CALLER_FIX])
def test_a_blocker_returns_when_its_fix_is_undone(user, project, blocked, fix):
    project.write(fix)
    seats(user, "refute")
    assert user.review(project)["verdict"] == "approve"
    project.write(README)
    seats(user, "unsure")
    assert user.review(project)["verdict"] == "approve"
    project.git("stash", "--include-untracked")

    assert [(row["id"], row["blocks"]) for row in user.review(project)["rows"]] == [("F1", True)]


def test_examiners_see_a_fix_that_an_earlier_review_could_not_check(user, project, models, blocked):
    project.write(CALLER_FIX)
    seats(user, "down")
    user.review(project)
    project.write(README)
    seats(user, "refute")
    models.requests.clear()

    assert user.review(project)["verdict"] == "approve"
    assert ["if values else 0" in r.text for r in models.requests if is_ballot(r)] == [True, True]


def test_a_look_at_the_last_commit_closes_nothing(user, project, blocked):
    project.commit(README)
    seats(user, "unsure")

    assert user.review(project, "--base", "HEAD~1")["verdict"] == "approve"
    assert user.review(project)["verdict"] == "request-changes"


@pytest.mark.parametrize("narrowed", ["before", "after"])
def test_a_narrowed_review_and_a_commit_of_other_work_close_nothing(user, project, once, narrowed):
    once(block_uncommitted_work)
    seats(user, "unsure")
    if narrowed == "before":
        user.review(project, "working", "--only", "docs")
    project.git("commit", "--quiet", "--message=Docs", "docs")
    if narrowed == "after":
        project.write({"docs/b.md": "Other text.\n"})
        user.review(project, "working", "--only", "docs")

    assert user.review(project, "working")["verdict"] == "request-changes"


def test_a_run_of_the_first_release_enters_the_record(user, project):
    restore_store(user, "0.1.0")
    seats(user, "unsure")
    project.commit(README)
    released = user.json("show", "last", cwd=project.path)["run_id"]
    user.quorum("resolve", released, "F1", "--undo")

    (row,) = user.review(project)["rows"]

    assert (row["id"], row["blocks"], row["carried_from"]) == ("F1", True, released)
