import os

import pytest

from rig.github import REPOSITORY
from rig.people import GitHubWithPeople
from rig.queue import Queue
from rig.seats import become


@pytest.fixture
def queue(user, in_process, monkeypatch):
    path = os.environ["PATH"]
    become(user, monkeypatch)
    # Tests still install programs from it.
    monkeypatch.setenv("PATH", path)
    return Queue(user, reviewers=["first"])


@pytest.fixture
def real_processes(user, in_process):
    """Give each of the queue's commands a process of its own."""
    del user.quorum


@pytest.fixture
def github(queue, user):
    with GitHubWithPeople(user) as github:
        github.publish(queue.repo)
        queue.options += ["--repo", REPOSITORY]
        yield github
