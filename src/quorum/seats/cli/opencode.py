"""Runs `opencode run` as a seat, on OpenRouter. Its model has three read tools and no shell."""

import json
import os
from functools import partial
from pathlib import Path
from typing import Any, get_args

from quorum.core.errors import SeatError
from quorum.core.settings import Effort
from quorum.sandbox.policy import Policy, real
from quorum.sandbox.supervisor import Launch
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.adapter import Adapter, VendorCli
from quorum.seats.api import endpoint
from quorum.seats.cli import own_settings, probe, runner
from quorum.seats.cli.transcript import Action, CliEvent, Transcript, cut_off, total
from quorum.seats.lines_read import numbers_in
from quorum.seats.model import Reply, Request, Schema, Seat

_CLI = VendorCli("opencode", "opencode-ai", tested_version="1.19.5", starts_slowly=True)

_KEY = endpoint.OPENROUTER_KEY
_PREFIX = "openrouter/"
_ACTIONS: dict[str, Action] = {"read": "reading", "grep": "searching", "glob": "listing"}
_DISABLED = (
    *("PROJECT_CONFIG", "MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS"),
    *("CLAUDE_CODE", "EXTERNAL_SKILLS", "LSP_DOWNLOAD"),
)
_ROLE = (
    "You examine a project with read-only tools and answer as you are asked to. "
    + runner.WORKDIR_HINT
)
_MAX_STEPS = 60
_MAX_BROKEN_STEPS = 3
# With these in place it does not fetch its plugin package from npm.
_PACKAGE_LOCK = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}


def check(seat: Seat) -> None:
    _CLI.require()
    runner.check_choices(seat, get_args(Effort))
    if not (seat.model or "").startswith(_PREFIX):
        raise SeatError(
            f"It takes OpenRouter's models only, and `{seat.model}` is not written as one",
            remedy=f"Write it as `{_PREFIX}VENDOR/MODEL`",
            code="unsupported",
        )
    runner.key_of(seat, _KEY)
    if not seat.base_url:
        _require_openrouter(seat)


def route(seat: Seat) -> tuple[str, bool]:
    return runner.key_route(seat, "OpenRouter", _KEY)


async def call(request: Request, schema: Schema) -> Reply:
    invoke = partial(invocation, request, schema)
    return await runner.run_json_cli(request, invoke, on_event, f"Check the key in {_KEY}")


def invocation(request: Request, schema: Schema, workspace: Workspace) -> Invocation:
    # Its read tool follows links, so the key stays out of /proc/self/environ.
    key_file, settings = workspace.root / "key", workspace.home / ".config/opencode"
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in _DISABLED}
    env |= {"OPENCODE_PURE": "1", "OPENCODE_CONFIG_CONTENT": json.dumps(_config(request, key_file))}
    files = {
        key_file: runner.key_of(request.seat, _KEY),
        settings / "package-lock.json": json.dumps(_PACKAGE_LOCK),
        settings / "node_modules/.keep": "",
        # Its search for plugins climbs the folders until it meets a repository.
        workspace.start / ".git/HEAD": "ref: refs/heads/main\n",
        workspace.start / ".git/objects/.keep": "",
        workspace.start / ".git/refs/.keep": "",
    }
    # Without a title, it sends the prompt to a second model to get one.
    args = ["run", "--format=json", "--agent=council", "--title=council"]
    args += [f"--model={request.seat.model}"]
    program, policy = _CLI.require(), Policy(runs_commands=False)
    return Invocation(program, args, request.prompt, workspace.start, env, files, policy)


async def prove_login(seat: Seat, launch: Launch) -> probe.AccessCheck:
    """Its own status only repeats its settings, so the provider is asked."""
    variable = seat.api_key_env or (_KEY if os.environ.get(_KEY, "").strip() else None)
    model = (seat.model or "").removeprefix(_PREFIX)
    direct = {"adapter": "api", "api_key_env": variable, "model": model}
    return await endpoint.prove_access(seat.model_copy(update=direct))


def on_event(event: CliEvent, transcript: Transcript) -> None:
    match event:
        case {"type": "step_start"}:
            transcript.text, transcript.finished = "", False
        case {"type": "text", "part": {"text": str(text)}}:
            transcript.text += text
        case {"type": "tool_use", "part": {"tool": str(name), "state": {"input": dict(given)}}}:
            transcript.step([name, given])
            if name in _ACTIONS:
                state = event["part"]["state"]
                listed = "<type>directory</type>" in str(state.get("output"))[:1000]
                path = given.get("filePath") or given.get("path")
                transcript.began(name, "listing" if listed else _ACTIONS[name], path)
                lines = numbers_in(str(state.get("output")))
                transcript.ended(name, succeeded=state.get("status") == "completed", lines=lines)
        case {"type": "step_finish", "part": dict(part)}:
            _on_step(part, transcript)
        case {"type": "error", "error": {"data": {"message": str(message)} as data}}:
            transcript.error_text, transcript.status = message, total(data, "statusCode")
        case {"type": "error", "error": {"name": str(name)}}:
            transcript.error_text = name


def _require_openrouter(seat: Seat) -> None:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    files = [folder / name for name in ("config.json", "opencode.json", "opencode.jsonc")]
    files += [Path(chosen) for chosen in [os.environ.get("OPENCODE_CONFIG")] if chosen]
    # A model or a key in the seat's entry is the user's own choice of OpenRouter.
    is_chosen = seat.model != ADAPTER.default_model or seat.api_key_env
    for file in files:
        setting = partial(own_settings.value_at, own_settings.read(file))
        address = setting("provider", "openrouter", "options", "baseURL")
        leads_away = {
            "baseURL": own_settings.leads_away(address, "openrouter.ai"),
            "enabled_providers": "openrouter" not in str(setting("enabled_providers") or _PREFIX),
            "disabled_providers": "openrouter" in str(setting("disabled_providers")),
            "model": not (is_chosen or str(setting("model") or _PREFIX).startswith(_PREFIX)),
        }
        if name := next(filter(leads_away.get, leads_away), None):
            raise own_settings.other_provider(seat, f"`{name}` in {file}")


def _on_step(part: CliEvent, transcript: Transcript) -> None:
    match part:
        case {"tokens": {"cache": dict(cache)} as tokens}:
            inputs = total({**tokens, **cache}, "input", "read", "write")
            # Zero is what it reports for a model whose price it does not know.
            cost = part.get("cost") or None
            outputs = total(tokens, "output", "reasoning")
            transcript.add_usage(inputs, outputs, cost, cached=total(cache, "read"))
    reason = part.get("reason")
    transcript.finished = reason == "stop"
    if reason == "length":
        raise cut_off("Its answer was cut off at the model's limit for output")
    if not transcript.finished:
        transcript.request.progress.require_money()
    if reason not in ("stop", "tool-calls"):
        # It asks again at once and without end when a stream has no finish reason.
        transcript.broken_steps += 1
        if transcript.broken_steps >= _MAX_BROKEN_STEPS:
            raise cut_off("Its provider kept ending the stream before the answer was finished")


def _config(request: Request, key_file: Path) -> dict[str, Any]:
    seat = request.seat
    options = {"apiKey": f"{{file:{key_file}}}", "chunkTimeout": 90_000, "headerTimeout": 60_000}
    options |= {"baseURL": seat.base_url} if seat.base_url else {}
    model = {"options": {"reasoning": {"effort": seat.effort}}} if seat.effort else {}
    folders = {f"{root}/*": "allow" for root in (request.snapshot, real(request.snapshot))}
    permission = {"*": "deny", **dict.fromkeys(_ACTIONS, "allow")}
    return {
        **dict.fromkeys(("autoupdate", "snapshot", "lsp", "formatter"), False),
        "enabled_providers": ["openrouter"],
        "provider": {
            "openrouter": {
                "options": options,
                "models": {(seat.model or "").removeprefix(_PREFIX): model},
            }
        },
        # Were the agent below ever not found, it would fall back to one with a shell.
        "default_agent": "council",
        "permission": {"*": "deny"},
        "agent": {
            "council": {
                "mode": "primary",
                "prompt": _ROLE,
                "steps": _MAX_STEPS,
                "permission": {**permission, "external_directory": {"*": "deny", **folders}},
            }
        },
    }


ADAPTER = Adapter(
    check=check,
    route=route,
    call=call,
    default_model="openrouter/deepseek/deepseek-v4-flash",
    cli=_CLI,
    prove_login=prove_login,
    invocation=invocation,
)
