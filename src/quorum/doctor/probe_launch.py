"""Prepares a seat's launch on an empty snapshot, so that a probe gets the sandbox of a real run."""

import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from quorum.core.errors import explain
from quorum.sandbox.policy import real
from quorum.sandbox.supervisor import Launch, process_slot
from quorum.sandbox.workspace import prepare_launch
from quorum.seats.cli.probe import PATIENCE_SECONDS
from quorum.seats.model import Request, Seat
from quorum.seats.registry import adapter_for
from quorum.store.run_folder import scratch_folder


@dataclass(frozen=True)
class ProbeLaunch:
    launch: Launch
    snapshot: Path


@asynccontextmanager
async def prepare_probe(seat: Seat) -> AsyncIterator[ProbeLaunch]:
    invocation = adapter_for(seat).invocation
    assert invocation, "only a seat that starts a program can be probed"
    try:
        async with process_slot():
            with _run_folder() as folder:
                snapshot = folder / "snapshot"
                snapshot.mkdir()
                request = Request(seat, "", snapshot, PATIENCE_SECONDS)
                invoke = partial(invocation, request, {})
                async with prepare_launch(request.reach, invoke) as launch:
                    yield ProbeLaunch(launch, snapshot)
    except OSError as error:
        raise explain(error) from None


@contextmanager
def _run_folder() -> Iterator[Path]:
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(scratch_folder("check")).path
        except OSError:
            # The store's own check reports this, and the seats can still be examined.
            folder = real(stack.enter_context(tempfile.TemporaryDirectory()))
        yield folder
