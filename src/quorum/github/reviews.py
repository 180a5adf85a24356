"""Reads what people with write access have decided about a pull request."""

from dataclasses import dataclass
from urllib.parse import quote

from pydantic import BaseModel

from quorum.github.client import GitHubError
from quorum.github.pulls import Account, PullApi

# A review that only comments changes no earlier decision, as on GitHub itself.
_DECISIONS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_FORBIDDEN, _NOT_FOUND = 403, 404


@dataclass(frozen=True)
class ChangeRequest:
    id: int
    login: str
    text: str
    """This is the review's body, followed by its inline comments."""


@dataclass(frozen=True)
class PeoplesReviews:
    requests: tuple[ChangeRequest, ...] = ()
    """These requests for changes still stand."""
    is_review_required: bool = False


class _Review(BaseModel):
    id: int = 0
    state: str = "COMMENTED"
    body: str | None = None
    user: Account | None = None
    author_association: str = "NONE"


class _Comment(BaseModel):
    pull_request_review_id: int | None = None
    path: str = ""
    line: int | None = None
    body: str = ""


class _Permission(BaseModel):
    permission: str


class _Mergeable(BaseModel):
    mergeable_state: str | None = None


async def read_reviews(api: PullApi) -> PeoplesReviews:
    latest = {
        review.user.login: review
        for review in await api.github.listing(f"{api.path}/reviews", _Review)
        if review.user and review.state in _DECISIONS
    }
    standing = {
        login: review
        for login, review in latest.items()
        if review.state != "DISMISSED" and await _is_insider(api, login, review)
    }
    if against := {login: r for login, r in standing.items() if r.state == "CHANGES_REQUESTED"}:
        comments = await api.github.listing(f"{api.path}/comments", _Comment)
        return PeoplesReviews(
            tuple(ChangeRequest(r.id, login, _words(r, comments)) for login, r in against.items())
        )
    # An administrator's token may merge past a required review, so a refusal is not waited for.
    state = (await api.github.call("GET", api.path, _Mergeable)).mergeable_state
    return PeoplesReviews(is_review_required=state == "blocked")


async def may_write(api: PullApi, login: str) -> bool:
    path = f"/repos/{api.repository}/collaborators/{quote(login, safe='')}/permission"
    return (await api.github.call("GET", path, _Permission)).permission in ("admin", "write")


async def _is_insider(api: PullApi, login: str, review: _Review) -> bool:
    try:
        return await may_write(api, login)
    except GitHubError as error:
        if error.status not in (_FORBIDDEN, _NOT_FOUND):
            raise
    # The token may not ask, or the server has no such call.
    return review.author_association in _INSIDERS


def _words(review: _Review, comments: list[_Comment]) -> str:
    inline = [
        f"{each.path}{f':{each.line}' if each.line else ''}: {each.body}"
        for each in comments
        if each.pull_request_review_id == review.id
    ]
    return "\n\n".join(filter(None, [review.body, *inline])) or "I request changes."
