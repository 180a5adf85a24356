"""Reaches GitHub with an organisation's token, for the repositories that it has linked."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from sqlalchemy import Connection, select

from quorum.github.client import GitHub, GitHubError, Site, connect
from quorum.github.pulls import HostedRepository, read_repository
from quorum.team.context import TeamBoard
from quorum.team.database.tables import boards, repository_links
from quorum.team.integrations.errors import AWAIT_NEXT_TRY, GIVE_NEW_TOKEN, IntegrationError
from quorum.team.settings import TeamSettings

_GIVE_ACCESS = (
    "Give the token access to the repository, with `Pull requests: write` and `Contents: read`"
)
# The client's own remedies are for a person at a shell.
_REMEDIES: dict[int | None, str] = {
    401: GIVE_NEW_TOKEN,
    403: _GIVE_ACCESS,
    404: f"Check the repository's name. {_GIVE_ACCESS}",
}

LINKS = select(repository_links, boards.c.organisation_id, boards.c.repository).join(boards)


def link_of(db: Connection, board_id: str) -> Any:
    """Return the board's row of `LINKS`, or None if its repository is not linked."""
    return db.execute(LINKS.where(boards.c.id == board_id)).first()


def board_of(link: Any) -> TeamBoard:
    return TeamBoard(link.board_id, link.organisation_id, link.repository)


@asynccontextmanager
async def github_client(settings: TeamSettings, token: str) -> AsyncIterator[GitHub]:
    try:
        async with connect(Site(settings.github_api_url), token, patience=0) as client:
            yield client
    except GitHubError as error:
        remedy = "Wait until then" if error.wait is not None else _REMEDIES.get(error.status)
        raise IntegrationError(
            error.cause, remedy=remedy or AWAIT_NEXT_TRY, status=error.status, wait=error.wait
        ) from None


async def linked_repository(client: GitHub, link: Any) -> HostedRepository:
    """Read the repository, and refuse another that has taken over its name."""
    found = await read_repository(client, link.repository)
    if str(found.id) != link.github_id:
        raise IntegrationError(
            f"{link.repository} on GitHub is no longer the repository that was linked",
            remedy="If the new one is the right one, link it again",
        )
    return found
