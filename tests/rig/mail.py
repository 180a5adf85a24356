"""A mail server on loopback that keeps what it is sent."""

import re
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from rig.team import free_port


class Mailbox:
    def __init__(self):
        self.messages, self.port = [], free_port()
        self.settings = {"smtp_host": "127.0.0.1", "smtp_port": self.port}
        self.settings |= {"smtp_security": "none", "mail_from": "quorum@example.com"}

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def links(self, address):
        ours = [message for message in self.messages if message["To"] == address]
        return [re.search(r"http\S+", message.get_content())[0] for message in ours]


@contextmanager
def receiving():
    smtp = Controller(box := Mailbox(), "127.0.0.1", box.port, ready_timeout=60)
    smtp.start()
    yield box
    smtp.stop()
