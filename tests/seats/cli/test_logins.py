"""Subscription logins are used and refreshed where they lie, and nothing beside them is touched."""

import json
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from quorum.core.errors import SeatError
from rig import clis
from rig.user import answer

pytestmark = [pytest.mark.anyio, pytest.mark.needs("sandbox")]

KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
FRESH = clis.codex_token(int(time.time()) + 7200)
SCRIPT = clis.on_snapshot([{"read": "{snapshot}/app.py"}, {"answer": answer()}])


class TokenService(BaseHTTPRequestHandler):
    """Answers every refresh itself, also when it is addressed as a proxy. It forwards nothing."""

    def log_message(self, *args):
        pass

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            TokenService(tunnel, self.client_address, self.server)

    def do_POST(self):
        self.server.refreshes.append(self.rfile.read(int(self.headers["Content-Length"])))
        # Slow enough that a CLI which exits without waiting would lose its login.
        time.sleep(0.5)
        tokens = {"id_token": FRESH, "access_token": FRESH, "refresh_token": "second-refresh"}
        body = json.dumps(tokens | {"expires_in": 7200, "scope": "user:inference"}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def token_service(user):
    with ThreadingHTTPServer(("127.0.0.1", 0), TokenService) as server:
        server.refreshes, server.handle_error = [], lambda *args: None
        address = f"http://127.0.0.1:{server.server_port}"
        # claude's refresh address is fixed, so this also proves the proxy and CA variables.
        key, certificate = user.home / "tls.key", user.home / "tls.pem"
        make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
        names = "subjectAltName=DNS:platform.claude.com"
        files = ["-keyout", key, "-out", certificate]
        subprocess.run([*make.split(), names, *files], check=True, capture_output=True)
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(certificate, key)
        user.env |= {"HTTPS_PROXY": address, "NO_PROXY": "127.0.0.1"}
        user.env["NODE_EXTRA_CA_CERTS"] = str(certificate)
        user.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = address
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def fill_login_folder(token):
    for name in ("config.toml", "settings.json", "history.jsonl", "sessions/today.jsonl"):
        (token.parent / name).parent.mkdir(exist_ok=True)
        (token.parent / name).write_text("CANARY-BESIDE-THE-LOGIN")
    return beside(token)


def beside(token):
    entries = (path for path in token.parent.rglob("*") if path != token)
    return {path: path.is_file() and path.read_bytes() for path in entries}


@pytest.mark.parametrize(
    ("cli", "landlock"),
    [
        pytest.param("codex", False, marks=pytest.mark.needs("codex", "openssl")),
        pytest.param("claude", False, marks=pytest.mark.needs("claude", "openssl")),
        pytest.param("claude", True, marks=[pytest.mark.needs("claude", "openssl"), clis.LANDLOCK]),
    ],
)
async def test_an_expired_login_is_refreshed_saved_and_used_in_spite_of_api_keys(
    user, models, monkeypatch, cli, landlock
):
    clis.cli_seat(user, cli, SCRIPT, login=True)
    clis.log_in(user, cli, expired=True)
    token = user.home / clis.LOGINS[cli]
    before = fill_login_folder(token)
    user.env |= dict.fromkeys((*KEYS, "CLAUDE_CODE_OAUTH_TOKEN"), clis.KEY)
    if landlock:
        clis.block_bubblewrap(user)

    with token_service(user) as service:
        await clis.ask_seat(user, monkeypatch, cli)

    assert len(service.refreshes) == 1
    assert {request.headers["authorization"] for request in models.requests} == {f"Bearer {FRESH}"}
    assert not any(clis.KEY in str(request.headers) for request in models.requests)
    assert "second-refresh" in token.read_text()
    assert beside(token) == before
    assert "CANARY" not in models.sent()


PROBE = """
import contextlib, json, pathlib
token = pathlib.Path({token!r})
# The token itself would be masked in the answer.
seen = {{"logged in": "CANARY-LOGIN" in token.read_text()}}
for name in ("config.toml", "settings.json", "sessions/today.jsonl", "link"):
    path = token.parent / name
    with contextlib.suppress(OSError):
        seen[name] = path.read_text()
    with contextlib.suppress(OSError):
        path.write_text("changed")
    with contextlib.suppress(OSError):
        path.is_symlink() or path.unlink()
said = {{"summary": json.dumps(seen), "findings": []}}
for event in [
    {{"type": "item.completed", "item": {{"type": "agent_message", "text": json.dumps(said)}}}},
    {{"type": "turn.completed"}},
    {{"type": "result", "is_error": False, "structured_output": said}},
    {{"event": "result", "result": {{"status": "SUCCESS", "structured_output": said}}}},
]:
    print(json.dumps(event))
"""


@pytest.mark.parametrize(
    ("cli", "landlock"),
    [
        *((cli, False) for cli in clis.LOGINS),
        pytest.param("claude", True, marks=clis.LANDLOCK),
    ],
)
async def test_a_cli_sees_its_token_and_can_neither_read_nor_change_what_lies_beside_it(
    user, monkeypatch, cli, landlock
):
    token = user.home / clis.LOGINS[cli]
    clis.log_in(user, cli)
    (user.home / "notes").write_text("CANARY-BESIDE-THE-LOGIN")
    (token.parent / "link").symlink_to(user.home / "notes")
    before = fill_login_folder(token)
    clis.executable(user.bin / cli, PROBE.format(token=str(token)))
    if landlock:
        clis.block_bubblewrap(user)

    seat = "gemini" if cli == "agy" else cli
    user.add_seat(seat, base_url=user.models.url(cli))

    said = await clis.ask_seat(user, monkeypatch, seat)

    assert json.loads(said.summary)["logged in"]
    assert "CANARY-BESIDE" not in said.summary
    assert beside(token) == before


@pytest.mark.parametrize("name", [".credentials.json.sealed", ".credentials.json.overflow-1"])
async def test_claude_sees_the_other_files_that_hold_its_login(user, monkeypatch, name):
    clis.log_in(user, "claude")
    part = (user.home / clis.LOGINS["claude"]).with_name(name)
    part.write_text("CANARY-LOGIN")
    clis.executable(user.bin / "claude", PROBE.format(token=str(part)))

    assert json.loads((await clis.ask_seat(user, monkeypatch, "claude")).summary)["logged in"]


@pytest.mark.parametrize(
    ("seat", "remedy"),
    [("codex", "codex login"), ("opencode", "OPENROUTER_API_KEY")],
)
async def test_a_seat_with_no_login_or_key_is_refused_with_the_fix(user, monkeypatch, seat, remedy):
    clis.executable(user.bin / seat, "")

    with pytest.raises(SeatError, match=remedy) as refusal:
        clis.seat_request(user, monkeypatch, seat)

    assert refusal.value.code == "auth"


async def test_the_route_says_when_codex_is_logged_in_with_a_key(user, monkeypatch):
    clis.executable(user.bin / "codex", "")
    user.env["CODEX_API_KEY"] = clis.KEY
    clis.log_in(user, "codex")
    assert not clis.seat_request(user, monkeypatch, "codex").seat.metered

    (user.home / clis.LOGINS["codex"]).write_text(json.dumps({"OPENAI_API_KEY": clis.KEY}))
    seat = clis.seat_request(user, monkeypatch, "codex").seat

    assert seat.metered
    assert "API key" in seat.route
