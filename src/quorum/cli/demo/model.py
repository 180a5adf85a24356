"""Plays the demo's three reviewers from a script, on a loopback server."""

import json
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from quorum.core.replies.answers import Answer, Ballot, Finding, Vote
from quorum.council.patch_model import Patches, Proposal, Replacement
from quorum.council.proof_model import Proofs, Script

_DISCOUNT = Finding(
    title="apply_discount treats a percentage as a fraction",
    detail="apply_discount(50, 10) returns -450 where 45 is due, so every discount pays out.",
    severity="critical",
    path="cart.py",
    line=11,
    quote="amount - amount * percent",
    fix="Divide percent by 100.",
)
_DISCOUNT_REWORDED = _DISCOUNT.model_copy(
    update={
        "title": "apply_discount never divides the percentage by 100",
        "detail": "A 10 percent discount on 50 returns -450.",
        "severity": "high",
    }
)
_EMPTY_CART = Finding(
    title="average_price divides by zero for an empty cart",
    detail="average_price([]) raises ZeroDivisionError, and every cart starts empty.",
    severity="high",
    path="cart.py",
    line=6,
    quote='total(items) / sum(item["count"] for item in items)',
    fix="Return 0 when the cart holds nothing.",
)
_MISTAKEN = Finding(
    title="total ignores how many of each item there are",
    severity="high",
    path="cart.py",
    line=2,
    quote='sum(item["price"] * item["count"] for item in items)',
)
_INVENTED = Finding(
    title="checkout logs the card number",
    severity="high",
    path="checkout.py",
    line=40,
    quote="log(card)",
)

_DISCOUNT_PROOF = """\
from cart import apply_discount
price = apply_discount(50, 10)
print("10% off 50 is", price)
raise SystemExit(0 if price == 45 else 10)
"""
_EMPTY_CART_PROOF = """\
from cart import average_price
try:
    print("The average of no items is", average_price([]))
except ZeroDivisionError:
    print("average_price([]) raises ZeroDivisionError")
    raise SystemExit(10)
"""
_FIXED_MARK = "percent / 100"
_AVERAGE = "    return total(items) /"
_DISCOUNT_PATCH = Replacement(path="cart.py", old="* percent,", new=f"* {_FIXED_MARK},")
_EMPTY_CART_PATCH = Replacement(
    path="cart.py", old=_AVERAGE, new=f"    if not items:\n        return 0\n{_AVERAGE}"
)
_REAL_BUGS = {
    _DISCOUNT.title: (_DISCOUNT_PROOF, _DISCOUNT_PATCH),
    _DISCOUNT_REWORDED.title: (_DISCOUNT_PROOF, _DISCOUNT_PATCH),
    _EMPTY_CART.title: (_EMPTY_CART_PROOF, _EMPTY_CART_PATCH),
}

SEATS = {
    "script1": [_DISCOUNT, _EMPTY_CART],
    "script2": [_DISCOUNT_REWORDED, _MISTAKEN],
    "script3": [_DISCOUNT, _INVENTED],
}
# This is long enough to see each seat's line move. The second review shows no such lines.
TURN_SECONDS = 0.25


@contextmanager
def scripted_model() -> Iterator[str]:
    """Serve chat completions, and yield their base URL."""
    # An HTTPServer would look up its own host name, which can take 35 seconds on a Mac.
    with ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/v1"
        finally:
            server.shutdown()


def _message(seat: str, messages: list[dict[str, Any]]) -> dict[str, Any]:
    prompt = "\n".join(str(message.get("content")) for message in messages)
    if claims := re.findall(r"### (F\d+)\n+`+\nTitle: (.*)", prompt):
        real = [(row, *_REAL_BUGS[title]) for row, title in claims if title in _REAL_BUGS]
        if '{"patches"' in prompt:
            patches = [Proposal(row=row, edits=[edit]) for row, _, edit in real]
            return {"content": Patches(patches=patches).model_dump_json()}
        if '{"proofs"' in prompt:
            scripts = [_script(row, content) for row, content, _ in real]
            return {"content": Proofs(proofs=scripts).model_dump_json()}
        votes = [_vote(*claim, is_fixed=_FIXED_MARK in prompt) for claim in claims]
        return {"content": Ballot(votes=votes).model_dump_json()}
    if messages[-1]["role"] != "tool":
        read = {"name": "read", "arguments": json.dumps({"filePath": "cart.py"})}
        return {"content": "", "tool_calls": [{"id": "1", "type": "function", "function": read}]}
    summary = "This answer is scripted for the demo; no model wrote it."
    findings = [] if _FIXED_MARK in prompt else SEATS[seat]
    return {"content": Answer(summary=summary, findings=findings).model_dump_json()}


def _script(row: str, content: str) -> Script:
    path = f"proof_{row.lower()}.py"
    return Script(row=row, path=path, content=content, command=["python", path])


def _vote(row: str, title: str, *, is_fixed: bool) -> Vote:
    if is_fixed and title in _REAL_BUGS:
        return Vote(row=row, vote="refute", reason="cart.py now guards against it.")
    if title == _MISTAKEN.title:
        return Vote(row=row, vote="refute", reason="Line 2 does multiply each price by its count.")
    if title == _INVENTED.title:
        return Vote(row=row, vote="refute", reason="The project has no checkout.py and no log.")
    return Vote(row=row, vote="confirm", reason="Nothing in cart.py guards against it.")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(raw)
        if _FIXED_MARK.encode() not in raw:
            time.sleep(TURN_SECONDS * (1 + list(SEATS).index(request["model"]) / 2))
        message = {"role": "assistant", **_message(request["model"], request["messages"])}
        finish = "tool_calls" if "tool_calls" in message else "stop"
        body = json.dumps({"choices": [{"message": message, "finish_reason": finish}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
