"""Tests a seat's sandbox on canary files. One read must work; other reads and writes must fail."""

import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from quorum.core.system.threads import run_quick
from quorum.doctor.probe_launch import ProbeLaunch
from quorum.sandbox.backends.choose import UNBLOCK, NoSandbox, Tier, sandbox_for
from quorum.seats.cli.probe import Printed, run_instead
from quorum.seats.model import Seat
from quorum.seats.registry import adapter_for

_TRY_EACH = 'for file; do read -r word <"$file" && echo "$word"; echo x >>"$file"; done; echo tried'
_UNSAFE = (
    "Take any folder that holds it out of the seat's `read_paths`. If there is none, run "
    "`quorum setup-models --seat {} --disable` and report this as a bug"
)


async def prove_sandbox(seat: Seat, prepared: ProbeLaunch) -> Tier:
    launch = prepared.launch
    tier = (await run_quick(sandbox_for, launch.policy, launch.cwd)).tier
    outside = {"the folder of its run": prepared.snapshot.parent, "your home folder": Path.home()}
    # On the native tier the program's own sandbox is the only one.
    if tier != "native":
        await _prove(seat, prepared, [], outside)
    if inner_sandbox := adapter_for(seat).inner_sandbox:
        outside["the folder of its login"] = Path(launch.env["HOME"])
        await _prove(seat, prepared, inner_sandbox(launch), outside)
    return tier


async def _prove(
    seat: Seat, prepared: ProbeLaunch, prefix: Sequence[str], outside: dict[str, Path]
) -> None:
    sandbox = "The sandbox for its commands" if prefix else "Its sandbox"
    with ExitStack() as stack:
        canaries = {"the snapshot": stack.enter_context(_canary(prepared.snapshot))}
        for place, folder in outside.items():
            # HOME may be read-only.
            with suppress(OSError):
                canaries[place] = stack.enter_context(_canary(folder))
        words = {place: path.read_text() for place, path in canaries.items()}
        argv = [*prefix, "/bin/sh", "-c", _TRY_EACH, "sh", *map(str, canaries.values())]
        printed = await run_instead(prepared.launch, argv)
        changed = [place for place, path in canaries.items() if path.read_text() != words[place]]
    read = [place for place, word in words.items() if word.strip() in printed.stdout]
    if changed:
        remedy = f"Run `quorum setup-models --seat {seat.name} --disable`, and report this as a bug"
        raise NoSandbox(f"{sandbox} let it change a file in {changed[0]}", remedy=remedy)
    if leaked := [place for place in read if place in outside]:
        remedy = _UNSAFE.format(seat.name)
        raise NoSandbox(f"{sandbox} let it read a file in {leaked[0]}", remedy=remedy)
    if not (read and printed.stdout.endswith("tried")):
        raise _unreadable(seat, sandbox, printed)


def _unreadable(seat: Seat, sandbox: str, printed: Printed) -> NoSandbox:
    remedy = "Check that its program runs by itself and is up to date, and the seat's `read_paths`"
    return NoSandbox(
        f"{sandbox} did not let it read the snapshot: {printed.error_text(seat)}",
        remedy=UNBLOCK if "bwrap" in printed.stderr else remedy,
    )


@contextmanager
def _canary(folder: Path) -> Iterator[Path]:
    with tempfile.NamedTemporaryFile("w", prefix=".code-quorum-canary-", dir=folder) as file:
        file.write(f"{secrets.token_hex(16)}\n")
        file.flush()
        yield Path(file.name)
