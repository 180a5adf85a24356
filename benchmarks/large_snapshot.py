"""How a review's time and memory grow from 20,000 files to 200,000, the default limit."""

import os

from measuring import Figure, machine, side_by_side
from snapshot import FILES, IN_MEMORY, reviews

from rig.user import answer

# The project has a few files of its own besides.
MANY = 10 * FILES - 10
# On a disk, only the smaller project may stay in the page cache, and the figure is then the disk's.
FOLDER = os.environ.get("SNAPSHOT_FOLDER", IN_MEMORY)


def measure():
    with machine(inside=FOLDER) as user:
        user.council(first=answer())
        # Three in a row last as long as one large turn, and so meet the same swings in speed.
        (_, smaller), (_, larger) = reviews(user, FILES, in_a_row=3), reviews(user, MANY)
        few, many = side_by_side(smaller, larger, samples=9)
    yield Figure("What ten times as many files add to a first review", many[0], few[0], 11)
    yield Figure("What they add to the next review", many[1], few[1], 11)
    yield Figure(f"Peak memory of a review of {MANY:,} files", many[2], None, 400, unit="MB")
