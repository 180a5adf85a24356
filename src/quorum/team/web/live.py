"""Tells an open page when to fetch itself again. The stream carries nothing of the board."""

from collections.abc import AsyncIterator
from contextlib import suppress

import anyio
from fastapi import APIRouter, Request
from fastapi.sse import EventSourceResponse

from quorum.core.errors import QuorumError
from quorum.core.system.threads import run_quick
from quorum.plans.service import status
from quorum.team import boards
from quorum.team.accounts.model import TeamMember
from quorum.team.api.board_routes import NamedBoard
from quorum.team.context import Team
from quorum.team.requests.auth import Reader, TheTeam, calling_member
from quorum.team.web import board_view

# A quiet page is refreshed this often, for its times, its tasks and the other boards' clashes.
QUIET_SECONDS = 20
_FIRST_BOARD_SECONDS = 0.5

router = APIRouter(include_in_schema=False)


@router.get("/board/stream", response_class=EventSourceResponse)
async def follow_board(team: TheTeam, request: Request, board: NamedBoard) -> AsyncIterator[int]:
    """Send the number of the latest event: at once, after each change, and when it is quiet."""
    # The reply has begun, so a refusal can only end it. The page then asks, and is told why.
    with suppress(QuorumError):
        while not team.stopping.is_set():
            yield (seen := await run_quick(board.call, board_view.last_event))
            await run_quick(calling_member, team, request, org=board.member.organisation.slug)
            await board.run(status.wait, seen, QUIET_SECONDS)


@router.get("/board/first/stream", response_class=EventSourceResponse)
async def await_first_board(team: TheTeam, request: Request, member: Reader) -> AsyncIterator[int]:
    """Send how many boards the organisation has, in the same way."""
    with suppress(QuorumError):
        while not team.stopping.is_set():
            await run_quick(calling_member, team, request, org=member.organisation.slug)
            yield (count := await _count_boards(team, member))
            with (
                team.waits.held(member, team.settings.waits_per_person),
                anyio.move_on_after(QUIET_SECONDS),
            ):
                while await _count_boards(team, member) == count:  # noqa: ASYNC110
                    await anyio.sleep(_FIRST_BOARD_SECONDS)


async def _count_boards(team: Team, member: TeamMember) -> int:
    return len(await run_quick(boards.list_boards, team, member))
