"""Runs the action's review step as a new runner would, with the workflow that `ci init` writes."""

import json
import re
import shutil
import subprocess
from copy import copy
from pathlib import Path

import pytest
import yaml

from quorum.setup.ci_workflow import installed_source
from rig.github import REPOSITORY, TOKEN, with_suggestion
from rig.user import BUGGY_APP, SCRIPTS, answer, finding, voter

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())
WORKFLOW = ".github/workflows/quorum.yml"
SOURCE = "acme/code-quorum@v1"
PROOF = "import app\ntry:\n    app.mean([])\nexcept ZeroDivisionError:\n    raise SystemExit(10)\n"


def prover(request):
    if '\\"patches\\"' in request.text:
        edit = {"path": "app.py", "old": "len(values)", "new": "(len(values) or 1)"}
        return {"answer": {"patches": [{"row": "F1", "edits": [edit]}]}}
    if '\\"proofs\\"' in request.text:
        proof = {"path": "proof.py", "content": PROOF, "command": ["python3", "proof.py"]}
        return {"answer": {"proofs": [proof | {"row": "F1"}]}}
    return voter(answer(finding()), "confirm")(request)


class Job:
    def __init__(self, github, user, project):
        self.github, self.user, self.project = github, user, project
        self.uses_bash = False
        """Bash starts a new interpreter, which is slow, so most steps are forked instead."""
        github.login = "github-actions[bot]"
        github.publish(project)
        self.pull = github.open(project, "topic")
        user.api_seat("first", prover)
        user.council(second=answer())

    def on_push(self, files=None, **inputs):
        if files:
            self.project.commit(files)
            self.github.push(self.pull, self.project, "topic")
        head = {"repo": {"full_name": self.pull.fork or REPOSITORY}}
        return self.run(
            "pull_request", "author", {"number": 1, "pull_request": {"head": head}}, inputs
        )

    def on_comment(self, login, body="/quorum", **inputs):
        comment = {"body": body, "created_at": "2026-01-02T00:00:00Z"}
        issue = {"number": 1, "pull_request": {"url": ""}}
        event = {"action": "created", "issue": issue, "comment": comment}
        return self.run("issue_comment", login, event, inputs)

    def run(self, name, sender, event, inputs):
        home = self.user.home
        shutil.rmtree(self.user.state, ignore_errors=True)
        event |= {"repository": {"full_name": REPOSITORY}, "sender": {"login": sender}}
        (home / "event").write_text(json.dumps(event))
        values = {key: each["default"] for key, each in ACTION["inputs"].items()}
        values |= {"github-token": TOKEN, "seats": "first,\nsecond"} | inputs
        step = ACTION["runs"]["steps"][-1]
        user = copy(self.user)
        user.env = self.user.env | {
            "PATH": f"{self.user.env['PATH']}:{SCRIPTS}",
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(home / "event"),
            "GITHUB_OUTPUT": str(home / "output"),
        }
        for variable, expression in step["env"].items():
            user.env[variable] = values[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", expression)[1]]
        if not self.uses_bash:
            return user.quorum(*step["run"].split()[1:], cwd=self.project.path)
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(
            command, cwd=self.project.path, env=user.env, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done


@pytest.fixture
def job(github, user, project):
    return Job(github, user, project)


@pytest.mark.needs("sandbox")
def test_a_push_a_fix_and_a_second_push(job, user):
    first = job.on_push(prove="true", fail="true")
    assert first.returncode == 1, first.stderr
    (summary,), (_, suggestion) = job.pull.conversation, job.pull.comments
    assert "### Open (1)" in summary["body"]
    assert job.on_push({"README.md": "# Statistics\n"}, prove="true").returncode == 0
    assert len(job.pull.comments) == 2

    patched = with_suggestion(BUGGY_APP, suggestion)
    assert patched == "def mean(values):\n    return sum(values) / (len(values) or 1)\n"
    job.pull.resolved_by[suggestion["id"]] = "maintainer"
    for name in ("first", "second"):
        user.api_seat(name, voter(answer(), "refute"))
    last = job.on_push({"app.py": patched}, deep="true", fail="true")

    assert last.returncode == 0, last.stderr
    (summary,), (_, _, reply) = job.pull.conversation, job.pull.comments
    assert summary["body"].startswith("## Code Quorum: approve")
    assert re.findall(r"### (.*)", summary["body"]) == ["Fixed (1)"]
    assert reply["body"].startswith("**F1 is fixed**")
    assert (user.home / "output").read_text().endswith("verdict=approve\n")


def test_a_fork_is_reviewed_only_for_a_maintainer_and_its_code_never_runs(job, user, models):
    job.pull.fork, job.pull.pushed_at = "stranger/shop", "2026-01-02T00:00:01Z"
    user.configure(defaults={"prove": True})
    assert job.on_push(fail="true").returncode == 4
    assert job.run("pull_request_target", "author", {}, {}).returncode == 2
    assert "no write access" in job.on_comment("stranger").stdout
    assert "since the comment" in job.on_comment("maintainer").stderr
    job.pull.pushed_at = "2026-01-01T23:59:59Z"
    assert "only `api` seats" in job.on_comment("maintainer", seats="first codex").stderr
    assert (models.requests, job.pull.reviews) == ([], [])

    job.uses_bash = True
    done = job.on_comment("maintainer", "/quorum please\r\n", prove="true")

    assert (done.returncode, len(job.pull.comments)) == (0, 1), done.stderr
    assert not any('\\"proofs\\"' in request.text for request in models.requests)


@pytest.mark.usefixtures("in_process")
def test_init_writes_a_short_workflow_and_overwrites_nothing_unasked(user, project):
    def init(*flags):
        return user.quorum("ci", "init", *flags, cwd=project.path)

    path = project.path / WORKFLOW
    assert "OWNER/REPO@REF" in init("--source", f"{SOURCE}\n      - run: x").stderr
    assert "OPENROUTER_API_KEY" in init("--source", SOURCE).stdout
    written = path.read_text()
    step = yaml.safe_load(written)["jobs"]["review"]["steps"][-1]
    assert (step["uses"], len(written.splitlines()) <= 30) == (SOURCE, True)
    assert step["with"].keys() <= ACTION["inputs"].keys()

    assert (init("--source", f"{SOURCE}.1").returncode, path.read_text()) == (2, written)
    assert init("--source", f"{SOURCE}.1", "--force").returncode == 0
    assert f"{SOURCE}.1" in path.read_text()


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("https://me:password@github.com/acme/code-quorum.git", "acme/code-quorum@1234abc"),
        ("ssh://git@github.com/acme/code-quorum", "acme/code-quorum@1234abc"),
        ("https://example.com/acme/code-quorum", None),
    ],
)
def test_the_default_source_is_the_one_that_was_installed(url, source, tmp_path, monkeypatch):
    origin = {"url": url, "vcs_info": {"vcs": "git", "commit_id": "1234abc"}}
    (record := tmp_path / "code_quorum-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: code-quorum\nVersion: 1\n")
    (record / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)

    assert installed_source() == source
