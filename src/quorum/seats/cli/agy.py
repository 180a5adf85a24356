"""Runs Google's Antigravity CLI, `agy`, as a seat."""

import json
import math
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from quorum.core.errors import SeatError
from quorum.sandbox.policy import Login, Policy, real
from quorum.sandbox.supervisor import Launch
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.adapter import Adapter, VendorCli
from quorum.seats.cli import gemini, keychain, own_settings, probe, runner
from quorum.seats.cli.transcript import ANOTHER_MODEL, Action, CliEvent, Transcript, total
from quorum.seats.model import Reply, Request, Schema, Seat

_CLI = VendorCli(
    "agy",
    remedy="Install it from https://antigravity.google/docs/cli/install, "
    'or set `backend = "gemini-cli"` for this seat to use the gemini CLI with a key',
)
_LOGIN = (
    "Run `agy` and sign in; on a Linux desktop run `DBUS_SESSION_BUS_ADDRESS=disabled: agy`, "
    "because the sandbox shows its token file and not the keyring"
)
_TERMS = (
    "Google's terms do not allow another program to drive `agy` on a consumer plan, and Google "
    "may suspend the account. API keys and enterprise access are exempt"
)
_OPT_IN = (
    'To use a key, set api_key_env = "GEMINI_API_KEY" under [seats.gemini] in models.toml. To use '
    "your login and accept the risk, run `quorum setup-agy`"
)
_HINT = (
    f"\n\n{runner.WORKDIR_HINT} Any other read or tool is denied, and that may end your turn "
    "without an answer. Do not search the web."
)
_EFFORTS = ("low", "medium", "high", "xhigh")
_TOKEN = ".gemini/antigravity-cli/antigravity-oauth-token"
_DENIED = ("write_file(*)", "command(*)", "mcp(*)", "read_url(*)", "execute_url(*)")
_ACTIONS: dict[str, Action] = {
    # Its list of tools says `view_file`, but its steps say `read_file`.
    "read_file": "reading",
    "view_file": "reading",
    "grep_search": "searching",
    "list_dir": "listing",
    "find_by_name": "listing",
}
_LINES_A_READ = 800
_ACTION_NAME = re.compile(r"\w{1,40}", re.ASCII)
_MODEL_ROW = re.compile(r"^(\w[\w.:/-]*)\t+\S", re.MULTILINE | re.ASCII)
# Some versions exit 0 with half an answer when their own time is up, so ours must end first.
_SPARE_SECONDS = 60


def check(seat: Seat) -> None:
    _CLI.require()
    named = (seat.model or "").rpartition("-")[2]
    runner.check_choices(seat, (named,) if named in _EFFORTS else ())
    gemini.refuse_vertex_variables(seat)
    if seat.api_key_env:
        runner.key_of(seat)
        names = () if seat.base_url else ["GOOGLE_GEMINI_BASE_URL"]
        own_settings.require_passed(seat, names, {}, gemini.HOST)
    elif not (Path.home() / _TOKEN).exists() and not keychain.may_hold("gemini", "antigravity"):
        # A signed-out agy waits a minute for a code that nobody can type.
        raise SeatError("It has no login", remedy=_LOGIN, code="auth")


def route(seat: Seat) -> tuple[str, bool]:
    if seat.api_key_env:
        return runner.key_route(seat, "Google")
    return f"{runner.recipient(seat, 'Google')}, through the agy login", False


async def call(request: Request, schema: Schema) -> Reply:
    invoke = partial(invocation, request, schema)
    return await runner.run_json_cli(request, invoke, on_event, _LOGIN)


def invocation(request: Request, schema: Schema, workspace: Workspace) -> Invocation:
    seat, token = request.seat, Path.home() / _TOKEN
    # A rule allows the snapshot. As a workspace, its `.agents/` folder would be obeyed.
    secrets = [f"read_file({path})" for path in ("/proc", real(token), workspace.home / _TOKEN)]
    allowed = [f"read_file({root})" for root in sorted({request.snapshot, real(request.snapshot)})]
    permissions = {"allow": allowed, "deny": [*_DENIED, *secrets]}
    settings: dict[str, object] = {"permissions": permissions}
    env = {"AGY_CLI_DISABLE_AUTO_UPDATE": "true"}
    files: dict[Path, str | Path] = {}
    login = None
    if seat.api_key_env:
        settings["modelProvider"], env["GEMINI_API_KEY"] = "gemini", runner.key_of(seat)
    else:
        # Its tools may not be confined, so it gets the token file without the folder around it.
        login = Login(token, keychain=True)
        files[workspace.home / _TOKEN] = real(token)
    if seat.base_url:
        env["GOOGLE_GEMINI_BASE_URL"] = seat.base_url
    files[(workspace.home / _TOKEN).with_name("settings.json")] = json.dumps(settings)
    args = ["--input-format", "stream-json", "--output-format", "stream-json"]
    args += ["--disable-slash-commands", "--settings", json.dumps(settings)]
    args += ["--print-timeout", f"{math.ceil(request.timeout) + _SPARE_SECONDS}s"]
    args += ["--json-schema", json.dumps(schema)]
    args += ["--model", seat.model] if seat.model else []
    stdin = json.dumps({"event": "user", "message": {"content": request.prompt + _HINT}}) + "\n"
    return Invocation(_CLI.require(), args, stdin, workspace.start, env, files, Policy(login=login))


async def prove_login(seat: Seat, launch: Launch) -> probe.AccessCheck:
    printed = await probe.run_instead(launch, [launch.argv[0], "models"])
    models = _MODEL_ROW.findall(printed.stdout)
    if printed.exit_code or not models:
        said = printed.error_text(seat) if printed.exit_code else "`agy models` lists no model"
        remedy = f"Check the key in {seat.api_key_env}" if seat.api_key_env else _LOGIN
        raise probe.no_login(said, remedy)
    if seat.api_key_env:
        # With a key, `agy models` prints a built-in list and calls no API.
        return replace(probe.key_is_set(seat.api_key_env), models=models)
    return probe.AccessCheck(
        "`agy models` lists the account's models", "that quota is left", models
    )


def on_event(event: CliEvent, transcript: Transcript) -> None:
    match event:
        case {"step_update": {"tool_name": str(name), "state": str(state)} as step}:
            _on_step(name, state, step, transcript)
        case {"event": "result", "result": dict(result)}:
            _on_result(result, transcript)


def _on_step(name: str, state: str, step: CliEvent, transcript: Transcript) -> None:
    info, call_id = step.get("tool_info") or {}, (name, str(step.get("step_index")))
    # The last event of a step may leave out the parameters that its first one had.
    if given := info.get("parameters"):
        transcript.arguments[call_id] = given
    if state not in ("DONE", "ERROR"):
        return
    given = transcript.arguments.pop(call_id, {})
    transcript.step([name, given or call_id])
    if name not in _ACTIONS:
        return
    paths = [value for key, value in given.items() if key.lower().endswith(("path", "file"))]
    # A refused or missing read can arrive as DONE, with neither an error nor any output.
    succeeded = state == "DONE" and bool(info.get("output")) and not info.get("error")
    first = total(given, "StartLine") or 1
    last = min(total(given, "EndLine") or first + _LINES_A_READ, first + _LINES_A_READ - 1)
    transcript.began(call_id, _ACTIONS[name], paths[0] if paths else transcript.request.snapshot)
    transcript.ended(call_id, succeeded=succeeded, lines=range(first, last + 1))


def _on_result(result: CliEvent, transcript: Transcript) -> None:
    usage = result.get("usage")
    # Its `input_tokens` leaves out the cached ones.
    inputs = total(usage, "input_tokens", "cache_read_tokens")
    outputs, cached = total(usage, "output_tokens"), total(usage, "cache_read_tokens")
    transcript.add_usage(inputs, outputs, cached=cached)
    # A denied read may be reported here alone.
    denied = _denied_actions(result)
    transcript.reads_tried += "read_file" in denied and not transcript.reads_asked
    match result:
        case {"status": "SUCCESS", "structured_output": dict(answer)}:
            transcript.text, transcript.finished = json.dumps(answer), True
        case {"status": "SUCCESS"} if denied and not str(result.get("response") or "").strip():
            cause = f"It stopped without an answer after it was denied `{'`, `'.join(denied)}`"
            raise SeatError(cause, remedy=ANOTHER_MODEL, code="empty")
        case {"status": "SUCCESS"}:
            transcript.text, transcript.finished = str(result.get("response") or ""), True
        case _:
            transcript.error_text = str(result.get("error") or result.get("status"))


def _denied_actions(result: CliEvent) -> list[str]:
    """Return only the kinds of action, because the other fields can hold the model's text."""
    entries = result.get("denied_actions") or ()
    names = {str(each.get("action") if isinstance(each, dict) else each) for each in entries}
    return sorted({found[0] for name in names if (found := _ACTION_NAME.match(name))})


ADAPTER = Adapter(
    check=check,
    route=route,
    call=call,
    # The last word of a model's name sets the effort.
    default_model="gemini-3.8-flash-high",
    cli=_CLI,
    prove_login=prove_login,
    invocation=invocation,
    default_role="architect",
    served_by_helper=True,
    terms_warning=lambda seat: None if seat.api_key_env else _TERMS,
    opt_in=_OPT_IN,
)
