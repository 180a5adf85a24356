"""Decides whether an event of GitHub Actions gets a review, and whether its code may run."""

import os
from dataclasses import dataclass
from pathlib import Path

import anyio
from pydantic import AliasPath, AwareDatetime, BaseModel, Field, ValidationError

from quorum.core.errors import UsageError
from quorum.github.client import Site, connect
from quorum.github.pulls import PullApi, RepositoryName
from quorum.github.reviews import may_write

COMMAND = "/quorum"
_PATIENCE_SECONDS = 120
_ASK = f"Somebody with write access can ask for a review with the comment `{COMMAND}`."


@dataclass(frozen=True)
class Admitted:
    number: int
    may_run_code: bool = False
    fork_head: str | None = None
    """Of a fork, only this commit may be reviewed."""


@dataclass(frozen=True)
class Declined:
    reason: str
    was_due: bool = True
    """This is False for a comment that is no maintainer's request."""


class _Event(BaseModel):
    repository: RepositoryName = Field(validation_alias=AliasPath("repository", "full_name"))
    sender: str = Field(validation_alias=AliasPath("sender", "login"))


class _Push(_Event):
    number: int
    source: str | None = Field(
        None, validation_alias=AliasPath("pull_request", "head", "repo", "full_name")
    )


class _Comment(_Event):
    action: str
    number: int = Field(validation_alias=AliasPath("issue", "number"))
    pull: object = Field(None, validation_alias=AliasPath("issue", "pull_request"))
    body: str = Field(validation_alias=AliasPath("comment", "body"))
    created_at: AwareDatetime = Field(validation_alias=AliasPath("comment", "created_at"))


def admit() -> Admitted | Declined:
    event = _read_event()
    if isinstance(event, _Comment):
        return anyio.run(_admit_comment, event)
    if event.source != event.repository or event.sender == "dependabot[bot]":
        return Declined(f"Not reviewed: forks and Dependabot get no secrets. {_ASK}")
    return Admitted(event.number, may_run_code=True)


def _read_event() -> _Push | _Comment:
    kinds: dict[str, type[_Push | _Comment]] = {"pull_request": _Push, "issue_comment": _Comment}
    kind = kinds.get(os.environ.get("GITHUB_EVENT_NAME", ""))
    remedy = "Start it from the workflow that `quorum ci init` writes"
    # With `pull_request_target`, anyone could spend the key by opening a pull request.
    if kind is None or not (path := os.environ.get("GITHUB_EVENT_PATH")):
        raise UsageError("The action runs only on `pull_request` or `issue_comment`", remedy=remedy)
    try:
        return kind.model_validate_json(Path(path).read_bytes())
    except ValidationError:
        raise UsageError("The event is not in GitHub's documented form", remedy=remedy) from None


async def _admit_comment(event: _Comment) -> Admitted | Declined:
    is_command = event.body.split()[:1] == [COMMAND] and event.action == "created"
    if not is_command or event.pull is None or event.sender.endswith("[bot]"):
        return Declined(f"This is no person's `{COMMAND}` on a pull request.", was_due=False)
    site = Site.configured()
    async with connect(site, site.find_token(), patience=_PATIENCE_SECONDS) as client:
        api = PullApi(client, event.repository, event.number)
        if not await may_write(api, event.sender):
            return Declined(f"The commenter has no write access. {_ASK}", was_due=False)
        head = (await api.read()).head
    if head.repo and head.repo.full_name == event.repository:
        return Admitted(event.number)
    # The event names no commit, and a commit's own date is whatever its author likes.
    if not (head.repo and head.repo.pushed_at and head.repo.pushed_at < event.created_at):
        raise pushed_since_the_comment()
    return Admitted(event.number, fork_head=head.sha)


def pushed_since_the_comment() -> UsageError:
    return UsageError(
        "The fork has been pushed to since the comment, or has been deleted",
        remedy=f"Look at its new commits, and comment `{COMMAND}` again",
    )
