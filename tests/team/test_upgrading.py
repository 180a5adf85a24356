"""Sign-ins that release 0.2.0 stored. tests/releases/ has the rest of its database."""

import time

import pytest
from sqlalchemy import text

from quorum.team.accounts.tokens import digest_of
from quorum.team.database.base import MIGRATIONS
from quorum.team.database.postgres import PostgresDatabase
from quorum.team.database.sqlite import SqliteDatabase
from rig.team import DATABASES, TeamServer

ROWS = """
INSERT INTO people VALUES ('p', 'ann@example.com', NULL, 1)
INSERT INTO organisations VALUES ('a', 'acme', 'Acme', 1), ('b', 'bolt', 'Bolt', 1)
INSERT INTO members VALUES ('a', 'p', 'admin', 1, NULL), ('b', 'p', 'member', 2, NULL)
INSERT INTO sessions VALUES (:proved, 'p', 'a', NULL, :end), (:invited, 'p', 'b', 'b', :end)
INSERT INTO api_keys VALUES ('k', :cqk_key, 'b', 'p', 'Key', '_key', 1, NULL, NULL)
INSERT INTO invites VALUES ('i', :invite, 'a', 'p', 'bob@example.com', 'viewer', 1, :end)
"""


@pytest.mark.parametrize("kind", DATABASES)
def test_sign_ins_keys_and_invites_reach_what_they_did_and_no_more(tmp_path, kind):
    server = TeamServer(tmp_path, kind)
    (tmp_path / "data").mkdir()
    url = server.settings.get("database_url")
    old = PostgresDatabase(url) if url else SqliteDatabase(tmp_path / "data")
    values = {name: digest_of(name) for name in ("proved", "invited", "cqk_key", "invite")}
    with old.writing("test") as db:
        MIGRATIONS.apply(db, "0003")
        for row in ROWS.strip().splitlines():
            db.execute(text(row), values | {"end": time.time() + 600})
    old.close()

    with server:
        for cookie, reached in (("proved", ["acme", "bolt"]), ("invited", ["bolt"])):
            places = server.client(Cookie=f"quorum_session={cookie}").get("/api/organisations")
            assert [place["org"] for place in places.json()] == reached
        assert server.client(Authorization="Bearer cqk_key").get("/api/me").json()["org"] == "bolt"
        assert server.client().post("/invite/invite").status_code == 303
