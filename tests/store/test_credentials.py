"""The credentials in a seat's `base_url` and `headers` are sent, but never stored or shown."""

import base64
import json
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import NullPool, create_engine

from quorum.store.migrating import MIGRATIONS
from rig.user import answer, voter

RELEASED = Path(__file__).parents[1] / "releases/0.1.0/store.sql"
PATH_KEY = "Vq7tLm2xRw9zKp4dCANARY"
HEADERS = {"X-Team": "CANARY of payments", "X-Gateway-Key": "Bearer header-CANARY"}
BASIC = base64.b64encode(b"me:p/CANARY").decode()


def private(url):
    return url.replace("://", "://me:p%2FCANARY@") + f"/{PATH_KEY}/v1?tenant=CANARY&k=q%2BCANARY"


def add_gateway(user, script, name="gateway"):
    user.models.scripts[name] = script
    url = private(user.models.url(name))
    user.add_seat(name, adapter="api", model="m", base_url=url, headers=HEADERS)
    return url


def leaks(user):
    files = (path for path in user.home.rglob("*") if path.is_file() and path != user.settings_path)
    return [f for f in files if b"CANARY" in f.read_bytes() or BASIC.encode() in f.read_bytes()]


@pytest.fixture
def refused(user, project):
    """A run whose one seat was refused by a server that repeats every credential."""
    user.council(first=answer())
    url = add_gateway(user, [])
    echo = f"Bad: {url}, p/CANARY, q+CANARY, {BASIC}, header-CANARY, {HEADERS['X-Team']}"
    user.models.scripts["gateway"] = [{"status": 403, "message": echo}]
    return user.review(project)


@pytest.mark.usefixtures("in_process")
def test_they_reach_no_file_or_report_and_the_run_still_resumes(user, refused):
    assert "Bad: " in json.dumps(refused["seats"])
    for form in ("terminal", "json", "markdown", "sarif", "html"):
        shown = user.quorum("show", refused["run_id"], "--format", form)
        assert "gateway" in shown.stdout
        assert "CANARY" not in shown.stdout + shown.stderr
    assert leaks(user) == []

    user.models.scripts["gateway"] = voter(answer())
    assert user.json("resume", refused["run_id"])["verdict"] == "approve"
    sent = user.models.requests[-1].headers
    assert (sent["authorization"], sent["x-team"]) == (f"Basic {BASIC}", HEADERS["X-Team"])
    assert leaks(user) == []


@pytest.mark.usefixtures("in_process")
def test_a_resumed_run_does_not_follow_its_seat_to_another_server(user, refused):
    user.models.scripts["other"] = voter(answer())
    user.add_seat("gateway", adapter="api", model="m", base_url=private(user.models.url("other")))
    user.models.requests.clear()

    result = user.json("resume", refused["run_id"])

    assert "Put that entry back" in json.dumps(result["seats"])
    assert (result["verdict"], user.models.requests) == ("incomplete", [])


def test_a_run_in_the_background_has_them(user, project):
    add_gateway(user, voter(answer()))

    run_id = user.review(project, "--background")["run_id"]

    assert user.json("wait", run_id)["verdict"] == "approve"
    assert user.models.requests[-1].headers["x-team"] == HEADERS["X-Team"]


def test_a_released_store_is_cleaned_down_to_its_free_pages_and_log(user, project):
    plain = "http://127.0.0.1:35067/first"
    user.state.mkdir(parents=True)
    dump = RELEASED.read_text().replace("{HOME}", str(user.home))
    # This connection stays open, as a running server's would, so the log is not deleted.
    with closing(sqlite3.connect(user.state / "quorum.db", isolation_level=None)) as db:
        db.executescript("PRAGMA secure_delete=OFF; PRAGMA journal_mode=WAL;")
        db.executescript(dump.replace(f"{plain}/v1", private(plain)))
        problem = {"code": "auth", "cause": "It refused CANARY", "remedy": "Log in"}
        db.execute(
            "UPDATE calls SET record = json_set(record, '$.problem', json(?))",
            [json.dumps(problem)],
        )
        db.executescript("CREATE TABLE pruned AS SELECT * FROM runs; DROP TABLE pruned;")
        db.execute("PRAGMA wal_checkpoint").fetchall()
        ids = [run_id for (run_id,) in db.execute("SELECT id FROM runs")]

        shown = [user.json("show", run_id, cwd=project.path) for run_id in ids]

        assert [result["run_id"] for result in shown] == ids
        assert leaks(user) == []


@pytest.mark.usefixtures("in_process")
def test_a_run_that_was_stored_with_them_resumes_after_the_migration(user, refused):
    entry = user.settings["seats"]["gateway"]
    engine = create_engine(f"sqlite:///{user.state}/quorum.db", poolclass=NullPool)
    with engine.begin() as db, Operations.context(MigrationContext.configure(db)):
        spec = json.loads(db.exec_driver_sql("SELECT brief FROM runs").scalar())
        for seat in spec["seats"]:
            seat |= entry if seat.pop("withheld") else {}
        db.exec_driver_sql("UPDATE runs SET brief = ?", (json.dumps(spec),))
        runpy.run_path(str(MIGRATIONS / "versions/0008_credentials.py"))["upgrade"]()
        assert "CANARY" not in db.exec_driver_sql("SELECT brief FROM runs").scalar()
    user.models.scripts["gateway"] = voter(answer())

    assert user.json("resume", refused["run_id"])["verdict"] == "approve"
    assert user.models.requests[-1].headers["authorization"] == f"Basic {BASIC}"
