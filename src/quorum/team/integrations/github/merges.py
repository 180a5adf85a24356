"""Retires the plans whose pull requests have merged. The same news can safely come twice."""

import time
from typing import Any

from quorum.core.system.threads import run_quick
from quorum.github.pulls import Account, ListedPull, closed_pulls
from quorum.plans.records import Plan
from quorum.plans.service.finishing import retire_merged
from quorum.team.boards import open_board
from quorum.team.context import Team
from quorum.team.database.tables import boards, repository_links
from quorum.team.integrations.connections import Integration
from quorum.team.integrations.errors import IntegrationError
from quorum.team.integrations.github.access import LINKS, board_of, github_client, linked_repository

# Each poll reads this much again, as GitHub's clock is not ours and its lists can lag.
_OVERLAP_SECONDS = 600


def retire(team: Team, link: Any, default_branch: str, pulls: list[ListedPull]) -> None:
    if merged := [pull for pull in pulls if is_merged(pull, default_branch)]:
        board = open_board(team, board_of(link))
        retire_merged(board, lambda plan: any(is_of(plan, pull, link) for pull in merged))


def is_merged(pull: ListedPull, default_branch: str) -> bool:
    """A merge into any other branch does not end a plan, since its work is not the code yet."""
    return bool(pull.merged_at) and pull.base.ref == default_branch


async def poll(integration: Integration) -> None:
    """Find the merges that no webhook has told of. One repository's error stops no other.

    GitHub is called even if no plan awaits a merge, since the status rests on the poll.
    """
    errors, links = [], await run_quick(_links, integration)
    if not links:
        token = await run_quick(integration.secret)
        async with github_client(integration.team.settings, token) as client:
            await client.call("GET", "/user", Account)
    for link in links:
        try:
            await _poll_repository(integration, link)
        except IntegrationError as error:
            if error.status == 401 or error.wait is not None:
                raise
            errors.append(error)
    if errors:
        raise errors[0]


async def _poll_repository(integration: Integration, link: Any) -> None:
    team, started = integration.team, time.time()
    async with github_client(team.settings, await run_quick(integration.secret)) as client:
        default_branch = (await linked_repository(client, link)).default_branch
        if await run_quick(_awaits_merge, team, link):
            pulls = await closed_pulls(client, link.repository, link.read_until - _OVERLAP_SECONDS)
            await run_quick(retire, team, link, default_branch, pulls)
    await run_quick(_advance, integration, link, started)


def is_of(plan: Plan, pull: ListedPull, link: Any) -> bool:
    if plan.pull and (plan.pull.repository.lower(), plan.pull.number) == (
        link.repository,
        pull.number,
    ):
        return True
    # A person may have opened the pull request. A fork's branch of the same name is other work.
    is_ours = pull.head.repo and str(pull.head.repo.id) == link.github_id
    is_later = pull.merged_at and pull.merged_at.timestamp() >= int(plan.declared_at)
    return bool(is_ours and is_later and pull.head.ref == _branch(plan))


def _branch(plan: Plan) -> str | None:
    """A branch that was merely checked out may hold other work, until the plan is handed off."""
    if plan.branch and (plan.branch.named or plan.state == "in_review"):
        return plan.branch.name
    return None


def _awaits_merge(team: Team, link: Any) -> bool:
    with open_board(team, board_of(link)).read_plans() as store:
        return any(plan.pull or _branch(plan) for plan in store.plans.values())


def _links(integration: Integration) -> list[Any]:
    ours = LINKS.where(boards.c.organisation_id == integration.organisation_id)
    with integration.team.database.reading() as db:
        return list(db.execute(ours))


def _advance(integration: Integration, link: Any, until: float) -> None:
    ours = repository_links.update().filter_by(board_id=link.board_id)
    with integration.team.database.writing(integration.lock) as db:
        db.execute(ours.values(read_until=until))
