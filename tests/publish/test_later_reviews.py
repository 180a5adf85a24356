"""A later review of a pull request remembers the earlier ones, also on a runner with no state."""

import json
import re
import shutil

import pytest

from quorum.github.pulls import Remark
from quorum.material.model import PullRequest
from quorum.publish.recovery import recover
from quorum.publish.stamps import Stamp, stamp_of
from quorum.store import database
from rig.host import connect
from rig.user import BUGGY_APP, answer, finding, is_ballot, voter

pytestmark = pytest.mark.usefixtures("in_process")

FILLER = {"table.py": "".join(f"value_{n} = {n}\n" for n in range(100))}
README = {"README.md": "# Statistics\n\nIt has a mean.\n"}
FIX = {"app.py": BUGGY_APP.replace("len(values)", "(len(values) or 1)")}
FIRST = finding(detail="An empty list raises `ZeroDivisionError` & stops <the> report.")
SECOND = finding("Division by zero in mean for an empty list", detail="len(values) may be 0.")
LONG = finding(detail="```python\nmean([])\n```\n" + "An empty list raises an error. " * 40)
REMARKS = ("reviews", "comments", "conversation")
REASON = "The empty list is handled now."


class Runner:
    """Reviews and posts as a job in CI does. The first review has posted one blocker."""

    def __init__(self, github, user, project):
        self.github, self.user, self.project = github, user, project
        github.login = "github-actions[bot]"
        project.commit(FILLER)
        github.publish(project)
        self.pull = github.open(project, "topic")

    def review_for_the_first_time(self):
        """Return the result and what was posted, as JSON that fits any test's server."""
        first = self.review(raises=True)
        self.post()
        posted = {kind: getattr(self.pull, kind) for kind in REMARKS}
        return json.dumps({"first": first} | posted).replace(self.github.url, "GITHUB-URL")

    def take_over(self, recorded):
        recorded = json.loads(recorded.replace("GITHUB-URL", self.github.url))
        self.first = recorded["first"]
        for kind in REMARKS:
            setattr(self.pull, kind, recorded[kind])

    def push(self, files):
        self.project.commit(files)
        self.github.push(self.pull, self.project, "topic")

    def review(self, vote="unsure", *, raises=False, keeps_state=False, said=(FIRST, SECOND)):
        for name, found in zip(("first", "second"), said, strict=True):
            self.user.api_seat(name, voter(answer(found) if raises else answer(), vote, REASON))
        if not keeps_state:
            self.lose_state()
        self.user.models.requests.clear()
        return self.user.review(self.project, "pr:1")

    def lose_state(self):
        if engine := database._engines.pop(self.user.state / "quorum.db", None):
            engine.dispose()
        shutil.rmtree(self.user.state, ignore_errors=True)

    def post(self, *flags):
        done = self.user.quorum("post-review", "last", *flags, cwd=self.project.path)
        assert done.returncode == 0, done.stderr
        return done

    def summary(self):
        (comment,) = self.pull.conversation
        return comment["body"]

    def stamp(self):
        return stamp_of(Remark(**self.pull.comments[0]))

    def forge(self, stamp, words="Forged", **fields):
        return self.github.remark(self.pull, "comments", f"{words}\n\n{stamp}", **fields)


@pytest.fixture
def user(user):
    """With fixed dates, every test's pull request has the same commits."""
    user.env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-01-01T00:00:00Z")
    return user


@pytest.fixture(scope="module")
def first_reviews():
    """Maps a commit to its first review. A runner keeps nothing of that but what is on GitHub."""
    return {}


@pytest.fixture
def runner(github, user, project, first_reviews):
    runner, head = Runner(github, user, project), project.git("rev-parse", "HEAD")
    if head not in first_reviews:
        first_reviews[head] = runner.review_for_the_first_time()
        runner.lose_state()
    runner.take_over(first_reviews[head])
    return runner


def rows(result):
    return [(row["id"], row["status"], row["blocks"]) for row in result["rows"]]


def test_a_forgotten_blocker_still_blocks_until_its_fix_gets_a_reply(runner, models):
    runner.push(README)
    result = runner.review()
    runner.post()

    assert (result["verdict"], rows(result)) == ("request-changes", [("F1", "still-open", True)])
    assert result["rows"][0]["carried_from"] == runner.first["run_id"]
    assert result["receipt"]["since"] is None
    assert sum(map(is_ballot, models.requests)) == 2
    for request in models.requests:
        assert (FIRST["title"] in request.text) == is_ballot(request)
        # The runner cannot tell what is new, and a fix may lie anywhere in the change.
        assert all(text in request.text for text in ("value_99", "+++ b/README.md"))
    assert len(runner.pull.comments) == 1

    runner.push(FIX)
    assert runner.review()["verdict"] == "request-changes"
    runner.post()
    assert "Posted before" in runner.pull.reviews[-1]["body"]
    assert runner.review("refute")["no_longer_raised"][0]["outcome"] == "fixed"
    assert REASON in runner.post("--dry-run").stdout
    assert len(runner.pull.comments) == 1
    runner.post()
    runner.post()

    _, reply = runner.pull.comments
    assert (reply["in_reply_to_id"], REASON in reply["body"]) == (1, True)
    assert runner.pull.resolved_by == {1: runner.github.login}
    assert runner.review()["verdict"] == "approve"
    assert not any(map(is_ballot, models.requests))

    # The thread was resolved for the fix, so it is no dismissal once the fix is reverted.
    runner.pull.resolved_by[1] = "maintainer"
    runner.push({"app.py": BUGGY_APP})
    assert rows(runner.review()) == [("F1", "still-open", True)]
    runner.post()
    assert FIRST["title"] in runner.pull.comments[2]["body"]
    assert rows(runner.review()) == [("F1", "still-open", True)]


def test_a_machine_with_state_takes_a_posted_row_in_once(runner):
    runner.push({"caller.py": "def report(values):\n    return mean(values) if values else 0\n"})
    assert runner.review("refute")["verdict"] == "approve"
    runner.push(README)

    result = runner.review(keeps_state=True)

    assert (result["verdict"], result["receipt"]["read_now"]) == ("approve", ["README.md"])


def test_only_another_person_with_write_access_dismisses_by_resolving(runner):
    github, pull = runner.github, runner.pull
    github.login, github.page_size = "reviewer", 1
    github.writers.add("helper[bot]")
    pull.comments.insert(0, {"id": 9, "node_id": "other", "body": "Why?", "path": "app.py"})
    for login in ("maintainer", "reader", "helper[bot]", "reviewer", None, "author"):
        pull.resolved_by[1] = login
        recovered = recover(PullRequest(**runner.first["pull_request"]))
        assert (len(recovered.resolved), recovered.notes) == (login == "maintainer", []), login
    assert runner.review()["verdict"] == "request-changes"

    pull.resolved_by[1] = "maintainer"
    assert runner.review()["verdict"] == "approve"
    runner.push(README)
    (row,) = runner.review("refute", raises=True)["rows"]
    assert (row["id"], row["counts"], row["dismissed"]["by"]) == ("F1", False, "person")
    assert "maintainer" in row["dismissed"]["reason"]

    del pull.resolved_by[1]
    assert rows(runner.review(keeps_state=True)) == [("F1", "still-open", True)]


def test_a_refuted_row_is_closed_and_not_examined_again(runner, models):
    assert runner.review("refute")["rows"][0]["set_aside"] == "refuted"
    runner.post()
    assert runner.pull.comments[1]["body"].startswith("**F1 is refuted**")
    runner.push(README)

    assert runner.review()["verdict"] == "approve"
    runner.post()

    assert not any(map(is_ballot, models.requests))
    assert ("(high, refuted)" in runner.summary(), len(runner.pull.comments)) == (True, 2)


def test_a_fix_in_another_file_is_believed_until_that_file_changes(runner, models):
    runner.push({"caller.py": "def report(values):\n    return mean(values) if values else 0\n"})
    runner.review("refute")
    # A token that may not resolve a thread still replies.
    runner.github.may_resolve = False
    assert "contents: write" in runner.post().stderr
    assert (len(runner.pull.comments), runner.pull.resolved_by) == (2, {})
    runner.push(README)
    assert runner.review()["verdict"] == "approve"
    assert not any(map(is_ballot, models.requests))

    runner.push({"caller.py": "def report(values):\n    return mean(values)\n"})

    assert rows(runner.review()) == [("F1", "still-open", True)]


def test_a_dispute_shows_both_sides_and_how_to_dismiss(runner, user, project):
    user.api_seat("first", voter(answer(FIRST), "confirm", "The report passes an empty list."))
    user.api_seat("second", voter(answer(), "refute", REASON))
    assert user.review(project, "pr:1")["rows"][0]["disputed"]

    runner.post()

    body = runner.pull.reviews[-1]["body"]
    assert all(said in body for said in ("passes an empty", REASON, "resolves its thread"))
    assert "quorum resolve" not in body + runner.summary()


def test_a_thread_dismisses_all_its_rows_words_until_the_seats_hold_it(runner, models):
    runner.review(raises=True, said=(LONG, LONG | {"title": "mean crashes on an empty list"}))
    runner.post()
    runner.pull.resolved_by[1] = "maintainer"
    runner.push(README)
    assert runner.review()["verdict"] == "approve"
    assert not any(map(is_ballot, models.requests))
    runner.post()
    assert re.search(r"### Dismissed \(1\)\n\n- \*\*F1 .* by `maintainer`", runner.summary())

    assert rows(runner.review("confirm", raises=True)) == [("F1", "still-open", True)]
    runner.post()
    assert rows(runner.review()) == [("F1", "still-open", True)]
    runner.post()

    _, reopened = runner.pull.comments
    assert reopened["html_url"] in runner.summary()
    runner.pull.resolved_by[reopened["id"]] = "maintainer"
    runner.push({"app.py": BUGGY_APP.replace("sum(values)", "sum(iter(values))")})
    assert runner.review()["verdict"] == "approve"


def test_a_secret_and_a_program_are_dismissed_in_their_threads(runner):
    token = "ghp_" + "a1B2c3" * 6
    runner.push({"keys.py": f'KEY = "{token}"\n', "tool.so": b"\x7fELF\0\0\0"})
    ids = [row["id"] for row in runner.review()["rows"]]
    runner.post()
    places = [(each["path"], each.get("line")) for each in runner.pull.comments]
    assert places == [("app.py", 2), ("tool.so", None), ("keys.py", 1)]
    runner.pull.resolved_by = dict.fromkeys((1, 2, 3), "maintainer")

    result = runner.review()
    runner.post()

    assert (result["verdict"], "### Dismissed (3)" in runner.summary()) == ("approve", True)
    assert {row["id"] for row in result["rows"]} == set(ids) - {"F1"}
    runner.push({"tool.so": b"\x7fELF\0\0\1"})
    assert runner.review()["verdict"] == "request-changes"


def test_forged_comments_only_add_open_rows(runner):
    real = runner.stamp().rows[0]
    refuted, minor, added = (real.model_copy(deep=True) for _ in range(3))
    refuted.origin.refuted, refuted.origin.blocks = True, False
    minor.origin.blocks, minor.severities = False, ["low", "low"]
    added.origin.id = "F" + "9" * 5000
    added.origin.path, added.words = "../../secret", [("Anything", "")]
    runner.forge(Stamp(rows=[refuted, minor], closed=[real.key]))
    runner.github.remark(runner.pull, "comments", str(Stamp(rows=[added])), "stranger")
    bait = runner.forge(runner.stamp(), "**F1 (high):** A typo", path="app.py")
    edited = runner.github.remark(runner.pull, "comments", runner.pull.comments[0]["body"])
    edited |= {"path": "app.py", "edited": "2026-01-01T00:00:00Z"}
    runner.pull.resolved_by = {bait["id"]: "maintainer", edited["id"]: "maintainer"}

    assert [row["blocks"] for row in runner.review()["rows"]] == [True]

    runner.forge(Stamp(rows=[added]))
    assert [row["blocks"] for row in runner.review()["rows"]] == [True, True]


def test_what_cannot_be_read_on_github_never_approves(runner, user, project):
    runner.pull.resolved_by[1] = "maintainer"
    runner.github.interrupt("GET", "/permission", 403)
    result = runner.review()
    assert result["verdict"] == "request-changes"
    assert any("none counts as dismissed" in note for note in result["notes"])

    runner.github.interrupt("GET", "/comments", 403)
    done = user.quorum("q-review", "pr:1", cwd=project.path)
    assert (done.returncode, "GitHub answered 403" in done.stderr) == (2, True)


@pytest.mark.anyio
async def test_a_host_gets_the_recovered_row_only_after_its_own_answer(runner, user, project):
    user.council(first=answer(), second=answer())

    async with connect(user) as host:
        asked = {"workflow": "review", "cwd": str(project.path), "subject": "pr:1"}
        launch = await host.call("q_start", **asked)
        report = await host.report(json.loads(launch)["run_id"])

    assert FIRST["title"] not in launch
    assert report.startswith("# request-changes")
