"""What one daemon works with, checked before it touches any task."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import anyio

from quorum.core.errors import UsageError
from quorum.core.paths import make_private
from quorum.core.settings import Settings
from quorum.core.text import inert, one_line
from quorum.git.branches import Branches
from quorum.git.client import Git
from quorum.pipeline.queue_dir import Yard
from quorum.pipeline.targets import Forge
from quorum.pipeline.targets.github import GitHubForge
from quorum.pipeline.targets.local import LocalForge
from quorum.pipeline.task import Task, storable
from quorum.pipeline.workers import WORKERS
from quorum.pipeline.worktrees import Trees
from quorum.sandbox.policy import real
from quorum.seats import roster
from quorum.seats.model import Seat

_FORGE_TOKENS = re.compile(r"(GH|GITHUB)_(ENTERPRISE_)?TOKEN")
# The first with `merge-tree --write-tree`.
_OLDEST_GIT = (2, 38)


@dataclass(frozen=True)
class Orders:
    """The options of `quorum serve`."""

    repo: str | None
    base: str | None
    worktree_base: Path | None
    cap: int
    worker: str | None
    agents: tuple[str, ...]
    check: str | None
    timeout: float
    poll: float
    until_idle: bool
    self_update_drain: bool


@dataclass(frozen=True)
class Shop:
    orders: Orders
    settings: Settings
    yard: Yard
    floor: Path
    """Holds one folder for each task in hand."""
    trees: Trees
    forge: Forge
    worker: Seat | None
    panel: list[Seat]
    merging: anyio.Lock

    @property
    def about(self) -> str:
        worker = self.worker
        authors = {worker.name: worker.adapter} if worker else {}
        # Masked first, since a token that is cut short is no longer recognised.
        check = one_line(storable(self.orders.check or ""), 40)
        facts = [
            f"worker {worker.name}, {self.orders.cap} at once" if worker else "no worker",
            f"council {', '.join(self.reviewers(authors))}",
            f"check `{check}`" if check else "no check",
            f"into {self.forge.base}" + (f" of {self.orders.repo}" if self.orders.repo else ""),
        ]
        return storable(" · ".join(facts))

    @property
    def hidden(self) -> tuple[Path, ...]:
        """Named, in case they lie inside something that a worker may read."""
        return self.floor, Path(self.yard.project)

    def folder(self, task: Task) -> Path:
        return self.floor / f"task-{task.id}"

    def reviewers(self, authors: Mapping[str, str]) -> list[str]:
        """No author reviews, and nor does another seat on an author's vendor CLI."""
        vendors = set(authors.values()) - {"command"}
        names = [s.name for s in self.panel if s.name not in authors and s.adapter not in vendors]
        if not names:
            raise UsageError(
                f"No seat is left to review what {' and '.join(authors) or 'others'} wrote",
                remedy="Add a seat of another vendor to models.toml, or name one with `--agent`",
                code="no_seats",
            )
        return names


def set_up(yard: Yard, orders: Orders, settings: Settings) -> Shop:
    if settings.local_only:
        raise UsageError(
            "`local_only` is set, and a worker or a pull request would leave this machine",
            remedy="Turn it off in models.toml",
            code="local_only",
        )
    git = Git(yard.root)
    if tuple(map(int, re.findall("[0-9]+", git.text("version"))[:2])) < _OLDEST_GIT:
        raise UsageError("This git cannot merge without a checkout", remedy="Install 2.38 or later")
    floor = _floor(yard, orders.worktree_base)
    trees = Trees(git, floor / "scratch")
    base = orders.base or Branches(git, git.settings()).default()
    if git.attempt("check-ref-format", f"refs/heads/{base}").returncode:
        raise UsageError(f"{one_line(base)!r} is not a branch's name", remedy="Correct `--base`")
    forge = GitHubForge.reach(git, orders.repo, base) if orders.repo else LocalForge(trees, base)
    worker, panel = _worker(orders, settings), roster.choose(settings, agents=orders.agents)
    if not panel.seats:
        raise roster.no_seats(panel)
    return Shop(orders, settings, yard, floor, trees, forge, worker, panel.seats, anyio.Lock())


def _floor(yard: Yard, chosen: Path | None) -> Path:
    floor = real(chosen) / f"quorum-{yard.folder.name}" if chosen else yard.folder / "tasks"
    if os.pathsep in str(floor) or inert(str(floor)) != str(floor):
        raise UsageError(
            f"The worktrees cannot lie in {inert(str(floor))}, which has an unusual character",
            remedy="Name a plainer folder with `--worktree-base`",
        )
    nearest = next(filter(os.path.lexists, (floor, *floor.parents)))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UsageError(
            f"The worktrees cannot lie in {nearest}, which is no folder that you can write to",
            remedy="Name another with `--worktree-base`",
        )
    return floor


def prepare_floor(shop: Shop) -> None:
    # It may lie inside the checkout, which must still count as clean.
    (make_private(shop.floor) / ".gitignore").write_text("*\n")
    make_private(shop.trees.scratch)


def _worker(orders: Orders, settings: Settings) -> Seat | None:
    found = roster.choose(settings, agents=[orders.worker] if orders.worker else [])
    if orders.worker:
        (seat,) = found.seats
    else:
        # A `command` seat may be written only to review, so it works only when it is named.
        usable = [s for s in found.seats if s.name not in found.unusable]
        able = [s for adapter in ("claude", "codex") for s in usable if s.adapter == adapter]
        if not able and orders.repo:
            return None
        if not able:
            raise no_worker()
        seat = able[0]
    if seat.adapter not in WORKERS:
        raise UsageError(
            f"{seat.name} cannot be a worker, since its adapter is `{seat.adapter}`",
            remedy=f"Name a seat whose adapter is one of: {', '.join(WORKERS)}",
        )
    if problem := found.unusable.get(seat.name):
        cause = f"The worker {seat.name} cannot be used. {problem.cause}"
        raise UsageError(cause, remedy=problem.remedy, code=problem.code)
    if token := next(filter(_FORGE_TOKENS.fullmatch, (*seat.env, seat.api_key_env or "")), None):
        raise UsageError(
            f"The seat {seat.name} is given {token}, and a worker may hold no forge token",
            remedy="Take it out of that seat's entry in models.toml",
        )
    return seat


def no_worker() -> UsageError:
    return UsageError(
        "There is no worker",
        remedy="Install and log in to `claude` or `codex`, or name a seat with `--worker`",
        code="no_worker",
    )
