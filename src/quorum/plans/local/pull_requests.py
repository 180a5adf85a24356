"""Links plans to GitHub when `pull_requests` is on. The board works even if this fails."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from quorum.core.errors import QuorumError, UsageError
from quorum.core.projects.project import Project
from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick
from quorum.git.client import Git
from quorum.git.remotes import list_remotes
from quorum.github.client import GET_A_TOKEN, GitHub, GitHubError, Site, connect
from quorum.github.pulls import PullApi, find_pull, open_pull
from quorum.plans.access.client import BoardClient
from quorum.plans.records import PlanPullRequest
from quorum.plans.results import Filed, Ruled
from quorum.plans.rules.handoff import pull_title, ruling_comment
from quorum.plans.service import finishing, status

_LOOK_SECONDS = 4
_WRITE_SECONDS = 40
_UNPROCESSABLE = 422


async def publish(board: BoardClient, project: Project, filed: Filed, settings: Settings) -> str:
    """Open the plan's pull request, or add the handoff to the open one. Return its URL."""
    plan = filed.plan
    if plan.branch is None:
        raise UsageError("The plan has no branch", remedy="Check one out, and hand off again")
    branch = plan.branch.name
    async with _connected(settings, _WRITE_SECONDS) as client:
        repository = await run_quick(_repository, project, client.site)
        if pull := await find_pull(client, repository, branch):
            if not (filed.repeated and plan.pull):
                await pull.comment(filed.pr_body)
        else:
            pull = await _open(client, repository, branch, filed)
    linked = PlanPullRequest(repository=repository, number=pull.number, url=pull.url)
    await run_quick(board.call, finishing.link_pull_request, plan.id, linked)
    return pull.url


async def announce(ruled: Ruled, settings: Settings) -> list[str]:
    """Post a ruling or its retraction on the pull requests concerned, and report each result."""
    news = []
    for plan in ruled.concerned if settings.plans.pull_requests else []:
        if plan.pull and plan.decision:
            body = ruling_comment(ruled.ruling, plan.decision)
            try:
                async with _connected(settings, _WRITE_SECONDS) as client:
                    await _api(client, plan.pull).comment(body)
                news.append(f"Posted on {plan.pull.url}")
            except QuorumError as error:
                news.append(f"Not posted on {plan.pull.url}: {error}")
    return news


async def notice_merges(board: BoardClient, settings: Settings) -> list[str]:
    """Retire the plans whose pull requests have merged. Return a note if one was unreadable."""
    if not settings.plans.pull_requests or settings.local_only:
        return []
    problems: list[QuorumError] = []

    async def look(claim_id: str, pull: PlanPullRequest) -> None:
        try:
            async with _connected(settings, _LOOK_SECONDS) as client:
                merged = (await _api(client, pull).read()).merged
            if merged:
                await run_quick(board.call, finishing.retire, claim_id)
        except QuorumError as error:
            problems.append(error)

    plans = await run_quick(board.call, status.own_plans)
    pulls = {plan.id: plan.pull for plan in plans if plan.pull}
    async with anyio.create_task_group() as looks:
        for claim_id, pull in pulls.items():
            looks.start_soon(look, claim_id, pull)
    return [f"A merged plan may still show as open. {error}" for error in problems[:1]]


@asynccontextmanager
async def _connected(settings: Settings, seconds: float) -> AsyncIterator[GitHub]:
    if settings.local_only:
        raise UsageError("`local_only` forbids posting", remedy="Turn it off in models.toml")
    site = Site.configured()
    if not (token := await run_quick(site.find_token)):
        raise UsageError("There is no GitHub token", remedy=GET_A_TOKEN)
    with anyio.move_on_after(seconds) as limit:
        async with connect(site, token, patience=0) as client:
            yield client
    if limit.cancelled_caught:
        raise GitHubError(f"GitHub did not answer in {seconds} s", remedy="Try again later")


async def _open(client: GitHub, repository: str, branch: str, filed: Filed) -> PullApi:
    title = pull_title(filed.plan)
    try:
        return await open_pull(client, repository, branch, title=title, body=filed.pr_body)
    except GitHubError as error:
        if error.status != _UNPROCESSABLE:
            raise
        remedy = f"Push the branch {branch} with its commits to {repository}, and hand off again"
        raise GitHubError(error.cause, remedy=remedy) from None


def _api(client: GitHub, pull: PlanPullRequest) -> PullApi:
    api = PullApi(client, pull.repository, pull.number)
    if api.url != pull.url:
        cause = f"{pull.url} is not on {client.site.web}"
        raise GitHubError(cause, remedy="Set GITHUB_API_URL as it was for the handoff")
    return api


def _repository(project: Project, site: Site) -> str:
    for remote in list_remotes(Git(project.root), site):
        return remote.repository
    cause = f"The repository has no remote on {site.web}"
    raise UsageError(cause, remedy="Add one with `git remote add`")
