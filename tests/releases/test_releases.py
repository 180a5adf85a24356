"""Each folder here is frozen at a release: a store that it wrote, and what it printed and offered.

`{HOME}` stands for the user's home folder. Never edit a folder; `freeze.py` adds the next one.
"""

import json
import sqlite3
from contextlib import closing
from operator import attrgetter
from pathlib import Path

import pytest

from rig.releases import offered, offered_to_teams

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*/"))
name_of = attrgetter("name")
each_release = pytest.mark.parametrize("release", RELEASES, ids=name_of)


def frozen(release, name, user):
    return (release / name).read_text().replace("{HOME}", str(user.home))


def assert_kept(then, now, place):
    """Objects may have gained keys. Everything else is as it was."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{place} lost {key}"
            assert_kept(value, now[key], f"{place}.{key}")
    elif isinstance(then, list):
        for index, (old, new) in enumerate(zip(then, now, strict=True)):
            assert_kept(old, new, f"{place}[{index}]")
    else:
        assert now == then, place


def assert_offered(then, now):
    for name, words in then.items():
        assert set(words.split()) <= set(now[name]), name


def restore(path, dump):
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(dump)


@each_release
def test_a_store_of_that_release_opens_whole(release, user, project):
    restore(user.state / "quorum.db", frozen(release, "store.sql", user))

    for command, then in json.loads(frozen(release, "printed.json", user)).items():
        done = user.quorum(*command.split(), cwd=project.path)
        assert_kept(then, json.loads(done.stdout), command)


@each_release
@pytest.mark.anyio
async def test_every_command_flag_tool_and_setting_of_that_release_is_still_there(release, user):
    assert_offered(json.loads(frozen(release, "offered.json", user)), await offered(user))


@pytest.mark.parametrize("release", [r for r in RELEASES if (r / "team.sql").exists()], ids=name_of)
def test_a_team_server_of_that_release_keeps_its_data_keys_and_routes(release, user, tmp_path):
    pytest.importorskip("fastapi", reason="the `team` extra is not installed")
    from rig.team import TeamServer

    then = json.loads(frozen(release, "team.json", user))
    restore(tmp_path / "team/data/team.db", frozen(release, "team.sql", user))

    with TeamServer(tmp_path / "team") as server:
        agent = server.client(Authorization=f"Bearer cqk_{then['sample']}")
        for path, reply in then["replies"].items():
            assert_kept(reply, json.loads(agent.get(path).text.replace(server.url, "")), path)
        assert_offered(then["offered"], offered_to_teams(server))
