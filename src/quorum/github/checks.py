"""Reads a commit's checks from both of GitHub's APIs for them."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from quorum.github.client import GitHub, GitHubError

CheckOutcome = Literal["pending", "passed", "failed"]

# Any other conclusion counts as a failure, including an unknown one.
_PASSES = ("success", "neutral", "skipped")
_STATES: dict[str, CheckOutcome] = {"success": "passed", "pending": "pending"}
_FORBIDDEN, _NOT_FOUND = 403, 404
_ANOTHER_TOKEN = (
    "Use a token that can read checks, such as the one from `gh auth login`. "
    "A fine-grained personal token cannot"
)


@dataclass(frozen=True)
class CommitCheck:
    name: str
    outcome: CheckOutcome
    detail: str


class _Output(BaseModel):
    title: str | None = None
    summary: str | None = None


class _Run(BaseModel):
    name: str
    status: str
    conclusion: str | None = None
    output: _Output | None = None

    def as_check(self) -> CommitCheck:
        ended: CheckOutcome = "passed" if self.conclusion in _PASSES else "failed"
        output = self.output or _Output()
        detail = "\n".join(filter(None, (self.conclusion, output.title, output.summary)))
        return CommitCheck(self.name, ended if self.status == "completed" else "pending", detail)


class _Runs(BaseModel):
    check_runs: list[_Run]


class _Status(BaseModel):
    context: str
    state: str
    description: str | None = None

    def as_check(self) -> CommitCheck:
        return CommitCheck(self.context, _STATES.get(self.state, "failed"), self.description or "")


class _Statuses(BaseModel):
    statuses: list[_Status]


async def read_checks(github: GitHub, repository: str, commit: str) -> list[CommitCheck]:
    path = f"/repos/{repository}/commits/{commit}"
    try:
        runs = github.pages(f"{path}/check-runs", _Runs)
        checks = [run.as_check() async for page in runs for run in page.check_runs]
    except GitHubError as error:
        if error.status != _FORBIDDEN:
            raise
        raise GitHubError(error.cause, remedy=_ANOTHER_TOKEN, status=error.status) from None
    try:
        statuses = github.pages(f"{path}/status", _Statuses)
        checks += [status.as_check() async for page in statuses for status in page.statuses]
    except GitHubError as error:
        # The commit was just found, so it is this API that the server lacks.
        if error.status != _NOT_FOUND:
            raise
    return checks
