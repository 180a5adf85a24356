"""A real MCP client talking to a real `quorum-mcp` process."""

import json
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from rig.user import SCRIPTS, answer


class Host:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    async def start(self, repo, workflow="review", **options):
        started = await self.call("q_start", workflow=workflow, cwd=str(repo.path), **options)
        return json.loads(started)["run_id"]

    async def report(self, run_id, *findings):
        """Commit an answer with these findings, and wait for the report."""
        return await self.call("q_await", run_id=run_id, answer=answer(*findings))


@asynccontextmanager
async def connect(user, *args, name="test-host"):
    server = StdioServerParameters(
        command=str(SCRIPTS / "quorum-mcp"), args=list(args), env=user.env, cwd=user.home
    )
    async with Client(server, client_info=Implementation(name=name, version="1")) as client:
        yield Host(client)
