"""The server among what a deployment has around it: a pooler, a proxy, a flood and a kill."""

import os
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from prometheus_client.multiprocess import MultiProcessCollector
from sqlalchemy import make_url

from rig import mail
from rig.postgres import shared_cluster
from rig.team import REPOSITORY, TeamServer, free_port, path_of
from rig.team_load import clash
from rig.user import PATIENCE_SECONDS, eventually

MANUAL = Path(__file__).parents[2] / "docs/deploy.md"
POOLER = """\
[databases]
* = host={folder} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
"""


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def listening(port, *argv, **options):
    with subprocess.Popen(argv, **options) as process:
        try:
            eventually(lambda: process.poll() is not None or is_open(port))
            assert process.poll() is None
            yield
        finally:
            process.terminate()


def rule_while_waiting(server, ann, bob):
    asked = clash(ann, bob, "session")
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(bob.call, "check_verdict", **asked, wait_seconds=50)
        eventually(lambda: server.open_waits() == 1)
        ruling = {"params": {"repository": REPOSITORY}, "json": {"for": "first"}}
        ann.browser.post("/api/board/clashes/C1/ruling", **ruling).raise_for_status()
        return waiting.result()["verdict"]


@pytest.mark.needs("postgres", "pgbouncer")
def test_no_call_fails_behind_pgbouncer_in_transaction_mode(tmp_path):
    cluster, port = shared_cluster(), free_port()
    url = f"postgresql://postgres@127.0.0.1:{port}/{make_url(cluster.new_database()).database}"
    (settings := cluster.folder / "pooler.ini").write_text(
        POOLER.format(folder=cluster.folder, port=port)
    )

    with (
        listening(port, "pgbouncer", "--quiet", settings, **cluster.account),
        TeamServer(tmp_path, database_url=url) as server,
        ThreadPoolExecutor(8) as pool,
    ):
        ann, bob = server.person("ann", "acme"), server.person("bob", "acme")
        usage = {"agent_name": "a", "tokens": 1, "kind": "tests"}
        list(pool.map(lambda _: ann.call("report_usage", **usage), range(48)))

        assert rule_while_waiting(server, ann, bob) == "revise"
        assert "Traceback" not in server.processes[0].printed


@pytest.mark.needs("nginx", "openssl")
def test_the_manuals_nginx_block_loads_and_carries_a_sign_in_a_wait_and_a_stream(tmp_path):
    port, (certificate, key) = free_port(), mail.certificate(tmp_path)
    url, block = (
        f"https://127.0.0.1:{port}",
        re.search(r"```nginx(.*?)```", MANUAL.read_text(), re.S)[1],
    )
    with TeamServer(tmp_path, processes=0, public_url=url) as server:
        process = server.spawn(port=(behind := free_port()))
        for theirs, ours in (
            ("443", f"127.0.0.1:{port}"),
            (":8000", f":{behind}"),
            ("/etc/ssl/quorum.pem", certificate),
            ("/etc/ssl/quorum.key", key),
        ):
            block = block.replace(theirs, str(ours), 1)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        whole = f"daemon off; master_process off; pid pid; events {{}} http {{ {folders} {block} }}"
        (tmp_path / "nginx.conf").write_text(whole)
        process.wait_until_ready(f"http://127.0.0.1:{behind}")

        with listening(port, "nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"):
            process.url = url
            ann, bob = server.person("ann", "acme"), server.person("bob", "acme")

            ann.browser.cookies.clear()
            assert ann.browser.post(path_of(ann.sign_in_url())).status_code == 303
            assert "__Host-quorum_session" in ann.browser.cookies
            assert rule_while_waiting(server, ann, bob) == "revise"
            with ann.browser.stream("GET", f"/board/stream?repository={REPOSITORY}") as stream:
                assert next(stream.raise_for_status().iter_lines())


def test_a_dead_workers_waits_are_forgotten_and_workers_end_with_their_parent(tmp_path):
    with TeamServer(tmp_path, processes=0) as server, ThreadPoolExecutor(1) as pool:
        parent = server.spawn("--workers", 2).wait_until_ready().process
        ann, bob = server.person("ann", "acme"), server.person("bob", "acme")
        asked = clash(ann, bob, "session")
        waiting = pool.submit(bob.call, "check_verdict", **asked, wait_seconds=50)
        eventually(lambda: server.open_waits() == 1)

        try:
            os.kill(waiting_worker(tmp_path), signal.SIGKILL)
            assert isinstance(waiting.exception(PATIENCE_SECONDS), httpx.TransportError)
            server.processes[0].wait_until_ready()
            eventually(lambda: server.open_waits() == 0)
            parent.kill()
            eventually(lambda: not is_open(httpx.URL(server.url).port))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)


def waiting_worker(folder):
    """Each worker counts its open waits in a file that is named after its id."""
    for file in folder.glob("tmp/quorum-metrics-*/gauge_live*.db"):
        if any(gauge.samples[0].value for gauge in MultiProcessCollector.merge([str(file)])):
            return int(file.stem.rpartition("_")[2])
    pytest.fail("No worker holds the wait")


def test_a_flood_without_a_key_is_refused_while_members_at_its_address_work(tmp_path):
    with TeamServer(tmp_path, stranger_requests_per_minute=6) as server:
        ann, stranger = server.person("ann", "acme"), server.client()

        def flood(client):
            replies = [client.get("/api/me") for _ in range(7)]
            assert (replies[0].status_code, replies[-1].status_code) == (401, 429)
            assert 0 < int(replies[-1].headers["retry-after"]) <= 60

        flood(stranger)
        assert [each.get("/api/me").status_code for each in (ann.agent, ann.browser)] == [200, 200]
        flood(server.client(Authorization="Bearer cqk_guessed"))

        assert [each.get("/api/me").status_code for each in (ann.agent, ann.browser)] == [200, 200]
        assert stranger.get("/health").status_code == 200
        elsewhere = server.client(**{"X-Forwarded-For": "192.0.2.7"})
        assert elsewhere.post(path_of(ann.sign_in_url())).status_code == 303
