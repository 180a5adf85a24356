"""Makes the calls about one pull request, and reads the fields that we need from the replies."""

from contextlib import aclosing
from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import urlencode

from pydantic import AwareDatetime, BaseModel, Field

from quorum.github.client import GitHub, GitHubError

# These two end up in git's arguments and in addresses.
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
RepositoryName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$")]
Side = Literal["LEFT", "RIGHT"]


class Account(BaseModel):
    login: str


class Commit(BaseModel):
    sha: Sha


class _Repository(BaseModel):
    id: int | None = None
    full_name: RepositoryName | None = None
    pushed_at: AwareDatetime | None = None


class _Head(Commit):
    repo: _Repository | None = None
    """A fork may have been deleted."""


class _Base(Commit):
    ref: str
    repo: _Repository = _Repository()


class Pull(BaseModel):
    title: str
    body: str | None = None
    user: Account | None = None
    state: str = "open"
    merged: bool = False
    merge_commit_sha: Sha | None = None
    head: _Head
    base: _Base


class _End(BaseModel):
    ref: str
    repo: _Repository | None = None
    """A fork may have been deleted."""


class ListedPull(BaseModel):
    """Holds a pull request as a list or a webhook gives it."""

    number: int
    state: str
    body: str | None = None
    updated_at: AwareDatetime
    merged_at: AwareDatetime | None = None
    head: _End
    base: _End


class _Numbered(BaseModel):
    number: int


class HostedRepository(BaseModel):
    id: int
    """This outlasts a change of name."""
    default_branch: str


class PullFile(BaseModel):
    filename: str
    previous_filename: str | None = None
    patch: str | None = None
    """GitHub gives no patch for a binary or oversized file."""


class Remark(BaseModel):
    """Holds a review, or one of a review's inline comments."""

    body: str | None = None
    user: Account | None = None
    html_url: str = ""
    id: int = 0
    node_id: str = ""
    path: str | None = None
    """Only an inline comment has one."""
    in_reply_to_id: int | None = None


class Comment(BaseModel):
    path: str
    line: int
    side: Side
    body: str
    start_line: int | None = None
    """With this, the comment covers a range that ends at `line`."""
    start_side: Side | None = None


class FileComment(BaseModel):
    """A review cannot hold a comment on a whole file, so each is posted by itself."""

    commit_id: str
    path: str
    subject_type: Literal["file"] = "file"
    body: str


class ReviewDraft(BaseModel):
    commit_id: str
    # A review never approves or vetoes. That is left to people and to the exit code.
    event: Literal["COMMENT"] = "COMMENT"
    body: str
    comments: list[Comment]


@dataclass(frozen=True)
class PullApi:
    github: GitHub
    repository: str
    number: int

    @property
    def url(self) -> str:
        return f"{self.github.site.web}/{self.repository}/pull/{self.number}"

    @property
    def path(self) -> str:
        return f"/repos/{self.repository}/pulls/{self.number}"

    @property
    def _conversation(self) -> str:
        """GitHub keeps the conversation with the issue of the same number."""
        return f"/repos/{self.repository}/issues/{self.number}/comments"

    async def read(self) -> Pull:
        return await self.github.call("GET", self.path, Pull)

    async def commits(self) -> list[str]:
        return [each.sha for each in await self.github.listing(f"{self.path}/commits", Commit)]

    async def files(self) -> list[PullFile]:
        return await self.github.listing(f"{self.path}/files", PullFile)

    async def remarks(self, kind: Literal["reviews", "comments"]) -> list[Remark]:
        """Return the reviews or the comments, oldest first."""
        return await self.github.listing(f"{self.path}/{kind}", Remark)

    async def post(self, review: ReviewDraft) -> Remark:
        wanted = review.model_dump(exclude_none=True)
        return await self.github.call("POST", f"{self.path}/reviews", Remark, wanted)

    async def comment_on_file(self, comment: FileComment) -> Remark:
        path = f"{self.path}/comments"
        return await self.github.call("POST", path, Remark, comment.model_dump())

    async def reply(self, comment: Remark, body: str) -> Remark:
        path = f"{self.path}/comments/{comment.id}/replies"
        return await self.github.call("POST", path, Remark, {"body": body})

    async def merge(self, head: str, method: str, title: str, message: str) -> str:
        """Merge, and return the new commit. GitHub refuses if the head is no longer `head`."""
        words = {"commit_title": title, "commit_message": message}
        wanted = {"sha": head, "merge_method": method} | words
        return (await self.github.call("PUT", f"{self.path}/merge", Commit, wanted)).sha

    async def comment(self, body: str) -> Remark:
        return await self.github.call("POST", self._conversation, Remark, {"body": body})

    async def edit_comment(self, comment: Remark, body: str) -> Remark:
        path = f"/repos/{self.repository}/issues/comments/{comment.id}"
        return await self.github.call("PATCH", path, Remark, {"body": body})

    async def conversation(self) -> list[Remark]:
        return await self.github.listing(self._conversation, Remark)


async def read_repository(github: GitHub, repository: str) -> HostedRepository:
    return await github.call("GET", f"/repos/{repository}", HostedRepository)


async def pulls_of_branch(github: GitHub, repository: str, branch: str) -> list[ListedPull]:
    """Return the latest pull requests of one of the repository's own branches, newest first."""
    query = urlencode({"state": "all", "head": _own(repository, branch)})
    return await github.call("GET", f"/repos/{repository}/pulls?{query}", list[ListedPull])


async def closed_pulls(github: GitHub, repository: str, since: float) -> list[ListedPull]:
    """Return the closed pull requests that have changed since this time."""
    found: list[ListedPull] = []
    query = {"state": "closed", "sort": "updated", "direction": "desc"}
    listing = github.pages(f"/repos/{repository}/pulls", list[ListedPull], **query)
    async with aclosing(listing) as pages:
        async for page in pages:
            found += (recent := [pull for pull in page if pull.updated_at.timestamp() >= since])
            if len(recent) < len(page):
                break
    return found


async def find_pull(github: GitHub, repository: str, branch: str) -> PullApi | None:
    """Return the open pull request of one of the repository's own branches."""
    query = urlencode({"state": "open", "head": _own(repository, branch)})
    found = await github.call("GET", f"/repos/{repository}/pulls?{query}", list[_Numbered])
    return PullApi(github, repository, found[0].number) if found else None


async def open_pull(
    github: GitHub, repository: str, branch: str, *, title: str, body: str, base: str | None = None
) -> PullApi:
    """Open a pull request for a pushed branch, against `base` or else the default branch."""
    base = base or (await read_repository(github, repository)).default_branch
    wanted = {"head": branch, "base": base, "title": title, "body": body}
    opened = await github.call("POST", f"/repos/{repository}/pulls", _Numbered, wanted)
    return PullApi(github, repository, opened.number)


async def own_login(github: GitHub) -> str | None:
    """Return the token's login, or None for an app's token (as in Actions), which may not ask."""
    try:
        return (await github.call("GET", "/user", Account)).login
    except GitHubError as error:
        if error.status in (401, 403, 404):
            return None
        raise


def _own(repository: str, branch: str) -> str:
    return f"{repository.partition('/')[0]}:{branch}"
