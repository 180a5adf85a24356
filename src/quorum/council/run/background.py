"""Hands a run to a process of its own, which outlives the shell or the host that started it."""

import os
import signal
import subprocess
import sys

import anyio

from quorum.core.settings import load_settings
from quorum.core.system.locks import Lock
from quorum.core.system.signals import until_signal
from quorum.council import repository
from quorum.council.history.cleanup import sweep
from quorum.council.run.engine import carry_out
from quorum.council.run.start import OpenRun
from quorum.seats import roster
from quorum.store.database import reading


def detach(opened: OpenRun) -> None:
    """Have a new process carry out the run. It inherits the lease, so the run never looks dead."""
    # `-P` and the folder `/` keep the reviewed project's files out of its imports.
    python = [sys.executable, "-P", "-X", "utf8", "-m", __name__]
    with opened.lease.handed_over() as descriptor:
        # The shell exits at once, so the process is no child of ours that a host could find.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *python, opened.run.id, str(descriptor)],
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[descriptor],
            start_new_session=True,
            check=True,
        )


async def _take_over(run_id: str, descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    with Lock(descriptor) as lease:
        settings = load_settings()
        with reading() as db:
            run, diffs = repository.load_run(db, run_id), repository.load_diffs(db, run_id)
        unusable = roster.recheck(run.spec.seats, settings)
        opened = OpenRun(run, diffs, lease, unusable, settings)
        async with until_signal():
            await carry_out(opened)


if __name__ == "__main__":
    # The shell starts a background job with this signal ignored, and seats would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    anyio.run(_take_over, sys.argv[1], int(sys.argv[2]))
    sweep()
