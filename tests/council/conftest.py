from functools import partial

import pytest

from quorum.store import database
from rig.council import quorum_in_process


@pytest.fixture
def in_process(user):
    """Run the user's commands in this process. It suits tests of rules, and not of processes."""
    user.quorum = partial(quorum_in_process, user)
    yield
    # Otherwise this process would hold every test's store open.
    if engine := database._engines.pop(user.state / "quorum.db", None):
        engine.dispose()
