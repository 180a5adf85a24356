"""The server and the command, against the least that their frameworks can be made to do."""

import subprocess
import sys
import time
from functools import partial

from measuring import Figure, machine, peak_megabytes, side_by_side, timed

from rig.user import SCRIPTS
from rig.wire import serve

BARE_SERVER = """
import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

async def list_tools(*_):
    return types.ListToolsResult(tools=[types.Tool(name="echo", input_schema={"type": "object"})])

async def main():
    server = Server("bare", on_list_tools=list_tools)
    async with stdio_server() as pipes:
        await server.run(*pipes, server.create_initialization_options())

anyio.run(main)
"""
BARE_APP = """
import typer

app = typer.Typer({options})
app.command()(lambda: None)
app()
"""


def measure():
    with machine() as user:

        def list_tools(*command):
            started = time.perf_counter()
            with serve(user, *command) as server:
                assert server.request("tools/list")["tools"]
                return time.perf_counter() - started, peak_megabytes(server.process)

        def show_help(*command):
            options = {"env": user.env, "check": True, "capture_output": True}
            return timed(subprocess.run, [*command, "--help"], **options)

        python = sys.executable, "-c"
        ours, bare = side_by_side(list_tools, partial(list_tools, *python, BARE_SERVER), samples=7)
        quorum, rich, plain = side_by_side(
            partial(show_help, SCRIPTS / "quorum"),
            partial(show_help, *python, BARE_APP.format(options="")),
            partial(show_help, *python, BARE_APP.format(options="rich_markup_mode=None")),
            samples=15,
        )
    yield Figure("Spawn to `tools/list`, against a bare SDK server", ours[0], bare[0], 1.25)
    yield Figure("Memory at that point", ours[1], bare[1], 1.25, "MB")
    yield Figure("`quorum --help`, against a bare Typer app", quorum, rich, 1.5)
    yield Figure("The same, against one with rich help off", quorum, plain, 1.5)
