"""Decides whether a host's edit may go ahead. `plugin/guard` calls it when plans are on."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from quorum.core.errors import QuorumError
from quorum.core.projects.project import Project
from quorum.plans.local.checkout import Checkout, repository
from quorum.plans.records import Plan
from quorum.plans.service import status

_PATCHED = re.compile(r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$")


class _Input(BaseModel):
    file_path: str = ""
    notebook_path: str = ""
    command: str = ""
    """Codex sends its patch in this field."""


class Edit(BaseModel):
    """The event that both hosts send before an editing tool runs."""

    session_id: str
    cwd: Path
    transcript_path: Path | None = None
    agent_id: str | None = None
    """Claude Code sets this inside a subagent."""
    tool_input: _Input


def guarded_projects(edit: Edit) -> list[Project]:
    """Return the repositories that the edit writes to. A host's own notes are in none."""
    given = edit.tool_input
    names = filter(None, [given.file_path, given.notebook_path, *_PATCHED.findall(given.command)])
    files = [Path(os.path.realpath(edit.cwd / name)) for name in names if "\0" not in name]
    folders = {next(filter(os.path.isdir, file.parents), file) for file in files}
    projects = []
    for folder in folders or {edit.cwd}:
        # No plan can be declared for a folder that is refused here.
        with suppress(QuorumError):
            projects.append(repository(folder))
    home = Path.home().resolve()
    return [p for p in dict.fromkeys(projects) if p.is_git and not home.is_relative_to(p.root)]


def objection(edit: Edit, project: Project) -> str | None:
    """Return why the edit must wait and what to do, or None. The board is read every time."""
    checkout = Checkout(project)
    checkout.follow_branches()
    plans = checkout.client.call(status.own_plans)
    own = next(filter(None, _candidates(edit, plans)), [])
    if not own:
        return (
            "Plans are on, and you have no open plan in this repository. Call the declare_intent "
            f"tool with cwd {project.root}, and edit once its verdict is proceed or "
            "proceed_with_context. If that tool is missing, ask the user to restart the host."
        )
    latest = max(own, key=lambda plan: (plan.worktree == checkout.worktree, plan.declared_at))
    told = checkout.client.call(status.look, latest.id)
    return None if told.may_proceed else told.next


def _candidates(edit: Edit, plans: list[Plan]) -> Iterator[list[Plan]]:
    """Yield the plans that may be the asking agent's, with the best evidence first."""
    owners = [(plan, *plan.session.partition(" ")[::2]) for plan in plans if plan.session]
    # Claude Code keeps its server across /clear and /resume, and shares it with subagents. The
    # transcript that holds the declaring call tells them apart.
    for transcript in _transcripts(edit) if any(call for *_, call in owners) else ():
        with suppress(OSError):
            text = transcript.read_bytes()
            yield [plan for plan, _, call in owners if call and f'"id":"{call}"'.encode() in text]
    yield [plan for plan, session, _ in owners if session == edit.session_id]


def _transcripts(edit: Edit) -> Iterator[Path]:
    if edit.transcript_path:
        if edit.agent_id:
            session = edit.transcript_path.parent / edit.transcript_path.stem
            yield session / "subagents" / f"agent-{edit.agent_id}.jsonl"
        yield edit.transcript_path
