"""Serves the eight plan tools over HTTP. It keeps no session, so any process can answer."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import Field
from sse_starlette.sse import AppStatus
from starlette.types import Message, Receive, Scope, Send

import quorum
from quorum.core.errors import UsageError, suggest
from quorum.core.system.threads import queue_for, run_quick
from quorum.core.text import inert
from quorum.plans.agents.tools import PlanTools
from quorum.plans.agents.views import reply_text
from quorum.server.app import MAX_ERROR_CHARACTERS, checked_arguments, listed_tool
from quorum.server.caller import KNOWN_HOST_WAIT_SECONDS, OTHER_HOST_WAIT_SECONDS
from quorum.server.plans import schemas
from quorum.server.tool import Arguments
from quorum.team import boards
from quorum.team.accounts import keys
from quorum.team.accounts.model import TeamMember
from quorum.team.context import Team
from quorum.team.database.base import DatabaseUnavailable
from quorum.team.operation.metrics import TOOL_CALLS
from quorum.team.requests.auth import key_holder
from quorum.team.requests.refusals import explain_to_caller

_KNOWN_HOSTS = ("claude-code/", "codex-mcp-client/")
_MAKE_BOARDS = ("declare_intent", "write_memory", "report_usage")


class OnBoard(Arguments):
    repository: str = Field(description="owner/name, or what `git remote get-url origin` prints.")


TOOLS = schemas.tools(asks_github=False, place=OnBoard)


@dataclass(frozen=True, kw_only=True)
class _ServerTools(PlanTools):
    client: boards.MemberClient
    request: Request

    async def may_wait(self) -> bool:
        # A process that stops answers `wait`, and the agent's next call goes to another.
        return not self.client.team.stopping.is_set()

    async def after_waiting(self) -> None:
        # The key may have been revoked meanwhile.
        with suppress(DatabaseUnavailable):
            await run_quick(key_holder, self.client.team, self.request)


class _Endpoint:
    """Only a bad key is an HTTP error, because hosts hide those from their model."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        request.state.member = await run_quick(key_holder, request.state.team, request)
        # It is read here, since the SDK would answer a body that is over our limit with a 500.
        unread = [{"type": "http.request", "body": await request.body()}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await request.state.mcp.handle_request(scope, replay, send)


async def _list_tools(context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[listed_tool(name, tool) for name, tool in TOOLS.items()])


async def _call_tool(
    context: ServerRequestContext[Any], call: types.CallToolRequestParams
) -> types.CallToolResult:
    try:
        text, outcome = await _answer(context, call), "ok"
    except Exception as error:  # noqa: BLE001 - the top-level handler
        problem = explain_to_caller(error)
        text, outcome = inert(str(problem))[:MAX_ERROR_CHARACTERS], problem.code
    TOOL_CALLS.labels(call.name if call.name in TOOLS else "other", outcome).inc()
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=outcome != "ok")


async def _answer(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> str:
    request: Any = context.request
    team: Team = request.state.team
    member: TeamMember = request.state.member

    def prepare() -> tuple[Any, boards.MemberClient]:
        keys.count_request(team, member)
        if call.name not in TOOLS:
            raise UsageError(f"There is no tool {call.name!r}", remedy=suggest(call.name, TOOLS))
        asked: Any = checked_arguments(TOOLS[call.name].arguments, call.arguments or {})
        return asked, boards.reach(team, member, asked.repository, create=call.name in _MAKE_BOARDS)

    async def on_waiting(waited: float) -> None:
        await context.session.report_progress(waited, None, "waiting on a clash")

    arguments, client = await run_quick(prepare)
    queue_for(client.record.id)
    is_known = request.headers.get("user-agent", "").startswith(_KNOWN_HOSTS)
    longest = KNOWN_HOST_WAIT_SECONDS if is_known else OTHER_HOST_WAIT_SECONDS
    patience = min(getattr(arguments, "wait_seconds", 0), longest)
    tools = _ServerTools(
        client=replace(client, patient_until=time.monotonic() + patience),
        longest_wait=longest,
        look_seconds=longest,
        on_waiting=on_waiting,
        request=request,
    )
    reply = await getattr(tools, call.name)(arguments)
    if not client.is_made:
        reply["notes"].append(str(boards.no_board(member, client.record.repository)))
    return reply_text(reply)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
    # Otherwise SIGTERM would cut off the calls that are being answered.
    AppStatus.disable_automatic_graceful_drain()  # type: ignore[no-untyped-call]
    server: Server[Any] = Server(
        "code-quorum",
        version=quorum.__version__,
        instructions=schemas.INSTRUCTIONS.strip(),
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
    )
    # Replies are event streams, whose pings keep hosts and proxies from giving up on a wait.
    manager = StreamableHTTPSessionManager(server, stateless=True)
    async with manager.run():
        yield {"mcp": manager}


router = APIRouter(lifespan=_lifespan)
for path in ("/mcp", "/mcp/"):
    router.add_route(path, _Endpoint(), ["POST"])  # type: ignore[arg-type]
