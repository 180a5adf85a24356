"""Starts one of this package's modules as a process of its own, to use another core."""

import gc
import subprocess
import sys
from contextlib import ExitStack

from quorum.material import code_version


def start_worker(stack: ExitStack, module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """The worker is killed when the stack closes."""
    # With `-P`, no module of the reviewed project can stand in for one of ours.
    command = [sys.executable, "-P", "-X", "utf8", "-m", module, code_version.VERSION, *arguments]
    pipe = subprocess.PIPE
    worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd="/")
    stack.callback(stack.enter_context(worker).kill)
    return worker


def begin_work() -> list[str]:
    """Return a worker's arguments. After an upgrade it is not its parent's code, and so it ends."""
    _, version, *arguments = sys.argv
    if version != code_version.VERSION:
        sys.exit(1)
    gc.disable()
    return arguments
