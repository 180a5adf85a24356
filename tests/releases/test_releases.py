"""Each folder here is frozen at a release: a store that it wrote, and what it printed and offered.

`{HOME}` stands for the user's home folder. Never edit a folder; add one for the next release.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import typer

from quorum.cli.app import app
from quorum.core.settings import SeatSettings, Settings
from rig.host import connect

pytestmark = pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("[0-9]*/")), ids=lambda folder: folder.name
)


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


async def offered(user):
    commands = typer.main.get_command(app).commands
    async with connect(user, "--plans") as host:
        tools = (await host.client.list_tools()).tools
    return {
        **{
            f"quorum {name}": [flag for p in command.params for flag in p.opts + p.secondary_opts]
            for name, command in commands.items()
        },
        **{tool.name: list(tool.input_schema["properties"]) for tool in tools},
        "settings": list(Settings.model_fields),
        "seat settings": list(SeatSettings.model_fields),
    }


def test_a_store_of_that_release_opens_whole(release, user, project):
    user.state.mkdir(parents=True)
    with closing(sqlite3.connect(user.state / "quorum.db")) as db:
        db.executescript(frozen(release, "store.sql", user))

    for command, then in json.loads(frozen(release, "printed.json", user)).items():
        done = user.quorum(*command.split(), cwd=project.path)
        assert_kept(then, json.loads(done.stdout), command)


@pytest.mark.anyio
async def test_every_command_flag_tool_and_setting_of_that_release_is_still_there(release, user):
    now = await offered(user)

    for name, words in json.loads(frozen(release, "offered.json", user)).items():
        assert set(words.split()) <= set(now[name]), name
