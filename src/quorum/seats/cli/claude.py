"""Runs `claude -p` as a seat. Its model has three read tools and no shell."""

import hashlib
import json
import math
import os
import sys
import time
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from quorum.core.errors import SeatError
from quorum.core.system.threads import run_quick
from quorum.sandbox.backends.choose import sandbox_for
from quorum.sandbox.policy import Login, Policy, real
from quorum.sandbox.supervisor import Launch, Output, supervise
from quorum.sandbox.workspace import Invocation, Workspace, prepare_launch
from quorum.seats.adapter import Adapter, VendorCli
from quorum.seats.cli import clouds, keychain, own_settings, probe, runner
from quorum.seats.cli.transcript import Action, CliEvent, Transcript, total
from quorum.seats.lines_read import numbers_in
from quorum.seats.model import Reply, Request, Schema, Seat, cap_reached

_CLI = VendorCli("claude", "@anthropic-ai/claude-code", tested_version="2.1.358")

LOGIN = "Run `claude auth login`"
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_SUBSCRIPTION_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_ACTIONS: dict[str, Action] = {"Read": "reading", "Grep": "searching", "Glob": "listing"}
HEADLESS = (
    *("-p", "--output-format", "stream-json", "--verbose", "--permission-mode", "dontAsk"),
    *("--restricted", "--safe-mode", "--setting-sources", "", "--strict-mcp-config"),
    "--disable-slash-commands",
)
_FLAGS = (
    *(*HEADLESS, "--no-session-persistence", "--tools", ",".join(_ACTIONS)),
    *("--append-system-prompt", runner.WORKDIR_HINT),
)
STATUS = ("--setting-sources", "", "auth", "status")
_ENV = {
    # Without this, `@path` in a diff would inline that file.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # By default it spends three minutes on a refused key.
    "CLAUDE_CODE_MAX_RETRIES": "2",
}
_COMPANIONS = (
    *(".oauth_refresh.lock", ".storage-write.lock"),
    *(".credentials.json.tmp", ".credentials.json.sealed", ".credentials.json.overflow-"),
)
_SWITCH = "CLAUDE_CODE_USE_"
_CLOUDS = {
    "BEDROCK": "Amazon Bedrock",
    "VERTEX": "Google Vertex AI",
    "FOUNDRY": "Microsoft Foundry",
}
# claude refreshes a token in its last five minutes.
_RENEWAL_SECONDS = 300
_SWITCHES = [_SWITCH + cloud for cloud in _CLOUDS]
_PROJECT_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_INPUT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def check(seat: Seat) -> None:
    _CLI.require()
    runner.check_choices(seat, _EFFORTS)
    clouds.require_arrived(seat, _SWITCHES)
    folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    _require_same_provider(seat, [folder / "settings.json"])
    if seat.api_key_env:
        runner.key_of(seat)
    elif uses_login(seat) and not _token().exists() and not _may_have_other_login():
        place = "the Keychain" if sys.platform == "darwin" else _token()
        remedy = f"{LOGIN}, or choose a key with the seat's `api_key_env`"
        raise SeatError(f"It has no login in {place}", remedy=remedy, code="auth")


def _require_same_provider(seat: Seat, files: list[Path]) -> None:
    if not seat.base_url:
        saved = {file: own_settings.value_at(own_settings.read(file), "env") for file in files}
        names = [_address_variable(seat), *(() if _cloud(seat) else _SWITCHES)]
        own_settings.require_passed(seat, names, saved, "api.anthropic.com")


def uses_login(seat: Seat) -> bool:
    return not seat.api_key_env and not _cloud(seat)


def route(seat: Seat) -> tuple[str, bool]:
    if cloud := _cloud(seat):
        return f"{runner.recipient(seat, _CLOUDS[cloud])}, billed to your cloud account", True
    if seat.api_key_env not in (None, _SUBSCRIPTION_TOKEN):
        return runner.key_route(seat, "Anthropic")
    return f"{runner.recipient(seat, 'Anthropic')}, through the claude login", False


async def call(request: Request, schema: Schema) -> Reply:
    invoke = partial(invocation, request, schema)
    if uses_login(request.seat) and await run_quick(is_due):
        await _renew_under_landlock(request, invoke)
    login = clouds.LOGIN if _cloud(request.seat) else LOGIN
    return await runner.run_json_cli(request, invoke, on_event, login)


def invocation(request: Request, schema: Schema, workspace: Workspace) -> Invocation:
    args = [*_FLAGS, f"--add-dir={request.snapshot}", "--json-schema", json.dumps(schema)]
    # claude reports its cost only at the end, so it has to check the cap between turns itself.
    if (left := request.progress.dollars_left()) < math.inf:
        args += ["--max-budget-usd", f"{max(left, 0.0001):.4f}"]
    return signed_in(request, workspace, [*args, *choices(request.seat)])


def choices(seat: Seat) -> list[str]:
    model = ["--model", seat.model] if seat.model else []
    return model + (["--effort", seat.effort] if seat.effort else [])


def signed_in(request: Request, workspace: Workspace, args: Sequence[str]) -> Invocation:
    """Start claude with the seat's endpoint and login, and without the user's settings."""
    seat = request.seat
    if project := request.project:
        _require_same_provider(seat, [project / name for name in _PROJECT_SETTINGS])
    env = _ENV | {"CLAUDE_CONFIG_DIR": str(workspace.home / ".claude")}
    env["CLAUDE_CODE_TMPDIR"] = str(workspace.tmp)
    cloud = _cloud(seat)
    if seat.base_url:
        env[_address_variable(seat)] = seat.base_url
    login = None
    if seat.api_key_env:
        own_name = seat.api_key_env in (_SUBSCRIPTION_TOKEN, "ANTHROPIC_AUTH_TOKEN")
        env[seat.api_key_env if own_name or cloud else "ANTHROPIC_API_KEY"] = runner.key_of(seat)
    elif not cloud:
        login = Login(_token(), _COMPANIONS, keychain=True)
        env |= _login_variables()
    links = clouds.folder_links(seat, workspace) if cloud else {}
    policy = Policy(readable=clouds.credential_files(seat), login=login, runs_commands=False)
    return Invocation(_CLI.require(), args, request.prompt, workspace.start, env, links, policy)


async def prove_login(seat: Seat, launch: Launch) -> probe.AccessCheck:
    if seat.api_key_env:
        return probe.key_is_set(seat.api_key_env)
    if cloud := _cloud(seat):
        return clouds.is_chosen(_CLOUDS[cloud])
    printed = await probe.run_instead(launch, [launch.argv[0], *STATUS])
    with suppress(ValueError):
        match json.loads(printed.stdout):
            case {"loggedIn": True}:
                return probe.AccessCheck("`claude auth status` finds the login", probe.EXPIRY)
            case {"loggedIn": False}:
                raise probe.no_login("`claude auth status` says so", LOGIN)
    raise probe.no_login(printed.error_text(seat), LOGIN)


async def list_models(launch: Launch) -> list[str]:
    hello = {"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}
    argv = [launch.argv[0], *_FLAGS, "--input-format", "stream-json"]
    printed = await probe.run_instead(launch, argv, json.dumps(hello) + "\n")
    for line in printed.stdout.splitlines():
        with suppress(ValueError, LookupError, TypeError):
            models = json.loads(line)["response"]["response"]["models"]
            return list(dict.fromkeys(str(model["resolvedModel"]) for model in models))
    return []


def on_event(event: CliEvent, transcript: Transcript) -> None:
    match event:
        case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
            # The result has only the total of all turns, which would hide a cut prompt.
            inputs = total(event["message"].get("usage"), *_INPUT_TOKENS)
            transcript.first_input_tokens = transcript.first_input_tokens or inputs
            for block in blocks:
                _on_block(block, transcript)
        case {"type": "result"}:
            usage = event.get("usage")
            # It reports a list price on a subscription too, where nothing is billed.
            cost = event.get("total_cost_usd") if transcript.request.seat.metered else None
            inputs, outputs = total(usage, *_INPUT_TOKENS), total(usage, "output_tokens")
            cached = total(usage, "cache_read_input_tokens")
            transcript.add_usage(inputs, outputs, cost, cached=cached)
            _on_result(event, transcript)


def _on_block(block: object, transcript: Transcript) -> None:
    match block:
        case {"type": "tool_use", "name": "StructuredOutput", "input": attempt}:
            transcript.text = json.dumps(attempt)
        case {"type": "tool_use", "id": str(call_id), "name": str(name), "input": dict(given)}:
            transcript.step([name, given])
            if name in _ACTIONS:
                path = given.get("file_path") or given.get("path")
                transcript.began(call_id, _ACTIONS[name], path)
        case {"type": "tool_result", "tool_use_id": str(call_id), **result}:
            lines = numbers_in(str(result.get("content")))
            transcript.ended(call_id, succeeded=not result.get("is_error"), lines=lines)


def _on_result(event: CliEvent, transcript: Transcript) -> None:
    # `subtype` is "success" on API errors too.
    match event:
        case {"is_error": False, "structured_output": dict(answer)}:
            transcript.text, transcript.finished = json.dumps(answer), True
        case {"is_error": False}:
            transcript.text, transcript.finished = str(event.get("result") or ""), True
        case {"subtype": "error_max_structured_output_retries"}:
            # Its last attempt may lack only keys that we treat as optional.
            transcript.finished = True
        case {"subtype": "error_max_budget_usd"}:
            if not transcript.text:
                raise cap_reached()
            # The turn that passed the cap gave the answer, which is paid for.
            transcript.finished = True
        case {"result": str(message)} if event.get("terminal_reason", "api_error") == "api_error":
            transcript.error_text, transcript.status = message, total(event, "api_error_status")
        case _:
            transcript.error_text = str(event.get("terminal_reason") or event.get("subtype"))


async def _renew_under_landlock(
    request: Request, invoke: Callable[[Workspace], Invocation]
) -> None:
    """Refresh the token in a run with no model, since Landlock must open its whole folder."""
    async with prepare_launch(request.reach, invoke) as launch:
        if (await run_quick(sandbox_for, launch.policy, launch.cwd)).tier != "landlock":
            return
        writable = (*launch.policy.writable, real(_token()).parent)
        argv = [launch.argv[0], *STATUS]
        policy = replace(launch.policy, writable=writable)
        await supervise(
            replace(launch, argv=argv, policy=policy, stdin=b""), Output(lambda _: None)
        )


def is_due() -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):
        ends = float(json.loads(_token().read_bytes())["claudeAiOauth"]["expiresAt"]) / 1000
        return ends < time.time() + _RENEWAL_SECONDS
    return False


def _cloud(seat: Seat) -> str | None:
    """Return the cloud that the seat's `env` switches claude to, if there is one."""
    return next((cloud for cloud in _CLOUDS if clouds.is_switched(seat, _SWITCH + cloud)), None)


def _address_variable(seat: Seat) -> str:
    return f"ANTHROPIC_{cloud}_BASE_URL" if (cloud := _cloud(seat)) else "ANTHROPIC_BASE_URL"


def _may_have_other_login() -> bool:
    """Look for a sealed token file, and then for a subscription or Console login on macOS."""
    if _token().with_name(".credentials.json.sealed").exists():
        return True
    folder = os.fsencode(unicodedata.normalize("NFC", _chosen_folder()))
    suffix = f"-{hashlib.sha256(folder).hexdigest()[:8]}" if folder else ""
    return any(keychain.may_hold(f"Claude Code{kind}{suffix}") for kind in ("-credentials", ""))


def _login_variables() -> dict[str, str]:
    """Point claude at the user's token and refresh lock, but not at the user's settings."""
    if sys.platform == "darwin":
        # The Keychain item is named after this value; empty stands for the default.
        return {"CLAUDE_SECURESTORAGE_CONFIG_DIR": _chosen_folder(), "HOME": str(Path.home())}
    return {"CLAUDE_SECURESTORAGE_CONFIG_DIR": str(real(_token()).parent)}


def _chosen_folder() -> str:
    usual = os.environ.get("CLAUDE_CONFIG_DIR", "")
    return os.environ.get("CLAUDE_SECURESTORAGE_CONFIG_DIR", usual)


def _token() -> Path:
    return Path(_chosen_folder() or Path.home() / ".claude").absolute() / ".credentials.json"


ADAPTER = Adapter(
    check=check,
    route=route,
    call=call,
    default_model="claude-opus-5-6",
    default_effort="medium",
    cli=_CLI,
    prove_login=prove_login,
    invocation=invocation,
    default_role="skeptic",
    default_worker_rank=1,
    served_by_helper=True,
    list_models=list_models,
)
