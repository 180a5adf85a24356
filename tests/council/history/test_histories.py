"""No history of work gets a known bug approved, or holds up work that is free of it.

`QUORUM_TESTS_HISTORIES=N` tries N random histories in place of the few seeded ones.
"""

import os
import subprocess

import anyio
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from quorum.core.replies.answers import Answer
from quorum.core.settings import load_settings
from quorum.council import service
from quorum.council.options import check_options
from quorum.council.records import Host
from quorum.council.rows.matrix import PERSON, Decision
from quorum.git import hook_input
from quorum.git.client import Git
from quorum.plans.local.guidance import guidance
from rig.seats import become
from rig.user import Repo, answer, finding, is_ballot, voter

BUGS = ["return sum(values) / len(values)", "return float(sum(values)) / len(list(values))"]
SAFE = "return sum(values) / max(len(values), 1)"
GUARD = "    if not values:\n        return 'none'\n"
CALLER = "def report(values):\n{guard}    return str(mean(values))\n"
HISTORIES = int(os.environ.get("QUORUM_TESTS_HISTORIES", 0))
SURFACES = ["default", "branch", "working", "staged", "commit", "push", "host", "left", "task"]


class Work(RuleBasedStateMachine):
    """One piece of work, with a bug that a seat raises once and every seat then misses."""

    def __init__(self, user):
        super().__init__()
        self.user, self.count = user, len(list(user.home.glob("Code/*"))) * 1000
        self.main = self.repo = user.repo(f"project{self.count}")
        self.file, self.lost, self.blocker, self.is_dismissed = "app.py", None, None, False
        self.write_mean(SAFE)
        # Equal files would get the stored answers of another history.
        self.main.commit({"report.py": CALLER.format(guard=""), "name.txt": self.name()})
        origin = self.main.path.with_suffix(".git")
        self.main.git("init", "--quiet", "--bare", str(origin))
        self.main.git("remote", "add", "origin", str(origin))
        self.main.git("push", "--quiet", "origin", "main")
        self.main.git("switch", "--quiet", "--create", "topic")
        self.write_mean(BUGS[0])
        self.is_raised, self.vote = False, "confirm"
        for name in ("first", "second"):
            user.api_seat(name, self.seat)

    def teardown(self):
        self.user.models.requests.clear()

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

    def ask(self, repo, host=None, **options):
        checked = check_options(workflow="review", cwd=repo.path, **options)
        with service.start(checked, load_settings(), guidance, host and Host()) as opened:
            anyio.run(service.run, opened)
        if host == "host":
            service.commit_answer(opened.run.id, Answer(**answer()))
        return service.view(opened.run.id)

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
        step=st.sampled_from(
            ["edit", "commit", "amend", "squash", "rebase", "branch", "rename", "move", "worktree"]
        ),
        surface=st.sampled_from([None, *SURFACES]),
    )
    def rework(self, step, surface):
        git = self.repo.git
        if step == "edit":
            self.repo.write({"README.md": f"# Statistics, as {self.name()} has them\n"})
        elif step == "amend" and self.own_commits():
            git("add", "--all")
            git("commit", "--quiet", "--amend", "--allow-empty", "--message", self.name())
        elif step == "squash":
            git("reset", "--quiet", "--soft", git("merge-base", "main", "HEAD"))
            self.save()
        elif step == "rebase":
            self.save()
            ahead = git("commit-tree", "main^{tree}", "-p", "main", "-m", self.name())
            git("branch", "--force", "main", ahead)
            git("push", "--quiet", "origin", "main")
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
            self.repo = self.worktree("HEAD")
        else:
            self.save()
        self.review(surface)

    def worktree(self, start):
        path = self.user.home / "trees" / (name := self.name())
        self.repo.git("worktree", "add", "--quiet", "-b", name, str(path), start)
        return Repo(path, self.repo.env)

    @rule()
    def prune(self):
        service.prune(keep=0, older_than_days=None)
        self.blocker = None

    @precondition(lambda self: self.blocker)
    @rule(really=st.integers(0, 3))
    def dismiss(self, really):
        if really == 3:
            run_id, row = self.blocker
            made = Decision(row=row, decision="dismiss", reason="It is meant.", by=PERSON)
            service.resolve(run_id, [made], by=PERSON)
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
        assert self.ask(other).verdict == "approve"

    def review(self, surface):
        if surface is None:
            return
        if surface in ("branch", "commit", "push", "task"):
            self.save()
        git, where, options = self.repo.git, ["HEAD"], {}
        branch, base = git("branch", "--show-current"), git("merge-base", "main", "HEAD")
        if surface in ("default", "host", "left"):
            where, options = ["--untracked"], {"host": None if surface == "default" else surface}
        elif surface == "working":
            where, base, options = ["--untracked"], "HEAD", {"subject": "working"}
        elif surface == "staged":
            git("add", "--all")
            where, base, options = ["--cached"], "HEAD", {"subject": "staged"}
        elif not self.own_commits():
            return
        elif surface == "commit":
            base, options = "HEAD~1", {"subject": git("rev-parse", "HEAD")}
        elif surface == "branch":
            options = {"subject": branch}
        elif surface == "task":
            options = {"subject": f"{base}..HEAD", "line": "task:1", "publishes": True}
        else:
            there = git("ls-remote", "origin", f"refs/heads/{branch}").split()[:1] or ["0" * 40]
            listing = f"{branch} {git('rev-parse', 'HEAD')} refs/heads/{branch} {there[0]}"
            if not (pushes := hook_input.pushes(Git(self.repo.path), "origin", listing)):
                return
            base = pushes[0].range.partition("..")[0]
            options = {"subject": pushes[0].range, "publishes": True, "fork": pushes[0].fork}

        self.bug = next((bug for bug in BUGS if self.find(bug, *where)), None)
        is_live = bool(self.bug) and not self.find("if not values", *where)
        is_in_change = is_live and not self.find(self.bug, base)
        if not (self.is_raised or is_in_change):
            return
        self.vote = "confirm" if is_live else "refute"
        result = self.ask(self.repo, **options)

        is_approved = result.verdict in ("approve", "approve-with-fixes", "nothing-to-review")
        if surface == "left":
            return
        if is_in_change and not self.is_dismissed:
            assert not is_approved
        if not (is_live or self.lost):
            assert is_approved
        if blocking := [row.id for row in result.rows if row.blocks]:
            self.blocker = result.run_id, blocking[0]
        if surface == "push" and is_approved:
            git("push", "--quiet", "--force", "origin", branch)


def test_no_history_approves_a_known_bug_or_holds_up_other_work(user, monkeypatch):
    become(user, monkeypatch)
    limits = settings(
        max_examples=HISTORIES or 8,
        derandomize=not HISTORIES,
        stateful_step_count=14,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Work(user), settings=limits)
