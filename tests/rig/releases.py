"""What a release promises to keep: read here both to freeze it, and to check it later."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import typer

from quorum.cli.app import app
from quorum.core import settings
from rig.host import connect

RELEASES = Path(__file__).parents[1] / "releases"
SETTINGS = {
    "settings": settings.Settings,
    "seat settings": settings.SeatSettings,
    "plan settings": settings.PlanSettings,
    "project settings": settings.ProjectSettings,
    "serve settings": settings.ServeOptions,
    "environment settings": settings.EnvironmentSettings,
}


def frozen(release, name, user):
    return (RELEASES / release / name).read_text().replace("{HOME}", str(user.home))


def restore(path, dump):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(dump)


def restore_store(user, release):
    """Give the user that release's store, as if its plans had been in use until now.

    Every release retires a plan after three idle days, so the tests would depend on the date.
    """
    restore(path := user.state / "quorum.db", frozen(release, "store.sql", user))
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE claims SET record = json_set(record, '$.active_at', ?)", [time.time()])


def flags(group, prefix):
    found = {}
    for name, command in getattr(group, "commands", {}).items():
        found[f"{prefix} {name}"] = [f for p in command.params for f in p.opts + p.secondary_opts]
        found |= flags(command, f"{prefix} {name}")
    return found


async def offered(user):
    async with connect(user, "--plans") as host:
        tools = (await host.client.list_tools()).tools
    return {
        **flags(typer.main.get_command(app), "quorum"),
        **{tool.name: list(tool.input_schema["properties"]) for tool in tools},
        **{name: list(table.__annotations__) for name, table in SETTINGS.items()},
    }


def offered_to_teams(server):
    """This needs the `team` extra."""
    from quorum.plans.access import calls
    from quorum.team.settings import TeamSettings

    paths = server.client().get("/openapi.json").json()["paths"]
    return {
        "settings": list(TeamSettings.model_fields),
        **{path: list(methods) for path, methods in paths.items()},
        **{name: list(calls.arguments_of(call).model_fields) for name, call in calls.CALLS.items()},
    }
