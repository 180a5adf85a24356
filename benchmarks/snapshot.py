"""What a large project adds to a review from the shell, against `cp -r` of its files.

Each review is a new process, and each figure is its time less that of a one-file project's review.
"""

import itertools
import os
import shutil
import subprocess
import sys
from operator import sub
from statistics import mean, median

from corpus import source_files
from measuring import Figure, machine, project, side_by_side, timed

from rig.user import SCRIPTS, answer

FILES = int(os.environ.get("SNAPSHOT_FILES", 20_000))
IN_MEMORY = "/dev/shm"
_numbers = itertools.count()
# A child's peak memory starts at that of its parent, so a small process has to start the review.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def review(user, repo, *, is_first):
    """Return the seconds and the peak megabytes of one review, after a small edit."""
    spares = user.state / "spare"
    if is_first and spares.exists():
        # A disk keeps them until the end: ext4 is slow to create files where many have just gone.
        aside = shutil.move(spares, user.home / f"aside{next(_numbers)}")
        if aside.is_relative_to(IN_MEMORY):
            shutil.rmtree(aside)
    repo.write({"edit.py": f"number = {next(_numbers)}\n"})
    os.sync()
    warm(repo, spares, contents=is_first)
    command = [sys.executable, "-c", _MEASURE, SCRIPTS / "quorum", "q-review", "--fresh", "--quiet"]
    done = subprocess.run(command, cwd=repo.path, env=user.env, capture_output=True, check=True)
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 1024


def warm(repo, *folders, contents):
    """Bring a project into the page cache, which a virtual machine may empty within a minute."""
    reads = [["du", "-s", ".", *folders], ["git", "ls-tree", "-r", "main"]]
    for command in reads + [["git", "grep", "--count", "mean"]] * contents:
        subprocess.run(command, cwd=repo.path, env=repo.env, capture_output=True)


def copy(user, repo):
    (target := user.home / f"copy{next(_numbers)}").mkdir()
    folders = [path for path in repo.path.iterdir() if path.name != ".git"]
    os.sync()
    warm(repo, contents=True)
    return timed(subprocess.run, ["cp", "-r", *folders, target], check=True)


def reviews(user, count, in_a_row=1):
    """Return a contender that gives what a first and a next review add, and the peak memory."""
    large = project(user, f"large{count}", source_files(count))
    small = project(user, f"small{count}")

    def once():
        before, _ = review(user, small, is_first=False)
        first, peak = review(user, large, is_first=True)
        # A next review adds less than start-up varies, so it is paired with a small one, thrice.
        later = [review(user, repo, is_first=False) for repo in (small, large) * 3]
        seconds, peaks = zip(*later, strict=True)
        added = median(map(sub, seconds[1::2], seconds[::2]))
        return first - (before + seconds[0]) / 2, added, max(peak, *peaks)

    def contender():
        return tuple(map(mean, zip(*(once() for _ in range(in_a_row)), strict=True)))

    return large, contender


def measure():
    with machine() as user:
        user.council(first=answer())
        repo, ours = reviews(user, FILES)
        (first, later, _), bare = side_by_side(ours, lambda: copy(user, repo), samples=27)
    yield Figure(f"What {FILES:,} files add to a first review, against `cp -r`", first, bare, 3)
    yield Figure("What they add to the next review, after a small edit", later, bare, 0.75)
