"""The options of `quorum serve`, declared once. Its flags and its saved table are made from them.

`quorum --help` imports this module, so the module does not load pydantic.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

DEFAULT_MAX_COST = 25
DEFAULT_MAX_REWORK = 7


def _option(default: Any, flag: str, help_text: str, **limits: float) -> Any:
    """Declare an option. A space in `flag` is followed by the placeholder for its value."""
    # pydantic reads limits such as `ge` from a field's metadata.
    return field(default=default, metadata={"flag": flag, "help": help_text, **limits})


@dataclass(frozen=True)
class ServeOptions:
    __pydantic_config__: ClassVar[dict[str, object]] = {
        "extra": "forbid",
        "allow_inf_nan": False,
        "str_strip_whitespace": True,
    }

    repo: str | None = _option(None, "--repo OWNER/NAME", "Use pull requests on GitHub.")
    base: str | None = _option(None, "--base BRANCH", "Merge into this, not the default branch.")
    worktree_base: Path | None = _option(  # noqa: RUF009 - the call returns a field
        None, "--worktree-base DIR", "Keep the worktrees here."
    )
    cap: int = _option(4, "--cap N", "Run this many tasks at once.", ge=1, le=64)
    worker: str | None = _option(
        None, "--worker SEAT", "This seat does the work. Default: claude, or else codex."
    )
    agents: tuple[str, ...] = _option(
        (), "--agent SEAT", "This seat reviews. Default: all the others."
    )
    check: str | None = _option(
        None, "--check CMD", "This must pass on each commit, in a sandbox with no network."
    )
    check_network: bool | None = _option(
        None,
        "--check-network/--no-check-network",
        "Give the check the network, and withhold secrets from it.",
    )
    """None means no network for a new check, and no change for one that a task is held to."""
    prove: bool | None = _option(
        None, "--prove/--no-prove", "Have findings proved, and give the worker those."
    )
    """None leaves the choice to the saved options of a review."""
    timeout: float = _option(3600, "--timeout SECONDS", "Limit each turn or check.", gt=0)
    poll: float = _option(5, "--poll SECONDS", "Ask GitHub this often.", gt=0)
    approve_merges: bool = _option(
        False, "--approve-merges/--no-approve-merges", "Merge only after `task-approve`."
    )
    max_cost: float | None = _option(
        None,
        "--max-cost USD",
        f"Park a task that has cost this much. Default: {DEFAULT_MAX_COST}.",
        ge=0,
    )
    """None stands for the default, which never resumes a task that a lower cap has parked."""
    max_total_cost: float | None = _option(
        None, "--max-total-cost USD", "Stop once all tasks so far have cost this much.", ge=0
    )
    max_rework: int | None = _option(
        None,
        "--max-rework N",
        f"Allow this many rounds of rework. Default: {DEFAULT_MAX_REWORK}.",
        ge=0,
    )
    """None leaves each task the number that it was last given."""
    notify: str | None = _option(
        None, "--notify CMD", "This gets JSON when a task needs a person or is done."
    )
    until_idle: bool = _option(
        False, "--until-idle/--no-until-idle", "Exit when every task needs a person."
    )
    self_update_drain: bool = _option(
        False,
        "--self-update-drain/--no-self-update-drain",
        "Finish and exit 75 once the base moves.",
    )

    @property
    def task_cap(self) -> float:
        return DEFAULT_MAX_COST if self.max_cost is None else self.max_cost
