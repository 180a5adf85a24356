"""The `quorum` command. Its modules import the rest inside each command, so help stays quick."""

import atexit
import gc
import os
import sys

from quorum.core.errors import explain
from quorum.core.system.startup import restart_in_utf8
from quorum.core.text import inert

BROKEN_PIPE = 141
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    restart_in_utf8()
    # Collecting among the modules, as they load and at exit, takes a third of a command's time.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)

    from quorum.cli.app import run

    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        run()
    except BrokenPipeError:
        # Python would flush the dead pipe again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(BROKEN_PIPE)
    except Exception as error:  # noqa: BLE001 - the top-level handler
        problem = explain(error)
        sys.stderr.write(inert(f"quorum: {problem.cause}.\n{problem.remedy}.\n"))
        sys.exit(problem.exit_code)
