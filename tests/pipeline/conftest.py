import os

import pytest

from rig.queue import Queue
from rig.seats import become


@pytest.fixture
def queue(user, monkeypatch):
    path = os.environ["PATH"]
    become(user, monkeypatch)
    # Tests still install programs from it.
    monkeypatch.setenv("PATH", path)
    return Queue(user)
