import pytest
import respx

from quorum.seats.api import client
from rig.seats import CHOICE, ApiSeat, become


@pytest.fixture
def seat(user, monkeypatch):
    become(user, monkeypatch)
    return ApiSeat(user)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "_RETRY_WAITS", (0, 0, 0))


@pytest.fixture
def openrouter(seat, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "router-key-123")
    seat.settings["base_url"] = None
    with respx.mock(assert_all_called=False) as router:
        route = router.post("https://openrouter.ai/api/v1/chat/completions")
        yield route.respond(json={"choices": [CHOICE]})
