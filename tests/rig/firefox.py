"""A stock Firefox, driven over its own protocol, Marionette. Playwright needs a patched one."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

from rig.team import free_port
from rig.user import PATIENCE_SECONDS, eventually

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")


class Firefox:
    """Each method that takes a selector waits for its element."""

    def __init__(self, stream):
        self._stream = stream
        self._read()
        self.call("NewSession", timeouts={"implicit": PATIENCE_SECONDS * 1000})

    def call(self, command, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{command}", arguments])
        self._stream.write(f"{len(message)}:{message}".encode())
        self._stream.flush()
        *_, error, result = self._read()
        assert not error, error
        return result.get("value")

    def find(self, selector):
        [element] = self.call("FindElement", using="css selector", value=selector).values()
        return element

    def click(self, selector):
        self.call("ElementClick", id=self.find(selector))

    def type(self, selector, text):
        self.call("ElementSendKeys", id=self.find(selector), text=text)

    def run(self, script):
        return self.call("ExecuteScript", script=f"return {script}", args=[], sandbox=None)

    def shows(self, text):
        eventually(lambda: text in self.run("document.body?.innerText ?? ''"))

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(profile, env):
    def connect():
        with suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port), 2 * PATIENCE_SECONDS)

    profile.mkdir()
    (profile / "user.js").write_text(f'user_pref("marionette.port", {(port := free_port())});')
    argv = [PROGRAM, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(argv, env=env) as process:
        try:
            with eventually(connect) as connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
