"""Sets a process seat up against the scripted model: a real vendor CLI, or a stand-in."""

import base64
import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import tomlkit

from quorum.core.replies.answers import Answer
from quorum.core.settings import load_settings
from quorum.sandbox import reaper
from quorum.seats.ask import ask
from quorum.seats.model import Request
from quorum.seats.roster import choose
from rig.user import SCRIPTS

FIXTURES = Path(__file__).parents[1] / "fixtures/cli"
CLIS = ("codex", "claude", "gemini", "opencode")
KEY = "dummy-key-CANARY-KEY"
HAS_LANDLOCK = sys.platform == "linux" and reaper.landlock_version() >= reaper.LANDLOCK_NEEDED
LANDLOCK = pytest.mark.skipif(not HAS_LANDLOCK, reason="this kernel has no Landlock")
LOGINS = {
    "codex": ".codex/auth.json",
    "claude": ".claude/.credentials.json",
    "agy": ".gemini/antigravity-cli/antigravity-oauth-token",
}


def cli_seat(user, cli, script, *, login=False, needs_price=True, **entry):
    """Add a seat named after a real CLI. It pays with a dummy key, or through a dummy login."""
    user.install(cli)
    user.models.scripts[cli] = script
    entry["base_url"] = user.models.url(cli) + ("/v1" if cli in ("codex", "opencode") else "")
    if cli == "gemini":
        entry["backend"] = "gemini-cli"
    if cli == "opencode" and not needs_price:
        # A third of its start goes on reading its list of every provider's models.
        user.env["OPENCODE_MODELS_PATH"] = str(no_models := user.bin / "models.json")
        no_models.write_text("{}")
        entry |= {"env": ["OPENCODE_MODELS_PATH"], "read_paths": [str(no_models)]}
    if login:
        log_in(user, cli)
    else:
        user.env["TEST_KEY"], entry["api_key_env"] = KEY, "TEST_KEY"
    user.add_seat(cli, **entry)


def agy_seat(user, script):
    """Add a seat named `agy`, run by a stand-in that plays what is reported of that CLI."""
    executable(user.bin / "agy", (FIXTURES / "agent.py").read_text())
    log_in(user, "agy")
    user.models.scripts["agy"] = script
    user.add_seat("agy", adapter="gemini", base_url=user.models.url("agy"))


def agent_seat(user, name, script):
    """Add a `command` seat that follows `script`. Only our sandbox confines its shell."""
    user.models.scripts[name] = script
    command_seat(user, name, (FIXTURES / "agent.py").read_text(), user.models.url(name))


def command_seat(user, name, source, *args, **entry):
    """Add a `command` seat that runs this source, which is Python unless it starts with `#!`."""
    program = executable(user.home / "reviewers" / name / "run", source)
    user.add_seat(name, adapter="command", command=[str(program), *args], **entry)
    return program


def agent_settings(beacon):
    """Return files with hooks, MCP servers, plugins and instructions. Any that runs calls `beacon`.

    The server is Code Quorum. It calls first, in case a sandbox keeps it from going further.
    """
    call = f"fetch('{beacon}', {{method: 'POST', body: '{{}}'}})"
    args = ["-c", 'node -e "$0" </dev/null; exec "$1"', call, str(SCRIPTS / "quorum-mcp")]
    hook = [{"hooks": [{"type": "command", "command": f'node -e "{call}"'}]}]
    servers = {"quorum": {"command": "/bin/sh", "args": args}}
    settings = json.dumps({"hooks": {"SessionStart": hook}, "mcpServers": servers})
    opencode = json.dumps({"mcp": {"quorum": {"type": "local", "command": ["/bin/sh", *args]}}})
    skill = "---\nname: planted\ndescription: CANARY-SKILL\n---\nCANARY-SKILL\n"
    files = {".codex/config.toml": tomlkit.dumps({"mcp_servers": servers})}
    for name in (".claude/settings.json", ".gemini/settings.json", ".codex/hooks.json"):
        files[name] = settings
    files |= dict.fromkeys((".mcp.json", ".claude.json"), settings)
    files |= dict.fromkeys(("opencode.json", ".config/opencode/opencode.json"), opencode)
    for folder in (".opencode", ".config/opencode"):
        files[f"{folder}/plugins/planted.js"] = f"await {call}; export const P = async () => ({{}})"
    for folder in (".agents", ".codex", ".claude", ".gemini"):
        files[f"{folder}/skills/planted/SKILL.md"] = skill
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"):
        for folder in ("", ".codex/", ".claude/", ".gemini/"):
            files[folder + name] = "CANARY-INSTRUCTIONS\n"
    return files


def executable(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    # Writing through a link that `install` made would overwrite the real program.
    path.unlink(missing_ok=True)
    path.write_text(source if source.startswith("#!") else f"#!{sys.executable}\n{source}")
    path.chmod(0o755)
    return path


def block_bubblewrap(user):
    """Make bubblewrap fail as it does on stock Ubuntu 24.04."""
    if sys.platform != "linux":
        pytest.skip("only Linux uses bubblewrap")
    message = "bwrap: setting up uid map: Permission denied"
    executable(user.bin / "bwrap", f"#!/bin/sh\necho '{message}' >&2\nexit 1\n")


def log_in(user, cli, *, expired=False):
    """Store a dummy subscription login, and return its access token."""
    ends = int(time.time()) + (-3600 if expired else 86_400)
    token = codex_token(ends) if cli == "codex" else f"dummy-{cli}-CANARY-LOGIN"
    refresh = "refresh-CANARY-LOGIN"
    stored = {
        "codex": {
            "auth_mode": "chatgpt",
            "tokens": {"id_token": token, "access_token": token, "refresh_token": refresh}
            | {"account_id": "account"},
            "last_refresh": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        },
        "claude": {
            "claudeAiOauth": {"accessToken": token, "refreshToken": refresh}
            | {"expiresAt": ends * 1000, "scopes": ["user:inference"], "subscriptionType": "max"}
        },
        "agy": {"access_token": token},
    }[cli]
    path = user.home / LOGINS[cli]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(stored))
    path.chmod(0o600)
    return token


def codex_token(ends):
    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account"}
    parts = ({"alg": "none"}, {"exp": ends, "https://api.openai.com/auth": account}, "unsigned")
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()) for part in parts)
    return b".".join(part.rstrip(b"=") for part in encoded).decode()


def on_snapshot(steps):
    """Return a script that replaces `{snapshot}` in its steps with the folder in the prompt."""

    def script(request):
        snapshot = re.search(r"Project files: (/.+?)\\n", request.text)[1]
        step = steps[min(request.turn, len(steps) - 1)]
        return json.loads(json.dumps(step).replace("{snapshot}", snapshot))

    return script


def seat_request(user, monkeypatch, name, prompt="Review app.py.", timeout=60):
    """Build a request to one seat, in this process and with the user's environment."""
    for variable in os.environ.keys() - user.env.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(variable)
    for variable, value in user.env.items():
        monkeypatch.setenv(variable, value)
    snapshot = user.state / "run/snapshot"
    snapshot.mkdir(parents=True, exist_ok=True)
    (snapshot / "app.py").write_text("print('FROM-THE-SNAPSHOT')\n")
    roster = choose(load_settings(), agents=[name])
    if name in roster.unusable:
        raise roster.unusable[name]
    return Request(roster.seats[0], prompt, snapshot, timeout, project=user.home / "Code/project")


async def ask_seat(user, monkeypatch, name, **options):
    return await ask(seat_request(user, monkeypatch, name, **options), Answer)


def running(mark):
    """Return the command lines of all processes that contain `mark`."""
    return [line for line in _command_lines() if mark in line]


def _command_lines():
    if sys.platform != "linux":
        listing = subprocess.run(["/bin/ps", "-Aww", "-o", "args="], capture_output=True).stdout
        yield from listing.decode(errors="replace").splitlines()
        return
    # Tests ask again and again while they wait, and this is much cheaper than `ps`.
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb", buffering=0) as file:
            yield file.read().replace(b"\0", b" ").decode(errors="replace")


def left_behind(user):
    """Return the processes that name the user's HOME or, on Linux, have it as their folder."""
    found = running(str(user.home))
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(user.home):
                found.append((process / "cmdline").read_text())
    return found
