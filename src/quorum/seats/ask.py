"""Makes one call to one seat, from the prompt to a checked answer, whichever adapter it has."""

import os
import re
from contextlib import nullcontext
from dataclasses import replace

import anyio

from quorum.core.errors import SeatError, explain
from quorum.core.replies.parser import Malformed, Shape, parse_reply
from quorum.core.system.threads import run_quick
from quorum.core.text import fenced
from quorum.sandbox.backends.choose import NoSandbox
from quorum.sandbox.supervisor import process_slot
from quorum.seats.model import Reply, Request
from quorum.seats.redaction import scrub, scrub_keys
from quorum.seats.registry import adapter_for
from quorum.seats.roster import off_machine
from quorum.seats.unreadable import keep_unreadable

_LONGEST_ECHO = 60_000
_UNUSABLE_REPLY = ("malformed", "empty", "refused")


async def ask(request: Request, shape: type[Shape]) -> Shape:
    """Return the seat's answer, masked and with relative paths. Any failure is a SeatError."""
    if request.local_only and (refusal := off_machine(request.seat)):
        raise refusal
    try:
        # The wait for a slot is not the seat's time.
        async with process_slot() if adapter_for(request.seat).invocation else nullcontext():
            with anyio.move_on_after(request.timeout):
                return await _obtain_anywhere(request, shape)
    except Exception as error:  # noqa: BLE001 - one seat's fault must not end the others' run
        known = explain(error)
        cause, remedy = scrub(request.seat, known.cause), known.remedy
        if known.code in _UNUSABLE_REPLY and not adapter_for(request.seat).takes_model:
            # The usual remedy is another try or another model, and neither changes a program.
            remedy = "Have the seat's program print the JSON that its prompt asks for"
        raise SeatError(cause, remedy=remedy, code=known.code) from None
    raise SeatError(
        f"It gave no answer within {request.timeout:g} s",
        remedy="Allow more time with `--timeout SECONDS`, or lower the seat's `effort`",
        code="timeout",
    )


async def _obtain_anywhere(request: Request, shape: type[Shape]) -> Shape:
    try:
        answer, replies = await obtain(request, shape)
    except NoSandbox as blocked:
        if not (shape.served_by_helper and adapter_for(request.seat).served_by_helper):
            raise
        from quorum.seats.helper.client import delegate

        answer, replies = await delegate(request, shape, blocked)
    request.progress.uncounted = answer
    _require_reading(request, replies)
    return answer


async def obtain(request: Request, shape: type[Shape]) -> tuple[Shape, list[Reply]]:
    """Get a parsed answer from a seat that this process runs, with the replies that it took."""
    call = adapter_for(request.seat).call
    # The snapshot's path is new in each run. At the start, it would spoil every cached prefix.
    prompt = (
        f"{request.prompt}\n\nProject files: {request.snapshot}\n"
        "They are a read-only copy of the project; read them with your tools."
    )
    replies: list[Reply] = []

    async def attempt(prompt: str) -> Shape:
        request.progress.require_money()
        # A model that has missed the form once gets the schema too.
        asked = replace(request, prompt=prompt, shows_form=request.shows_form and not replies)
        replies.append(await call(asked, shape.wire_schema))
        return await run_quick(_parse, request, replies[-1].text, shape)

    first = None
    try:
        first = await attempt(prompt)
        if not (problem := first.shortcoming()):
            return first, replies
        # If the second call fails or runs out of time, what the first one said is not lost.
        request.progress.uncounted = first
    except Malformed as fault:
        problem = fault.problem
    request.progress.on_activity("reformatting its answer")
    # The material goes again, or a model could tidy idle chatter into an approval.
    second = await attempt(prompt + _reformat_request(request, replies[0].text, problem))
    if first is None and second.loses_something(replies[0].text):
        raise Malformed("its reformatted answer left out a serious finding")
    return (first if first is not None and second.withdraws(first) else second), replies


def _reformat_request(request: Request, reply: str, problem: str) -> str:
    longest = min(_LONGEST_ECHO, (request.seat.context_tokens or 2 * _LONGEST_ECHO) // 2)
    echo = reply.encode(errors="replace")[:longest].decode(errors="ignore")
    return (
        f"\n\n## Your earlier reply\n\nIt could not be used: {problem}.\n\n{fenced(echo)}\n\n"
        "Reformat it as exactly one JSON object with the required keys, and nothing else. Keep "
        "every point that it makes. If it is unfinished or is no answer, do the task above in full."
    )


def _parse(request: Request, reply: str, shape: type[Shape]) -> Shape:
    roots = {str(request.snapshot), os.path.realpath(request.snapshot)}
    alternatives = "|".join(map(re.escape, sorted(roots, key=len, reverse=True)))
    snapshot = re.compile(f"(?:file://)?(?:{alternatives})(/?)")

    def clean(text: str) -> str:
        return scrub_keys(request.seat, snapshot.sub(lambda root: "" if root[1] else ".", text))

    try:
        return parse_reply(reply, shape).rewritten(clean)
    except Malformed:
        keep_unreadable(request, reply)
        raise


def _require_reading(request: Request, replies: list[Reply]) -> None:
    if any(reply.reads_done for reply in replies):
        return
    if any(reply.reads_tried for reply in replies):
        raise SeatError(
            "It tried to read the project and never succeeded, so its answer is not counted",
            remedy="Run `quorum doctor` to test the seat, or use another model: `--model SEAT=ID`",
            code="unread",
        )
    if request.must_read and adapter_for(request.seat).reports_reads:
        raise SeatError(
            "It answered without reading any of the project, so its answer is not counted",
            remedy="Try again, or give the seat a model that uses tools with `--model SEAT=ID`",
            code="unread",
        )
