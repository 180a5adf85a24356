"""The board's page, and the pages of one clash, one plan and one entry of memory."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from quorum.plans.results import Recalled
from quorum.plans.service import memory, status
from quorum.team import boards
from quorum.team.api.board_routes import NamedBoard
from quorum.team.requests.auth import Reader, TheTeam
from quorum.team.web import board_view
from quorum.team.web.board_rendering import BoardRendering
from quorum.team.web.board_view import BoardQuery, ListName
from quorum.team.web.rendering import link, render

router = APIRouter(include_in_schema=False)


async def _asked(
    q: str = "", more: ListName | None = None, page: Annotated[int, Query(ge=1, le=10**6)] = 1
) -> BoardQuery:
    return BoardQuery(q.strip(), more, page)


Asked = Annotated[BoardQuery, Depends(_asked)]


@router.get("/board")
def board_page(
    team: TheTeam, request: Request, member: Reader, query: Asked, repository: str = ""
) -> Response:
    """Without a repository, show the one that most needs a person."""
    with team.database.reading() as db:
        summaries = board_view.summaries(db, member.organisation.id)
    if not (repository or summaries):
        return render(request, "first_board", member)
    board = boards.connect(team, member, repository or summaries[0].repository)
    searches = {query: search(board, query)} if query.q else {}
    with boards.open_board(team, board.record).read_plans() as store:
        rendering = BoardRendering(team, board.record, store, summaries, searches)
        page, event = rendering.page(member, query), rendering.counters.last_event
    return render_on(request, board, "board", page=page, event=event, query=query)


@router.get("/board/clashes/{clash_id}")
def clash_page(request: Request, board: NamedBoard, clash_id: str) -> Response:
    return render_on(request, board, "clash", case=board.call(status.case, clash_id))


@router.get("/board/plans/{claim_id}")
def plan_page(request: Request, board: NamedBoard, claim_id: str) -> Response:
    return render_on(request, board, "plan", told=board.call(board_view.plan_report, claim_id))


@router.get("/board/memory/{entry_id}")
def entry_page(request: Request, board: NamedBoard, entry_id: str) -> Response:
    return render_on(request, board, "entry", history=board.call(memory.history, entry_id))


def search(board: boards.MemberClient, query: BoardQuery) -> Recalled:
    return board.call(memory.recall, query.q, sum(query.window("memory")))


def render_on(
    request: Request, board: boards.MemberClient, template: str, **values: object
) -> Response:
    """A template's `here(path)` stays on this board."""
    repository = board.record.repository
    here = partial(link, board.member, repository=repository)
    return render(request, template, board.member, repository=repository, here=here, **values)
