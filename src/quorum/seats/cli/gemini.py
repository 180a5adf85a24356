"""Runs the `gemini` CLI as a seat, on an API key. Its model has four read tools and no shell."""

import json
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from quorum.sandbox import programs
from quorum.sandbox.policy import Policy
from quorum.sandbox.supervisor import Launch
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.adapter import Adapter, VendorCli
from quorum.seats.cli import probe, runner
from quorum.seats.cli.transcript import Action, CliEvent, Transcript, cut_off, total
from quorum.seats.model import Reply, Request, Schema, Seat

PROGRAM = "gemini"
PACKAGE = "@google/gemini-cli"

_INSTALL = f"Run `npm install -g {PACKAGE}`"
_KEY = "GEMINI_API_KEY"
_ACTIONS: dict[str, Action] = {
    "read_file": "reading",
    "grep_search": "searching",
    "glob": "listing",
    "list_directory": "listing",
}
_SETTINGS = {
    # With trust checks off, only GEMINI_RESTRICTED_MODE keeps a folder's settings from running.
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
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
_MENTION = re.compile(r"""(?<!\\)@(?=("[^"\n]*"|[^\s,;!?()\[\]{}"'`]+))""")
_ESCAPED = re.compile(r"\\{1,2}(@[\w./-]*)")
_PLAIN_NAME = re.compile(r"@|\w[\w./-]*", re.ASCII)
_ESCAPE_NOTE = "\n\nA backslash was put before some at signs above. It is not in the files."


def check(seat: Seat) -> None:
    programs.require(PROGRAM, _INSTALL)
    runner.check_choices(seat, efforts=())
    runner.key_of(seat, _KEY)


def route(seat: Seat) -> tuple[str, bool]:
    return runner.key_route(seat, "Google", _KEY)


async def call(request: Request, schema: Schema) -> Reply:
    invoke = partial(invocation, request, schema)
    reply = await runner.run_json_cli(request, invoke, on_event, f"Check the key in {_KEY}")
    # A quote has to match the file, so the backslashes that the model copied come out again.
    return replace(reply, text=_unescaped(reply.text, request.prompt))


def invocation(request: Request, schema: Schema, workspace: Workspace) -> Invocation:
    seat, policy_file = request.seat, workspace.root / "policy.toml"
    args = ["--output-format=stream-json", f"--admin-policy={policy_file}", "--extensions=none"]
    args += [f"--include-directories={request.snapshot}"]
    args += [f"--model={seat.model}"] if seat.model else []
    env = {_KEY: runner.key_of(seat, _KEY)}
    env |= {"GEMINI_RESTRICTED_MODE": "true", "GEMINI_CLI_NO_RELAUNCH": "1"}
    if seat.base_url:
        env["GOOGLE_GEMINI_BASE_URL"] = seat.base_url
    files = {workspace.home / ".gemini/settings.json": json.dumps(_SETTINGS), policy_file: _POLICY}
    files[workspace.home / ".gemini/GEMINI.md"] = runner.WORKDIR_HINT
    prompt = _MENTION.sub(
        lambda mention: "\\@" if _may_name_a_file(mention[1], request.snapshot) else "@",
        request.prompt,
    )
    prompt += _ESCAPE_NOTE if prompt != request.prompt else ""
    program = programs.require(PROGRAM, _INSTALL)
    return Invocation(
        program, args, prompt, workspace.start, env, files, Policy(runs_commands=False)
    )


async def prove_login(seat: Seat, launch: Launch) -> probe.AccessCheck:
    """Check only that a key is set, since the CLI has no status command."""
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
            transcript.ended(event.get("tool_id"), succeeded=event.get("status") == "success")
        case {"type": "error", "severity": "error", "message": str(message)}:
            transcript.error_text = message
        case {"type": "result"}:
            _on_result(event, transcript)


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
    cli=VendorCli(PROGRAM, PACKAGE, tested_version="0.72.0", starts_slowly=True),
    prove_login=prove_login,
    invocation=invocation,
    default_role="architect",
    served_by_helper=True,
)
