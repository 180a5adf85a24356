"""A queue of 10,000 tasks, against one of 100."""

import os
from contextlib import contextmanager
from unittest.mock import patch

from measuring import Figure, machine, project, side_by_side, timed

from quorum.pipeline import repository
from quorum.pipeline.queue_dir import QueueDir
from quorum.pipeline.task import ACTIVE, Task, now
from quorum.store.database import writing
from quorum.store.tables.pipeline import tasks

PICKS = 200


def measure():
    with queue(10_000) as large, queue(100) as small:
        many, few = side_by_side(large, small, samples=7)
    yield Figure("`quorum status` on 10,000 tasks, against 100", many[0], few[0], 2)
    yield Figure("Picking the next task, likewise", many[1], few[1], 2, "ms")


@contextmanager
def queue(count):
    with machine() as user:
        repo = project(user)
        with patch.dict(os.environ, user.env, clear=True), writing() as db:
            key = QueueDir.of(repo.path).project
            drafts = (task(key, number) for number in range(1, count + 1))
            rows = [{"project": key, "id": each.id} | repository.columns(each) for each in drafts]
            db.execute(tasks.insert(), rows)

        def status():
            assert f"{count // 4:,} done" in user.quorum("status", cwd=repo.path).stdout

        def pick():
            # The two queries with which the daemon fills a free slot.
            for _ in range(PICKS):
                repository.listing(key, ACTIVE)
                assert repository.ready(key, 1)

        def both():
            with patch.dict(os.environ, user.env, clear=True):
                return timed(status), timed(pick) / PICKS * 1000

        yield both


def task(key, number):
    """A quarter each are done, parked, ready, and blocked with the highest priority."""
    kind = [
        {"status": "done"},
        {"status": "parked"},
        {"priority": number % 10},
        {"priority": 10, "blocked_by": 1},
    ][number % 4]
    words = {"title": f"Task {number}", "body": "Do it. " * 150, "created_by": "benchmark"}
    return Task(project=key, id=number, created_at=now(), updated_at=now(), **words, **kind)
