"""Merges through GitHub. The user's clone gains objects, but its refs and files do not change."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Self

from quorum.core.errors import UsageError
from quorum.core.system.threads import run_slow
from quorum.core.text import markdown, one_line
from quorum.council.view.result import Result
from quorum.git.client import Git, GitError
from quorum.git.remotes import list_remotes
from quorum.git.transport import FETCH, REMOTE, access
from quorum.github.checks import CommitCheck, read_checks
from quorum.github.client import GET_A_TOKEN, GitHub, GitHubError, Site, connect
from quorum.github.pulls import PullApi, find_pull, open_pull
from quorum.github.reviews import PeoplesReviews, read_reviews
from quorum.pipeline.targets import BranchState, MergeRefused, merge_message, review_required
from quorum.pipeline.task import Task
from quorum.publish.posting import post_to

_WAIT_SECONDS = 120
_BODY_CHARACTERS = 5_000
_METHODS = ("merge", "squash", "rebase")
_NOT_ALLOWED, _HEAD_MOVED = 405, 409
_PUSH = ("push", "--quiet", "--no-follow-tags", "--recurse-submodules=no")


@dataclass(frozen=True)
class GitHubTarget:
    site: Site
    repository: str
    base: str
    _token: str = field(repr=False)
    _git: Git = field(repr=False)

    @classmethod
    def reach(cls, git: Git, repository: str, base: str) -> Self:
        site = Site.configured()
        remotes = list_remotes(git, site)
        remote = next((r for r in remotes if r.repository.lower() == repository.lower()), None)
        if remote is None:
            raise UsageError(
                f"{one_line(repository, 80)} is not one of this project's remotes on {site.web}",
                remedy="Write it as OWNER/NAME, and add it with `git remote add` if need be",
            )
        if not (token := site.find_token()):
            raise UsageError("`--repo` needs a GitHub token", remedy=GET_A_TOKEN)
        reaching = Git(git.folder, access(site, token, remote))
        return cls(site, remote.repository, base, token, reaching)

    async def tip(self) -> str:
        if tip := await run_slow(self._fetch, f"refs/heads/{self.base}"):
            return tip
        raise UsageError(
            f"{self.repository} has no branch {one_line(self.base)!r}",
            remedy="Push it, or name the branch to merge into with `--base`",
        )

    async def look(self, task: Task) -> BranchState:
        if task.pr:
            async with self._pull(task) as api:
                pull = await api.read()
            if pull.merged:
                return BranchState(pull.head.sha, merged_as=pull.merge_commit_sha or pull.head.sha)
            if pull.state != "open":
                raise UsageError(f"{api.url} is closed", remedy="Reopen it, or cancel the task")
            if pull.base.ref != self.base:
                raise UsageError(
                    f"{api.url} is for the branch {one_line(pull.base.ref)}, not {self.base}",
                    remedy="Change its base, or serve that branch with `--base`",
                )
        # The head is read with git, because the API lags behind a push.
        ref = f"refs/pull/{task.pr}/head" if task.review_pr else f"refs/heads/{task.branch}"
        return BranchState(await run_slow(self._fetch, ref))

    async def push(self, task: Task, expected: str | None) -> None:
        await run_slow(self._move, task, expected, task.head)

    async def propose(self, task: Task) -> int:
        branch = str(task.branch)
        said = (markdown.quote(text[:_BODY_CHARACTERS]) for text in (task.body, task.summary))
        body = "Task {} of Code Quorum's queue:\n\n{}\n\nIts worker says:\n\n{}"
        async with self._connect() as client:
            api = await find_pull(client, self.repository, branch) or await open_pull(
                client,
                self.repository,
                branch,
                title=task.title,
                body=body.format(task.id, *said),
                base=self.base,
            )
        return api.number

    async def checks(self, task: Task) -> list[CommitCheck]:
        async with self._connect() as client:
            return await read_checks(client, self.repository, str(task.head))

    async def post(self, task: Task, review: Result) -> None:
        async with self._pull(task) as api:
            await post_to(review, api, dry_run=False, notify=str)

    async def reviews(self, task: Task) -> PeoplesReviews:
        async with self._pull(task) as api:
            return await read_reviews(api)

    async def require_safe_to_merge(self, task: Task) -> None:
        return None

    async def merge(self, task: Task, tip: str, tree: str) -> str | None:
        if await self.tip() != tip:
            return None
        try:
            return await self._merge(task)
        except GitHubError as error:
            seen = await self.look(task)
            if seen.merged_as and seen.head == task.approved:
                return seen.merged_as
            if error.status == _HEAD_MOVED and seen.head != task.approved:
                return None
            if error.status == _NOT_ALLOWED and "merge queue" in error.cause.lower():
                # The queue would merge it with changes that neither the check nor the seats saw.
                raise MergeRefused(
                    f"It is approved, but {self.base} takes changes only through its merge queue. "
                    f"Add it with `gh pr merge {task.pr}`, and retry the task once it has merged."
                ) from None
            if error.status == _NOT_ALLOWED and "review" in error.cause.lower():
                raise review_required(task) from None
            raise

    async def discard(self, task: Task) -> None:
        with suppress(GitError):
            await run_slow(self._move, task, task.head, None)

    async def _merge(self, task: Task) -> str:
        async with self._pull(task) as api:
            for method in _METHODS[:-1]:
                try:
                    return await api.merge(str(task.approved), method, *merge_message(task))
                except GitHubError as error:
                    if error.status != _NOT_ALLOWED or "not allowed" not in error.cause:
                        raise
            return await api.merge(str(task.approved), _METHODS[-1], *merge_message(task))

    def _fetch(self, ref: str) -> str | None:
        listed = (
            line.split("\t") for line in self._git.text("ls-remote", REMOTE, ref).splitlines()
        )
        commit = next((commit for commit, name in listed if name == ref), None)
        if commit and not self._git.commit(commit):
            self._git.run(*FETCH, "--no-write-fetch-head", REMOTE, ref)
        return commit

    def _move(self, task: Task, old: str | None, new: str | None) -> None:
        ref = f"refs/heads/{task.branch}"
        self._git.run(*_PUSH, f"--force-with-lease={ref}:{old or ''}", REMOTE, f"{new or ''}:{ref}")

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[GitHub]:
        async with connect(self.site, self._token, patience=_WAIT_SECONDS) as client:
            yield client

    @asynccontextmanager
    async def _pull(self, task: Task) -> AsyncIterator[PullApi]:
        async with self._connect() as client:
            yield PullApi(client, self.repository, task.pr or 0)
