"""The routes for a board's plans, clashes, rulings, memory and events."""

from itertools import islice, zip_longest
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from quorum.plans import validation
from quorum.plans.agents.views import (
    PlanJson,
    first_that_fit,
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
from quorum.team.api import board_replies as replies
from quorum.team.api.bodies import ApiBody
from quorum.team.requests.auth import Reader, TheTeam

_WHOLE = validation.LONGEST_PLAN
_PAGE_BYTES = 150_000
_MOST_SPENDERS = 100
_BY_SIGN_IN = {"x-needs-sign-in": True}
_VERSION = "The `version` that you read. If it has changed since, the reply is 409."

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
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many to skip.")]


def _giving(shape: object) -> dict[str, Any]:
    """Return a route's options for a reply of this shape. A field that does not apply is absent."""
    return {"response_model": shape, "response_model_exclude_unset": True}


class WithdrawalBody(ApiBody):
    reason: str = Field("", examples=["No longer needed"])


class RulingBody(ApiBody):
    choice: ClashChoice = Field(alias="for", examples=["second"])
    note: RulingText = Field("", examples=["We must be able to revoke a session."])
    version: str | None = Field(None, description=_VERSION)


class StandingRuleBody(ApiBody):
    always: RulingText = Field(min_length=1, examples=["Store every time in UTC"])
    concepts: list[str] = Field(min_length=1, examples=[["timestamp"]])
    note: RulingText = ""


class EntryBody(ApiBody):
    content: str = Field(examples=["Invoices are in cents"])
    type: NoteType | None = Field(None, description="Default: as it was, or else `decision`.")
    concepts: list[str] = Field(default_factory=list, examples=[["invoice"]])


class EditBody(EntryBody):
    version: str | None = Field(None, description=_VERSION)


@router.get("/boards", tags=["Plans"])
def list_boards(team: TheTeam, member: Reader) -> list[replies.ListedBoard]:
    """List the organisation's boards."""
    found = boards.list_boards(team, member)
    clients = (boards.MemberClient(team, member, record, member.actor) for record in found)
    return [replies.ListedBoard(repository=c.record.repository, url=c.page_url()) for c in clients]


@router.get("/board", tags=["Plans"], **_giving(replies.ShownBoard))
def show_board(board: NamedBoard, offset: Offset = 0) -> PlanJson:
    """Give a page of the open plans (`claims`) and `clashes`, oldest first."""
    seen = board.call(status.overview)
    pairs = zip_longest(
        map(show_plan, seen.plans[offset:]), (_clash(board, c) for c in seen.clashes[offset:])
    )
    page = first_that_fit(pairs, _PAGE_BYTES)
    end = offset + len(page)
    return {
        "repository": board.record.repository,
        "claims": [plan for plan, _ in page if plan],
        "clashes": [clash for _, clash in page if clash],
        "tokens": dict(islice(board.call(status.tokens_by_agent).items(), _MOST_SPENDERS)),
        "next_offset": end if end < max(len(seen.plans), len(seen.clashes)) else None,
    }


@router.delete("/board", status_code=204, tags=["Plans"], openapi_extra=_BY_SIGN_IN)
def remove_board(board: NamedBoard) -> None:
    """Remove a board with no open plan, ruling or memory. This needs an administrator's sign-in."""
    boards.remove(board)


@router.get("/board/plans/{claim_id}", tags=["Plans"], **_giving(replies.ShownPlan))
def show_one_plan(board: NamedBoard, claim_id: str) -> PlanJson:
    """Give one plan in full, even if it is retired."""
    return show_plan(board.call(status.plan, claim_id), _WHOLE)


@router.post("/board/plans/{claim_id}/withdrawal", tags=["Plans"], **_giving(replies.Withdrawal))
def withdraw_plan(board: NamedBoard, claim_id: str, body: WithdrawalBody | None = None) -> PlanJson:
    """Withdraw your own plan. An administrator who is signed in can withdraw anyone's."""
    reason = body.reason if body else ""
    return {"released_clashes": board.call(finishing.withdraw, claim_id, reason)}


@router.post("/board/plans/{claim_id}/merge", status_code=204, tags=["Plans"])
def report_merge(board: NamedBoard, claim_id: str) -> None:
    """Report that your own plan's work has merged, which retires the plan."""
    board.call(finishing.retire, claim_id)


@router.get("/board/clashes/{clash_id}", tags=["Rulings"], **_giving(replies.ShownCase))
def show_one_clash(board: NamedBoard, clash_id: str) -> PlanJson:
    """Give a clash with its `status`, its `ruling` and both `plans` in full."""
    case = board.call(status.case, clash_id)
    return _clash(board, case.clash) | {
        "status": case.status,
        "ended": case.clash.ended if case.status == "cleared" else None,
        "version": case.version,
        "ruling": case.ruling and show_ruling(case.ruling),
        "plans": [show_plan(plan, _WHOLE) for plan in (case.first, case.second)],
    }


@router.post(
    "/board/clashes/{clash_id}/ruling",
    status_code=201,
    tags=["Rulings"],
    **_giving(replies.AppliedRuling),
    openapi_extra=_BY_SIGN_IN,
)
def rule_on_clash(board: NamedBoard, clash_id: str, body: RulingBody) -> PlanJson:
    """Rule on an open clash. This needs a member's sign-in, and no key can do it."""
    return _ruled(board.call(rulings.rule, clash_id, body.choice, body.note, body.version))


@router.get("/board/rulings", tags=["Rulings"], **_giving(list[replies.ShownRuling]))
def list_rulings(board: NamedBoard, limit: Limit = 500, offset: Offset = 0) -> list[PlanJson]:
    """List the rulings in force, oldest first."""
    return list(map(show_ruling, board.call(rulings.in_force)[offset : offset + limit]))


@router.post(
    "/board/rulings",
    status_code=201,
    tags=["Rulings"],
    **_giving(replies.AppliedRuling),
    openapi_extra=_BY_SIGN_IN,
)
def make_standing_rule(board: NamedBoard, body: StandingRuleBody) -> PlanJson:
    """Make a standing rule. This needs a member's sign-in, and no key can do it."""
    return _ruled(board.call(rulings.rule_always, body.always, body.concepts, body.note))


@router.delete(
    "/board/rulings/{ruling_id}",
    tags=["Rulings"],
    **_giving(replies.AppliedRuling),
    openapi_extra=_BY_SIGN_IN,
)
def retract_ruling(board: NamedBoard, ruling_id: str) -> PlanJson:
    """Take a ruling back, which can reopen its clash. No key can do this."""
    return _ruled(board.call(rulings.retract, ruling_id))


@router.get("/board/memory", tags=["Memory"], **_giving(list[replies.ShownEntry]))
def search_memory(
    board: NamedBoard, question: str = "", limit: Limit = 20, offset: Offset = 0
) -> list[PlanJson]:
    """Search memory and rulings. Without a question, list the newest entries."""
    if question.strip():
        return show_recalled(board.call(memory.recall, question, offset + limit), _WHOLE)[offset:]
    return [show_entry(entry, _WHOLE) for entry in board.call(memory.newest, limit, offset)]


@router.post("/board/memory", status_code=201, tags=["Memory"], **_giving(replies.WrittenEntry))
def write_entry(board: NamedBoard, body: EntryBody) -> PlanJson:
    """Write an entry. The same text is stored only once."""
    written = board.call(memory.write, body.type or "decision", body.content, body.concepts)
    return show_entry(written.entry, _WHOLE) | {"deduplicated": written.deduplicated}


@router.get("/board/memory/{entry_id}", tags=["Memory"], **_giving(replies.EntryWithHistory))
def show_one_entry(board: NamedBoard, entry_id: str) -> PlanJson:
    """Give one entry, even if it is superseded."""
    found = board.call(memory.history, entry_id)
    history = {"superseded_by": found.superseded_by, "supersedes": found.supersedes}
    return show_entry(found.entry, _WHOLE) | history


@router.put(
    "/board/memory/{entry_id}",
    tags=["Memory"],
    openapi_extra=_BY_SIGN_IN,
    **_giving(replies.ShownEntry),
)
def edit_entry(board: NamedBoard, entry_id: str, body: EditBody) -> PlanJson:
    """Rewrite an entry under its id. No key can do this."""
    edited = board.call(memory.edit, entry_id, body.content, body.type, body.concepts, body.version)
    return show_entry(edited, _WHOLE)


@router.post(
    "/board/memory/{entry_id}/restoration",
    tags=["Memory"],
    openapi_extra=_BY_SIGN_IN,
    **_giving(replies.ShownEntry),
)
def restore_entry(board: NamedBoard, entry_id: str) -> PlanJson:
    """Put a superseded entry back in force. No key can do this."""
    return show_entry(board.call(memory.restore, entry_id), _WHOLE)


@router.delete(
    "/board/memory/{entry_id}", status_code=204, tags=["Memory"], openapi_extra=_BY_SIGN_IN
)
def delete_entry(
    board: NamedBoard,
    entry_id: str,
    version: Annotated[str | None, Query(description=_VERSION)] = None,
) -> None:
    """Erase an entry. No key can do this."""
    board.call(memory.delete, entry_id, version)


@router.get("/board/events", tags=["Plans"], **_giving(list[replies.ShownEvent]))
def list_events(
    board: NamedBoard,
    limit: Limit = 50,
    after: Annotated[int | None, Query(ge=0, lt=2**31, description="An event's number.")] = None,
) -> list[PlanJson]:
    """List the next events after `after`, or without it the latest ones, oldest first."""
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
    claims = first_that_fit(map(show_plan, ruled.concerned), _PAGE_BYTES)
    return show_ruling(ruled.ruling) | {"claims": claims}
