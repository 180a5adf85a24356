"""Each folder here is frozen at a release: a store that it wrote, and what it printed and offered.

The data of every release must open, and the interface of the latest must still be offered.
`{HOME}` stands for the user's home folder. Never edit a folder; `freeze.py` adds the next one.
"""

import json

import pytest

from rig.releases import RELEASES, frozen, offered, offered_to_teams, restore, restore_store

LATEST = max(
    (file.parent.name for file in RELEASES.glob("*/offered.json")),
    key=lambda version: [*map(int, version.split("."))],
)
WHOLE = "all of it"
# What has been removed on purpose since the latest release, by its name in that release's files.
# CHANGELOG.md has the upgrade step for each. Empty this table when a release is frozen.
REMOVED = {}


def each_release_with(name):
    having = sorted(file.parent.name for file in RELEASES.glob(f"*/{name}"))
    return pytest.mark.parametrize("release", having)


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
    """All that the latest release offered is still there, apart from exactly what REMOVED lists."""
    lost = {
        name: set(words.split()) - set(now[name]) if name in now else WHOLE
        for name, words in then.items()
    }
    declared = {name: gone for name, gone in REMOVED.items() if name in then}
    assert {name: gone for name, gone in lost.items() if gone} == declared


@each_release_with("store.sql")
def test_a_store_of_that_release_opens_whole(release, user, project):
    restore_store(user, release)

    for command, then in json.loads(frozen(release, "printed.json", user)).items():
        done = user.quorum(*command.split(), cwd=project.path)
        assert_kept(then, json.loads(done.stdout), command)


@pytest.mark.anyio
async def test_every_command_flag_tool_and_setting_of_the_latest_release_is_still_there(user):
    assert_offered(json.loads(frozen(LATEST, "offered.json", user)), await offered(user))


@each_release_with("team.sql")
def test_a_team_server_of_that_release_keeps_its_data_keys_and_routes(release, user, tmp_path):
    pytest.importorskip("fastapi", reason="the `team` extra is not installed")
    from rig.team import TeamServer

    then = json.loads(frozen(release, "team.json", user))
    restore(tmp_path / "team/data/team.db", frozen(release, "team.sql", user))

    with TeamServer(tmp_path / "team") as server:
        agent = server.client(Authorization=f"Bearer cqk_{then['sample']}")
        for path, reply in then["replies"].items():
            assert_kept(reply, json.loads(agent.get(path).text.replace(server.url, "")), path)
        if release == LATEST:
            assert_offered(then["offered"], offered_to_teams(server))
