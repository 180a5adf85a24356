"""Runs the `--notify` command when a task needs a person or is done. No task waits for it."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from quorum.pipeline.task import Task, now

_LIMIT_SECONDS = 30
_LIMIT_AT_EXIT_SECONDS = 5
_AT_ONCE = 8


@dataclass
class Notifier:
    command: str | None
    root: Path
    tasks: TaskGroup
    tell: Callable[[str], None]
    _slots: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(_AT_ONCE))
    _unfinished: set[anyio.Event] = field(default_factory=set)

    def send(self, task: Task) -> None:
        if not self.command:
            return
        event = {
            "event": "done" if task.status == "done" else "needs-person",
            "at": f"{now():%Y-%m-%dT%H:%M:%SZ}",
            "project": str(self.root),
            "task": task.shown(brief=True),
        }
        self._unfinished.add(ended := anyio.Event())
        self.tasks.start_soon(self._deliver, self.command, task.id, json.dumps(event), ended)

    async def finish(self) -> None:
        """Give the last notices a moment before the daemon exits."""
        with anyio.move_on_after(_LIMIT_AT_EXIT_SECONDS):
            for ended in list(self._unfinished):
                await ended.wait()

    async def _deliver(self, command: str, task_id: int, event: str, ended: anyio.Event) -> None:
        trouble: str | None = "did not finish in time"
        try:
            async with self._slots:
                with anyio.move_on_after(_LIMIT_SECONDS):
                    status = await _run(command, self.root, event)
                    trouble = f"exited with status {status}" if status else None
        except OSError as error:
            trouble = f"could not be started ({error.strerror})"
        finally:
            if trouble:
                self.tell(f"Warning: the notify command {trouble} for task#{task_id}.")
            self._unfinished.discard(ended)
            ended.set()


async def _run(command: str, folder: Path, event: str) -> int:
    # The event is in a file, since a pipe would block on a command that does not read it.
    with tempfile.TemporaryFile() as stdin:
        stdin.write(f"{event}\n".encode())
        stdin.seek(0)
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                ["/bin/sh", "-c", command],
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                start_new_session=True,
            )
    try:
        return await process.wait()
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        with anyio.CancelScope(shield=True):
            await process.aclose()
