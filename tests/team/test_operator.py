import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from quorum.team.settings import PREFIX, TeamSettings
from rig.plans import SERVER_SIDE, THEME, TOKENS
from rig.postgres import shared_cluster
from rig.team import DATABASES, REPOSITORY, TeamServer, free_port, path_of
from rig.team_load import clash
from rig.user import eventually

ON_BOARD = {"repository": REPOSITORY}


def printed(server, *args):
    done = server.operator.quorum("team", *args)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("database", DATABASES)
def test_servers_that_start_at_once_share_one_database_and_one_first_administrator(
    tmp_path, database
):
    with TeamServer(tmp_path, database, processes=3) as server:
        first, second, _ = (
            path_of(re.search(r"http\S+/setup/\w+", each.printed)[0]) for each in server.processes
        )
        browser, form = server.client(2), {"email": "Ann@Example.com", "organisation": "Acme Ltd"}

        browser.get(first)
        assert browser.post(first, data=form | {"email": "ann"}).status_code == 400
        assert browser.post(first, data=form).status_code == 303

        me = {"email": "ann@example.com", "org": "acme-ltd", "organisation": "Acme Ltd"}
        assert browser.get("/api/me").json() == me | {"role": "admin"}
        for link in (first, second):
            assert browser.post(link, data=form | {"organisation": "Other"}).status_code == 410


def test_with_no_set_up_workers_serve_a_file_of_their_own_and_share_their_metrics(tmp_path):
    with TeamServer(tmp_path, processes=0) as server:
        del server.operator.env[f"{PREFIX}DATA_FOLDER"]
        process = server.spawn("--workers", 2).wait_until_ready()

        for _ in range(9):
            assert server.client().get("/health").json()["status"] == "ok"

        counted = 'quorum_requests_total{method="GET",route="/health",status="200"} 10.0'
        assert counted in server.client().get("/metrics").text
        stored = [file.name for file in server.operator.state.rglob("*.db")]
        assert stored == ["team.db"]
        assert process.stop() == 0


def test_the_operator_adds_a_member_and_a_key(server, org):
    added = printed(server, "add-member", " Ann@Example.com", "--org", org.upper())
    viewer = printed(server, "add-member", "bob@example.com", "--org", org, "--role", "viewer")
    key = printed(server, "add-key", "bob@example.com", "--org", org)["key"]
    stranger = server.operator.quorum("team", "add-key", "eve@example.com", "--org", org)

    assert added["sign_in_url"].startswith(f"{server.url}/sign-in/")
    (browser := server.client()).post(path_of(added["sign_in_url"]))
    assert browser.get("/api/me").json()["role"] == "admin"
    me = server.client(Authorization=f"Bearer {key}").get("/api/me").json()
    assert (me["email"], me["org"], me["role"]) == (viewer["email"], org, "viewer")
    assert (stranger.returncode, stranger.stdout) == (2, "")
    assert "add-member" in stranger.stderr


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("PUBLIC_URL", "quorum.example.com", "begins with https://"),
        ("PUBLIC_URL", "https://example.com/quorum", "no path"),
        ("SMTP_HOST", "127.0.0.1", f"needs {PREFIX}MAIL_FROM"),
        ("WAITS_PER_PERSON", "many", "valid integer"),
        ("DATABASE_URL", "mysql://ann:hunter2@localhost/db", "not a PostgreSQL URL"),
        ("DATABASE_URL", "postgres://ann:hunter2@/db?host={folder}", "that PostgreSQL runs"),
        ("VECTOR_SEARCH", "true", "ector search"),
    ],
)
def test_a_wrong_setting_stops_the_server_with_its_cause(user, name, value, said):
    user.env[f"{PREFIX}{name}"] = value.format(folder=user.home)

    done = user.quorum("team", "serve", "--port", 0)

    assert done.returncode != 0
    assert said in done.stderr
    assert "hunter2" not in done.stderr


def test_the_manual_names_every_setting(request):
    manual = "".join(page.read_text() for page in request.config.rootpath.glob("docs/*.md"))

    assert [name for name in TeamSettings.model_fields if f"{name.upper()}`" not in manual] == []


def test_a_database_from_a_newer_release_is_left_alone(tmp_path):
    with TeamServer(tmp_path, processes=0) as server:
        with server.team.database.writing("test") as db:
            db.execute(text("UPDATE team_version SET version_num = '9999'"))

        assert "newer Code Quorum" in server.operator.quorum("team", "serve", "--port", 0).stderr


def test_a_public_server_keeps_its_metrics_and_cookies_safe_and_ends_waits_when_stopped(tmp_path):
    settings = {"public_url": "https://quorum.example.com", "metrics_token": "for-prometheus"}
    with TeamServer(tmp_path, processes=0, **settings) as server:
        process = server.spawn(port=(port := free_port()))
        process.wait_until_ready(f"http://127.0.0.1:{port}")
        ann, bob = server.person("ann", "acme"), server.person("bob", "acme")
        prometheus, asked = (
            server.client(Authorization="Bearer for-prometheus"),
            clash(ann, bob, "a"),
        )

        cookie = server.client().post(path_of(ann.sign_in_url())).headers["set-cookie"]
        assert re.match(r"__Host-quorum_session=.*; Secure", cookie)
        for client in (server.client(), ann.agent):
            assert client.get("/metrics").status_code == 401
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(bob.call, "check_verdict", **asked, wait_seconds=50)
            eventually(lambda: "quorum_open_waits 1.0" in prometheus.get("/metrics").text)
            metrics = prometheus.get("/metrics").text
            process.stop(signal.SIGTERM)
            assert waiting.result()["verdict"] == "wait"

    assert 'quorum_tool_calls_total{outcome="ok",tool="declare_intent"} 2.0' in metrics
    assert 'route="/sign-in/{token}"' in metrics
    assert "acme" not in metrics


@pytest.mark.needs("postgres")
def test_copy_to_moves_people_keys_plans_rulings_and_memory(tmp_path_factory):
    url, note = shared_cluster().new_database(), {"agent_name": "a", "type": "decision"}
    views = ("/api/board", "/api/board/rulings", "/api/board/memory", "/api/board/events")
    with TeamServer(tmp_path_factory.mktemp("old")) as old:
        ann, bob = old.person("ann", "acme"), old.person("bob", "acme")
        ann.call("declare_intent", agent_name="a", **TOKENS)
        bob.call("declare_intent", agent_name="b", **SERVER_SIDE)
        ann.browser.post("/api/board/clashes/C1/ruling", params=ON_BOARD, json={"for": "first"})
        for content in ("Invoices are in euros", "Invoices are a mistake"):
            ann.call("write_memory", **note, content=content)
        ann.call("write_memory", **note, content="Invoices are in pounds", supersedes="M1")
        ann.browser.delete("/api/board/memory/M2", params=ON_BOARD)
        before = [ann.agent.get(view, params=ON_BOARD).json() for view in views]
        old.processes[0].stop()

        assert printed(old, "copy-to", url)["copied"]["claims"] == 2
        assert "holds a team's data already" in old.operator.quorum("team", "copy-to", url).stderr

    with TeamServer(tmp_path_factory.mktemp("new"), database_url=url) as new:
        ann.agent, browser = new.client(Authorization=f"Bearer {ann.key}"), new.client()
        browser.cookies = ann.browser.cookies

        assert [browser.get(view, params=ON_BOARD).json() for view in views] == before
        found = ann.call("query_memory", question="invoice")["entries"]
        assert [entry["content"] for entry in found] == ["Invoices are in pounds"]
        assert ann.call("write_memory", **note, content="More")["entry_id"] == "M4"
        assert ann.call("declare_intent", agent_name="c", **SERVER_SIDE)["verdict"] == "revise"
        assert ann.call("declare_intent", agent_name="c", **THEME)["verdict"] == "proceed"
        assert "/setup/" not in new.processes[0].printed
