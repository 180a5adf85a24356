"""One loopback address for GitHub's and Notion's APIs. A request's token chooses its account.

An account is a `rig.github.GitHub` or a `rig.notion.Notion`. Each test adds its own, so tests
can share a team server, and a request with the wrong organisation's token lands elsewhere.
"""

import functools
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from rig.github import Request


class Services(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.settings = {"github_api_url": f"{self.url}/api/v3", "notion_api_url": self.url}
        self.accounts, self._hooks, self._lock = {}, [], threading.Lock()

    def add(self, account):
        self.accounts[f"Bearer {account.token}"] = account
        return account

    def after(self, account, method, path_end, action):
        """Carry out the next such request, and call `action` before its reply is sent.

        If that returns a reply, it is sent instead.
        """
        self._hooks.append((account, method, path_end, action))

    def answer(self, request):
        if not (account := self.accounts.get(request.headers.get("authorization"))):
            return 401, {"message": "Bad credentials"}, {}
        with self._lock:
            reply = account.answer(request)
            due = [hook for hook in self._hooks if hook[:2] == (account, request.method)]
            due = [hook for hook in due if request.path.endswith(hook[2])][:1]
            for hook in due:
                self._hooks.remove(hook)
        return (due and due[0][3]()) or reply


@functools.cache
def shared_services():
    services = Services()
    threading.Thread(target=services.serve_forever, daemon=True).start()
    return services


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        sent = {name.lower(): value for name, value in self.headers.items()}
        content = self.rfile.read(int(sent.get("content-length", 0)))
        query = {name: "\n".join(values) for name, values in parse_qs(url.query).items()}
        request = Request(self.command, url.path, query, sent, content)
        status, body, headers = self.server.answer(request)
        data = json.dumps(body).encode()
        # The caller may have been killed meanwhile.
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(data)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass
