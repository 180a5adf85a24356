"""Collects what a daemon works with, and checks it before any task is touched."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import anyio
from pydantic import TypeAdapter, ValidationError

from quorum.core.errors import UsageError
from quorum.core.masking import safe_text
from quorum.core.serve_options import ServeOptions
from quorum.core.settings import Settings
from quorum.core.system.paths import make_private
from quorum.core.text import inert, one_line
from quorum.council import service
from quorum.git.branches import Branches
from quorum.git.client import Git
from quorum.pipeline.queue_dir import QueueDir
from quorum.pipeline.spending import dollars
from quorum.pipeline.targets import MergeTarget
from quorum.pipeline.targets.github import GitHubTarget
from quorum.pipeline.targets.local import LocalTarget
from quorum.pipeline.task import Task
from quorum.pipeline.workers import WORKERS
from quorum.pipeline.worktrees import Worktrees
from quorum.sandbox.policy import real
from quorum.seats import roster
from quorum.seats.model import Seat
from quorum.seats.registry import adapter_for

_GITHUB_TOKENS = re.compile(r"(GH|GITHUB)_(ENTERPRISE_)?TOKEN")
# This is the first git that has `merge-tree --write-tree`.
_OLDEST_GIT = (2, 38)


@dataclass(frozen=True)
class DaemonContext:
    options: ServeOptions
    settings: Settings
    queue_dir: QueueDir
    worktrees_dir: Path
    """This holds one folder for each unfinished task."""
    worktrees: Worktrees
    target: MergeTarget
    worker: Seat | None
    review_seats: list[Seat]
    merging: anyio.Lock
    drops_checks: bool
    """`--no-check` frees the unfinished tasks from the checks that they were held to."""

    @property
    def about(self) -> str:
        worker = self.worker
        authors = {worker.name: worker.adapter} if worker else {}
        # Masked first, since a token that is cut short is no longer recognised.
        check = one_line(safe_text(self.options.check or ""), 40)
        facts = [
            f"worker {worker.name}, {self.options.cap} at once" if worker else "no worker",
            f"council {', '.join(self.reviewers(authors))}",
            f"check `{check}`" if check else "no check",
            f"into {self.target.base}" + (f" of {self.options.repo}" if self.options.repo else ""),
        ]
        facts += ["checks have the network"] if self.options.check_network else []
        facts += ["proofs"] if self.options.prove else []
        facts += ["merges need approval"] if self.options.approve_merges else []
        caps = {"a task": self.options.task_cap, "in all": self.options.max_total_cost}
        facts += [f"up to {dollars(cap)} {of}" for of, cap in caps.items() if cap is not None]
        return safe_text(" · ".join(facts))

    @property
    def hidden(self) -> tuple[Path, ...]:
        """Return the folders to hide, in case they lie inside one that a worker may read."""
        return self.worktrees_dir, Path(self.queue_dir.project)

    def folder(self, task: Task) -> Path:
        return self.worktrees_dir / f"task-{task.id}"

    def reviewers(self, authors: Mapping[str, str]) -> list[str]:
        """Return the reviewers, leaving out each author and every seat on an author's CLI."""
        names = [
            seat.name
            for seat in self.review_seats
            if seat.name not in authors
            and not (seat.adapter in authors.values() and adapter_for(seat).is_vendor)
        ]
        if not names:
            raise UsageError(
                f"No seat is left to review what {' and '.join(authors) or 'others'} wrote",
                remedy="Add a seat of another vendor to models.toml, or name one with `--agent`",
                code="no_seats",
            )
        return names


def set_up(
    queue_dir: QueueDir, settings: Settings, flags: Mapping[str, object], *, no_check: bool
) -> DaemonContext:
    options = _with_flags(settings.for_project(queue_dir.as_project).serve, flags)
    if no_check:
        if flags.get("check"):
            raise UsageError("--check and --no-check disagree", remedy="Give one of them")
        options = replace(options, check=None)
    if settings.local_only:
        raise UsageError(
            "`local_only` is set, and a worker or a pull request would leave this machine",
            remedy="Turn it off in models.toml",
            code="local_only",
        )
    service.check_saved(settings)
    git = Git(queue_dir.root)
    if tuple(map(int, re.findall("[0-9]+", git.text("version"))[:2])) < _OLDEST_GIT:
        raise UsageError("This git cannot merge without a checkout", remedy="Install 2.38 or later")
    worktrees_dir = _worktrees_dir(queue_dir, options.worktree_base)
    worktrees = Worktrees(git, worktrees_dir / "scratch")
    base = options.base or Branches(git, git.settings()).default()
    if git.attempt("check-ref-format", f"refs/heads/{base}").returncode:
        raise UsageError(f"{one_line(base)!r} is not a branch's name", remedy="Correct `--base`")
    target = (
        GitHubTarget.reach(git, options.repo, base)
        if options.repo
        else LocalTarget(worktrees, base)
    )
    worker = _worker(options, settings)
    reviewers = roster.choose(
        settings, agents=options.agents, worker=worker.name if worker else None
    )
    if not reviewers.seats:
        raise roster.no_seats(reviewers)
    return DaemonContext(
        options,
        settings,
        queue_dir,
        worktrees_dir,
        worktrees,
        target,
        worker,
        reviewers.seats,
        anyio.Lock(),
        no_check,
    )


def _with_flags(saved: ServeOptions, flags: Mapping[str, object]) -> ServeOptions:
    """Put each flag that was given in the place of the saved option."""
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    try:
        return TypeAdapter(ServeOptions).validate_python(vars(saved) | given)
    except ValidationError as error:
        first = error.errors()[0]
        flag = str(first["loc"][0]).replace("_", "-")
        raise UsageError(
            f"--{flag} has a bad value: {first['msg']}", remedy="See `quorum serve -h`"
        ) from None


def _worktrees_dir(queue_dir: QueueDir, chosen: Path | None) -> Path:
    worktrees_dir = (
        real(chosen) / f"quorum-{queue_dir.folder.name}" if chosen else queue_dir.folder / "tasks"
    )
    if os.pathsep in str(worktrees_dir) or inert(str(worktrees_dir)) != str(worktrees_dir):
        raise UsageError(
            f"The worktrees cannot lie in {inert(str(worktrees_dir))}, which has an unusual "
            "character",
            remedy="Name a plainer folder with `--worktree-base`",
        )
    nearest = next(filter(os.path.lexists, (worktrees_dir, *worktrees_dir.parents)))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UsageError(
            f"The worktrees cannot lie in {nearest}, which is not a folder that you can write to",
            remedy="Name another with `--worktree-base`",
        )
    return worktrees_dir


def prepare_worktrees_dir(context: DaemonContext) -> None:
    # It may lie inside the checkout, which must still count as clean.
    (make_private(context.worktrees_dir) / ".gitignore").write_text("*\n")
    make_private(context.worktrees.scratch)


def _worker(options: ServeOptions, settings: Settings) -> Seat | None:
    found = roster.choose(settings, agents=[options.worker] if options.worker else [])
    if options.worker:
        (seat,) = found.seats
    else:
        # A `command` seat may be written only to review, so it works only when it is named.
        usable = [s for s in found.seats if s.name not in found.unusable]
        able = [seat for seat in usable if adapter_for(seat).default_worker_rank]
        if not able and options.repo:
            return None
        if not able:
            raise no_worker()
        seat = min(able, key=lambda each: adapter_for(each).default_worker_rank or 0)
    if seat.adapter not in WORKERS:
        raise UsageError(
            f"{seat.name} cannot be a worker, since its adapter is `{seat.adapter}`",
            remedy=f"Name a seat whose adapter is one of: {', '.join(WORKERS)}",
        )
    if problem := found.unusable.get(seat.name):
        cause = f"The worker {seat.name} cannot be used. {problem.cause}"
        raise UsageError(cause, remedy=problem.remedy, code=problem.code)
    if token := next(filter(_GITHUB_TOKENS.fullmatch, (*seat.env, seat.api_key_env or "")), None):
        raise UsageError(
            f"The seat {seat.name} is given {token}, and a worker must not have a GitHub token",
            remedy="Take it out of that seat's entry in models.toml",
        )
    return seat


def no_worker() -> UsageError:
    return UsageError(
        "There is no worker",
        remedy="Install and log in to `claude` or `codex`, or name a seat with `--worker`",
        code="no_worker",
    )
