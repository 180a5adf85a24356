"""Checks that Codex has the plugin, trusts its hook, and passes the seats' keys to the server."""

import json
import socket
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from quorum.core.errors import QuorumError
from quorum.core.text.decoding import decode_document
from quorum.doctor.checks import Check
from quorum.doctor.probe_launch import prepare_probe
from quorum.seats.cli import codex, own_settings
from quorum.seats.cli.probe import run_instead
from quorum.seats.model import Seat

_SUBJECT = "host codex"
_PLUGIN = "code-quorum@"
_INSTALL = "Run `codex plugin marketplace add ./ && codex plugin add code-quorum@code-quorum`"
_TRUST = "Open `/hooks` in Codex and trust the hook of code-quorum"
_REQUESTS = (
    {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "quorum", "version": "1"}}},
    {"method": "initialized"},
    {"id": 2, "method": "hooks/list", "params": {"cwds": []}},
)
# The app server quits at the end of its input, so that stays open until the reply is there.
_ASK_SERVER = """mkfifo "$TMPDIR/done"; { cat; cat "$TMPDIR/done"; } | "$0" app-server | {
  while read -r line; do case $line in *'"id":2'[,}]*) printf %s "$line"; break;; esac; done
  : >"$TMPDIR/done"; }"""
_DISTRUST = {
    "untrusted": "Codex does not run the plugin's Stop hook, which is not trusted yet",
    "modified": "Codex no longer runs the plugin's Stop hook, since the plugin's files changed",
}


async def examine_codex(seats: Sequence[Seat]) -> list[Check]:
    """`seats` are those that Codex would ask."""
    path = codex.users_folder() / "config.toml"
    try:
        config = tomllib.loads(decode_document(path.read_bytes()))
    except FileNotFoundError:
        config = {}
    except (OSError, ValueError) as error:
        detail = f"{path} cannot be read: {error}"
        return [Check(_SUBJECT, "plugin", "warn", detail, "Correct that file", "host_settings")]
    plugins = {
        name: entry
        for name, entry in _table(config, "plugins").items()
        if name.startswith(_PLUGIN) and isinstance(entry, dict) and entry.get("enabled", True)
    }
    if not plugins:
        remedy = f"{_INSTALL} in a clone of Code Quorum"
        return [Check(_SUBJECT, "plugin", "off", "not installed, or disabled", remedy, "no_plugin")]
    return [await _check_hooks(config, plugins), *_check_keys(config, seats)]


async def _check_hooks(config: dict[str, Any], plugins: dict[str, Any]) -> Check:
    features = {key: on for key, on in _table(config, "features").items() if key == "hooks"}
    settings = {
        "plugins": plugins,
        "hooks": {"state": _table(config, "hooks", "state")},
        "features": features,
        "analytics": {"enabled": False},
    }
    warning = Check(_SUBJECT, "hooks", "warn", "", _TRUST, "hooks")
    try:
        hooks = await _list_hooks(settings)
    except QuorumError as error:
        return replace(warning, detail=f"Codex could not be asked about them. {error.cause}")
    if not hooks or not all(hook.get("enabled") for hook in hooks):
        detail = "Codex shows no enabled hook of the plugin"
        return replace(warning, detail=detail, remedy="Turn it on in `/hooks`, or add it again")
    for hook in hooks:
        if (trust := str(hook.get("trustStatus"))) in _DISTRUST:
            return replace(warning, detail=_DISTRUST[trust], facts={"trust": trust})
    return Check(_SUBJECT, "hooks", "ok", "the Stop hook is trusted", facts={"trust": "trusted"})


async def _list_hooks(settings: dict[str, Any]) -> list[dict[str, Any]]:
    """Ask Codex, which alone can check its hashes. It runs in a sandbox, offline and signed out."""
    cache = codex.users_folder() / "plugins/cache"
    async with prepare_probe(Seat(name="codex", adapter="codex", read_paths=(cache,))) as prepared:
        launch = prepared.launch
        home = Path(launch.env["CODEX_HOME"])
        (home / "auth.json").unlink()
        (home / "config.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
        (home / "plugins").mkdir()
        (home / "plugins/cache").symlink_to(cache)
        # No model runs commands here, so Landlock will do.
        policy = replace(launch.policy, login=None, runs_commands=False, own_sandbox=False)
        requests = "".join(f"{json.dumps(request)}\n" for request in _REQUESTS)
        with _dead_proxy() as variables:
            launch = replace(launch, env={**launch.env, **variables}, policy=policy)
            argv = ["/bin/sh", "-c", _ASK_SERVER, launch.argv[0]]
            printed = await run_instead(launch, argv, requests)
    with suppress(ValueError, LookupError, TypeError):
        hooks = json.loads(printed.stdout)["result"]["data"][0]["hooks"]
        return [hook for hook in hooks if str(hook["pluginId"]).startswith(_PLUGIN)]
    raise QuorumError("Its app server gave no list", remedy=_TRUST)


@contextmanager
def _dead_proxy() -> Iterator[dict[str, str]]:
    """Yield a proxy that refuses connections, so that the app server cannot fetch a catalogue."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{port.getsockname()[1]}"
        proxies = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "ALL_PROXY": url, "NO_PROXY": ""}
        lower = {name.lower(): value for name, value in proxies.items()}
        yield proxies | lower | {"GIT_ALLOW_PROTOCOL": ""}


def _check_keys(config: dict[str, Any], seats: Sequence[Seat]) -> Iterator[Check]:
    server = _table(config, "mcp_servers", "quorum") or _shipped_server()
    forwarded = str([server.get("env_vars"), list(_table(server, "env"))])
    for seat in seats if server else ():
        if seat.api_key_env and repr(seat.api_key_env) not in forwarded:
            yield Check(
                _SUBJECT,
                "keys",
                "warn",
                f"Codex does not pass {seat.api_key_env} on, so {seat.name} would have no key",
                "Put the key in CODE_QUORUM_KEY_1, _2 or _3, and name that in `api_key_env`",
                "not_forwarded",
            )


def _shipped_server() -> dict[str, Any]:
    for path in codex.users_folder().glob("plugins/cache/*/code-quorum/*/plugin/codex.mcp.json"):
        with suppress(OSError, ValueError):
            return _table(json.loads(path.read_bytes()), "mcpServers", "quorum")
    return {}


def _table(settings: object, *keys: str) -> dict[str, Any]:
    value = own_settings.value_at(settings, *keys)
    return value if isinstance(value, dict) else {}
