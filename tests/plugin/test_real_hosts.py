"""The plugin in the real Claude Code and Codex. Only the models are scripted."""

import json
import re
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


def session(host, cwd, steps, *options):
    """Have the host take these steps and stop. Return their results, and each turn's request.

    A step is a call, or a function that makes one from the results so far.
    """
    requests = host.user.models.requests
    before, steps = len(requests), [*steps, {"text": "Done."}]

    def model(request):
        results = host.results(request)
        step = steps[len(results)]
        return step(results) if callable(step) else step

    host.run_prompt(host.review_skill, model, cwd, *options)
    turns = [request for request in requests[before:] if request.script == "host"]
    return host.results(turns[-1]), [turn.text for turn in turns]


def changed_repo(user, name):
    repo = user.repo(name)
    repo.commit({"app.py": CLEAN_APP})
    repo.write({"app.py": BUGGY_APP})
    return repo


def start(host, repo, **options):
    return host.call("q_start", workflow="review", cwd=str(repo.path), **options)


def reads_and_finds(found):
    return [{"read": "app.py"}, {"answer": answer(found)}]


def held_back(event, found):
    steps = reads_and_finds(found)
    return lambda request: event.wait(120) and steps[request.turn]


def slow_council(host, repo, awaited_once):
    """Return the steps of a whole council, whose slow seat outlasts the first wait."""

    def about_it(tool, **arguments):
        return lambda results: host.call(tool, run_id=run_id_in(results[0]), **arguments)

    def await_again(results):
        awaited_once.set()
        return about_it("q_await")(results)

    accepted = [{"row": "F1", "decision": "accept", "reason": "It does."}]
    return [
        start(host, repo),
        about_it("q_await", answer=answer(), wait_seconds=0.2),
        await_again,
        about_it("q_resolve", decisions=accepted),
    ]


@pytest.fixture(scope="module", params=HOSTS)
def sessions(request, tmp_path_factory, source):
    """The first session holds a council, and then starts two reviews and forgets them.

    The second may not start any.
    """
    with ModelServer({}) as models:
        user = User(tmp_path_factory.mktemp("sessions").resolve(), models)
        other, project = changed_repo(user, "other"), changed_repo(user, "project")
        # It is outside the default roots, and outside git, where Codex reports the least about it.
        own = Repo(user.home / "client work", user.env)
        own.write({"app.py": BUGGY_APP})
        awaited_once, host_is_gone = threading.Event(), threading.Event()
        host = request.param(user, source)
        user.env["CODE_QUORUM_KEY_1"] = "the-slow-seats-key"
        user.api_seat("slow", held_back(awaited_once, finding()), api_key_env="CODE_QUORUM_KEY_1")
        user.api_seat("quick", reads_and_finds(finding()))
        user.api_seat("late", held_back(host_is_gone, finding("It came late")), disabled=True)
        user.api_seat("unasked", voter(answer()), disabled=True)
        user.add_seat(host.name, base_url=models.url("own"))
        host.approve("q_start")
        host.trust_hooks()
        installed = Repo(host.folder, user.env).fingerprint()

        steps = [
            *slow_council(host, own, awaited_once),
            start(host, other, agents=["quick"]),
            start(host, project, agents=["late"], background=True),
        ]
        options = ["--skip-git-repo-check"] if request.param is Codex else []
        (*council, forgotten, background), first_turns = session(host, own.path, steps, *options)
        state_between = user.json("show", run_id_in(background))["state"]
        host_is_gone.set()

        host.withdraw_approvals()
        steps = [
            start(host, project, agents=["unasked"]),
            host.call("q_research", topic="means"),
            host.call("q_cancel", run_id="0123456789ab"),
            host.call("q_await", run_id="last", answer=answer()),
        ]
        (*unapproved, report), second_turns = session(host, project.path, steps)
        yield SimpleNamespace(
            host=host,
            models=models,
            installed=installed,
            council=council,
            forgotten=run_id_in(forgotten),
            first_turns=first_turns,
            state_between=state_between,
            second_turns=second_turns,
            unapproved=unapproved,
            report=report,
        )


def test_a_host_holds_a_slow_council_through_the_installed_plugin(sessions):
    started, waiting, report, names = sessions.council
    note = json.loads(started[started.index("{") :])
    assert sorted(seat["name"] for seat in note["recipients"]) == ["quick", "slow"]
    assert f"{sessions.host.name} is skipped: it is the host's own agent." in note["notes"]
    assert "still going" in waiting
    assert "request-changes" in report
    assert "2 of 2 seats answered" in report
    assert "mean divides by zero on an empty list" in report
    assert "slow" in names
    keys = {r.headers.get("authorization") for r in sessions.models.requests if r.script == "slow"}
    assert keys == {"Bearer the-slow-seats-key"}


def test_a_host_loads_the_skills_and_the_plugins_folder_stays_as_it_was(sessions):
    first, folder = sessions.first_turns[0], sessions.host.folder
    assert "Review the same change yourself while the seats work" in first
    assert "Pick the workflow" in first
    assert [skill for skill in SKILLS if f"code-quorum:{skill}" in first] == SKILLS
    assert sorted(path.parent.name for path in folder.glob("skills/*/SKILL.md")) == SKILLS
    assert Repo(folder, {}).fingerprint() == sessions.installed


def test_a_host_that_stops_before_the_report_is_reminded_once(sessions):
    assert [REMINDER in turn for turn in sessions.first_turns] == [False] * 7 + [True]
    # Neither the finished council nor the review in the background is named.
    assert f"{REMINDER}: {sessions.forgotten}." in sessions.first_turns[-1]


def test_a_background_review_outlives_its_host_and_reaches_the_next(sessions):
    assert sessions.state_between == "running"
    assert "It came late" in sessions.report
    assert not any(REMINDER in turn for turn in sessions.second_turns)


def test_nothing_leaves_the_machine_without_the_users_approval(sessions):
    started, research, cancel = sessions.unapproved
    assert re.search("approv|permission", started)
    assert re.search("approv|permission", research)
    assert "quorum runs" in cancel
    assert not sessions.models.sent("unasked")
