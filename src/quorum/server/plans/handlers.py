"""Checks where each plan tool is called from, and passes the call to `plans/agents/tools.py`."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from quorum.core.settings import load_settings
from quorum.core.system.threads import run_quick
from quorum.plans.agents.tools import PlanTools
from quorum.plans.agents.views import PlanJson, reply_text
from quorum.plans.local.checkout import Checkout, repository
from quorum.server.caller import Caller, absolute_cwd
from quorum.server.plans.schemas import InRepository

Handler = Callable[[Caller, InRepository], Awaitable[str]]


def _handler(tool: Callable[[PlanTools, Any], Awaitable[PlanJson]]) -> Handler:
    async def handle(caller: Caller, arguments: InRepository) -> str:
        async def on_waiting(waited: float) -> None:
            await caller.request.session.report_progress(waited, None, "waiting on a clash")

        started = time.monotonic()
        checkout = await run_quick(_checkout, caller, arguments.cwd)
        tools = PlanTools(
            checkout.client, checkout, caller.longest_wait, on_waiting=on_waiting, started=started
        )
        return reply_text(await tool(tools, arguments))

    return handle


def _checkout(caller: Caller, given: str) -> Checkout:
    settings, cwd = load_settings(), absolute_cwd(given)
    caller.require_allowed(cwd, settings)
    project = repository(cwd)
    caller.require_allowed(project.root, settings)
    if not caller.asks_github:
        offline = settings.plans.model_copy(update={"pull_requests": False})
        settings = settings.model_copy(update={"plans": offline})
    return Checkout(project, settings, caller.host, caller.identity)


declare_intent = _handler(PlanTools.declare_intent)
check_verdict = _handler(PlanTools.check_verdict)
query_memory = _handler(PlanTools.query_memory)
write_memory = _handler(PlanTools.write_memory)
file_handoff = _handler(PlanTools.file_handoff)
withdraw_claim = _handler(PlanTools.withdraw_claim)
get_status = _handler(PlanTools.get_status)
report_usage = _handler(PlanTools.report_usage)
