import pytest

pytest.importorskip("fastapi", reason="the `team` extra is not installed")

from rig import mail
from rig.team import STRICTEST, TeamServer


@pytest.fixture(scope="package")
def shared_servers(tmp_path_factory):
    """Starts each database's server on first use. A start takes seconds, so tests share them."""
    started = {}

    def server_on(database):
        if database not in started:
            started[database] = TeamServer(tmp_path_factory.mktemp(database), database).__enter__()
        return started[database]

    yield server_on
    for server in started.values():
        server.close()
    for server in started.values():
        assert "Traceback" not in server.processes[0].printed


@pytest.fixture
def server(request, shared_servers):
    return shared_servers(getattr(request, "param", STRICTEST))


@pytest.fixture
def org(server):
    return server.organisation()


@pytest.fixture(scope="module")
def mailbox():
    with mail.receiving() as box:
        yield box
