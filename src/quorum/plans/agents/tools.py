"""Makes the replies of the eight plan tools, for any front. It knows neither MCP nor a path."""

import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from quorum.core.system.threads import run_quick
from quorum.plans.access.client import BoardClient
from quorum.plans.agents import arguments as given
from quorum.plans.agents.surroundings import Surroundings
from quorum.plans.agents.views import (
    MOST_CLASHES,
    UNTRUSTED,
    PlanJson,
    first_that_fit,
    show_clash,
    show_plan,
    show_recalled,
    show_report,
    show_ruling,
)
from quorum.plans.records import Clash, Plan
from quorum.plans.results import BoardOverview, Case, PlanReport
from quorum.plans.rules.handoff import Handoff
from quorum.plans.service import declaring, finishing, memory, status, watching
from quorum.plans.stance import PlanStance

REPLY_CHARACTERS = 30_000
# Hosts cut a reply that is much longer.
_PAGE_BYTES = 60_000


@dataclass(frozen=True)
class PlanTools:
    """Serves one call. Each tool is the method of its name."""

    client: BoardClient
    surroundings: Surroundings = field(default_factory=Surroundings)
    longest_wait: float = 50
    look_seconds: float = 3
    """A merge is no event until somebody looks for it, so a wait does that this often."""
    on_waiting: Callable[[float], Awaitable[None]] | None = None
    started: float = field(default_factory=time.monotonic)

    async def declare_intent(self, asked: given.Declare) -> PlanJson:
        client = self.client.as_agent(asked.agent_name)
        stance = PlanStance(**asked.stance.model_dump()) if asked.stance else None
        intent = declaring.Intent(asked.plan_text, stance, asked.task_ref, asked.claim_id)
        notes = await self.surroundings.notice_merges()
        origin = await self.surroundings.origin(asked.branch)
        told = await client.run(declaring.declare, intent, origin)
        notes = told.notes + notes
        while told.verdict == "wait" and await self._wait(told, asked.wait_seconds):
            told = await client.run(status.check, told.plan.id)
        told.notes = list(dict.fromkeys(notes + told.notes))
        return show_report(told)

    async def check_verdict(self, asked: given.CheckVerdict) -> PlanJson:
        client = self.client.as_agent(asked.agent_name)
        notes = await self.surroundings.notice_merges()
        claim_id = await run_quick(client.call, status.party, asked.clash_id)

        async def look() -> tuple[PlanReport, Case]:
            # The clash is read on both sides of the plan, so that the reply shows one moment.
            before = await run_quick(client.call, status.case, asked.clash_id)
            told = await client.run(status.check, claim_id)
            case = await run_quick(client.call, status.case, asked.clash_id)
            return (told, case) if case.status == before.status else await look()

        told, case = await look()
        first = case.status
        while (
            case.status == first
            and (told.verdict == "wait" or (told.may_proceed and case.clash.open))
            and await self._wait(told, asked.wait_seconds, case.clash.id)
        ):
            told, case = await look()
        told.notes += notes + ([case.clash.ended] if case.status == "cleared" else [])
        ruling = case.ruling and show_ruling(case.ruling)
        return {"status": case.status, "ruling": ruling} | show_report(told)

    async def query_memory(self, asked: given.Ask) -> PlanJson:
        found = await run_quick(self.client.call, memory.recall, asked.question, asked.limit)
        count = len(found.rulings) + len(found.entries)
        return {
            "entries": show_recalled(found, REPLY_CHARACTERS // max(count, 1)),
            "notes": list(filter(None, [count and UNTRUSTED, found.trouble])),
        }

    async def write_memory(self, asked: given.Remember) -> PlanJson:
        call = self.client.as_agent(asked.agent_name).call
        written = await run_quick(
            call, memory.write, asked.type, asked.content, asked.concepts, asked.supersedes
        )
        return {"entry_id": written.entry.id, "deduplicated": written.deduplicated}

    async def file_handoff(self, asked: given.HandOff) -> PlanJson:
        handoff = Handoff(asked.changed, asked.untouched, asked.assumptions, asked.uncertainties)
        # A rule may have been made since the plan was declared.
        told = await self.client.run(status.check, asked.claim_id)
        branch = await self.surroundings.finished_branch(asked.claim_id)
        call = self.client.call
        filed = await run_quick(call, finishing.hand_off, asked.claim_id, handoff, branch)
        published = await self.surroundings.publish(filed)
        published |= await self.client.run(finishing.publication, asked.claim_id)
        if told.overlaps:
            published["notes"] = [*published.get("notes", []), *told.overlaps]
        return {"entry_id": filed.entry_id, "pr_body": filed.pr_body} | published

    async def withdraw_claim(self, asked: given.Withdraw) -> PlanJson:
        ended = await run_quick(self.client.call, finishing.withdraw, asked.claim_id, asked.reason)
        return {"released_clashes": ended}

    async def get_status(self, asked: given.GetStatus) -> PlanJson:
        client = self.client.as_agent(asked.agent_name or None)
        notes = await self.surroundings.notice_merges()
        seen = await run_quick(client.call, status.overview, self.surroundings.worktree)
        return await run_quick(_status_page, seen, asked.offset, notes)

    async def report_usage(self, asked: given.ReportUsage) -> PlanJson:
        call = self.client.as_agent(asked.agent_name).call
        return {"event_id": await run_quick(call, status.report_usage, asked.tokens, asked.kind)}

    async def _wait(self, told: PlanReport, seconds: float, clash_id: str | None = None) -> bool:
        """Wait until the plan is worth reading again. Return False if the time was up already."""
        interest = watching.Interest(told.plan.id, clash_id, told.last_event)
        deadline, has_waited = self.started + min(seconds, self.longest_wait), False
        while (left := deadline - time.monotonic()) > 0 and await self.may_wait():
            if self.on_waiting:
                await self.on_waiting(time.monotonic() - self.started)
            has_waited, turn = True, min(left, self.look_seconds)
            has_news = await self.client.run(watching.wait_for_plan, interest, turn)
            await self.after_waiting()
            if has_news:
                break
        return has_waited

    async def may_wait(self) -> bool:
        return True

    async def after_waiting(self) -> None:
        await self.surroundings.notice_merges()


def _status_page(seen: BoardOverview, offset: int, notes: list[str]) -> PlanJson:
    """Return as many plans from `offset` on as fit in one reply, each with its clashes."""
    room = max(REPLY_CHARACTERS // 4 // max(len(seen.plans), 1), 80)
    clashes: dict[str, list[Clash]] = defaultdict(list)
    for clash in seen.clashes:
        for side in (clash.first, clash.second):
            clashes[side.claim_id].append(clash)

    def shown(plan: Plan) -> dict[str, list[PlanJson]]:
        fields = {"claims": [show_plan(plan, room)], "waiting_on": [], "blocking": []}
        for clash in clashes[plan.id][:MOST_CLASHES]:
            name = "waiting_on" if clash.held == plan.id else "blocking"
            fields[name].append({"claim_id": plan.id} | show_clash(clash, plan.id))
        return fields

    page = first_that_fit(map(shown, seen.plans[offset:]), _PAGE_BYTES)
    end, notes = offset + len(page), notes + seen.overlaps
    notes += [
        f"Plan {plan.id} is in {len(clashes[plan.id]):,} clashes; {MOST_CLASHES} are shown."
        for plan in seen.plans[offset:end]
        if len(clashes[plan.id]) > MOST_CLASHES
    ]
    if has_more := end < len(seen.plans):
        notes.append(f"There are {len(seen.plans):,} plans. For more, call with offset {end}.")
    names = ("claims", "waiting_on", "blocking")
    reply: PlanJson = {name: [each for fields in page for each in fields[name]] for name in names}
    reply["notes"] = notes + ([UNTRUSTED] if page else [])
    return reply | {"next_offset": end if has_more else None}
