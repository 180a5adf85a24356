"""What a large project adds to a review from the shell, against `cp -r` of its files.

Each review is a new process, and each figure is its time less that of a one-file project's review.
"""

import itertools
import os
import shutil
import subprocess
import time

from corpus import source_files
from measuring import Figure, machine, project, side_by_side, timed

from rig.user import answer

FILES = int(os.environ.get("SNAPSHOT_FILES", 20_000))
_numbers = itertools.count()


def review(user, repo, *, is_first):
    """Return the seconds and the peak megabytes of one review, after a small edit."""
    if is_first and (spares := user.state / "spare").exists():
        # Nothing is deleted until the end: ext4 is slow to create files where many have just gone.
        shutil.move(spares, user.home / f"aside{next(_numbers)}")
    repo.write({"edit.py": f"number = {next(_numbers)}\n"})
    os.sync()
    started = time.perf_counter()
    with user.spawn("q-review", "--fresh", "--quiet", cwd=repo.path) as process:
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, process.stderr.read()
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def compare(user, count, samples):
    """Return what a first and a next review add, the time of `cp -r`, and the peak memory."""
    large = project(user, f"large{count}", source_files(count))
    small = project(user, f"small{count}")
    folders = [path for path in large.path.iterdir() if path.name != ".git"]

    def both_reviews():
        return *review(user, large, is_first=True), *review(user, large, is_first=False)

    def copy():
        (target := user.home / f"copy{next(_numbers)}").mkdir()
        os.sync()
        return timed(subprocess.run, ["cp", "-r", *folders, target], check=True)

    contenders = (both_reviews, lambda: review(user, small, is_first=False)[0], copy)
    (first, peak, later, later_peak), alone, bare = side_by_side(*contenders, samples=samples)
    return first - alone, later - alone, bare, max(peak, later_peak)


def measure():
    with machine() as user:
        user.council(first=answer())
        first, later, bare, _ = compare(user, FILES, samples=3)
    yield Figure(f"What {FILES:,} files add to a first review, against `cp -r`", first, bare, 3)
    yield Figure("What they add to the next review, after a small edit", later, bare, 0.75)
