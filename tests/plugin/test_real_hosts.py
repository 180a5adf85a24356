"""The plugin in the real Claude Code and Codex. Only the models are scripted."""

import json
import re
import shutil
import threading

import pytest

from rig.hosts import ROOT, Claude, Codex, clone, run
from rig.user import Repo, answer, finding, voter

HOSTS = [pytest.param(host, marks=pytest.mark.needs(host.name)) for host in (Claude, Codex)]
SKILLS = sorted(path.name for path in (ROOT / "skills").iterdir())
REMINDER = "have not fetched its report"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return clone(tmp_path_factory.mktemp("the clone"))


def moved_out_of_the_default_roots(project, user):
    return shutil.move(project.path, user.home / "client work")


def run_id_in(result):
    found = re.search(r'"run_id": "(\w+)"', result)
    assert found, result
    return found[1]


@pytest.mark.needs("claude")
@pytest.mark.parametrize("part", [".", ".claude-plugin/plugin.json", "skills"])
def test_claude_validates_the_plugin_strictly(user, source, part):
    user.install("claude")

    assert "Validation passed" in run(
        user, "claude", "plugin", "validate", "--strict", source / part
    )


@pytest.mark.parametrize("kind", HOSTS)
def test_a_background_review_outlives_its_host_and_reaches_the_next(kind, user, project, source):
    host = kind(user, source)
    host.approve("q_start")
    host.approve("q_await")
    host.trust_hooks()
    host_is_gone = threading.Event()

    def seat(request):
        host_is_gone.wait(120)
        return voter(answer(finding()))(request)

    user.api_seat("slow", seat)
    results = []

    def calls(tool, **arguments):
        def model(request):
            results[:] = host.results(request)
            return {"text": "Done."} if results else host.call(tool, **arguments)

        host.run_prompt(host.review_skill, model, project.path)
        return results[0]

    asked = {"workflow": "review", "cwd": str(project.path), "agents": ["slow"]}
    run_id = run_id_in(calls("q_start", background=True, **asked))
    assert user.json("show", run_id)["state"] == "running"
    host_is_gone.set()

    assert "mean divides by zero" in calls("q_await", run_id="last", answer=answer())
    assert REMINDER not in user.models.sent("host")


@pytest.mark.parametrize("kind", HOSTS)
def test_a_host_holds_a_slow_council_through_the_installed_plugin(kind, user, project, source):
    host = kind(user, source)
    host.approve("q_start")
    host.trust_hooks()
    folder = moved_out_of_the_default_roots(project, user)
    installed = Repo(host.folder, user.env).fingerprint()
    awaited_once = threading.Event()

    def slow_seat(request):
        awaited_once.wait(60)
        return voter(answer(finding()))(request)

    user.env["CODE_QUORUM_KEY_1"] = "the-slow-seats-key"
    user.api_seat("slow", slow_seat, api_key_env="CODE_QUORUM_KEY_1")
    user.council(quick=answer(finding()))
    user.add_seat(host.name, base_url=user.models.url("own"))
    results = []

    def model(request):
        results[:] = host.results(request)
        if not results:
            return host.call("q_start", workflow="review", cwd=str(folder))
        run_id = run_id_in(results[0])
        if len(results) == 1:
            return host.call("q_await", run_id=run_id, answer=answer(), wait_seconds=0.2)
        if len(results) == 2:
            awaited_once.set()
            return host.call("q_await", run_id=run_id)
        if len(results) == 3:
            accepted = [{"row": "F1", "decision": "accept", "reason": "It does."}]
            return host.call("q_resolve", run_id=run_id, decisions=accepted)
        return {"text": "Changes are requested."}

    host.run_prompt(host.review_skill, model, folder)

    started, waiting, report, names = results
    note = json.loads(started[started.index("{") :])
    assert sorted(seat["name"] for seat in note["recipients"]) == ["quick", "slow"]
    assert f"{host.name} is skipped: it is the host's own agent." in note["notes"]
    assert "still going" in waiting
    assert "request-changes" in report
    assert "2 of 2 seats answered" in report
    assert "mean divides by zero on an empty list" in report
    assert "slow" in names

    first = next(request.text for request in user.models.requests if request.script == "host")
    assert "Review the same change yourself while the seats work" in first
    assert "Pick the workflow" in first
    assert [skill for skill in SKILLS if f"code-quorum:{skill}" in first] == SKILLS
    assert sorted(path.parent.name for path in host.folder.glob("skills/*/SKILL.md")) == SKILLS

    keys = {r.headers.get("authorization") for r in user.models.requests if r.script == "slow"}
    assert keys == {"Bearer the-slow-seats-key"}
    assert REMINDER not in user.models.sent("host")
    assert Repo(host.folder, user.env).fingerprint() == installed


@pytest.mark.parametrize("kind", HOSTS)
def test_a_host_that_stops_before_the_report_is_reminded_once(kind, user, project, source):
    host = kind(user, source)
    host.approve("q_start")
    host.trust_hooks()
    user.council(only=answer())
    folder = moved_out_of_the_default_roots(project, user)
    # Codex reports a folder outside git in another way.
    shutil.rmtree(folder / ".git")
    results = []

    def forgetful(request):
        results[:] = host.results(request)
        if results:
            return {"text": "I have started the review."}
        return host.call("q_start", workflow="review", cwd=str(folder))

    options = ["--skip-git-repo-check"] if kind is Codex else []
    host.run_prompt(host.review_skill, forgetful, folder, *options)

    turns = [request.text for request in user.models.requests if request.script == "host"]
    assert [REMINDER in turn for turn in turns] == [False, False, True]
    assert f"{REMINDER}: {run_id_in(results[0])}" in turns[-1]


@pytest.mark.parametrize("kind", HOSTS)
def test_nothing_leaves_the_machine_without_the_users_approval(kind, user, project, source):
    host = kind(user, source)
    user.council(only=answer())
    calls = [
        host.call("q_start", workflow="review", cwd=str(project.path)),
        host.call("q_research", topic="means"),
        host.call("q_cancel", run_id="0123456789ab"),
        {"text": "I was not allowed to."},
    ]

    host.run_prompt(host.review_skill, lambda r: calls[len(host.results(r))], project.path)

    start, research, cancel = host.results(user.models.requests[-1])
    assert re.search("approv|permission", start)
    assert re.search("approv|permission", research)
    assert "quorum runs" in cancel
    assert not user.models.sent("only")
