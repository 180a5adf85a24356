"""Run by a fresh install's own Python: the server lists its tools, and the demo works."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

SCRIPTS = Path(sys.executable).parent


async def check(home):
    env = {"HOME": home, "PATH": os.environ["PATH"]}
    server = StdioServerParameters(command=str(SCRIPTS / "quorum-mcp"), env=env, cwd=home)
    async with Client(server) as client:
        assert "q_start" in [tool.name for tool in (await client.list_tools()).tools]
    demo = await anyio.run_process(
        [SCRIPTS / "quorum", "demo", "--json"], env=env, cwd=home, stderr=subprocess.DEVNULL
    )
    assert json.loads(demo.stdout)["verdict"] == "request-changes"


with tempfile.TemporaryDirectory() as scratch:
    anyio.run(check, scratch)
