"""Reads a commit's checks from GitHub: check runs, commit statuses and workflows."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from quorum.github.client import GitHub, GitHubError

CheckOutcome = Literal["pending", "passed", "failed", "unapproved"]

# Any other conclusion counts as a failure, including an unknown one.
_PASSES = ("success", "neutral", "skipped")
_STATES: dict[str, CheckOutcome] = {"success": "passed", "pending": "pending"}
_FORBIDDEN, _NOT_FOUND = 403, 404
_ANOTHER_TOKEN = (
    "Use a token that can read checks and actions, such as the one from `gh auth login`. "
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


class _Identified(BaseModel):
    id: int = 0


class _Run(_Identified):
    name: str
    started_at: str | None = None
    app: _Identified | None = None
    check_suite: _Identified | None = None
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


class _WorkflowRun(_Identified):
    name: str | None = None
    workflow_id: int = 0
    check_suite_id: int | None = None
    status: str | None = None
    conclusion: str | None = None

    def as_check(self) -> CommitCheck | None:
        """Stand in for jobs that have not started, since those have no check runs yet."""
        if "action_required" in (self.status, self.conclusion):
            return CommitCheck(self.name or "A workflow", "unapproved", "")
        is_over = self.status == "completed"
        return None if is_over else CommitCheck(self.name or "A workflow", "pending", "")


class _WorkflowRuns(BaseModel):
    workflow_runs: list[_WorkflowRun]


async def read_checks(github: GitHub, repository: str, commit: str) -> list[CommitCheck]:
    path = f"/repos/{repository}/commits/{commit}"
    try:
        pages = github.pages(f"{path}/check-runs", _Runs)
        runs = [run async for page in pages for run in page.check_runs]
        workflows = await _workflow_runs(github, repository, commit)
    except GitHubError as error:
        if error.status != _FORBIDDEN:
            raise
        raise GitHubError(error.cause, remedy=_ANOTHER_TOKEN, status=error.status) from None
    latest = {each.workflow_id: each for each in sorted(workflows, key=lambda each: each.id)}
    checks = [run.as_check() for run in _newest(runs, workflows, latest)]
    checks += filter(None, (workflow.as_check() for workflow in latest.values()))
    try:
        statuses = github.pages(f"{path}/status", _Statuses)
        checks += [status.as_check() async for page in statuses for status in page.statuses]
    except GitHubError as error:
        # The commit was just found, so it is this API that the server lacks.
        if error.status != _NOT_FOUND:
            raise
    return checks


async def _workflow_runs(github: GitHub, repository: str, commit: str) -> list[_WorkflowRun]:
    pages = github.pages(f"/repos/{repository}/actions/runs", _WorkflowRuns, head_sha=commit)
    try:
        return [run async for page in pages for run in page.workflow_runs]
    except GitHubError as error:
        # An Enterprise Server may have no Actions.
        if error.status != _NOT_FOUND:
            raise
        return []


def _newest(
    runs: list[_Run], workflows: list[_WorkflowRun], latest: dict[int, _WorkflowRun]
) -> list[_Run]:
    """Keep the newest run of each check. Jobs of one name in two workflows are two checks."""
    by_suite = {workflow.check_suite_id: workflow for workflow in workflows}
    newest: dict[object, _Run] = {}
    for run in sorted(runs, key=lambda run: (run.id, run.started_at or "")):
        workflow = by_suite.get(run.check_suite.id) if run.check_suite else None
        # The run that cancelled this one may not have made the same job yet.
        if workflow and run.conclusion == "cancelled" and latest[workflow.workflow_id] != workflow:
            continue
        newest[run.app and run.app.id, workflow and workflow.workflow_id, run.name] = run
    return list(newest.values())
