"""Starts one of this package's modules as a process of its own, to use another core."""

import subprocess
import sys
from contextlib import ExitStack


def start_worker(stack: ExitStack, module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """The worker is killed when the stack closes."""
    # With `-P`, no module of the reviewed project can stand in for one of ours.
    command = [sys.executable, "-P", "-X", "utf8", "-m", module, *arguments]
    pipe = subprocess.PIPE
    worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd="/")
    stack.callback(stack.enter_context(worker).kill)
    return worker
