"""The rig's shortcuts, and what keeps the tests on this machine without a network namespace."""

import shutil
import socket
import sqlite3
from contextlib import closing

import pytest

from quorum.cli.demo.model import scripted_model
from rig import network
from rig.model_server import ModelServer


@pytest.mark.parametrize(
    ("event", "arguments"),
    [
        ("socket.getaddrinfo", ("host.invalid", 443)),
        ("socket.connect", (None, ("host.invalid", 1))),
    ],
)
def test_the_guard_refuses_an_outside_address_and_allows_loopback(event, arguments):
    with pytest.raises(OSError, match="only loopback"):
        network.refuse_outside(event, arguments)
    network.refuse_outside("socket.getaddrinfo", (b"localhost", 80))
    network.refuse_outside("socket.connect", (None, ("127.0.0.1", 80)))


def test_a_replayed_store_is_the_same_as_a_migrated_one(user):
    dumps = []
    for start in (user.spawn, user.fork):
        with start("runs") as process:
            assert process.wait() == 0, process.stderr.read()
        with closing(sqlite3.connect(user.state / "quorum.db")) as db:
            dumps.append(sorted(db.iterdump()))
        shutil.rmtree(user.state)

    assert dumps[0] == dumps[1]
    assert any("CREATE TABLE" in line for line in dumps[0])


def test_commands_get_a_proxy_that_refuses_them_only_without_a_namespace(monkeypatch):
    monkeypatch.setenv(network.MARK, "1")
    assert network.proxy_variables() == {}
    monkeypatch.delenv(network.MARK)
    assert network.proxy_variables()["ALL_PROXY"].startswith("http://127.0.0.1:")


def test_neither_the_demo_nor_a_test_server_looks_up_its_host_name(monkeypatch):
    lookups = []
    monkeypatch.setattr(socket, "gethostbyaddr", lookups.append)
    with ModelServer({}):
        monkeypatch.setattr(socket, "getfqdn", lookups.append)
        with scripted_model():
            assert lookups == []
