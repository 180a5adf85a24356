"""Passes a worker's handoff, question and messages through a folder that only it can write to.

The functions that a worker calls run in its sandbox, where there is no store. What the daemon
reads from the folder is untrusted.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.material.files import open_regular

VARIABLE = "CODE_QUORUM_MAILBOX"
SUMMARY_BYTES = 8_000
QUESTION_BYTES = 1_000_000
MESSAGE_BYTES = 64_000


def is_worker() -> bool:
    return os.path.isdir(os.environ.get(VARIABLE, ""))


def submit(text: str, *, blocked: bool = False) -> None:
    if not is_worker():
        raise UsageError(
            "There is no mailbox here: `submit` is for a worker that `quorum serve` has started",
            remedy="To mark a task as done by hand, use `quorum task-close`",
            code="no_mailbox",
        )
    if blocked and not text.strip():
        raise UsageError(
            "`--blocked` needs a question", remedy="Give it with --body-stdin or --body-file FILE"
        )
    deposit(Path(os.environ[VARIABLE]), text, "question" if blocked else "handoff")


def post(kind: str, body: str) -> None:
    message = f"{kind}\n{body}"
    if len(message.encode(errors="replace")) > MESSAGE_BYTES:
        raise UsageError("A worker's message is limited to 64 KB", remedy="Shorten it")
    deposit(Path(os.environ[VARIABLE]), message, f"post-{time.time_ns()}-{os.getpid()}")


def deposit(folder: Path, text: str, name: str = "handoff") -> None:
    draft = folder / f"draft-{os.getpid()}"
    draft.write_text(text, encoding="utf-8", errors="replace")
    draft.replace(folder / name)


def collect(folder: Path) -> str | None:
    return _read(folder / "handoff", SUMMARY_BYTES)


def question(folder: Path) -> str | None:
    return _read(folder / "question", QUESTION_BYTES)


def take_posts(folder: Path, limit: int) -> list[tuple[str, str]]:
    """Remove the oldest messages from the mailbox, and return the kind and body of each."""
    posts = []
    for path in sorted(folder.glob("post-*"))[:limit]:
        with suppress(OSError):
            message = _read(path, MESSAGE_BYTES)
            path.unlink()
            if message:
                kind, _, body = message.partition("\n")
                posts.append((kind, body))
    return posts


def _read(path: Path, limit: int) -> str | None:
    # The worker may have left a link or a pipe there.
    with suppress(OSError):
        if file := open_regular(path):
            with file:
                return file.read(limit).decode(errors="replace").strip()
    return None
