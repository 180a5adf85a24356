"""An MCP client on bare pipes, for what the SDK's client hides: the process, and exact times."""

import itertools
import json
import subprocess
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from rig import forking
from rig.user import SCRIPTS, answer

PATIENCE_SECONDS = 120
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test-host", "version": "1"},
}


class Wire:
    """Any number of threads may use it at once."""

    def __init__(self, process):
        self.process = process
        self._ids, self._waiting, self._writing = itertools.count(1), {}, threading.Lock()

    def listen(self):
        for line in self.process.stdout:
            # A killed server may leave half a line.
            if line.endswith(b"\n") and "id" in (reply := json.loads(line)):
                self._waiting.pop(reply["id"]).set_result(reply)

    def send(self, method, **message):
        line = json.dumps({"jsonrpc": "2.0", "method": method, **message}) + "\n"
        with self._writing:
            self.process.stdin.write(line.encode())
            self.process.stdin.flush()

    def begin(self, method, **params):
        number = next(self._ids)
        self._waiting[number] = reply = Future()
        self.send(method, id=number, params=params)
        return reply

    def request(self, method, **params):
        reply = self.begin(method, **params).result(PATIENCE_SECONDS)
        assert "result" in reply, reply
        return reply["result"]

    def call(self, tool, **arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result["content"][0]["text"]
        return result["content"][0]["text"]

    def ping(self):
        """The seconds that the reply took."""
        started = time.perf_counter()
        self.request("ping")
        return time.perf_counter() - started

    def start(self, repo, **options):
        started = self.call("q_start", workflow="review", cwd=str(repo.path), **options)
        return json.loads(started)["run_id"]

    def report(self, run_id):
        return self.call("q_await", run_id=run_id, answer=answer())

    def review(self, repo, **options):
        """A whole council in two tool calls, with nothing reused."""
        return self.report(self.start(repo, fresh=True, **options))


@contextmanager
def serve(user, *command):
    """Yield a server after the handshake: `command` started afresh, or a forked `quorum-mcp`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    start = subprocess.Popen if command else forking.popen
    command = command or [SCRIPTS / "quorum-mcp"]
    with start(command, cwd=user.home, env=user.env, **pipes) as process:
        wire = Wire(process)
        listener = threading.Thread(target=wire.listen)
        listener.start()
        try:
            wire.request("initialize", **HELLO)
            wire.send("notifications/initialized")
            yield wire
        finally:
            process.kill()
            listener.join()
            with suppress(BrokenPipeError):
                process.stdin.close()
