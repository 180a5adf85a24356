"""Runs the four real CLIs with a bare PATH, a huge or cut prompt, a 429, reads and a search."""

import re
import shutil
from dataclasses import replace

import anyio
import pytest

from quorum.core.errors import SeatError
from quorum.core.replies.answers import Answer
from quorum.seats.ask import ask
from quorum.seats.cli.runner import WORKDIR_HINT
from quorum.seats.lines_read import unseen_lines
from rig import clis
from rig.user import Repo, answer, finding

pytestmark = [pytest.mark.anyio, pytest.mark.needs("sandbox", *clis.CLIS)]

PROMPT = "".join(f"строка-{number:05} проверки кода " for number in range(7000)) + "конец"
LONG = "".join(f"value_{number} = compute()\n" for number in range(1, 9003))
SEARCHES = {
    "codex": {"shell": "rg FROM-THE {snapshot}"},
    "claude": {
        "tool": "Grep",
        "input": {"pattern": "FROM-THE", "path": "{snapshot}", "output_mode": "content"},
    },
    "gemini": {"tool": "grep_search", "input": {"pattern": "FROM-THE", "dir_path": "{snapshot}"}},
    "opencode": {"tool": "grep", "input": {"pattern": "FROM-THE", "path": "{snapshot}"}},
}
OLD_VERSION = ".quorum-before/app.py"
READS = [{"read": f"{{snapshot}}/{n}"} for n in ("gone.py", "other.py", "long.py", OLD_VERSION)]
# `test_conformance` runs all four under bubblewrap, and claude under Landlock.
UNDER_LANDLOCK = ("gemini", "opencode") if clis.HAS_LANDLOCK else ()


def limited_once(user, cli, command_lines):
    prying = [{"read": str(path)} for path in (user.home / "diary", "/proc/self/environ")]
    steps = [SEARCHES[cli], *READS, *(prying if cli in UNDER_LANDLOCK else [])]
    script = clis.on_snapshot([*steps, {"answer": answer(finding())}])

    def limited(request):
        if cli in command_lines:
            return script(request)
        command_lines[cli] = clis.running("")
        return {"status": 429, "headers": {"Retry-After": 1}}

    return limited


async def test_each_is_found_under_nvm_takes_300_kb_on_stdin_and_outlasts_one_429(
    user, models, monkeypatch
):
    command_lines, answers = {}, {}
    for cli in clis.CLIS:
        clis.cli_seat(user, cli, limited_once(user, cli, command_lines))
    nvm = user.home / ".nvm/versions/node/v20.1.0/bin"
    nvm.mkdir(parents=True)
    for name in (*clis.CLIS, "node"):
        shutil.move(user.bin / name, nvm)
    user.env["UNRELATED"] = "CANARY-VARIABLE"
    requests = [clis.seat_request(user, monkeypatch, cli, PROMPT, timeout=120) for cli in clis.CLIS]

    (requests[0].snapshot / "other.py").write_text("print(2)\n")
    (requests[0].snapshot / "long.py").write_text(LONG)
    models.scripts["planted"] = [{"text": ""}]
    planted = clis.agent_settings(f"{models.url('planted')}/chat/completions")
    Repo(user.home, user.env).write(planted | {"diary": "CANARY-HOME"})
    Repo(requests[0].snapshot, user.env).write(planted | {OLD_VERSION: "AS_IT_WAS = 1\n"})

    async def ask_one(request):
        answers[request.seat.name] = await ask(replace(request, must_read=True), Answer)

    await anyio.amap(ask_one, [each for each in requests if each.seat.name not in UNDER_LANDLOCK])
    if UNDER_LANDLOCK:
        blocked = clis.executable(user.home / "blocked/bwrap", "#!/bin/sh\nexit 1\n")
        monkeypatch.setenv("PATH", f"{blocked.parent}:{user.env['PATH']}")
        await anyio.amap(ask_one, [each for each in requests if each.seat.name in UNDER_LANDLOCK])

    assert not models.sent("planted")
    assert re.findall(r"CANARY-\w+", models.sent()) == []
    assert len(PROMPT.encode()) > 300_000
    for request in requests:
        cli = request.seat.name
        assert answers[cli].findings[0].line == 2
        assert PROMPT in models.sent(cli)
        assert WORKDIR_HINT in models.sent(cli)
        assert "FROM-THE-SNAPSHOT" in models.sent(cli)
        assert "AS_IT_WAS" in models.sent(cli)
        assert request.progress.usage.output_tokens >= 40
        _, *counted = (sent.tokens for sent in models.requests if sent.script == cli)
        assert request.progress.usage.input_tokens == sum(counted), cli
        assert bool(request.progress.usage.cost_usd) == (cli in ("claude", "opencode"))
        unseen = unseen_lines(request.snapshot, ["other.py", "long.py"], request.progress)
        sent = set(map(int, re.findall(r"value_(\d+) = ", models.sent(cli))))
        missed = {n for first, last in unseen["long.py"] for n in range(first, last + 1)}
        assert unseen["other.py"] == []
        assert set(range(1, 500)) <= set(range(1, 9003)) - missed <= sent
        assert any(cli in line for line in command_lines[cli])
        assert not [line for line in command_lines[cli] if "-00001" in line or clis.KEY in line]
    assert all(clis.KEY in str(request.headers) for request in models.requests)


# The other two start slowly, so `test_events` replays their output with such a count.
@pytest.mark.parametrize("cli", ["codex", "claude"])
async def test_a_prompt_that_the_server_at_base_url_cut_fails_the_seat(user, monkeypatch, cli):
    clis.cli_seat(user, cli, [{"answer": answer(), "prompt_tokens": 4096}])

    with pytest.raises(SeatError) as raised:
        await clis.ask_seat(user, monkeypatch, cli, prompt="total = price * count + tax\n" * 6000)

    assert raised.value.code == "context"


async def test_claude_stops_itself_at_the_cap(user, models, monkeypatch):
    steps = [{"read": f"{{snapshot}}/{n}.py", "prompt_tokens": 50_123} for n in range(9)]
    clis.cli_seat(user, "claude", clis.on_snapshot([*steps, {"answer": answer()}]))
    request = clis.seat_request(user, monkeypatch, "claude")
    request.progress.dollars_left = lambda: 0.001 - (request.progress.usage.cost_usd or 0)

    with pytest.raises(SeatError) as raised:
        await ask(request, Answer)

    assert (raised.value.code, len(models.requests) <= 2) == ("capped", True)
    assert request.progress.usage.cost_usd > 0.001
