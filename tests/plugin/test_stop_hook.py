"""The hook as hosts run it, on the markers that the server writes."""

import json
import os
import subprocess
import time

import pytest

from quorum.server import stop_hook
from rig.host import connect
from rig.hosts import ROOT
from rig.seats import become
from rig.user import answer

(COMMAND,) = [
    hook["command"]
    for group in json.loads((ROOT / "plugin/hooks.json").read_text())["hooks"]["Stop"]
    for hook in group["hooks"]
]


def hook(user, stdin):
    env = user.env | {"CLAUDE_PLUGIN_ROOT": str(ROOT)}
    done = subprocess.run(COMMAND, shell=True, env=env, input=stdin, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout) if done.stdout else None


def stop(user, **fields):
    """Return the reason why the hook blocks the host, if it does."""
    event = {"session_id": "ours", "stop_hook_active": False} | fields
    said = hook(user, json.dumps(event).encode())
    assert said is None or said["decision"] == "block"
    return said and said["reason"]


@pytest.fixture
def marked(user, monkeypatch):
    become(user, monkeypatch)
    stop_hook.mark("abc123", "ours")
    return user.state / "pending/abc123"


def test_a_session_is_reminded_of_all_its_runs_once(user, marked):
    stop_hook.mark("def456", "ours")
    stop_hook.mark("987fed", "theirs")

    assert "report: abc123, def456." in stop(user)
    assert stop(user) is None
    assert "report: 987fed." in stop(user, session_id="theirs")


@pytest.mark.parametrize(
    "fields",
    [
        {"session_id": "ours-too"},
        {"session_id": ""},
        {"session_id": "theirs", "last_assistant_message": '","session_id":"ours"'},
        {"stop_hook_active": True},
        {"stop_hook_active": True, "last_assistant_message": '"stop_hook_active":false'},
        {"background_tasks": [{"type": "MCP task", "status": "running", "tool": "q_await"}]},
    ],
)
def test_a_stop_that_must_not_be_held_up_keeps_the_reminder_for_later(user, marked, fields):
    assert stop(user, **fields) is None
    assert "abc123" in stop(user, background_tasks=[{"type": "shell", "status": "running"}])


def test_claude_is_known_by_its_transcript_since_its_session_id_can_change(user, marked):
    stop_hook.mark("abc123", "ours toolu_7")
    transcript = user.home / "a transcript.jsonl"

    transcript.write_text('{"type":"tool_use","id":"toolu_77"}\n')
    assert stop(user, transcript_path=str(transcript)) is None
    transcript.write_text('{"type":"tool_use","id":"toolu_7"}\n')
    assert "abc123" in stop(user, session_id="after-clear", transcript_path=str(transcript))


@pytest.mark.parametrize("stdin", [b"", b"\xff\0{", b"[]", b"{}", b"x" * 3_000_000], ids=range(5))
def test_input_that_is_no_stop_event_lets_the_host_stop(user, marked, stdin):
    assert hook(user, stdin) is None


def test_the_hook_and_the_server_both_drop_stale_markers(user, marked):
    long_ago = (time.time() - 2 * stop_hook.STALE_SECONDS,) * 2
    os.utime(marked, long_ago)
    assert stop(user) is None
    assert not marked.exists()

    stop_hook.mark("abc123", "ours")
    os.utime(marked, long_ago)
    stop_hook.mark("def456", "ours")
    assert [path.name for path in marked.parent.iterdir()] == ["def456"]


def test_the_hook_creates_nothing(user):
    assert stop(user) is None
    assert list(user.home.iterdir()) == []


@pytest.mark.anyio
async def test_a_run_is_pending_until_its_report_is_fetched_or_it_is_cancelled(user, project):
    user.env |= {"CLAUDE_CODE_SESSION_ID": "ours", "XDG_STATE_HOME": str(user.home / "state")}
    user.api_seat("quick", [{"answer": answer()}])
    user.api_seat("stalled", [{"stall": True}])

    async with connect(user, name="claude-code") as host:
        await host.report(await host.start(project, agents=["quick"]))
        await host.call("q_cancel", run_id=await host.start(project, agents=["stalled"]))
        await host.start(project, subject="staged")
        assert stop(user) is None

        run_id = await host.start(project, agents=["stalled"])
        await host.call("q_await", run_id=run_id, answer=answer(), wait_seconds=0)
        assert f"report: {run_id}." in stop(user)


@pytest.mark.anyio
async def test_a_client_started_from_claudes_shell_does_not_hold_claude_up(user, project):
    user.env["CLAUDE_CODE_SESSION_ID"] = "ours"
    user.council(only=answer())

    async with connect(user) as host:
        await host.start(project)
        assert stop(user) is None
