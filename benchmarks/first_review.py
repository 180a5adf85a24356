"""The first review of a 100 KB branch, against the same review by release 0.1.0."""

import subprocess
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path

from corpus import source_files
from measuring import SEATS, Figure, Skipped, machine, project, review, side_by_side, timed
from second_review import RULES

from rig.user import answer, finding, voter
from rig.wire import serve

RELEASE = "3644b86"


def measure():
    archive = subprocess.run(
        ["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[1], capture_output=True
    )
    if archive.returncode:
        yield Skipped(f"This clone lacks the release's commit {RELEASE}")
        return
    with ExitStack() as stack:
        now, then = stack.enter_context(machine()), stack.enter_context(machine())
        subprocess.run(["tar", "-x", "-C", then.home], input=archive.stdout, check=True)
        then.env["PYTHONPATH"] = str(then.home / "src")
        contenders = [reviewer(user, stack.enter_context(serve(user))) for user in (now, then)]
        seconds = side_by_side(*contenders, samples=25)
    yield Figure("A first review with models that answer at once, against 0.1.0", *seconds, 1.1)


def reviewer(user, server):
    for name in SEATS:
        user.api_seat(name, voter(answer(finding()) if name == "first" else answer()))
    return partial(first_review, user, server, count())


def first_review(user, server, numbers):
    # Rows follow their code to any branch, so only another project starts with none.
    name = f"project{next(numbers)}"
    repo = project(user, name, files={"REVIEW.md": RULES, "name": name}, change=source_files(20))
    return timed(review, server, repo)
