"""Decides whether the seat helper takes a call, and runs it from the user's own settings."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import anyio

from quorum.core.answers import Answer, Ballot
from quorum.core.confinement import allowed_roots
from quorum.core.errors import SeatError, explain
from quorum.core.settings import Settings, load_settings, settings_path
from quorum.core.threads import brief, bulk
from quorum.sandbox.policy import real
from quorum.sandbox.supervisor import process_slot
from quorum.seats import roster
from quorum.seats.ask import obtain
from quorum.seats.helper_protocol import ADAPTERS, INSTALL, Answered, Call, helper_folder, refusal
from quorum.seats.helper_snapshot import copy_snapshot, project_of
from quorum.seats.keys import scrub
from quorum.seats.model import Meter, Request, Seat


def calls_folder() -> Path:
    return real(helper_folder()) / "calls"


def roots_in_force(given: Sequence[Path], settings: Settings) -> list[Path]:
    return [real(root) for root in given] or allowed_roots(settings)


async def answer(call: Call, roots: Sequence[Path], meter: Meter) -> Answered:
    seat, project = await brief(_admit, call, roots)
    try:
        with anyio.move_on_after(call.timeout):
            async with process_slot():
                return await _on_a_copy(call, seat, project, meter)
    except Exception as error:  # noqa: BLE001 - the client must not learn the helper's keys
        known = explain(error)
        raise SeatError(scrub(seat, known.cause), remedy=known.remedy, code=known.code) from None
    cause = f"It gave no answer within {call.timeout:g} s"
    raise SeatError(cause, remedy="Allow more time with `--timeout SECONDS`", code="timeout")


def _admit(call: Call, roots: Sequence[Path]) -> tuple[Seat, Path]:
    settings = load_settings()
    seat = next((seat for seat in roster.configured(settings) if seat.name == call.seat), None)
    if seat is None or seat.adapter not in ADAPTERS:
        raise refusal(
            f"The seat helper runs only claude and gemini seats, and {call.seat!r} is not one in "
            f"{settings_path()}",
            "Start the review from a terminal",
        )
    project, allowed = project_of(call.run), roots_in_force(roots, settings)
    if not any(map(project.is_relative_to, allowed)):
        listed = ", ".join(map(str, allowed)) or "none is set"
        raise SeatError(
            f"{project} is not under one of the seat helper's allowed roots ({listed})",
            remedy=f"Ask the user to run {INSTALL} with an `--allowed-root` that holds it",
            code="not_allowed",
        )
    seat = seat.model_copy(update={"model": call.model, "effort": call.effort})
    if problem := roster.recheck([seat], settings).get(seat.name):
        cause = f"In the seat helper, which has its own environment: {problem.cause}"
        raise SeatError(cause, remedy=problem.remedy, code=problem.code)
    return seat, project


async def _on_a_copy(call: Call, seat: Seat, project: Path, meter: Meter) -> Answered:
    with anyio.CancelScope(shield=True):
        folder = await brief(lambda: tempfile.mkdtemp(dir=calls_folder()))
    try:
        snapshot = Path(folder, "snapshot")
        await bulk(copy_snapshot, call.run, snapshot)
        request = Request(seat, call.prompt, snapshot, call.timeout, project, meter=meter)
        said, replies = await (
            obtain(request, Answer) if call.shape == "Answer" else obtain(request, Ballot)
        )
    finally:
        with anyio.CancelScope(shield=True):
            await bulk(shutil.rmtree, folder, ignore_errors=True)
    return Answered(
        answer=said.model_dump(),
        reads_tried=sum(reply.reads_tried for reply in replies),
        reads_done=sum(reply.reads_done for reply in replies),
    )
