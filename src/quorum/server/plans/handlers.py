"""Handles the MCP tools that `schemas` lists."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import anyio

from quorum.core.errors import QuorumError
from quorum.core.project import Project
from quorum.core.settings import Settings, load_settings
from quorum.core.threads import run_quick
from quorum.plans import validation
from quorum.plans.handoff import Handoff
from quorum.plans.local import pull_requests
from quorum.plans.service import board, extraction, memory, status
from quorum.plans.stance import PlanStance
from quorum.plans.storage import vectors
from quorum.plans.storage.repository import last_event
from quorum.plans.views import (
    UNTRUSTED,
    PlanStatus,
    show_clash,
    show_plan,
    show_recalled,
    show_ruling,
)
from quorum.server.caller import Caller, absolute_cwd
from quorum.server.plans import schemas as given

T = TypeVar("T")

POLL_SECONDS = 0.1
# A merge or an idle plan is not logged until the board is read, so it is read this often.
LOOK_SECONDS = 3
GITHUB_SECONDS = 15
REPLY_CHARACTERS = 30_000


@dataclass(frozen=True)
class PlanCall:
    """One call's repository, settings and time."""

    caller: Caller
    project: Project
    settings: Settings
    started: float

    async def wait(
        self, seconds: float, look: Callable[[], T], now: T, over: Callable[[T], bool]
    ) -> T:
        """Call `look` after each change to the board, until `over` is true or the time is up."""
        left = self.started + min(seconds, self.caller.longest_wait) - time.monotonic()
        seen, asked_github = None, time.monotonic()
        with anyio.move_on_after(left):
            while not over(now):
                with anyio.move_on_after(LOOK_SECONDS):
                    while await run_quick(last_event, self.project.key) == seen:  # noqa: ASYNC110
                        await anyio.sleep(POLL_SECONDS)
                seen = await run_quick(last_event, self.project.key)
                if time.monotonic() - asked_github > GITHUB_SECONDS:
                    await pull_requests.notice_merges(self.project, self.settings)
                    asked_github = time.monotonic()
                now = await run_quick(look)
                waited = time.monotonic() - self.started
                await self.caller.request.session.report_progress(
                    waited, None, "waiting on a clash"
                )
        return now


async def declare_intent(caller: Caller, arguments: given.Declare) -> str:
    call = await _check_call(caller, arguments)
    intent = board.Intent(
        agent=arguments.agent_name,
        plan=arguments.plan_text,
        stance=PlanStance(**arguments.stance.model_dump()) if arguments.stance else None,
        task_ref=arguments.task_ref,
        branch=arguments.branch,
        claim_id=arguments.claim_id,
        session=caller.identity,
    )
    notes = await pull_requests.notice_merges(call.project, call.settings)
    intent = await extraction.with_stance(call.project, intent, call.settings, caller.host)
    first = await run_quick(board.declare, call.project, intent)
    look = partial(board.check, call.project, first.claim_id)
    reply = await call.wait(arguments.wait_seconds, look, first, lambda now: now.verdict != "wait")
    reply.notes = list(dict.fromkeys([*first.notes, *reply.notes, *notes]))
    return _json(**reply.model_dump())


async def check_verdict(caller: Caller, arguments: given.CheckVerdict) -> str:
    call = await _check_call(caller, arguments)
    notes = await pull_requests.notice_merges(call.project, call.settings)
    look = partial(status.party, call.project, arguments.clash_id, arguments.agent_name)
    first = await run_quick(look)

    def is_over(now: tuple[status.Case, PlanStatus]) -> bool:
        case, reply = now
        undecided = reply.verdict == "wait" or (reply.may_proceed and case.clash.open)
        return not undecided or case.status != first[0].status

    case, reply = await call.wait(arguments.wait_seconds, look, first, is_over)
    reply.notes += notes
    ruling = case.ruling and show_ruling(case.ruling)
    return _json(status=case.status, ruling=ruling, **reply.model_dump())


async def query_memory(caller: Caller, arguments: given.Ask) -> str:
    call = await _check_call(caller, arguments)
    found = await run_quick(memory.recall, call.project.key, arguments.question, arguments.limit)
    notes = [found and UNTRUSTED, await run_quick(vectors.trouble)]
    entries = show_recalled(found, REPLY_CHARACTERS // max(len(found), 1))
    return _json(entries=entries, notes=list(filter(None, notes)))


async def write_memory(caller: Caller, arguments: given.Remember) -> str:
    call = await _check_call(caller, arguments)
    said = arguments.type, arguments.content, arguments.concepts, arguments.supersedes
    entry_id, known = await run_quick(memory.write, call.project.key, arguments.agent_name, *said)
    return _json(entry_id=entry_id, deduplicated=known)


async def file_handoff(caller: Caller, arguments: given.HandOff) -> str:
    call = await _check_call(caller, arguments)
    handoff = Handoff(**arguments.model_dump(exclude={"cwd", "claim_id"}))
    filed = await run_quick(board.hand_off, call.project, arguments.claim_id, handoff)
    reply = partial(_json, entry_id=filed.entry_id, pr_body=filed.pr_body)
    if not call.settings.plans.pull_requests:
        return reply()
    try:
        return reply(pr_url=await pull_requests.publish(call.project, filed, call.settings))
    except QuorumError as error:
        return reply(pr_url=None, notes=[f"The handoff is filed, but is not on GitHub. {error}"])


async def withdraw_claim(caller: Caller, arguments: given.Withdraw) -> str:
    call = await _check_call(caller, arguments)
    ended = await run_quick(board.withdraw, call.project, arguments.claim_id, arguments.reason)
    return _json(released_clashes=ended)


async def get_status(caller: Caller, arguments: given.GetStatus) -> str:
    call = await _check_call(caller, arguments)
    notes = await pull_requests.notice_merges(call.project, call.settings)
    seen = await run_quick(status.overview, call.project, arguments.agent_name)
    waiting_on, blocking = list[object](), list[object]()
    for plan in seen.plans:
        for clash in seen.clashes:
            if clash.involves(plan.id):
                shown = {"claim_id": plan.id} | show_clash(clash, plan.id)
                (waiting_on if clash.held == plan.id else blocking).append(shown)
    room = max(REPLY_CHARACTERS // 4 // max(len(seen.plans), 1), 80)
    plans = [show_plan(plan, room) for plan in seen.plans]
    notes += [UNTRUSTED] if plans else []
    return _json(claims=plans, waiting_on=waiting_on, blocking=blocking, notes=notes)


async def report_usage(caller: Caller, arguments: given.ReportUsage) -> str:
    call = await _check_call(caller, arguments)
    spent = arguments.agent_name, arguments.tokens, arguments.kind
    return _json(event_id=await run_quick(status.report_usage, call.project, *spent))


async def _check_call(caller: Caller, arguments: given.InRepository) -> PlanCall:
    def check() -> PlanCall:
        settings, cwd = load_settings(), absolute_cwd(arguments.cwd)
        caller.require_allowed(cwd, settings)
        project = validation.repository(cwd)
        caller.require_allowed(project.root, settings)
        if not caller.asks_github:
            offline = settings.plans.model_copy(update={"pull_requests": False})
            settings = settings.model_copy(update={"plans": offline})
        return PlanCall(caller, project, settings, started)

    started = time.monotonic()
    return await run_quick(check)


def _json(**fields: object) -> str:
    # Escapes would make other scripts six times as long, and agents have to copy these words.
    return json.dumps(fields, ensure_ascii=False).encode(errors="replace").decode()
