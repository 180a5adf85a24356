"""A mail server on loopback that keeps what it is sent."""

import re
import ssl
import subprocess
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from rig.team import free_port


class Mailbox:
    def __init__(self):
        self.messages, self.port, self.password, self.is_full = [], free_port(), "dummy", False
        self.settings = {"smtp_host": "127.0.0.1", "smtp_port": self.port}
        self.settings |= {"smtp_security": "none", "mail_from": "quorum@example.com"}

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.is_full:
            return f"552 No room for {envelope.rcpt_tos[0]}"
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def check_login(self, server, session, envelope, mechanism, sent):
        is_right = (sent.login, sent.password) == (b"quorum", self.password.encode())
        return AuthResult(success=is_right, handled=False)

    def links(self, address):
        ours = [message for message in self.messages if message["To"] == address]
        return [re.search(r"http\S+", message.get_content())[0] for message in ours]


def certificate(folder):
    """Return the files of a new certificate for 127.0.0.1, and of its key."""
    files = folder / "certificate.pem", folder / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    named = "-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]
    subprocess.run([*make.split(), *named], check=True, capture_output=True)
    return files


@contextmanager
def receiving(tls_files=None):
    """With a certificate, the server takes mail only after STARTTLS and a login."""
    box, options = Mailbox(), {}
    if tls_files:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(*tls_files)
        options = {"tls_context": tls, "require_starttls": True, "auth_required": True}
        options["authenticator"] = box.check_login
        box.settings |= {"smtp_security": "starttls", "smtp_user": "quorum"}
        box.settings["smtp_password"] = box.password
    smtp = Controller(box, "127.0.0.1", box.port, ready_timeout=60, **options)
    smtp.start()
    yield box
    smtp.stop()
