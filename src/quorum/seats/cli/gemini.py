"""Runs the `gemini` CLI as a seat, on a key or Vertex AI. Its model has read tools and no shell."""

import json
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from quorum.core.errors import SeatError
from quorum.sandbox.policy import Policy
from quorum.sandbox.supervisor import Launch
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.adapter import Adapter, VendorCli
from quorum.seats.cli import clouds, own_settings, probe, runner
from quorum.seats.cli.transcript import Action, CliEvent, Transcript, cut_off, total
from quorum.seats.model import Reply, Request, Schema, Seat

_CLI = VendorCli("gemini", "@google/gemini-cli", tested_version="0.72.0", starts_slowly=True)
HOST = "generativelanguage.googleapis.com"

_KEY = "GEMINI_API_KEY"
_VERTEX = "Google Vertex AI"
_VERTEX_SWITCH = "GOOGLE_GENAI_USE_VERTEXAI"
_VERTEX_VARIABLES = (
    *(_VERTEX_SWITCH, "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
    "GOOGLE_APPLICATION_CREDENTIALS",
)
_ACTIONS: dict[str, Action] = {
    "read_file": "reading",
    "grep_search": "searching",
    "glob": "listing",
    "list_directory": "listing",
}
_SETTINGS = {
    "privacy": {"usageStatisticsEnabled": False},
    "general": {
        "enableAutoUpdate": False,
        "maxAttempts": 3,
        # Leaving plan mode switches a headless run to approving everything.
        "plan": {"enabled": False},
        "topicUpdateNarration": False,
    },
    "context": {
        "fileFiltering": {
            # Without this, `@word` would inline any file with that word in its name.
            "enableRecursiveFileSearch": False,
            # The project does not get to choose what its reviewer can read.
            "respectGitIgnore": False,
            "respectGeminiIgnore": False,
        }
    },
    "tools": {"core": list(_ACTIONS)},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "advanced": {"ignoreLocalEnv": True},
}
_POLICY = f"""\
[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
toolName = {json.dumps(list(_ACTIONS))}
decision = "allow"
priority = 950
"""
_LINES_READ = re.compile(r"lines (\d{1,7})-(\d{1,7}) of")
# One read gives at most 2,000 lines.
_WHOLE_FILE = range(1, 2001)
_MENTION = re.compile(r"""(?<!\\)@(?=("[^"\n]*"|[^\s,;!?()\[\]{}"'`]+))""")
_ESCAPED = re.compile(r"\\{1,2}(@[\w./-]*)")
_PLAIN_NAME = re.compile(r"@|\w[\w./-]*", re.ASCII)
_ESCAPE_NOTE = "\n\nA backslash was put before some at signs above. It is not in the files."


def check(seat: Seat) -> None:
    _CLI.require()
    runner.check_choices(seat, efforts=())
    clouds.require_arrived(seat, [_VERTEX_SWITCH])
    if _VERTEX_SWITCH not in seat.env:
        refuse_vertex_variables(seat)
    if not seat.base_url:
        _require_same_provider(seat)
    if seat.api_key_env or not _uses_vertex(seat):
        runner.key_of(seat, _KEY)


def refuse_vertex_variables(seat: Seat) -> None:
    if named := [name for name in _VERTEX_VARIABLES if name in seat.env]:
        raise SeatError(
            f"Its `env` names {named[0]}, but the seat would not use {_VERTEX}",
            remedy=f'Set backend = "gemini-cli", list {_VERTEX_SWITCH} in `env` and set it to '
            "true; or take Vertex's variables out of `env`",
            code="unsupported",
        )


def route(seat: Seat) -> tuple[str, bool]:
    if _uses_vertex(seat):
        return f"{runner.recipient(seat, _VERTEX)}, billed to your cloud account", True
    return runner.key_route(seat, "Google", _KEY)


async def call(request: Request, schema: Schema) -> Reply:
    invoke = partial(invocation, request, schema)
    login = clouds.LOGIN if _uses_vertex(request.seat) else f"Check the key in {_KEY}"
    reply = await runner.run_json_cli(request, invoke, on_event, login)
    # A quote has to match the file, so the backslashes that the model copied come out again.
    return replace(reply, text=_unescaped(reply.text, request.prompt))


def invocation(request: Request, schema: Schema, workspace: Workspace) -> Invocation:
    seat, policy_file = request.seat, workspace.root / "policy.toml"
    args = ["--output-format=stream-json", f"--admin-policy={policy_file}", "--extensions=none"]
    args += [f"--include-directories={request.snapshot}"]
    args += [f"--model={seat.model}"] if seat.model else []
    env = {"GEMINI_RESTRICTED_MODE": "true", "GEMINI_CLI_NO_RELAUNCH": "1"}
    files: dict[Path, str | Path] = {policy_file: _POLICY}
    if is_vertex := _uses_vertex(seat):
        env |= {"GOOGLE_API_KEY": runner.key_of(seat)} if seat.api_key_env else {}
        files |= clouds.folder_links(seat, workspace)
    else:
        env[_KEY] = runner.key_of(seat, _KEY)
    if seat.base_url:
        env[_address_variable(seat)] = seat.base_url
    auth = {"selectedType": "vertex-ai" if is_vertex else "gemini-api-key"}
    # With trust checks off, only GEMINI_RESTRICTED_MODE keeps a folder's settings from running.
    security = {"auth": auth, "folderTrust": {"enabled": False}}
    files[workspace.home / ".gemini/settings.json"] = json.dumps(_SETTINGS | {"security": security})
    files[workspace.home / ".gemini/GEMINI.md"] = runner.WORKDIR_HINT
    prompt = _MENTION.sub(
        lambda mention: "\\@" if _may_name_a_file(mention[1], request.snapshot) else "@",
        request.prompt,
    )
    prompt += _ESCAPE_NOTE if prompt != request.prompt else ""
    policy = Policy(readable=clouds.credential_files(seat), runs_commands=False)
    return Invocation(_CLI.require(), args, prompt, workspace.start, env, files, policy)


async def prove_login(seat: Seat, launch: Launch) -> probe.AccessCheck:
    """Check only that a key is set, since the CLI has no status command."""
    if _uses_vertex(seat):
        return clouds.is_chosen(_VERTEX)
    if not (seat.api_key_env or os.environ.get(_KEY)):
        return probe.AccessCheck("It has no key", "that the server at `base_url` needs none")
    return probe.key_is_set(seat.api_key_env or _KEY)


def on_event(event: CliEvent, transcript: Transcript) -> None:
    match event:
        case {"type": "message", "role": "assistant", "content": str(text)}:
            transcript.text += text
        case {"type": "tool_use", "tool_name": str(name), "parameters": dict(given)}:
            transcript.text = ""
            transcript.step([name, given])
            if name in _ACTIONS:
                path = given.get("file_path") or given.get("dir_path")
                transcript.began(event.get("tool_id"), _ACTIONS[name], path)
        case {"type": "tool_result"}:
            # The event holds no content, and names a range only if it is not the whole file.
            part = _LINES_READ.search(str(event.get("output")))
            lines = range(int(part[1]), int(part[2]) + 1) if part else _WHOLE_FILE
            succeeded = event.get("status") == "success"
            transcript.ended(event.get("tool_id"), succeeded=succeeded, lines=lines)
        case {"type": "error", "severity": "error", "message": str(message)}:
            transcript.error_text = message
        case {"type": "result"}:
            _on_result(event, transcript)


def _uses_vertex(seat: Seat) -> bool:
    return clouds.is_switched(seat, _VERTEX_SWITCH)


def _address_variable(seat: Seat) -> str:
    return "GOOGLE_VERTEX_BASE_URL" if _uses_vertex(seat) else "GOOGLE_GEMINI_BASE_URL"


def _require_same_provider(seat: Seat) -> None:
    saved, settings = Path.home() / ".gemini/.env", Path.home() / ".gemini/settings.json"
    names, files = (_VERTEX_SWITCH, _address_variable(seat)), {saved: own_settings.read(saved)}
    own_settings.require_passed(seat, names, files, HOST)
    chosen = own_settings.value_at(own_settings.read(settings), "security", "auth", "selectedType")
    if chosen == "vertex-ai" and _VERTEX_SWITCH not in seat.env:
        raise own_settings.other_provider(seat, f"Vertex AI in {settings}")


def _on_result(event: CliEvent, transcript: Transcript) -> None:
    # Thinking tokens are only in the total.
    inputs, both = (total(event.get("stats"), name) for name in ("input_tokens", "total_tokens"))
    outputs = None if both is None else both - (inputs or 0)
    transcript.add_usage(inputs, outputs, cached=total(event.get("stats"), "cached"))
    match event:
        case {"status": "success"}:
            transcript.finished = True
        case {"error": {"message": str(message)}}:
            transcript.error_text = message
        case _ if "empty response" in (transcript.error_text or ""):
            transcript.text, transcript.finished, transcript.error_text = "", True, None
        case _ if "finish reason" in (transcript.error_text or ""):
            raise cut_off()


def _may_name_a_file(name: str, snapshot: Path) -> bool:
    """The CLI inlines `@file` and then rewrites the prompt. Decorators and hunks are left."""
    plain = _PLAIN_NAME.fullmatch(name) and ".." not in name
    return not plain or os.path.lexists(snapshot / name.rstrip("."))


def _unescaped(text: str, prompt: str) -> str:
    """Remove the backslashes that we added, and keep those that the material has."""
    return _ESCAPED.sub(lambda found: found[0] if f"\\{found[1]}" in prompt else found[1], text)


ADAPTER = Adapter(
    check=check,
    route=route,
    call=call,
    default_model="gemini-3.1-pro-preview",
    cli=_CLI,
    prove_login=prove_login,
    invocation=invocation,
    default_role="architect",
    served_by_helper=True,
)
