"""Recorded output of the real CLIs, replayed by a stand-in inside the real sandbox."""

import json
import re
import shlex
import stat
from dataclasses import replace

import pytest

from quorum.core.errors import SeatError
from quorum.core.replies.answers import Answer, Usage
from quorum.seats.ask import ask
from quorum.seats.registry import adapter_for
from rig import clis
from rig.user import answer

pytestmark = [pytest.mark.anyio, pytest.mark.needs("sandbox")]

ANSWER = json.dumps(answer(summary="WORDS-OF-THE-MODEL"))


def recorded(name):
    return json.loads((clis.FIXTURES / f"{name}.json").read_text())


def replaying(user, monkeypatch, cli, stdout=(), stderr=(), exit=0, **entry):
    lines = [line if isinstance(line, str) else json.dumps(line) for line in stdout]
    out, err = (shlex.quote("\n".join(part)) for part in (lines, stderr))
    script = f"#!/bin/sh\nprintf '%s\\n' {out}\nprintf '%s\\n' {err} >&2\nexit {exit}\n"
    clis.executable(user.bin / cli, script.replace("{snapshot}", f"{user.state}/run/snapshot"))
    user.env["TEST_KEY"] = clis.KEY
    entry |= {"backend": "gemini-cli"} if cli == "gemini" else {}
    user.add_seat(cli, api_key_env="TEST_KEY", **entry)
    monkeypatch.setattr("quorum.seats.cli.codex._RATE_LIMIT_PAUSES", (0,))
    return clis.seat_request(user, monkeypatch, cli, prompt="WORDS-OF-THE-PROMPT")


async def failure(request):
    with pytest.raises(SeatError) as raised:
        await ask(request, Answer)
    return raised.value


def codex_item(kind, **fields):
    return {"type": "item.completed", "item": {"type": kind, **fields}}


def codex_command(command, printed, code=0):
    fields = {"aggregated_output": printed, "exit_code": code}
    return codex_item("command_execution", command=f"bash -c {shlex.quote(command)}", **fields)


CODEX_ANSWERS = [codex_item("agent_message", text=ANSWER), {"type": "turn.completed"}]


@pytest.mark.parametrize(
    ("name", "code", "told"),
    [
        ("codex-401", "auth", "TEST_KEY"),
        ("codex-429", "rate_limit", "429"),
        ("codex-500", "provider", "high demand"),
        ("codex-bwrap-no-userns", "sandbox", "user namespaces"),
        ("codex-refresh-reused", "auth", "refresh token"),
        ("codex-schema-violation", "malformed", "no JSON"),
        ("codex-unknown-model", "model", "--model"),
        ("codex-usage-limit", "quota", "10:49 AM"),
        ("claude-401", "auth", "TEST_KEY"),
        ("claude-500-retries2", "provider", "500"),
        ("claude-max-turns", "provider", "max_turns"),
        ("claude-not-logged-in", "auth", "Not logged in"),
        ("claude-schema-prose-only", "malformed", "no JSON"),
        ("claude-schema-violation", "malformed", "not a valid answer"),
        ("claude-unknown-model", "model", "--model"),
        ("claude-usage-limit", "quota", "10:49am"),
        ("gemini-401", "auth", "401"),
        ("gemini-429-maxattempts2", "rate_limit", "429"),
        ("gemini-cut", "cut_off", "before its answer"),
        ("gemini-empty", "empty", "empty"),
        ("gemini-nokey", "auth", "GEMINI_API_KEY"),
        ("gemini-unknown-model", "model", "--model"),
        ("opencode-401", "auth", "401"),
        ("opencode-402", "quota", "credit"),
        ("opencode-429", "rate_limit", "429"),
        ("opencode-empty", "empty", "empty"),
        ("opencode-length", "cut_off", "limit"),
        ("opencode-nokey", "auth", "key"),
        ("opencode-unknown-model", "provider", "--model"),
    ],
)
async def test_a_recorded_failure_is_named_with_its_cause(user, monkeypatch, name, code, told):
    error = await failure(replaying(user, monkeypatch, name.split("-")[0], **recorded(name)))

    assert error.code == code
    assert told in str(error)


@pytest.mark.parametrize("name", ["codex-success", "claude-success", "gemini-ok", "opencode-ok"])
async def test_a_recorded_success_is_a_reply_only_if_its_last_event_arrives(
    user, monkeypatch, name
):
    cli, lines = name.split("-")[0], recorded(name)["stdout"]
    unknown = ["not json", "[1]", '{"type": "something new"}']
    request = replaying(user, monkeypatch, cli, [*unknown, *lines])

    reply = await adapter_for(request.seat).call(request, Answer.wire_schema)

    assert "verdict" in json.loads(reply.text)
    assert request.progress.usage.input_tokens == 200
    assert request.progress.usage.cached_tokens == 80
    assert request.progress.usage.output_tokens in (40, 50)
    assert (await failure(replaying(user, monkeypatch, cli, lines[:-1]))).code == "cut_off"


@pytest.mark.parametrize("cli", ["gemini", "opencode"])
async def test_a_prompt_that_the_server_at_base_url_cut_fails_the_seat(user, monkeypatch, cli):
    # opencode's 60 leaves out the 40 tokens that were cached.
    output = "\n".join(recorded(f"{cli}-ok")["stdout"]).replace('"input":60', '"input":4056')
    output = output.replace('"input_tokens":200', '"input_tokens":4096').replace(":250,", ":4146,")
    request = replaying(user, monkeypatch, cli, [output], base_url=user.models.url(cli))

    error = await failure(replace(request, prompt="total = price * count + tax\n" * 6000))

    assert (error.code, "took in 4,096 tokens" in error.cause) == ("context", True)


async def test_what_the_model_wrote_before_its_stream_broke_is_kept(user, monkeypatch):
    broken = replaying(user, monkeypatch, "codex", CODEX_ANSWERS[:1])
    await failure(broken)
    whole = replaying(user, monkeypatch, "codex", CODEX_ANSWERS)
    await ask(whole, Answer)

    assert (broken.progress.unreadable, whole.progress.unreadable) == ([ANSWER], [])


async def test_tokens_spent_before_a_failure_are_counted(user, monkeypatch):
    request = replaying(user, monkeypatch, "gemini", **recorded("gemini-empty"))

    await failure(request)

    assert request.progress.usage == Usage(input_tokens=200, output_tokens=50, cached_tokens=80)


@pytest.mark.parametrize(
    ("cli", "event", "code"),
    [
        ("opencode", {"type": "step_finish", "part": {"reason": "unknown"}}, "cut_off"),
        ("codex", codex_command("cat app.py", "code"), "looping"),
    ],
)
async def test_a_stream_that_loops_is_stopped(user, monkeypatch, cli, event, code):
    request = replaying(user, monkeypatch, cli)
    clis.executable(user.bin / cli, f"#!/bin/sh\nexec yes {shlex.quote(json.dumps(event))}\n")

    assert (await failure(request)).code == code


async def test_opencode_is_stopped_after_the_step_that_passes_the_cap(user, monkeypatch):
    request = replaying(user, monkeypatch, "opencode", **recorded("opencode-ok"))
    progress = request.progress
    progress.dollars_left = lambda: 1e-9 - (progress.usage.cost_usd or 0)

    assert (await failure(request)).code == "capped"
    assert progress.usage.input_tokens == 100


@pytest.mark.parametrize(
    ("command", "printed", "code", "reads"),
    [
        ("cat {snapshot}/app.py", "code", 0, (1, 1)),
        ("sed -n 1,9p app.py", "code", 0, (1, 1)),
        ("cat app.py gone.py", "code\ncat: gone.py: No such file or directory", 1, (1, 1)),
        ("cat gone.py | head", "cat: gone.py: No such file or directory", 0, (0, 0)),
        ("cat app.py | head", "cat: app.py: No such file or directory", 0, (1, 0)),
        ("cat *.js", "zsh:1: no matches found: *.js", 1, (0, 0)),
        ("cd gone && cat app.py", "zsh:cd:1: no such file or directory: gone", 1, (0, 0)),
        ("cat < app.py", "zsh:1: operation not permitted: app.py", 1, (1, 0)),
        ("rg absent {snapshot}", "", 1, (0, 0)),
        ("ls {snapshot}", "app.py", 0, (0, 0)),
        ("cat /etc/hostname", "machine", 0, (0, 0)),
    ],
)
async def test_only_commands_that_show_the_snapshots_code_count_as_reads(
    user, monkeypatch, command, printed, code, reads
):
    events = [codex_command(command, printed, code), *CODEX_ANSWERS]
    request = replaying(user, monkeypatch, "codex", events)

    reply = await adapter_for(request.seat).call(request, Answer.wire_schema)

    assert (reply.reads_tried, reply.reads_done) == reads


@pytest.mark.parametrize(("speaker", "remedy"), [("bwrap", "sysctl"), ("sandbox-exec", "terminal")])
async def test_a_failure_of_codexs_own_sandbox_gets_that_systems_remedy(
    user, monkeypatch, speaker, remedy
):
    events = [codex_command("cat app.py", f"{speaker}: Operation not permitted", 71)]

    error = await failure(replaying(user, monkeypatch, "codex", [*events, *CODEX_ANSWERS]))

    assert (error.code, remedy in error.remedy) == ("sandbox", True)


@pytest.mark.parametrize(("folder", "counted"), [("{snapshot}", True), (".", False)])
async def test_a_search_of_the_empty_start_folder_is_not_a_read(user, monkeypatch, folder, counted):
    search = {"tool_name": "grep_search", "parameters": {"pattern": "x", "dir_path": folder}}
    events = [
        {"type": "tool_use", "tool_id": "1", **search},
        {"type": "tool_result", "tool_id": "1", "status": "success"},
        {"type": "message", "role": "assistant", "content": ANSWER},
        {"type": "result", "status": "success"},
    ]
    request = replaying(user, monkeypatch, "gemini", events)

    reply = await adapter_for(request.seat).call(request, Answer.wire_schema)

    assert (reply.reads_tried, reply.reads_done) == (1, counted)


async def test_the_live_view_names_real_files_and_never_the_models_words(user, monkeypatch):
    events = [codex_command(f"cat {{snapshot}}/{name}", "x") for name in ("app.py", "MY-VERDICT")]
    request = replaying(user, monkeypatch, "codex", [*events, *CODEX_ANSWERS])
    shown = []
    request.progress.on_activity = shown.append

    await ask(request, Answer)

    assert shown == ["reading app.py", "reading"]


@pytest.mark.parametrize(
    ("cli", "entry"),
    [
        ("claude", {"effort": "none"}),
        ("gemini", {"effort": "high"}),
        ("codex", {"model": "--yolo"}),
        ("codex", {"env": ["CODEX_API_KEY"]}),
        ("opencode", {"model": "openrouter/{file:../key}"}),
        ("opencode", {"model": "deepseek/deepseek-v4-flash"}),
    ],
)
async def test_a_choice_that_a_cli_cannot_honour_is_refused(user, monkeypatch, cli, entry):
    with pytest.raises(SeatError) as refusal:
        replaying(user, monkeypatch, cli, **entry)

    assert refusal.value.code == "unsupported"


async def test_failures_leave_twenty_private_logs_without_prompt_key_or_answer(user, monkeypatch):
    folder = user.home / ".cache/code-quorum/opencode-debug"
    folder.mkdir(parents=True)
    for number in range(25):
        (folder / f"0{number:02}.json").touch()
    stdout = [{"type": "text", "part": {"text": ANSWER}}, *recorded("opencode-401")["stdout"]]
    stderr = [f"refused the key {clis.KEY}", "WORDS-OF-THE-PROMPT", ANSWER]

    await failure(replaying(user, monkeypatch, "opencode", stdout, stderr, exit=1))

    *older, newest = sorted(folder.iterdir())
    assert len(older) == 19
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, newest)] == [0o700, 0o600]
    assert json.loads(newest.read_text())["code"] == "auth"
    assert "refused the key" in newest.read_text()
    assert not re.search("CANARY|WORDS-OF", newest.read_text())


async def test_there_is_no_log_of_a_success_or_when_logs_are_off(user, monkeypatch):
    await ask(replaying(user, monkeypatch, "codex", CODEX_ANSWERS), Answer)
    user.env["CODE_QUORUM_OPENCODE_DEBUG"] = "0"
    await failure(replaying(user, monkeypatch, "opencode", **recorded("opencode-401")))

    assert not (user.home / ".cache").exists()
