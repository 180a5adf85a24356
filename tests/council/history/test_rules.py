"""The rules of docs/verdict.md, each beside a case that approves."""

import json

import pytest

from rig.clis import command_seat
from rig.host import connect
from rig.user import BUGGY_APP, answer, eventually, finding, is_ballot, voter

pytestmark = pytest.mark.usefixtures("in_process")

README = {"README.md": "# Statistics\n\nIt has a mean.\n"}
FIX = {"app.py": BUGGY_APP.replace("len(values)", "(len(values) or 1)")}
GUARDED = {"report.py": "def report(values):\n    return mean(values) if values else 0\n"}
UNGUARDED = {"report.py": "def report(values):\n    return mean(values)\n"}
REWORDED = finding("An empty list crashes mean with a ZeroDivisionError")


def seats(user, vote, *findings):
    for name in ("first", "second"):
        user.api_seat(name, voter(answer(*findings), vote))


def block(user, project, *args, found=None):
    """After this, the seats miss the bug, but confirm it if they are asked."""
    seats(user, "confirm", found or finding())
    result = user.review(project, *args)
    assert result["verdict"] == "request-changes"
    seats(user, "confirm")
    user.models.requests.clear()
    return result["run_id"]


def block_unguarded(user, project):
    project.commit(UNGUARDED)
    block(user, project)


@pytest.fixture
def blocked(once):
    return once(block)


@pytest.fixture
def blocked_unguarded(once):
    once(block_unguarded)


def assert_blocks_until_fixed(user, project, *args):
    assert user.review(project, *args)["verdict"] == "request-changes"
    assert_a_fix_ends_it(user, project, *args)


def assert_a_fix_ends_it(user, project, *args):
    project.commit(FIX)
    seats(user, "refute")
    result = user.review(project, *args)
    assert (result["verdict"], result["no_longer_raised"][0]["set_aside"]) == ("approve", "fixed")


def dismiss(user, run_id, reason):
    assert user.quorum("resolve", run_id, "F1", "--dismiss", "--reason", reason).returncode == 0


def ballots(models):
    return [request for request in models.requests if is_ballot(request)]


@pytest.fixture
def push(user, project):
    """Run the pre-push hook as git would, and push if it agrees. It must come after `once`."""
    project.git("init", "--quiet", "--bare", str(user.home / "origin.git"))
    project.git("remote", "add", "origin", str(user.home / "origin.git"))
    project.git("push", "--quiet", "origin", "main")

    def push():
        there = (project.git("ls-remote", "origin", "topic").split() or ["0" * 40])[0]
        listing = f"topic {project.git('rev-parse', 'topic')} refs/heads/topic {there}\n"
        done = user.quorum("hook", "run", "pre-push", "origin", cwd=project.path, stdin=listing)
        if done.returncode == 0:
            project.git("push", "--quiet", "--force", "origin", "topic")
        return done.returncode

    return push


@pytest.mark.parametrize(
    ("reply", "set_aside"), [("confirm", None), ("unsure", None), ("refute", "withdrawn")]
)
def test_a_tie_blocks_unless_the_raiser_withdraws(user, project, models, reply, set_aside):
    user.api_seat("first", voter(answer(finding(severity="critical")), reply, "IT-HOLDS"))
    user.api_seat("second", voter(answer(), "refute", "IT-IS-GUARDED"))

    result = user.review(project)

    (row,) = result["rows"]
    assert (row["set_aside"], row["blocks"], row["disputed"]) == (set_aside, *[not set_aside] * 2)
    assert [(r.script, "IT-IS-GUARDED" in r.text) for r in ballots(models)] == [
        ("second", False),
        ("first", True),
    ]
    if reply == "confirm":
        shown = " ".join(user.quorum("show", result["run_id"]).stdout.split())
        for words in ("IT-HOLDS", "IT-IS-GUARDED", f"resolve {result['run_id']} F1 --dismiss"):
            assert words in shown
        assert user.review(project)["rows"][0]["disputed"]
        assert len(models.requests) == 4


@pytest.mark.parametrize(("ballot", "verdict"), [(401, "request-changes"), (None, "approve")])
def test_an_objection_with_a_loose_quote_blocks_until_it_is_refuted(user, project, ballot, verdict):
    loose = finding(quote="the total is divided by the count")
    user.api_seat("first", voter(answer(loose) | {"conclusion": "request-changes"}, "refute"))
    refutes = voter(answer(), "refute")
    user.api_seat("second", lambda r: {"status": ballot} if ballot and is_ballot(r) else refutes(r))

    result = user.review(project)

    assert (result["verdict"], result["rows"][0]["unverified"]) == (verdict, bool(ballot))


def test_the_hook_agrees_with_the_review_at_no_cost(user, project, models, blocked, push):
    project.git("commit", "--quiet", "--amend", "--message", "Another name")
    assert (push(), models.requests) == (1, [])

    for edit in (FIX, README):
        project.commit(edit)
        seats(user, "refute")
        assert user.review(project)["verdict"] == "approve"
        models.requests.clear()
        assert (push(), models.requests) == (0, [])


def test_a_push_is_stopped_for_a_bug_in_a_commit_that_went_before(user, project, push):
    seats(user, "confirm")
    assert push() == 0
    project.commit(README)
    block(user, project, "--fresh")

    assert push() == 1


def test_another_name_forgets_nothing(user, project):
    project.git("switch", "--quiet", "main")
    project.write({"app.py": BUGGY_APP})
    block(user, project)
    project.git("switch", "--quiet", "--create", "other")
    project.commit(README)

    assert_blocks_until_fixed(user, project, "other")


def test_work_on_main_is_reviewed_until_it_is_pushed(user, project, push):
    project.git("switch", "--quiet", "main")
    project.git("branch", "--quiet", "--set-upstream-to", "origin/main")
    project.write({"app.py": BUGGY_APP})
    block(user, project)
    project.commit({})
    project.write(README)

    assert_blocks_until_fixed(user, project)


@pytest.mark.anyio
async def test_the_rows_of_a_host_that_left_carry_without_names(user, project):
    seats(user, "confirm", finding())
    async with connect(user) as host:
        left = await host.start(project)
        eventually(lambda: len(user.models.requests) == 2)
        eventually(lambda: user.json("show", left)["state"] == "done")
    seats(user, "confirm")

    result = user.review(project)

    (row,) = result["rows"]
    assert result["verdict"] == "request-changes"
    assert {member["label"] for member in row["members"]} == {"earlier"}
    assert_a_fix_ends_it(user, project)


def test_pruning_forgets_no_blocker(user, project, blocked):
    assert "Removed 1 run" in user.quorum("prune", "--keep", "0").stdout

    assert_blocks_until_fixed(user, project)


def test_a_fix_is_examined_again_once_its_lines_change(user, project, blocked_unguarded):
    project.commit(GUARDED)
    seats(user, "refute")
    assert user.review(project)["verdict"] == "approve"
    seats(user, "confirm")
    project.commit({"report.py": f"{GUARDED['report.py']}\n\nTITLE = 'Report'\n"})
    assert user.review(project)["verdict"] == "approve"
    project.commit(UNGUARDED | README)

    assert_blocks_until_fixed(user, project)


def test_a_second_judgement_rests_also_on_the_edits_since_the_first(
    user, project, blocked_unguarded
):
    seats(user, "refute")
    for edit in (GUARDED, FIX, UNGUARDED):
        project.commit(edit)
        assert user.review(project)["verdict"] == "approve"
    seats(user, "confirm")
    project.commit({"app.py": BUGGY_APP.replace("sum(values)", "float(sum(values))")})

    assert user.review(project)["verdict"] == "request-changes"


def dismiss_for_the_guard(user, project):
    project.commit(GUARDED)
    run_id = block(user, project, found=finding(detail="The currency is not checked."))
    dismiss(user, run_id, "THE-CALLER checks it.")
    assert (user.review(project)["verdict"], user.models.requests) == ("approve", [])


@pytest.mark.parametrize(
    ("edit", "found", "vote", "set_aside"),
    [
        (UNGUARDED, finding(detail="The currency is not checked."), "confirm", None),
        (README, finding(detail="The amount is not checked."), "confirm", None),
        (README, REWORDED, "unsure", None),
        (README, REWORDED, "refute", "dismissed"),
    ],
    ids=["its reason is gone", "another bug", "doubt", "the same issue"],
)
def test_seats_compare_a_finding_with_the_dismissal_at_its_place(
    user, project, models, once, edit, found, vote, set_aside
):
    once(dismiss_for_the_guard)
    project.commit(edit)
    seats(user, vote, found)

    (row,) = user.review(project, "--rounds", "1")["rows"]

    assert (row["set_aside"], row["blocks"]) == (set_aside, not set_aside)
    assert sorted(request.script for request in ballots(models)) == ["first", "second"]
    for request in models.requests:
        assert ("THE-CALLER" in request.text) is is_ballot(request)
    assert all("The currency" in request.text for request in ballots(models))
    seats(user, "confirm")
    project.commit({"notes.md": "More.\n"})
    assert (user.review(project)["verdict"] == "approve") is bool(set_aside)


def test_a_row_stays_with_its_code_and_holds_up_nothing_else(user, project, blocked):
    project.git("switch", "--quiet", "--create", "stacked")
    project.commit(README)
    assert user.review(project)["verdict"] == "request-changes"
    project.git("switch", "--quiet", "--create", "unrelated", "main")
    project.commit({"app.py": "def mean(values):\n    return statistics.fmean(values)\n"})
    assert user.review(project)["verdict"] == "approve"
    assert user.review(project, "topic")["verdict"] == "request-changes"
    project.git("branch", "--force", "main", "topic")

    assert user.review(project, "stacked")["verdict"] == "approve"


def test_a_run_without_its_quorum_closes_nothing(user, project):
    user.api_seat("third", voter(answer(), "confirm"))
    block(user, project, "--min-seats", "3")
    project.commit(FIX)
    seats(user, "refute")
    user.api_seat("third", [{"status": 401}])

    result = user.review(project, "--min-seats", "3")
    user.api_seat("third", voter(answer(), "refute"))

    assert (result["verdict"], result["rows"][0]["blocks"]) == ("incomplete", True)
    assert user.json("resume", result["run_id"])["verdict"] == "approve"


def test_a_program_that_only_reviews_refutes_its_own_rows_and_abstains_on_others(user, project):
    said = json.dumps(answer(finding())), json.dumps(answer())
    grep = "import re, sys\nroot = re.search('Project files: (.*)', sys.stdin.read())[1]\n"
    grep += f"print({said}['/ len(values)' not in open(root + '/app.py').read()])\n"
    command_seat(user, "grep", grep)
    command_seat(user, "idle", f"print({said[1]!r})")
    user.review(project)
    project.commit(README)

    assert_blocks_until_fixed(user, project)


def test_a_seat_that_loses_its_tools_gets_the_whole_change(user, project, models):
    project.commit({f"m{n}.py": f"EARLIER_{n} = {n}\n" * 30 for n in range(3)})
    seats(user, "confirm")
    user.review(project)
    refusal = {"status": 400, "message": "This model does not support tools"}
    user.api_seat("first", lambda r: refusal if r.body.get("tools") else {"answer": answer()})
    project.commit(README)
    models.requests.clear()

    result = user.review(project)

    assert (result["verdict"], result["receipt"]["since"]) == ("approve", None)
    assert "EARLIER_2" in models.sent("first")


def split(user, *names):
    """The first seat raises the bug and holds to it, and the others refute it."""
    user.api_seat("first", voter(answer(finding()), "confirm"))
    for name in names:
        user.api_seat(name, voter(answer(), "refute"))


def outvote(user, project):
    split(user, "second", "third")
    result = user.review(project)
    assert result["verdict"] == "approve-with-fixes"
    return result["run_id"]


@pytest.fixture
def outvoted(once):
    return once(outvote)


def test_a_seat_that_is_asked_again_with_another_model_refutes_once(user, project):
    split(user, "second")
    user.review(project)

    assert user.review(project, "--model", "second=other")["verdict"] == "request-changes"
    split(user, "second", "third")
    assert user.review(project)["rows"][0]["set_aside"] == "refuted"


def test_a_raiser_in_doubt_still_supports_its_row_at_the_push(user, project, push):
    project.commit(README)
    seats(user, "refute", finding())
    user.api_seat("second", voter(answer(finding()), "unsure"))
    user.api_seat("third", voter(answer(), "refute"))
    assert user.review(project)["verdict"] == "request-changes"
    project.git("push", "--quiet", "origin", "topic~:refs/heads/topic")
    user.models.requests.clear()

    assert (push(), user.models.requests) == (1, [])


def test_an_acceptance_holds_whichever_review_of_the_row_it_names(user, project, outvoted):
    assert user.review(project)["verdict"] == "approve-with-fixes"
    assert user.quorum("resolve", outvoted, "F1", "--accept").returncode == 0

    assert user.review(project)["verdict"] == "request-changes"
    assert user.quorum("resolve", outvoted, "F1", "--undo").returncode == 0
    assert user.review(project)["verdict"] == "approve-with-fixes"


def test_a_fix_in_two_steps_rests_on_both(user, project, blocked):
    project.commit(GUARDED)
    user.review(project)
    project.commit({"export.py": GUARDED["report.py"]})
    seats(user, "refute")
    assert user.review(project)["verdict"] == "approve"
    project.commit(UNGUARDED)
    seats(user, "confirm")

    assert user.review(project)["verdict"] == "request-changes"


def test_a_commit_is_examined_for_what_was_found_in_it_later(user, project, outvoted, push):
    project.write(README)
    block(user, project, found=finding(detail="The export passes an empty list."))

    assert push() == 1


def test_uncommitted_work_keeps_its_rows_through_a_pull(user, project):
    project.git("switch", "--quiet", "--create", "upstream", "main")
    project.commit(README)
    project.git("switch", "--quiet", "main")
    project.write({"app.py": BUGGY_APP})
    block(user, project)
    project.git("pull", "--quiet", "--ff-only", ".", "upstream")
    project.write({"app.py": BUGGY_APP.replace("values", "numbers")})

    assert user.review(project)["verdict"] == "request-changes"
    project.write(FIX)
    seats(user, "refute")
    assert user.review(project)["verdict"] == "approve"


def test_a_removal_has_not_landed_when_the_base_rewords_the_line(user, project):
    check = "def report(values):\n    assert values, 'No values'\n    return mean(values)\n"
    project.git("switch", "--quiet", "main")
    project.commit({"report.py": check})
    project.git("switch", "--quiet", "--create", "lax")
    project.commit(UNGUARDED)
    block(user, project, found=finding(path="report.py", quote="assert values, 'No values'"))
    project.git("switch", "--quiet", "main")
    project.commit({"report.py": check.replace("No values", "The list is empty")})
    project.git("rebase", "--quiet", "--strategy-option=theirs", "main", "lax")

    assert user.review(project)["verdict"] == "request-changes"
    project.git("branch", "--force", "main")
    project.commit(GUARDED)
    assert user.review(project)["verdict"] == "approve"


def test_a_common_line_in_another_file_holds_up_nothing(user, project):
    project.commit({"load.py": "def load(path):\n    return None\n"})
    block(user, project, found=finding(path="load.py", quote="return None"))
    project.git("switch", "--quiet", "--create", "unrelated", "main")
    project.commit({"log.py": "def log(text):\n    return None\n"})

    assert user.review(project)["verdict"] == "approve"


def test_a_row_that_one_raiser_puts_in_scope_stays_there(user, project):
    project.git("switch", "--quiet", "main")
    project.commit({"SCOPE.md": "Only the mean.\n"})
    project.git("rebase", "--quiet", "main", "topic")
    user.council(first=answer(finding()), second=answer(finding(out_of_scope=True)))
    user.review(project, "--scope", "SCOPE.md")
    project.commit(README)
    seats(user, "confirm")

    assert user.review(project, "--scope", "SCOPE.md")["verdict"] == "request-changes"


def test_a_program_that_only_reviews_refutes_no_row_that_it_was_not_asked_about(user, project):
    project.commit(UNGUARDED)
    other = finding("The report has no title", path="report.py", quote="return mean(values)")
    command_seat(user, "only", f"print({json.dumps(answer(finding(), other))!r})")
    user.review(project)
    command_seat(user, "only", f"print({json.dumps(answer())!r})")
    user.review(project, "--path", "report.py")
    project.commit(GUARDED)

    (row,) = user.review(project, "--path", "report.py")["rows"]

    assert (row["title"], row["blocks"]) == (finding()["title"], True)


def test_a_look_at_one_commit_checks_the_blocker_whose_line_it_edits(user, project, blocked):
    project.commit({"app.py": BUGGY_APP.replace("sum(values)", "float(sum(values))")})

    assert_blocks_until_fixed(user, project, "HEAD")


def test_a_pushed_branch_keeps_its_rows_until_another_branch_has_them(
    user, project, blocked_unguarded, push
):
    project.commit(GUARDED)
    seats(user, "refute")
    assert push() == 0
    project.commit(UNGUARDED | README)
    seats(user, "confirm")

    assert push() == 1
    project.git("push", "--quiet", "origin", "topic", "topic:main")
    project.commit({"report.py": f"{UNGUARDED['report.py']}\n\nTITLE = 'Report'\n"})
    assert push() == 0


def test_words_that_name_a_seat_stay_the_same_words(user, project, models):
    found = finding("For a reply from Claude or first-model, mean divides by zero")
    user.api_seat("first", voter(answer(found), "confirm"))
    user.api_seat("second", voter(answer(), "refute"))
    user.review(project)
    models.requests.clear()
    result = user.review(project)
    assert (result["verdict"], models.requests) == ("request-changes", [])

    dismiss(user, result["run_id"], "The list is never empty.")
    assert (user.review(project)["verdict"], models.requests) == ("approve", [])


def test_a_failed_third_seat_makes_no_quorum_pay_again_at_the_push(user, project, models, push):
    project.git("push", "--quiet", "origin", "topic")
    project.commit(FIX)
    seats(user, "confirm")
    user.api_seat("third", lambda request: {"status": 401})
    assert user.review(project)["verdict"] == "approve"
    models.requests.clear()

    assert (push(), models.requests) == (0, [])


def test_a_push_waits_for_the_review_of_its_commit(user, project, models, push):
    def slow(request):
        if is_ballot(request) or len(models.requests) > 2:
            return voter(answer(), "confirm")(request)
        return {"answer": answer(finding()), "delay": 3}

    for name in ("first", "second"):
        user.api_seat(name, slow)
    with user.fork("q-review", cwd=project.path) as review:
        eventually(lambda: len(models.requests) == 2)

        assert (push(), len(models.requests)) == (1, 2)
        review.communicate()


def test_a_row_in_a_file_that_is_not_sent_can_be_fixed(user, project):
    project.commit({"app.js.map": '{"sources": ["/srv/app.js"]}\n'})
    block(user, project, found=finding(path="app.js.map", line=1, quote='["/srv/app.js"]'))
    project.commit({"app.js.map": '{"sources": ["app.js"]}\n'})
    seats(user, "refute")

    assert user.review(project)["verdict"] == "approve"


def test_a_fix_ends_the_comparison_with_a_dismissal(user, project, blocked):
    dismiss(user, blocked, "The list is never empty.")
    project.commit(README)
    other = voter(answer(finding(detail="The sum can overflow.")))
    user.api_seat("first", lambda r: {"status": 401} if is_ballot(r) else other(r))
    user.api_seat("second", lambda r: {"status": 401} if is_ballot(r) else other(r))
    assert user.review(project)["verdict"] == "request-changes"
    project.commit(FIX)
    for name in ("first", "second"):
        user.api_seat(
            name, lambda r: voter(answer(), "confirm" if "Dismissed:" in r.text else "refute")(r)
        )

    assert user.review(project)["verdict"] == "approve"


@pytest.mark.anyio
async def test_the_hosts_support_still_counts_at_the_push(user, project, push):
    seats(user, "refute")
    user.api_seat("third", voter(answer(finding()), "confirm"))
    async with connect(user) as host:
        assert (await host.report(await host.start(project))).startswith("# approve")
        report = await host.report(await host.start(project), finding())

    assert (report.startswith("# request-changes"), push()) == (True, 1)
