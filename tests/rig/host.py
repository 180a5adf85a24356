"""A real MCP client talking to a real `quorum-mcp` process."""

import json
import subprocess
from contextlib import asynccontextmanager, suppress

import anyio
from mcp import Client
from mcp.shared.message import SessionMessage
from mcp.types import Implementation, jsonrpc_message_adapter

from rig import forking
from rig.user import SCRIPTS, answer

GRACE_SECONDS = 5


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
    about = Implementation(name=name, version="1")
    async with Client(_stdio(user, args), client_info=about) as client:
        yield Host(client)


@asynccontextmanager
async def _stdio(user, args):
    """Stand in for the SDK's transport, which can only start its server afresh."""
    received, incoming = anyio.create_memory_object_stream()
    outgoing, sent = anyio.create_memory_object_stream()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = forking.popen([SCRIPTS / "quorum-mcp", *args], cwd=user.home, env=user.env, **pipes)

    async def read():
        with received, suppress(anyio.BrokenResourceError):
            while line := await anyio.to_thread.run_sync(server.stdout.readline):
                message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                await received.send(SessionMessage(message))

    async def write():
        async for each in sent:
            line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            await anyio.to_thread.run_sync(server.stdin.write, f"{line}\n".encode())
            await anyio.to_thread.run_sync(server.stdin.flush)

    with server, incoming, outgoing, sent:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            try:
                yield incoming, outgoing
            finally:
                tasks.cancel_scope.cancel()
                _stop(server)


def _stop(server):
    """A host closes the input, and kills a server that then lingers."""
    with suppress(BrokenPipeError):
        server.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        server.wait(GRACE_SECONDS)
    server.kill()
