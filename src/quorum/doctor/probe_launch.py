"""A seat's real launch on an empty snapshot, so that a probe meets the fence that a run would."""

import secrets
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from quorum.core.errors import explain
from quorum.sandbox.policy import real
from quorum.sandbox.supervisor import Launch, process_slot
from quorum.sandbox.workspace import staged
from quorum.seats.cli.probe import PATIENCE_SECONDS
from quorum.seats.model import Request, Seat
from quorum.seats.registry import adapter_for
from quorum.store.run_folder import RunFolder


@dataclass(frozen=True)
class Rehearsal:
    launch: Launch
    snapshot: Path


def feature(seat: Seat, name: str) -> Any:
    """Something that only some adapters have, or None."""
    return getattr(adapter_for(seat), name, None)


@asynccontextmanager
async def rehearse(seat: Seat) -> AsyncIterator[Rehearsal]:
    try:
        async with process_slot():
            with _run_folder() as folder:
                snapshot = folder / "snapshot"
                snapshot.mkdir()
                request = Request(seat, "", snapshot, PATIENCE_SECONDS)
                invoke = partial(feature(seat, "invocation"), request, {})
                async with staged(request.reach, invoke) as launch:
                    yield Rehearsal(launch, snapshot)
    except OSError as error:
        raise explain(error) from None


@contextmanager
def _run_folder() -> Iterator[Path]:
    """One like a run's, which the next run sweeps away if this process is killed."""
    folder = RunFolder(f"check-{secrets.token_hex(6)}")
    with ExitStack() as stack:
        try:
            lease = folder.lease(patience=1)
        except OSError:
            # The store's own check reports this, and the seats can still be examined.
            lease = None
        if lease:
            stack.enter_context(lease)
            stack.callback(folder.remove)
        yield folder.path if lease else real(stack.enter_context(tempfile.TemporaryDirectory()))
