"""Passes a worker's handoff through a folder that only one turn of one task can write to."""

import os
from contextlib import suppress
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.material.files import open_regular

VARIABLE = "CODE_QUORUM_MAILBOX"
SUMMARY_BYTES = 8_000


def submit(summary: str) -> None:
    """Leave the summary in the mailbox. This runs in the sandbox, where there is no store."""
    mailbox = os.environ.get(VARIABLE, "")
    if not os.path.isdir(mailbox):
        raise UsageError(
            "There is no mailbox here: `submit` is for a worker that `quorum serve` has started",
            remedy="To mark a task as done by hand, use `quorum task-close`",
            code="no_mailbox",
        )
    deposit(Path(mailbox), summary)


def deposit(folder: Path, summary: str) -> None:
    (folder / "draft").write_text(summary, encoding="utf-8", errors="replace")
    (folder / "draft").replace(folder / "handoff")


def collect(folder: Path) -> str | None:
    # The worker may have left a link or a pipe there.
    with suppress(OSError):
        if file := open_regular(folder / "handoff"):
            with file:
                return file.read(SUMMARY_BYTES).decode(errors="replace").strip()
    return None
