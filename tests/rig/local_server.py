"""Fixtures for the set-up commands: a local model server, and a stand-in for agy."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rig.clis import LOGINS, executable

AGY = f"""#!/bin/sh
[ "$1" = --version ] && echo 1.5.4 && exit
[ "$1" = models ] || exit 2
[ -f "$HOME/{LOGINS["agy"]}" ] || {{ echo 'Please sign in' >&2; exit 1; }}
echo 'Fetching models' >&2
printf '%s'
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers.get("Authorization")))
        status, body = self.server.replies.get(self.path, (404, {}))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    """A local server that lists one model. `replies` maps a path to a status and a body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.url = [], f"http://127.0.0.1:{running.server_port}/v1"
        running.replies = {"/v1/models": (200, {"data": [{"id": "qwen3:latest"}]})}
        threading.Thread(target=running.serve_forever, args=(0.02,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def install_agy(user):
    """A stand-in whose `agy models` prints these rows, once it is signed in."""
    return lambda rows: executable(user.bin / "agy", AGY % rows)
