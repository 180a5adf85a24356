"""The plugin in the real Claude Code and Codex. Only the models are scripted."""

import json
import re
import shutil
import threading
from types import SimpleNamespace

import pytest

from rig.hosts import ROOT, Claude, Codex, clone, run
from rig.model_server import ModelServer
from rig.user import BUGGY_APP, CLEAN_APP, Repo, User, answer, finding, voter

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


def session(host, cwd, calls, *options):
    """Have the host make these calls and stop. Return their results, and each turn's request."""
    requests = host.user.models.requests
    before, steps = len(requests), [*calls, {"text": "Done."}]
    host.run_prompt(host.review_skill, lambda r: steps[len(host.results(r))], cwd, *options)
    turns = [request for request in requests[before:] if request.script == "host"]
    return host.results(turns[-1]), [turn.text for turn in turns]


@pytest.fixture(scope="module", params=HOSTS)
def sessions(request, tmp_path_factory, source):
    """The first session starts two reviews and forgets them. The second may not start any."""
    with ModelServer({}) as models:
        user = User(tmp_path_factory.mktemp("sessions").resolve(), models)
        project, folder = user.repo(), Repo(user.home / "client work", user.env)
        project.commit({"app.py": CLEAN_APP})
        project.write({"app.py": BUGGY_APP})
        # Codex reports a folder outside git in another way.
        folder.write({"app.py": CLEAN_APP})
        host_is_gone = threading.Event()
        user.api_seat("slow", lambda r: host_is_gone.wait(120) and voter(answer(finding()))(r))
        user.council(quick=answer(), unasked=answer())
        host = request.param(user, source)
        host.trust_hooks()

        def start(repo, seat, **options):
            asked = {"workflow": "review", "cwd": str(repo.path), "agents": [seat]}
            return host.call("q_start", **asked | options)

        host.approve("q_start")
        calls = [start(folder, "quick"), start(project, "slow", background=True)]
        options = ["--skip-git-repo-check"] if request.param is Codex else []
        started, first_turns = session(host, folder.path, calls, *options)
        forgotten, background = map(run_id_in, started)
        state_between = user.json("show", background)["state"]
        host_is_gone.set()

        host.withdraw_approvals()
        calls = [
            start(project, "unasked"),
            host.call("q_research", topic="means"),
            host.call("q_cancel", run_id="0123456789ab"),
            host.call("q_await", run_id="last", answer=answer()),
        ]
        (*unapproved, report), second_turns = session(host, project.path, calls)
    return SimpleNamespace(
        models=models,
        forgotten=forgotten,
        first_turns=first_turns,
        state_between=state_between,
        second_turns=second_turns,
        unapproved=unapproved,
        report=report,
    )


def test_a_host_that_stops_before_the_report_is_reminded_once(sessions):
    assert [REMINDER in turn for turn in sessions.first_turns] == [False, False, False, True]
    # The review in the background is not named.
    assert f"{REMINDER}: {sessions.forgotten}." in sessions.first_turns[-1]


def test_a_background_review_outlives_its_host_and_reaches_the_next(sessions):
    assert sessions.state_between == "running"
    assert "mean divides by zero" in sessions.report
    assert not any(REMINDER in turn for turn in sessions.second_turns)


def test_nothing_leaves_the_machine_without_the_users_approval(sessions):
    start, research, cancel = sessions.unapproved
    assert re.search("approv|permission", start)
    assert re.search("approv|permission", research)
    assert "quorum runs" in cancel
    assert not sessions.models.sent("unasked")
