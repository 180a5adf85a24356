import pytest

from rig.browser import Tabs, chromium
from rig.plans import SERVER_SIDE, TOKENS


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tabs(browser):
    yield (tabs := Tabs(browser))
    tabs.close()


@pytest.fixture
def clashing(server, org):
    """Two members. The first one's plan proceeds, and the second one's waits on C1."""
    ann, bob = server.person("ann", org), server.person("bob", org)
    ann.claim_id = ann.call("declare_intent", agent_name="claude", **TOKENS)["claim_id"]
    bob.claim_id = bob.call("declare_intent", agent_name="codex", **SERVER_SIDE)["claim_id"]
    return ann, bob
