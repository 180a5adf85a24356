"""A DNS server on loopback that knows only the TXT records that a test gives it."""

import atexit
import functools
import socket
import threading
from contextlib import suppress

import dns.message
import dns.rrset


class NameServer:
    def __init__(self):
        self.records, self._udp = {}, socket.socket(type=socket.SOCK_DGRAM)
        self._udp.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._udp.getsockname()[1]}"
        atexit.register(self._udp.close)
        threading.Thread(target=self._answer, daemon=True).start()

    def _answer(self):
        with suppress(OSError):
            while True:
                question, sender = self._udp.recvfrom(4096)
                reply = dns.message.make_response(dns.message.from_wire(question))
                name = reply.question[0].name
                if value := self.records.get(name.to_text(omit_final_dot=True)):
                    reply.answer.append(dns.rrset.from_text(name, 0, "IN", "TXT", f'"{value}"'))
                self._udp.sendto(reply.to_wire(), sender)


@functools.cache
def shared_name_server():
    return NameServer()
