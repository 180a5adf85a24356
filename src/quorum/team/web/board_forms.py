"""What a person does on the board's page: rule, withdraw a plan, change memory, remove it."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from quorum.core.errors import UsageError
from quorum.plans import validation
from quorum.plans.records import ClashChoice, NoteType
from quorum.plans.service import finishing, memory, rulings
from quorum.team import boards
from quorum.team.api.board_routes import NamedBoard
from quorum.team.boards import MemberClient
from quorum.team.web.board_pages import render_on
from quorum.team.web.rendering import Typed, go_to

router = APIRouter(prefix="/board", include_in_schema=False)


@router.post("/clashes/{clash_id}/ruling")
def rule(
    board: NamedBoard,
    clash_id: str,
    choice: Annotated[ClashChoice, Form(alias="for")],
    note: Typed = "",
    version: Typed = "",
) -> Response:
    ruled = board.call(rulings.rule, clash_id, choice, note, version)
    return _back(board, ruled.ruling.clash_id or "")


@router.post("/rulings")
def make_standing_rule(board: NamedBoard, always: Typed, concepts: Typed) -> Response:
    board.member.require("rule")
    if not (always.strip() and validation.concepts(concepts.split(","))):
        cause = "A standing rule needs its words, and a concept"
        raise UsageError(cause, remedy="Write the rule, and name what it is about")
    return _back(board, board.call(rulings.rule_always, always, concepts.split(","), "").ruling.id)


@router.post("/rulings/{ruling_id}/retraction")
def retract(board: NamedBoard, ruling_id: str) -> Response:
    return _back(board, board.call(rulings.retract, ruling_id).ruling.clash_id or "memory")


@router.post("/plans/{claim_id}/withdrawal")
def withdraw(board: NamedBoard, claim_id: str, reason: Typed = "") -> Response:
    board.call(finishing.withdraw, claim_id, reason)
    return _back(board, "plans")


@router.post("/memory")
def write_note(
    board: NamedBoard, content: Typed, type: Annotated[NoteType, Form()], concepts: Typed = ""
) -> Response:
    return _back(board, board.call(memory.write, type, content, concepts.split(",")).entry.id)


@router.post("/memory/{entry_id}/text")
def rewrite_note(
    request: Request, board: NamedBoard, entry_id: str, content: Typed, version: Typed = ""
) -> Response:
    try:
        return _back(board, board.call(memory.edit, entry_id, content, version=version).id)
    except UsageError as error:
        if error.code != "conflict" or "text/html" not in request.headers.get("accept", ""):
            raise
        # A browser without scripts has left the page, so its text is given back.
        history = board.call(memory.history, entry_id)
        page = render_on(request, board, "entry", history=history, draft=content, refusal=error)
        page.status_code = 409
        return page


@router.post("/memory/{entry_id}/deletion")
def delete_note(board: NamedBoard, entry_id: str, version: Typed = "") -> Response:
    board.call(memory.delete, entry_id, version)
    return _back(board, "memory")


@router.post("/memory/{entry_id}/restoration")
def restore_note(board: NamedBoard, entry_id: str) -> Response:
    return _back(board, board.call(memory.restore, entry_id).id)


@router.post("/removal")
def remove_board(board: NamedBoard) -> Response:
    boards.remove(board)
    return go_to(board.member, "/board")


def _back(board: MemberClient, anchor: str) -> Response:
    return go_to(board.member, "/board", anchor, repository=board.record.repository)
