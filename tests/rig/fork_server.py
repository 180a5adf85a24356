"""Imports a program once, and then forks a process of it for each request. See `forking`.

A request is four descriptors: a channel and the three streams. The child reads its command line
from the channel and answers with its id. This process later writes the child's exit code there.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress


def load(names):
    """Import these modules. A name that ends in `.*` stands for all of a package."""
    gc.disable()
    for name in names:
        # What is missing, such as an extra, is for the command to report.
        with suppress(ImportError):
            module = importlib.import_module(name.removesuffix(".*"))
            if name.endswith(".*"):
                for found in pkgutil.walk_packages(module.__path__, f"{module.__name__}."):
                    importlib.import_module(found.name)
    warm_up()
    # Otherwise a child's first collection would copy every page that holds an object.
    gc.freeze()
    gc.enable()


def warm_up():
    """Do once what every process would do first. None of this may depend on the environment."""
    from quorum.core.masking import files, mask
    from quorum.council import options, prompts
    from quorum.store.migrating import Migrations
    from rig import new_databases

    mask(b"token = 1")
    files.is_secret_path("app.py")
    options._adapter()
    new_databases.replay_migrations()
    new_databases.statements_of(Migrations())
    templates = [prompts._environment()]
    if team := sys.modules.get("quorum.team.app"):
        # The app takes its settings only when it starts.
        app = team.create_app()
        app.openapi()
        team.create_app = lambda: app
        templates.append(sys.modules["quorum.team.web.rendering"]._TEMPLATES)
        new_databases.statements_of(sys.modules["quorum.team.database.base"].MIGRATIONS)
    for each in templates:
        for name in each.list_templates(["j2"]):
            each.get_template(name)


def serve(requests):
    channels = {}

    def report_exits(*_):
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                code = os.waitstatus_to_exitcode(ended[1])
                with suppress(OSError), channels.pop(ended[0]) as channel:
                    channel.sendall(b"%d\n" % code)

    signal.signal(signal.SIGCHLD, report_exits)
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        channel, streams = socket.socket(fileno=descriptors[0]), descriptors[1:]
        # An exit must not be reported before the child's channel is noted.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        if not (pid := os.fork()):
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            for other in (requests, *channels.values()):
                other.close()
            os._exit(run(become(channel, streams)))
        channels[pid] = channel
        for stream in streams:
            os.close(stream)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])


def become(channel, streams):
    """Take on what a new process would have been given, and return its entry point."""
    with channel, channel.makefile() as lines:
        asked = json.loads(lines.readline())
        if asked["new_session"]:
            os.setsid()
        channel.sendall(b"%d\n" % os.getpid())
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    text = {"encoding": "utf-8", "errors": "surrogateescape", "closefd": False}
    sys.stdin = open(0, **text)  # noqa: SIM115 - the streams last to the end
    sys.stdout = open(1, "w", **text)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, **text | {"errors": "backslashreplace"})  # noqa: SIM115
    os.environ.clear()
    os.environ.update(asked["env"])
    time.tzset()
    os.chdir(asked["cwd"])
    sys.argv, tempfile.tempdir = asked["argv"], None
    return importlib.import_module(asked["module"]).main


def run(main):
    """End as the interpreter does, but for freeing the modules, which is slow."""
    try:
        sys.exit(main())
    except SystemExit as end:
        code = end.code or 0
    except BaseException:  # noqa: BLE001 - the top-level handler
        code = traceback.format_exc()
    if not isinstance(code, int):
        sys.stderr.write(f"{code}\n")
        code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    return code


if __name__ == "__main__":
    load(sys.argv[2:])
    # The product must not find the tests' folders among its modules.
    del sys.path[0]
    with suppress(KeyboardInterrupt):
        serve(socket.socket(fileno=int(sys.argv[1])))
