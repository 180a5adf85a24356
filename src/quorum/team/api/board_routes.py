"""The routes for a board's plans, clashes, rulings, memory and events."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from quorum.plans import validation
from quorum.plans.agents.views import (
    PlanJson,
    show_entry,
    show_event,
    show_plan,
    show_recalled,
    show_ruling,
)
from quorum.plans.records import Clash, ClashChoice, NoteType
from quorum.plans.results import Ruled
from quorum.plans.service import finishing, memory, rulings, status
from quorum.team import boards
from quorum.team.api.bodies import ApiBody
from quorum.team.requests.auth import Reader, TheTeam

_WHOLE = validation.LONGEST_PLAN

router = APIRouter(prefix="/api")


def _named_board(
    team: TheTeam,
    member: Reader,
    repository: Annotated[str, Query(description="owner/name, or the remote's URL.")],
) -> boards.MemberClient:
    return boards.connect(team, member, repository)


NamedBoard = Annotated[boards.MemberClient, Depends(_named_board)]
RulingText = Annotated[str, Field(max_length=rulings.LONGEST_TEXT)]
Limit = Annotated[int, Query(ge=1, le=500)]


class WithdrawalBody(ApiBody):
    reason: str = ""


class RulingBody(ApiBody):
    choice: ClashChoice = Field(alias="for")
    note: RulingText = ""


class StandingRuleBody(ApiBody):
    always: RulingText = Field(min_length=1)
    concepts: list[str] = Field(min_length=1)
    note: RulingText = ""


class EntryBody(ApiBody):
    content: str
    type: NoteType | None = Field(None, description="Default: as it was, or else `decision`.")
    concepts: list[str] = Field(default_factory=list)


@router.get("/boards", tags=["Plans"])
def list_boards(team: TheTeam, member: Reader) -> list[PlanJson]:
    """List the organisation's boards, each with its `repository` and its page's `url`."""
    found = boards.list_boards(team, member)
    clients = (boards.MemberClient(team, member, record, member.actor) for record in found)
    return [{"repository": each.record.repository, "url": each.page_url()} for each in clients]


@router.get("/board", tags=["Plans"])
def show_board(board: NamedBoard) -> PlanJson:
    """Give the open plans (`claims`) and `clashes`, and the `tokens` that agents have reported."""
    seen = board.call(status.overview)
    return {
        "repository": board.record.repository,
        "claims": list(map(show_plan, seen.plans)),
        "clashes": [_clash(board, clash) for clash in seen.clashes],
        "tokens": board.call(status.tokens_by_agent),
    }


@router.get("/board/plans/{claim_id}", tags=["Plans"])
def show_one_plan(board: NamedBoard, claim_id: str) -> PlanJson:
    """Give one plan in full, even if it is retired."""
    return show_plan(board.call(status.plan, claim_id), _WHOLE)


@router.post("/board/plans/{claim_id}/withdrawal", tags=["Plans"])
def withdraw_plan(board: NamedBoard, claim_id: str, body: WithdrawalBody | None = None) -> PlanJson:
    """Withdraw your own plan. An administrator who is signed in can withdraw anyone's."""
    reason = body.reason if body else ""
    return {"released_clashes": board.call(finishing.withdraw, claim_id, reason)}


@router.post("/board/plans/{claim_id}/merge", status_code=204, tags=["Plans"])
def report_merge(board: NamedBoard, claim_id: str) -> None:
    """Report that your own plan's work has merged, which retires the plan."""
    board.call(finishing.retire, claim_id)


@router.get("/board/clashes/{clash_id}", tags=["Rulings"])
def show_one_clash(board: NamedBoard, clash_id: str) -> PlanJson:
    """Give a clash with its `status`, its `ruling` and both `plans` in full."""
    case = board.call(status.case, clash_id)
    return _clash(board, case.clash) | {
        "status": case.status,
        "ruling": case.ruling and show_ruling(case.ruling),
        "plans": [show_plan(plan, _WHOLE) for plan in (case.first, case.second)],
    }


@router.post("/board/clashes/{clash_id}/ruling", status_code=201, tags=["Rulings"])
def rule_on_clash(board: NamedBoard, clash_id: str, body: RulingBody) -> PlanJson:
    """Rule on a clash. This needs a member's sign-in, and no key can do it."""
    return _ruled(board.call(rulings.rule, clash_id, body.choice, body.note))


@router.get("/board/rulings", tags=["Rulings"])
def list_rulings(board: NamedBoard) -> list[PlanJson]:
    """List the rulings in force."""
    return list(map(show_ruling, board.call(rulings.in_force)))


@router.post("/board/rulings", status_code=201, tags=["Rulings"])
def make_standing_rule(board: NamedBoard, body: StandingRuleBody) -> PlanJson:
    """Make a standing rule. This needs a member's sign-in, and no key can do it."""
    return _ruled(board.call(rulings.rule_always, body.always, body.concepts, body.note))


@router.delete("/board/rulings/{ruling_id}", tags=["Rulings"])
def retract_ruling(board: NamedBoard, ruling_id: str) -> PlanJson:
    """Take a ruling back, which can reopen its clash. No key can do this."""
    return _ruled(board.call(rulings.retract, ruling_id))


@router.get("/board/memory", tags=["Memory"])
def search_memory(board: NamedBoard, question: str = "", limit: Limit = 20) -> list[PlanJson]:
    """Search memory and rulings. Without a question, list the newest entries."""
    if question.strip():
        return show_recalled(board.call(memory.recall, question, limit), _WHOLE)
    return [show_entry(entry, _WHOLE) for entry in board.call(memory.newest, limit)]


@router.post("/board/memory", status_code=201, tags=["Memory"])
def write_entry(board: NamedBoard, body: EntryBody) -> PlanJson:
    """Write an entry. The same text is stored only once."""
    written = board.call(memory.write, body.type or "decision", body.content, body.concepts)
    return show_entry(written.entry, _WHOLE) | {"deduplicated": written.deduplicated}


@router.put("/board/memory/{entry_id}", tags=["Memory"])
def edit_entry(board: NamedBoard, entry_id: str, body: EntryBody) -> PlanJson:
    """Rewrite an entry under its id. No key can do this."""
    edited = board.call(memory.edit, entry_id, body.content, body.type, body.concepts)
    return show_entry(edited, _WHOLE)


@router.delete("/board/memory/{entry_id}", status_code=204, tags=["Memory"])
def delete_entry(board: NamedBoard, entry_id: str) -> None:
    """Erase an entry. No key can do this."""
    board.call(memory.delete, entry_id)


@router.get("/board/events", tags=["Plans"])
def list_events(
    board: NamedBoard, limit: Limit = 50, after: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> list[PlanJson]:
    """List the latest events whose number is above `after`, oldest first."""
    return list(map(show_event, board.call(status.events, limit, after)))


def _clash(board: boards.MemberClient, clash: Clash) -> PlanJson:
    sides = {
        name: {
            "claim_id": s.claim_id,
            "agent_name": s.agent,
            "owner": s.owner,
            "position": s.position,
        }
        for name, s in (("first", clash.first), ("second", clash.second))
    }
    about = {"axis": clash.axis, "concepts": clash.concepts, "reason": clash.reason}
    return {"clash_id": clash.id, **about, **sides, "url": board.page_url(clash.id)}


def _ruled(ruled: Ruled) -> PlanJson:
    return show_ruling(ruled.ruling) | {"claims": list(map(show_plan, ruled.concerned))}
