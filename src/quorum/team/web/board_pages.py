"""The board's page, and the pages of one clash and of one plan."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from quorum.plans.service import memory, status
from quorum.team import boards
from quorum.team.api.board_routes import NamedBoard
from quorum.team.integrations import tasks
from quorum.team.requests.auth import Reader, TheTeam
from quorum.team.web import board_view
from quorum.team.web.rendering import link, render

ROWS = 6
MOST_ROWS = 500

router = APIRouter(include_in_schema=False)


@router.get("/board")
def board_page(
    team: TheTeam,
    request: Request,
    member: Reader,
    repository: str = "",
    q: str = "",
    rows: Annotated[int, Query(ge=1, le=MOST_ROWS)] = ROWS,
) -> Response:
    """Without a repository, show the one that most needs a person."""
    summaries = board_view.summaries(team, member)
    if not (repository or summaries):
        return render(request, "first_board", member)
    board, question = boards.connect(team, member, repository or summaries[0].repository), q.strip()
    return _render(
        request,
        board,
        "board",
        summaries=summaries,
        view=board.call(board_view.view, rows),
        tasks=board.call(tasks.planned),
        question=question,
        found=board.call(memory.recall, question, 3 * rows + 1) if question else None,
        rows=rows,
        more_rows=min(5 * rows, MOST_ROWS),
    )


@router.get("/board/clashes/{clash_id}")
def clash_page(request: Request, board: NamedBoard, clash_id: str) -> Response:
    return _render(request, board, "clash", case=board.call(status.case, clash_id))


@router.get("/board/plans/{claim_id}")
def plan_page(request: Request, board: NamedBoard, claim_id: str) -> Response:
    return _render(request, board, "plan", told=board.call(board_view.plan_report, claim_id))


def _render(
    request: Request, board: boards.MemberClient, template: str, **values: object
) -> Response:
    """A template's `here(path)` stays on this board."""
    repository = board.record.repository
    here = partial(link, board.member, repository=repository)
    return render(request, template, board.member, repository=repository, here=here, **values)
