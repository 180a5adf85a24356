import json
import sqlite3
from contextlib import closing

import pytest
import typer

from quorum.cli.app import app
from quorum.cli.council.workflows import COMMANDS
from rig.host import connect
from rig.user import answer

# These say what to ask and how to deliver the result, and not how the run goes.
SHELL_ONLY = {
    "dry_run",
    "show_prompt",
    "full",
    "as_json",
    "format_name",
    "output",
    "fail_on",
    "allow_incomplete",
    "quiet",
}
HOST_ONLY = {"workflow", "resume", "plan_text"}


def stored_options(user, run_id):
    with closing(sqlite3.connect(user.state / "quorum.db")) as db:
        (spec,) = db.execute("SELECT brief FROM runs WHERE id = ?", [run_id]).fetchone()
    return json.loads(spec)["options"]


@pytest.mark.anyio
async def test_the_shell_and_q_start_offer_the_same_options(user):
    async with connect(user) as host:
        tools = {tool.name: tool for tool in (await host.client.list_tools()).tools}
    arguments = tools["q_start"].input_schema["properties"].keys() - HOST_ONLY

    assert "max_cost" in arguments
    commands = typer.main.get_command(app).commands
    flags = {each.name for name in COMMANDS for each in commands[name].params}
    assert flags - SHELL_ONLY == arguments


@pytest.mark.anyio
async def test_both_store_the_same_values_and_defaults(user, project):
    user.council(first=answer())
    given = {"max_cost": 2, "models": {"first": "m"}, "extended": True, "mode": "critique"}
    typed = "--max-cost 2 --model first=m --extended --mode critique --agent first"

    async with connect(user) as host:
        for flags, arguments in [("", {}), (typed, given | {"agents": ["first"]})]:
            from_shell = user.review(project, *flags.split())["run_id"]
            await host.report(from_host := await host.start(project, **arguments))

            assert stored_options(user, from_shell) == stored_options(user, from_host)
            assert stored_options(user, from_host)["max_cost"] == arguments.get("max_cost")
