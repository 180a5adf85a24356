"""Runs `codex exec` as a seat. Its model reads through a shell, inside codex's own sandbox."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio

from quorum.core.errors import SeatError
from quorum.sandbox.backends.choose import UNBLOCK, NoSandbox
from quorum.sandbox.policy import Login, Policy, real
from quorum.sandbox.supervisor import Launch
from quorum.sandbox.workspace import SEAT_VARIABLE, Invocation, Workspace
from quorum.seats.adapter import Adapter, VendorCli
from quorum.seats.cli import own_settings, probe, runner
from quorum.seats.cli.transcript import CliEvent, Transcript, total
from quorum.seats.lines_read import texts_in
from quorum.seats.model import Reply, Request, Schema, Seat

_CLI = VendorCli("codex", "@openai/codex", tested_version="0.177.3")

LOGIN = "Run `codex login`"
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_LONGEST_PROMPT = 1_048_576
# Unlike the other CLIs, codex gives up on the first 429.
_RATE_LIMIT_PAUSES = (1, 5)
_REFRESH_URL = "CODEX_REFRESH_TOKEN_URL_OVERRIDE"
_HELPERS = ("codex-code-mode-host", "codex-package.json", "codex-path", "codex-resources")
# `-s read-only` must never join these: it silently replaces the profile, which confines reads.
_SETTINGS = (
    *('approval_policy="never"', 'default_permissions="seat"', 'web_search="disabled"'),
    *("project_doc_max_bytes=0", "skills.include_instructions=false"),
    *("skills.bundled.enabled=false", "agents.enabled=false", "analytics.enabled=false"),
    *("allow_login_shell=false", 'shell_environment_policy.inherit="core"'),
    f'shell_environment_policy.set={{{SEAT_VARIABLE}="1"}}',
)
_DISABLED = (
    *("plugins", "apps", "hooks", "shell_snapshot", "image_generation", "goals", "view_image"),
    *("memories", "unbounded_connection_retries", "enable_request_compression"),
)
_READER = re.compile(r"\b(cat|tac|cut|sed|head|tail|nl|awk|rg|grep|less|diff|python3?|perl)\b")
_ABSOLUTE = re.compile(r"""(?:^|[\s'"])/(?!dev/null)\w[\w.-]*/""")
_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s'";|&<>()]+)""")
_SHELL_ERROR = re.compile(
    r"zsh:(?:\w+:)?\d+: |\S+: .*(no such file|denied|not permitted|not found|is a directory)",
    re.IGNORECASE,
)
_ABSENT = re.compile("no such file|no matches found", re.IGNORECASE)
_LONGEST_OUTPUT = 39_000
_SANDBOX_REMEDIES = {
    "bwrap": UNBLOCK,
    "sandbox-exec": "macOS cannot start one sandbox inside another. Start the review from a "
    "terminal, or use an `api` seat",
}


def check(seat: Seat) -> None:
    _CLI.require()
    runner.check_choices(seat, _EFFORTS)
    if not seat.base_url:
        _require_openai(seat)
    if seat.api_key_env:
        runner.key_of(seat)
    elif not seat.base_url and not _token().exists():
        raise SeatError(
            f"It has no login in {_token()}",
            remedy=f"{LOGIN}; a login in a keyring cannot be used, so if that is where yours "
            'is, set `cli_auth_credentials_store = "file"` in codex\'s config.toml first',
            code="auth",
        )


def route(seat: Seat) -> tuple[str, bool]:
    if seat.api_key_env:
        return runner.key_route(seat, "OpenAI")
    if _logged_in_with_key():
        return f"{runner.recipient(seat, 'OpenAI')}, billed to the codex login's API key", True
    return f"{runner.recipient(seat, 'OpenAI')}, through the codex login", False


async def call(request: Request, schema: Schema) -> Reply:
    if len(request.prompt) > _LONGEST_PROMPT:
        raise SeatError(
            f"codex takes at most {_LONGEST_PROMPT:,} characters",
            remedy="Shorten the plan or scope, or narrow the review with `--path`",
            code="context",
        )
    attempt = partial(
        runner.run_json_cli, request, partial(invocation, request, schema), on_event, LOGIN
    )
    for pause in _RATE_LIMIT_PAUSES:
        try:
            return await attempt()
        except SeatError as error:
            if error.code != "rate_limit":
                raise
        request.progress.on_activity("waiting out a rate limit")
        await anyio.sleep(pause)
    return await attempt()


def invocation(request: Request, schema: Schema, workspace: Workspace) -> Invocation:
    schema_file = workspace.root / "schema.json"
    args = ["--ephemeral", f"--output-schema={schema_file}"]
    args += ["-c", f"developer_instructions={_toml(runner.WORKDIR_HINT)}"]
    confined = signed_in(request, workspace, args, readable=[request.snapshot, workspace.start])
    return replace(confined, files={**confined.files, schema_file: json.dumps(schema)})


def signed_in(
    request: Request,
    workspace: Workspace,
    options: Sequence[str],
    *,
    readable: Sequence[Path],
    writable: Sequence[Path] = (),
) -> Invocation:
    """Start `codex exec` on the seat's login, confined to these paths and its install."""
    seat, program = request.seat, _CLI.require()
    # Outside npm, its helpers lie beside it or beside its `bin`.
    helpers = [folder / name for folder in real(program.path).parents[:2] for name in _HELPERS]
    settings = _settings(seat, [*program.files, *helpers, *seat.read_paths, *readable], writable)
    home = workspace.home / ".codex"
    args = ["exec", *options, "--json", "--skip-git-repo-check", "--ignore-user-config"]
    args += ["--ignore-rules"]
    args += [f"--model={seat.model}"] if seat.model else []
    args += [part for setting in settings for part in ("-c", setting)]
    args += [part for feature in _DISABLED for part in ("--disable", feature)]
    env = {"CODEX_HOME": str(home)}
    files: dict[Path, str | Path] = {home / "config.toml": ""}
    login = None
    if seat.api_key_env:
        env["CODEX_API_KEY"] = runner.key_of(seat)
    else:
        # codex saves a refreshed token through the link. Its other files stay in the workspace.
        login = Login(_token(), companions=("auth.json.lock", ".auth-"))
        files[home / "auth.json"] = real(login.token)
        env |= {name: os.environ[name] for name in [_REFRESH_URL] if name in os.environ}
    policy = Policy(readable=tuple(helpers), login=login, own_sandbox=True)
    return Invocation(program, [*args, "-"], request.prompt, workspace.start, env, files, policy)


def inner_sandbox(launch: Launch) -> list[str]:
    """Return the arguments that run a command in the sandbox of this launch's model."""
    profile = next(arg for arg in launch.argv if arg.startswith("permissions.seat."))
    return [launch.argv[0], "sandbox", "-P", "seat", "-c", profile, "--"]


async def prove_login(seat: Seat, launch: Launch) -> probe.AccessCheck:
    if seat.api_key_env:
        return probe.key_is_set(seat.api_key_env)
    if seat.base_url and not _token().exists():
        return probe.AccessCheck("It has no login", "that the server at `base_url` needs none")
    printed = await probe.run_instead(launch, [launch.argv[0], "login", "status"])
    if printed.exit_code:
        raise probe.no_login(printed.error_text(seat), LOGIN)
    # Its own words are left out: they can show part of a key.
    return probe.AccessCheck("`codex login status` finds the login", probe.EXPIRY)


async def list_models(launch: Launch) -> list[str]:
    printed = await probe.run_instead(launch, [launch.argv[0], "debug", "models", "--bundled"])
    with suppress(ValueError, LookupError, TypeError):
        models = json.loads(printed.stdout)["models"]
        return [str(model["slug"]) for model in models if model["visibility"] == "list"]
    return []


def on_event(event: CliEvent, transcript: Transcript) -> None:
    match event:
        case {"type": "item.completed", "item": {"type": "command_execution"} as item}:
            _on_command(item, transcript)
        case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
            transcript.text = text
        case {"type": "turn.completed"}:
            usage = event.get("usage")
            inputs, outputs = total(usage, "input_tokens"), total(usage, "output_tokens")
            transcript.add_usage(inputs, outputs, cached=total(usage, "cached_input_tokens"))
            transcript.finished, transcript.error_text = True, None
        # An `error` event may be only a notice of a retry, which a completed turn then clears.
        case {"type": "turn.failed", "error": {"message": str(message)}} | {
            "type": "error",
            "message": str(message),
        }:
            transcript.error_text = message


def _on_command(item: CliEvent, transcript: Transcript) -> None:
    command, printed = str(item.get("command")), str(item.get("aggregated_output") or "")
    transcript.step(command)
    code, speaker = item.get("exit_code"), printed.partition(": ")[0]
    if code and not transcript.reads_done and speaker in _SANDBOX_REMEDIES:
        # codex would go on to answer, and exit 0, having read nothing.
        cause = "The sandbox that codex runs its commands in cannot start"
        raise NoSandbox(cause, remedy=_SANDBOX_REMEDIES[speaker])
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-c" | "-lc", script]:
                command = script
    snapshot = str(transcript.request.snapshot)
    named = re.search(re.escape(snapshot) + r"""[^\s'";|&]*""", command)
    path = named[0] if named and transcript.has(named[0]) else snapshot
    # The event leaves out the working folder, so relative paths are taken to be in the snapshot.
    is_elsewhere = not named and bool(_ABSOLUTE.search(command))
    if transcript.request.must_read:
        transcript.request.progress.printed.update(texts_in(_as_the_model_gets(printed)))
    lines = [line for line in printed.splitlines() if line.strip()]
    found_nothing = (
        _misses_only_absent_files(command, lines, transcript) if lines else code in (0, 1)
    )
    if not _READER.search(command) or found_nothing or is_elsewhere:
        transcript.began(item.get("id"), "listing", snapshot)
        return
    transcript.began(item.get("id"), "reading", path, opens=False)
    has_content = not all(map(_SHELL_ERROR.match, lines))
    transcript.ended(item.get("id"), succeeded=has_content and code in (0, 1, 2))


def _as_the_model_gets(printed: str) -> str:
    """codex cuts the middle out of a long output, though its event holds all of it."""
    data, half = printed.encode(errors="replace"), _LONGEST_OUTPUT // 2
    if len(data) <= _LONGEST_OUTPUT:
        return printed
    return (data[:half] + b"\n" + data[-half:]).decode(errors="replace")


def _misses_only_absent_files(command: str, lines: list[str], transcript: Transcript) -> bool:
    """A sandbox that hides the snapshot gives the same error for a file that is there."""
    if not all(map(_ABSENT.search, lines)):
        return False
    errors = "\n".join(lines)
    missed = [
        word
        for word in map("".join, _WORD.findall(command))
        if re.search(rf"""[\s'"\u2018]{re.escape(word)}(?:['"\u2019:]|$)""", errors, re.MULTILINE)
    ]
    return bool(missed) and not any(map(transcript.has, missed))


def _settings(seat: Seat, readable: Sequence[Path], writable: Sequence[Path]) -> Iterator[str]:
    yield from _SETTINGS
    paths = {real(path) for path in readable if path.exists()}
    outermost = sorted(str(path) for path in paths if paths.isdisjoint(path.parents))
    access = dict.fromkeys((":minimal", *outermost), "read")
    access |= {str(real(path)): "write" for path in writable}
    entries = ",".join(f'{_toml(path)}="{kind}"' for path, kind in access.items())
    yield f"permissions.seat.filesystem={{{entries}}}"
    if seat.effort:
        yield f"model_reasoning_effort={_toml(seat.effort)}"
    if seat.base_url:
        yield f"openai_base_url={_toml(seat.base_url)}"


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def users_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def _token() -> Path:
    return users_folder() / "auth.json"


def _require_openai(seat: Seat) -> None:
    file = users_folder() / "config.toml"
    config = own_settings.read(file)

    def setting(name: str) -> object:
        profile = own_settings.value_at(config, "profiles", config.get("profile"), name)
        return profile or config.get(name)

    addresses = {name: setting(name) for name in ("openai_base_url", "chatgpt_base_url")}
    if (provider := setting("model_provider") or "openai") != "openai":
        # A provider that is built in, such as `ollama`, has a name and no address.
        address = own_settings.value_at(config, "model_providers", provider, "base_url")
        addresses = {"model_provider": address or provider}
    for name, address in addresses.items():
        if own_settings.leads_away(address, "api.openai.com", "chatgpt.com"):
            raise own_settings.other_provider(seat, f"`{name}` in {file}")


def _logged_in_with_key() -> bool:
    with suppress(OSError, ValueError, AttributeError):
        login = json.loads(_token().read_bytes())
        by_key = login.get("auth_mode") == "apikey" or not login.get("tokens")
        return bool(login.get("OPENAI_API_KEY")) and by_key
    return False


ADAPTER = Adapter(
    check=check,
    route=route,
    call=call,
    default_model="gpt-5.6-terra",
    default_effort="medium",
    cli=_CLI,
    prove_login=prove_login,
    invocation=invocation,
    default_role="skeptic",
    default_worker_rank=2,
    inner_sandbox=inner_sandbox,
    list_models=list_models,
)
