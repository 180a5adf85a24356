"""Lists the tools, checks each call's arguments, and turns every failure into a tool error."""

import os
import shlex
from functools import cache
from pkgutil import resolve_name
from typing import Any, get_args

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from pydantic import BaseModel, ValidationError

import quorum
from quorum.core.errors import UsageError, explain, suggest
from quorum.core.replies.parser import describe_invalid
from quorum.core.settings import PlanSettings, load_settings
from quorum.core.system.startup import loading
from quorum.core.system.threads import run_quick
from quorum.core.text import inert
from quorum.plans.local.host_marker import announce
from quorum.plans.local.membership import memberships
from quorum.server.caller import CODEX_STATE, ActiveRun, Caller
from quorum.server.council.schemas import INSTRUCTIONS, TOOLS
from quorum.server.tool import Arguments, Tool, input_schema

MAX_ERROR_CHARACTERS = 30_000


class _Server(Server[Any]):
    def get_capabilities(self, *args: Any, **kwargs: Any) -> types.ServerCapabilities:
        # The SDK has no setting for this that reaches `server/discover`.
        declared = super().get_capabilities(*args, **kwargs)
        return declared.model_copy(update={"experimental": {CODEX_STATE: {}}})


async def serve(declared_host: str | None, with_plans: bool) -> None:
    active: dict[str, ActiveRun] = {}
    tools, instructions, (plans, is_unreadable) = TOOLS, INSTRUCTIONS, _plan_settings()
    everywhere, joined = with_plans or plans.enabled, _joined_repositories()
    # Settings that cannot be read may have plans on, and only a listed tool can say what is wrong.
    if everywhere or joined or is_unreadable:
        from quorum.server.plans import schemas

        asks_judge = bool(plans.seat) or is_unreadable
        tools = tools | schemas.tools(asks_github=plans.pull_requests, asks_judge=asks_judge)
        if everywhere or joined:
            instructions += schemas.instructions(only_in=[] if everywhere else joined)
    if everywhere:
        announce()

    async def list_tools(request: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[listed_tool(name, tool) for name, tool in tools.items()]
        )

    async def call_tool(
        request: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            caller = Caller(request, declared_host, background, active, plans.pull_requests)
            text, failed = await _call(caller, tools, call), False
        except Exception as error:  # noqa: BLE001 - the top-level handler
            text, failed = inert(str(explain(error)))[:MAX_ERROR_CHARACTERS], True
            text += _where_quorum_is() if "`quorum " in text else ""
        # Only text is sent: if there is structured content, both hosts show their model only that.
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    server = _Server(
        "code-quorum",
        version=quorum.__version__,
        instructions=instructions + _where_quorum_is(),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with anyio.create_task_group() as background:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
        background.cancel_scope.cancel()


def _joined_repositories() -> list[str]:
    try:
        return list(memberships())
    except (UsageError, OSError):
        # The edit hook and the councils say what is wrong.
        return []


def _plan_settings() -> tuple[PlanSettings, bool]:
    """Return the settings for plans, and whether their file cannot be read."""
    try:
        return load_settings().plans, False
    except UsageError:
        # The server must start all the same, so that its tools can say what is wrong.
        return PlanSettings(), True


def _where_quorum_is() -> str:
    """Say where `quorum` is. Remedies name it, but the plugin's launcher installs it off PATH."""
    path = os.environ.get("CODE_QUORUM_COMMAND")
    return f"\n`quorum` is not on PATH. Give it to the user as {shlex.quote(path)}" if path else ""


def listed_tool(name: str, tool: Tool) -> types.Tool:
    return types.Tool(
        name=name,
        description=tool.description,
        input_schema=input_schema(tool.arguments),
        # `readOnlyHint` is left out, or Codex would send code off the machine without asking.
        annotations=types.ToolAnnotations(
            destructive_hint=False, open_world_hint=tool.leaves_machine
        ),
        _meta={"anthropic/alwaysLoad": True},
    )


async def _call(caller: Caller, tools: dict[str, Tool], call: types.CallToolRequestParams) -> str:
    if call.name not in tools:
        raise UsageError(f"There is no tool {call.name!r}", remedy=suggest(call.name, tools))
    tool = tools[call.name]
    arguments = checked_arguments(tool.arguments, call.arguments or {})
    handler = await run_quick(_load, tool.handler)
    return str(await handler(caller, arguments))


@cache
def _load(handler: str) -> Any:
    with loading():
        return resolve_name(handler)


def checked_arguments(shape: type[Arguments], given: dict[str, Any]) -> Arguments:
    try:
        return shape.model_validate(
            {key: value for key, value in given.items() if value is not None}
        )
    except ValidationError as error:
        for problem in error.errors():
            if problem["type"] == "extra_forbidden":
                *parents, name = map(str, problem["loc"])
                raise UsageError(
                    f"`{'.'.join([*parents, name])}` is not an argument",
                    remedy=suggest(name, _shape_at(shape, parents).model_fields),
                ) from None
        raise UsageError(describe_invalid(error), remedy="Correct it and call again") from None


def _shape_at(shape: type[BaseModel], path: list[str]) -> type[BaseModel]:
    for step in path:
        if step in shape.model_fields:
            # A nested object is always optional or in a list, so it is the first type argument.
            shape = get_args(shape.model_fields[step].annotation)[0]
    return shape
