"""Streams to an open page its new content, or a word that it should fetch itself again."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse

from quorum.core.errors import QuorumError
from quorum.core.system.threads import run_quick
from quorum.team import boards
from quorum.team.accounts.model import TeamMember
from quorum.team.api.board_routes import NamedBoard
from quorum.team.context import Team
from quorum.team.requests.auth import AnyVisitor, Reader, TheTeam, calling_member
from quorum.team.web.board_pages import Asked
from quorum.team.web.watchers import QUIET_SECONDS, Watcher, watching

_FIRST_BOARD_SECONDS = 0.5
# Without this, nginx holds a stream back.
_UNBUFFERED = {"X-Accel-Buffering": "no"}

router = APIRouter(include_in_schema=False)


@router.get("/board/stream")
async def follow_board(
    board: NamedBoard,
    visitor: AnyVisitor,
    query: Asked,
    plan: Annotated[list[str] | None, Query(max_length=2)] = None,
) -> Response:
    """Send the page at once, after each change, and when it is quiet."""
    credential = board.member.key_id or (visitor.session if visitor else "")
    messages = _messages(Watcher(board, credential, query, plan or []))
    return StreamingResponse(messages, headers=_UNBUFFERED, media_type="text/event-stream")


async def _messages(watcher: Watcher) -> AsyncIterator[bytes]:
    team, member = watcher.client.team, watcher.client.member
    # The reply has begun, so a refusal can only end it. The page then asks, and is told why.
    with suppress(QuorumError), watching(watcher):
        while not team.stopping.is_set():
            with team.waits.held(member, team.settings.waits_per_person):
                await watcher.has_news.wait()
            if not (watcher.has_news.is_set() and watcher.message):
                return
            watcher.has_news.clear()
            yield b"data: %s\n\n" % watcher.message


@router.get("/board/first/stream", response_class=EventSourceResponse)
async def await_first_board(team: TheTeam, request: Request, member: Reader) -> AsyncIterator[int]:
    """Send how many boards the organisation has: at once, after a change, and when it is quiet."""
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
