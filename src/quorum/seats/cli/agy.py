"""Runs Google's Antigravity CLI, `agy`, as a seat."""

import json
import math
import re
from functools import partial
from pathlib import Path

from quorum.sandbox import programs
from quorum.sandbox.policy import Login, Policy, real
from quorum.sandbox.supervisor import Launch
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.adapter import Adapter, VendorCli
from quorum.seats.cli import probe, runner
from quorum.seats.cli.transcript import Action, CliEvent, Transcript, total
from quorum.seats.model import Reply, Request, Schema, Seat

PROGRAM = "agy"

_INSTALL = (
    "Install it from https://antigravity.google/docs/cli/install, "
    'or set `backend = "gemini-cli"` for this seat to use the gemini CLI with a key'
)
_LOGIN = (
    "Run `agy` and sign in; on a Linux desktop run `DBUS_SESSION_BUS_ADDRESS=disabled: agy`, "
    "because the sandbox shows its token file and not the keyring"
)
_TOKEN = ".gemini/antigravity-cli/antigravity-oauth-token"
_DENIED = ("write_file(*)", "command(*)", "mcp(*)", "read_url(*)", "execute_url(*)")
_ACTIONS: dict[str, Action] = {
    "view_file": "reading",
    "grep_search": "searching",
    "list_dir": "listing",
    "find_by_name": "listing",
}
_MODEL_ROW = re.compile(r"^(\w[\w.:/-]*)\t+\S", re.MULTILINE | re.ASCII)
# Some versions exit 0 with half an answer when their own time is up, so ours must end first.
_SPARE_SECONDS = 60


def check(seat: Seat) -> None:
    programs.require(PROGRAM, _INSTALL)
    named = (seat.model or "").rpartition("-")[2]
    runner.check_choices(seat, (named,) if named in ("low", "medium", "high") else ())
    if seat.api_key_env:
        runner.key_of(seat)


def route(seat: Seat) -> tuple[str, bool]:
    if seat.api_key_env:
        return runner.key_route(seat, "Google")
    return f"{runner.recipient(seat, 'Google')}, through the agy login", False


async def call(request: Request, schema: Schema) -> Reply:
    return await runner.run_json_cli(
        request, partial(invocation, request, schema), on_event, _LOGIN
    )


def invocation(request: Request, schema: Schema, workspace: Workspace) -> Invocation:
    seat, token = request.seat, Path.home() / _TOKEN
    # A rule allows the snapshot. As a workspace, its `.agents/` folder would be obeyed.
    secrets = [f"read_file({path})" for path in ("/proc", real(token), workspace.home / _TOKEN)]
    permissions = {"allow": [f"read_file({request.snapshot})"], "deny": [*_DENIED, *secrets]}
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
    stdin = json.dumps({"event": "user", "message": {"content": request.prompt}}) + "\n"
    program = programs.require(PROGRAM, _INSTALL)
    return Invocation(program, args, stdin, workspace.start, env, files, Policy(login=login))


async def prove_login(seat: Seat, launch: Launch) -> probe.Proof:
    printed = await probe.run_instead(launch, [launch.argv[0], "models"])
    models = _MODEL_ROW.findall(printed.stdout)
    if printed.exit_code or not models:
        said = printed.error_text(seat) if printed.exit_code else "`agy models` lists no model"
        remedy = f"Check the key in {seat.api_key_env}" if seat.api_key_env else _LOGIN
        raise probe.no_login(said, remedy)
    return probe.Proof("`agy models` lists the account's models", "that quota is left", models)


def on_event(event: CliEvent, transcript: Transcript) -> None:
    match event:
        case {"step_update": {"tool_name": str(name), "state": "DONE" | "ERROR" as state} as step}:
            info = step.get("tool_info") or {}
            given = info.get("parameters") or {}
            transcript.step([name, given])
            if name in _ACTIONS:
                paths = (value for key, value in given.items() if key.lower().endswith("path"))
                transcript.began(name, _ACTIONS[name], next(paths, transcript.request.snapshot))
                transcript.ended(name, succeeded=state == "DONE" and not info.get("error"))
        case {"event": "result", "result": dict(result)}:
            _on_result(result, transcript)


def _on_result(result: CliEvent, transcript: Transcript) -> None:
    usage = result.get("usage")
    transcript.add_usage(total(usage, "input_tokens"), total(usage, "output_tokens"))
    # A denied read may be reported here alone.
    transcript.reads_tried += "read_file" in str(result.get("denied_actions"))
    match result:
        case {"status": "SUCCESS", "structured_output": dict(answer)}:
            transcript.text, transcript.finished = json.dumps(answer), True
        case {"status": "SUCCESS"}:
            transcript.text, transcript.finished = str(result.get("response") or ""), True
        case _:
            transcript.error_text = str(result.get("error") or result.get("status"))


ADAPTER = Adapter(
    check=check,
    route=route,
    call=call,
    # The last word of a model's name sets the effort.
    default_model="gemini-3.8-flash-high",
    cli=VendorCli(PROGRAM),
    prove_login=prove_login,
    invocation=invocation,
    default_role="architect",
    served_by_helper=True,
)
