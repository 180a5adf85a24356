"""Joins a checkout on this machine to its board, and tells the board what git knows."""

import time
from functools import cached_property
from pathlib import Path

from quorum.core.errors import QuorumError, UsageError
from quorum.core.projects.project import Project
from quorum.core.settings import Settings, load_settings
from quorum.core.system.threads import run_quick
from quorum.core.text import inert
from quorum.git.project import find_project
from quorum.plans import validation
from quorum.plans.access.client import BoardClient, DirectClient
from quorum.plans.access.remote import RemoteClient
from quorum.plans.agents.surroundings import Surroundings
from quorum.plans.agents.views import PlanJson
from quorum.plans.board import Board
from quorum.plans.local.joining import team_client
from quorum.plans.local.membership import joined
from quorum.plans.local.merge_detection import History
from quorum.plans.models.embedding import LocalEmbedder
from quorum.plans.records import Actor, Branch
from quorum.plans.results import Filed, PlanReport
from quorum.plans.service import declaring, finishing, status
from quorum.plans.service.declaring import Intent, Origin
from quorum.plans.storage.sqlite import LocalDatabase, sqlite_storage

_STORAGE = sqlite_storage(LocalDatabase())
_GITHUB_SECONDS = 15
_GET_A_JUDGE = (
    "For a judge that reads both plans, a person can set `seat` under [plans] in models.toml, or "
    "run `quorum setup-models`."
)


def repository(cwd: Path) -> Project:
    project = find_project(cwd)
    for folder in (str(project.root), project.key):
        if inert(folder) != folder:
            cause = f"The folder {inert(folder)} has a name that is not plain UTF-8 text"
            raise UsageError(cause, remedy="Rename it")
    return project


def _connect(project: Project, settings: Settings | None, host: str | None) -> BoardClient:
    """Return the way to the board that all of a repository's worktrees share."""
    if team := joined(project):
        return team_client(team, settings or load_settings())
    model = None
    if settings:
        # The edit hook and a council's guidance ask no model, and start sooner without the seats.
        from quorum.plans.local.seat_model import SeatModel

        model = SeatModel(settings, project.root, host)
    judge = model if settings and settings.plans.seat else None
    return DirectClient(Board(project.key, _STORAGE, model, judge, LocalEmbedder(), _GET_A_JUDGE))


class Checkout(Surroundings):
    """Serves one command or call. Without `settings`, it asks neither a model nor GitHub."""

    def __init__(
        self,
        project: Project,
        settings: Settings | None = None,
        host: str | None = None,
        session: str | None = None,
    ) -> None:
        self.project, self.worktree = project, str(project.root)
        self.client = _connect(project, settings, host)
        self._session, self._next_github = session, 0.0
        # A team's server deals with GitHub itself.
        asks_github = settings and settings.plans.pull_requests
        self._github = settings if asks_github and not self.team else None

    @property
    def team(self) -> RemoteClient | None:
        return self.client if isinstance(self.client, RemoteClient) else None

    def in_person(self) -> BoardClient:
        """Return the client for a command that a person types. A team's server sees only a key."""
        if isinstance(self.client, DirectClient):
            return DirectClient(self.client.board, Actor(in_person=True))
        return self.client

    def follow_branches(self) -> None:
        """Retire the plans whose work is in the default branch, here or as last fetched."""
        self._history = History(self.project)
        news = [
            finishing.BranchNews(plan.id, plan.branch, now)
            for plan in self.client.call(status.own_plans)
            if plan.branch and (now := self._history.follow(plan.branch)) != plan.branch
        ]
        if news:
            self.client.call(finishing.report_branches, news)

    async def declare(self, agent: str, intent: Intent, branch: str | None = None) -> PlanReport:
        await self.notice_merges()
        origin = await self.origin(branch)
        return await self.client.as_agent(agent).run(declaring.declare, intent, origin)

    async def check(self, claim_id: str) -> PlanReport:
        await self.notice_merges()
        return await self.client.run(status.check, claim_id)

    async def notice_merges(self) -> list[str]:
        await run_quick(self.follow_branches)
        if not self._github or time.monotonic() < self._next_github:
            return []
        from quorum.plans.local import pull_requests

        self._next_github = time.monotonic() + _GITHUB_SECONDS
        return await pull_requests.notice_merges(self.client, self._github)

    async def origin(self, branch: str | None) -> Origin:
        def look() -> Branch | None:
            name = validation.phrase("branch", branch) if branch else self._history.current
            tracked = self._history.track(name) if name else None
            return tracked and tracked.model_copy(update={"named": bool(branch)})

        return Origin(self.worktree, await run_quick(look), self._session)

    async def finished_branch(self, claim_id: str) -> Branch | None:
        return await run_quick(self._finished_branch, claim_id)

    async def publish(self, filed: Filed) -> PlanJson:
        await run_quick(self.follow_branches)
        if not self._github:
            return {}
        from quorum.plans.local import pull_requests

        try:
            url = await pull_requests.publish(self.client, self.project, filed, self._github)
        except QuorumError as error:
            note = f"The handoff is filed, but is not on GitHub. {error}"
            return {"pr_url": None, "notes": [note]}
        return {"pr_url": url}

    @cached_property
    def _history(self) -> History:
        return History(self.project)

    def _finished_branch(self, claim_id: str) -> Branch | None:
        # Many agents declare first and create their branch afterwards.
        history, plan = History(self.project), self.client.call(status.plan, claim_id)
        if not history.current:
            return None
        here = history.track(history.current, finished=True)
        if plan.branch is None or plan.branch.name == history.default:
            return here
        ours = plan.worktree == self.worktree and not plan.branch.named
        return here if ours and here.work and history.is_unmoved(plan.branch) else None
