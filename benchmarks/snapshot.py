"""`q_start` on 20,000 files of 5 KB, against `cp -r` of the same files without `.git`.

A server does not mask again a file in which it found no secret, so a new server is timed as well.
"""

import itertools
import os
import subprocess

from corpus import source_files
from measuring import Figure, machine, project, side_by_side, timed

from rig.user import answer
from rig.wire import serve


def measure():
    with machine() as user:
        repo = project(user, files=source_files(20_000))
        small = project(user, "small")
        user.council(first=answer())
        folders = [path for path in repo.path.iterdir() if path.name != ".git"]
        copies = (user.home / f"copy{number}" for number in itertools.count())

        # Nothing is deleted until the end: ext4 is slow to create files where many have just gone.
        def start(server):
            os.sync()
            return timed(server.start, repo, fresh=True)

        def start_on_new_server():
            with serve(user) as new:
                new.start(small, fresh=True)
                return start(new)

        def copy():
            (target := next(copies)).mkdir()
            os.sync()
            return timed(subprocess.run, ["cp", "-r", *folders, target], check=True)

        with serve(user) as server:
            contenders = (lambda: start(server), start_on_new_server, copy)
            ours, first, bare = side_by_side(*contenders, samples=3)
    yield Figure("`q_start` on 20,000 files, 100 MB, against `cp -r`", ours, bare, 4)
    yield Figure("The same, the first time that a server reads them", first, bare, None)
