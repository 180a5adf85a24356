"""Asks one seat in the test's own process, where a matrix of cases would be slow as commands."""

import json
import os

import anyio
import pytest

from quorum.core.errors import SeatError
from quorum.core.replies.answers import Answer
from quorum.seats.ask import ask
from quorum.seats.model import CallProgress, Request, Seat
from rig.user import BUGGY_APP, answer, finding

GOOD = {"text": json.dumps(answer(finding()))}
CHOICE = {"message": {"content": GOOD["text"]}, "finish_reason": "stop"}


def in_order(*steps):
    """A script that serves one step for each request, retries included, and then a good answer."""
    left = iter(steps)
    return lambda request: next(left, GOOD)


def says(**message):
    """A step whose reply is a chat completion with exactly this message."""
    return {"body": {"choices": [{"message": message, "finish_reason": "stop"}]}}


def become(user, monkeypatch):
    """Give this process the user's environment and nothing else."""
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in user.env.items():
        monkeypatch.setenv(name, value)


class ApiSeat:
    """An `api` seat on the scripted server, and a snapshot that holds `app.py`."""

    def __init__(self, user):
        self.models = user.models
        self.snapshot = user.home.parent / "snapshot"
        self.snapshot.mkdir()
        (self.snapshot / "app.py").write_text(BUGGY_APP)
        self.settings = {"model": "small", "base_url": f"{self.models.url('local')}/v1"}
        self.progress = CallProgress()

    def ask(self, script=None, shape=Answer, **request):
        self.models.scripts["local"] = script
        seat = Seat(name="local", adapter="api", **self.settings)
        request = {"prompt": "Review the change.", "timeout": 30} | request
        return anyio.run(
            ask, Request(seat, snapshot=self.snapshot, progress=self.progress, **request), shape
        )

    def fails(self, script=None, **request):
        with pytest.raises(SeatError) as caught:
            self.ask(script, **request)
        assert caught.value.cause
        assert caught.value.remedy
        return caught.value

    @property
    def bodies(self):
        return [request.body for request in self.models.requests]
