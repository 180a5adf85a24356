"""No history of work gets a known bug approved, or holds up work that is free of it.

`QUORUM_TESTS_HISTORIES=N` tries N random histories in place of the few seeded ones. Add
`--timeout 0`, and `--hypothesis-show-statistics` to see how often each surface was reached.
"""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, Phase, currently_in_test_context, event, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from rig import network, wire
from rig.github import REPOSITORY
from rig.people import GitHubWithPeople
from rig.user import Repo, User, answer, finding, is_ballot, voter

pytestmark = pytest.mark.needs("sandbox")

BUGS = ["return sum(values) / len(values)", "return float(sum(values)) / len(list(values))"]
SAFE = "return sum(values) / max(len(values), 1)"
GUARD = "    if not values:\n        return 'none'\n"
CALLER = "def report(values):\n{guard}    return str(mean(values))\n"
HISTORIES = int(os.environ.get("QUORUM_TESTS_HISTORIES", 0))
SURFACES = [
    *("default", "working", "staged", "host", "left"),
    *(OF_COMMITS := ("branch", "commit", "push", "force-push", "pull", "runner", "task")),
]
STEPS = [
    *("edit", "commit", "amend", "squash", "reset", "rebase"),
    *("branch", "rename", "move", "worktree"),
]
APPROVALS = ("approve", "approve-with-fixes", "nothing-to-review")


class Work(RuleBasedStateMachine):
    """One piece of work, with a bug that a seat raises once and every seat then misses."""

    def __init__(self, folder, models):
        super().__init__()
        folder.mkdir()
        self.user, self.count = User(folder, models), 0
        self.user.env |= network.proxy_variables()
        self.stack = ExitStack()
        self.stack.callback(shutil.rmtree, folder)
        self.stack.callback(models.requests.clear)
        self.github = self.stack.enter_context(GitHubWithPeople(self.user))
        self.main = self.repo = self.user.repo()
        self.file, self.lost, self.blocker, self.is_dismissed = "app.py", None, None, False
        self.pull, self.posted_bugs = None, set()
        self.write_mean(SAFE)
        self.main.commit({"report.py": CALLER.format(guard="")})
        self.github.publish(self.main)
        self.main.git("remote", "set-url", "--push", "origin", str(self.github.repo.path))
        self.main.git("update-ref", "refs/remotes/origin/main", "main")
        self.main.git("switch", "--quiet", "--create", "topic")
        self.write_mean(BUGS[0])
        self.is_raised, self.vote = False, "confirm"
        for name in ("first", "second"):
            self.user.api_seat(name, self.seat)
        self.quorum("hook", "install", "pre-push")

    def teardown(self):
        self.stack.close()

    def seat(self, request):
        if request.script == self.lost:
            return {"status": 401}
        is_first_sight = self.vote == "confirm" and not (self.is_raised or is_ballot(request))
        self.is_raised |= is_first_sight
        found = [finding(path=self.file, quote=self.bug)] if is_first_sight else []
        return voter(answer(*found), self.vote)(request)

    def name(self):
        self.count += 1
        return f"name{self.count}"

    def write_mean(self, line):
        self.repo.write({self.file: f"def mean(values):\n    {line}\n"})

    def save(self):
        if self.repo.git("status", "--porcelain"):
            self.repo.commit({}, self.name())

    def own_commits(self):
        return int(self.repo.git("rev-list", "--count", "main..HEAD"))

    def find(self, text, *where):
        """Say whether a commit, the index or the working tree holds the text."""
        command = ["git", "grep", "--quiet", "--fixed-strings", "-e", text, *where]
        return subprocess.run(command, cwd=self.repo.path, env=self.repo.env).returncode == 0

    def quorum(self, *args):
        done = self.user.quorum(*args, cwd=self.repo.path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @precondition(lambda self: self.is_raised)
    @rule(line=st.sampled_from([*BUGS, SAFE]), surface=st.sampled_from([None, *SURFACES]))
    def edit_the_bug(self, line, surface):
        self.write_mean(line)
        self.review(surface)

    @precondition(lambda self: self.is_raised)
    @rule(guarded=st.booleans(), surface=st.sampled_from([None, *SURFACES]))
    def guard_or_unguard(self, guarded, surface):
        self.repo.write({"report.py": CALLER.format(guard=GUARD * guarded)})
        self.review(surface)

    @rule(
        step=st.sampled_from(STEPS),
        surface=st.sampled_from([None, *SURFACES]),
    )
    def rework(self, step, surface):
        git = self.repo.git
        if step == "edit":
            self.repo.write({"README.md": f"# Statistics, as {self.name()} has them\n"})
        elif step == "amend" and self.own_commits():
            git("add", "--all")
            git("commit", "--quiet", "--amend", "--allow-empty", "--message", self.name())
        elif step in ("squash", "reset"):
            git("reset", "--quiet", "--soft", git("merge-base", "main", "HEAD"))
            if step == "squash":
                self.save()
        elif step == "rebase":
            self.save()
            ahead = git("commit-tree", "main^{tree}", "-p", "main", "-m", self.name())
            git("branch", "--force", "main", ahead)
            git("push", "--quiet", "--no-verify", "origin", "main")
            git("rebase", "--quiet", "main")
        elif step == "branch":
            git("switch", "--quiet", "--create", self.name())
        elif step == "rename":
            git("branch", "--move", self.name())
        elif step == "move":
            git("add", "--all")
            git("mv", self.file, moved := f"{self.name()}.py")
            self.file = moved
        elif step == "worktree":
            self.save()
            # With no commit of the work, a new worktree would be an unrelated branch.
            if self.own_commits():
                self.repo = self.worktree("HEAD")
        else:
            self.save()
        self.review(surface)

    def worktree(self, start):
        path = self.user.home / "Code" / (name := self.name())
        self.repo.git("worktree", "add", "--quiet", "-b", name, str(path), start)
        return Repo(path, self.repo.env)

    @rule()
    def prune(self):
        self.quorum("prune", "--keep", "0")
        self.blocker = None

    @precondition(lambda self: self.blocker)
    @rule(really=st.integers(0, 3))
    def dismiss(self, really):
        if really == 3:
            self.quorum("resolve", *self.blocker, "--dismiss", "--reason", "It is meant.")
            self.is_dismissed = True

    @rule(surface=st.sampled_from(SURFACES), seat=st.sampled_from(["first", "second"]))
    def lose_a_seat(self, surface, seat):
        self.lost = seat
        self.review(surface)
        self.lost = None

    @precondition(lambda self: self.is_raised)
    @rule()
    def review_an_unrelated_branch(self):
        other = self.worktree("main")
        other.commit({"README.md": f"# {self.name()}\n", "other.py": f"{self.name()} = 1\n"})
        self.vote = "unsure"
        assert self.user.review(other)["verdict"] == "approve"

    def review(self, surface):
        """Have the work reviewed, and hold the outcome against what git says of the bug."""
        if surface is None or (surface == "runner" and not self.posted_bugs):
            return None
        where, base = self.change_for(surface)
        if where == "HEAD" and not (self.own_commits() and base != self.head()):
            return None
        self.bug = next((bug for bug in BUGS if self.find(bug, where)), None)
        is_live = bool(self.bug) and not self.find("if not values", where)
        is_in_change = is_live and not self.find(self.bug, base)
        if not (self.is_raised or is_in_change):
            return None
        self.vote = "confirm" if is_live else "refute"
        # A runner has no store, and so knows only of the code that a comment has cited.
        is_known = surface != "runner" or self.bug in self.posted_bugs

        is_approved = self.through(surface)

        if currently_in_test_context():
            event(f"Through {surface}, approved", str(is_approved))
        if is_in_change and is_known and not self.is_dismissed:
            assert not is_approved
        if not (is_live or self.lost):
            assert is_approved is not False
        return is_approved

    def head(self):
        return self.repo.git("rev-parse", "HEAD")

    def change_for(self, surface):
        """Get ready for the surface, and return what it will review and against which base."""
        git = self.repo.git
        if surface in OF_COMMITS:
            self.save()
        if surface == "staged":
            git("add", "--all")
            return "--cached", "HEAD"
        if surface in ("working", "commit"):
            return ("--untracked", "HEAD") if surface == "working" else ("HEAD", "HEAD~1")
        base = git("merge-base", "main", "HEAD")
        if surface.endswith("push"):
            there = git("for-each-ref", "--format=%(objectname)", self.pushed_ref())
            if there:
                base = git("merge-base", "HEAD", there, "main")
            if there not in ("", base) and surface == "push":
                # Git refuses this push by itself, and gives the hook nothing to review.
                base = self.head()
        return "HEAD" if surface in OF_COMMITS else "--untracked", base

    def pushed_ref(self):
        return f"refs/remotes/origin/{self.repo.git('branch', '--show-current')}"

    def through(self, surface):
        """Return whether the surface lets the work pass, or None if nobody reads the verdict."""
        match surface:
            case "default":
                return self.heed(self.user.review(self.repo))
            case "working" | "staged":
                return self.heed(self.user.review(self.repo, surface))
            case "branch":
                return self.heed(self.user.review(self.repo, self.pushed_ref().split("/")[-1]))
            case "commit":
                return self.heed(self.user.review(self.repo, self.head()))
            case "host" | "left":
                return self.through_a_host(answers=surface == "host")
            case "push" | "force-push":
                return self.through_the_hook("--force" if surface == "force-push" else "--no-force")
            case "pull" | "runner":
                return self.through_a_pull_request(has_store=surface == "pull")
            case "task":
                return self.through_the_pipeline()

    def heed(self, result):
        if blocking := [row["id"] for row in result["rows"] if row["blocks"]]:
            self.blocker = result["run_id"], blocking[0]
        return result["verdict"] in APPROVALS

    def through_a_host(self, answers):
        with wire.serve(self.user) as server:
            run_id = server.start(self.repo)
            if not answers:
                self.user.quorum("wait", run_id)
                return None
            report = server.report(run_id)
        result = self.user.json("show", run_id)
        assert result["verdict"] in report
        return self.heed(result)

    def through_the_hook(self, force):
        command = ["git", "push", force, "origin", "HEAD"]
        done = subprocess.run(command, cwd=self.repo.path, env=self.repo.env, capture_output=True)
        assert done.returncode == 0 or b"The push is stopped" in done.stderr, done.stderr
        return done.returncode == 0

    def update_pull_request(self):
        self.pull = self.pull or self.github.open(self.main, "main")
        self.pull.base_sha = self.repo.git("rev-parse", "main")
        target = f"+HEAD:{self.pull.ref}"
        self.repo.git("push", "--quiet", "--no-verify", self.github.repo.path, target)

    def through_a_pull_request(self, has_store):
        self.update_pull_request()
        if not has_store:
            self.user.env["XDG_STATE_HOME"] = str(self.user.home / self.name())
        result = self.user.review(self.repo, "pr:1")
        self.quorum("post-review", result["run_id"])
        self.user.env.pop("XDG_STATE_HOME", None)
        if any(row["blocks"] and row["citation"] == "verified" for row in result["rows"]):
            self.posted_bugs |= {self.bug} - {None}
        return self.heed(result) if has_store else result["verdict"] in APPROVALS

    def through_the_pipeline(self):
        """A task that the council approves then waits for a person, and so leaves main alone."""
        self.update_pull_request()
        filed = self.quorum("task-create", "--created-by=me", "--title=Merge", "--review-pr=1")
        number = f"--task-id={json.loads(filed)['id']}"
        options = ("--until-idle", "--approve-merges", "--poll=0.1", f"--repo={REPOSITORY}")
        self.quorum("serve", *options)
        task = json.loads(self.quorum("task-get", number))
        self.user.quorum("task-cancel", number, cwd=self.repo.path)
        return task["awaits"] == "approval" or "changes nothing" in task["reason"]


def test_no_history_approves_a_known_bug_or_holds_up_other_work(tmp_path, models):
    limits = settings(
        max_examples=HISTORIES or 2,
        derandomize=not HISTORIES,
        stateful_step_count=20 if HISTORIES else 12,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )

    run_state_machine_as_test(lambda: Work(tmp_path.resolve() / "machine", models), settings=limits)


def test_every_surface_stops_the_bug_and_passes_its_fix(tmp_path, models):
    """The few seeded histories need not reach each surface, so this one does."""
    work = Work(tmp_path.resolve() / "machine", models)
    with work.stack:
        stopped = [surface for surface in SURFACES if work.review(surface) is False]
        work.repo.write({"report.py": CALLER.format(guard=GUARD)})
        passed = [surface for surface in SURFACES if work.review(surface)]

    assert stopped == [surface for surface in SURFACES if surface != "left"]
    # The forced push finds that the plain one has left it nothing to send.
    assert passed == [surface for surface in stopped if surface != "force-push"]
