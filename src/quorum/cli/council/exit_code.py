"""Turns a run's result into an exit code. Its flags never change the verdict."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from quorum.core.errors import UsageError, suggest
from quorum.council.workflows import WORKFLOWS

if TYPE_CHECKING:
    from quorum.council.view.result import Result, ShownRow

CHANGES_REQUESTED = 1
INCOMPLETE = 4
INTERRUPTED = 130
# Each level fails on the ones after it too, and no row is as serious as `never`.
_LEVELS = ("low", "medium", "high", "critical", "never")

FailOn = Annotated[
    str | None,
    typer.Option(
        metavar="SEVERITY|never", help="Exit 1 for an open row this serious. Default: high."
    ),
]
AllowIncomplete = Annotated[
    bool, typer.Option("--allow-incomplete", help="Do not exit 4 for missing seats or unread code.")
]


@dataclass(frozen=True)
class ExitRule:
    fail_on: str | None = None
    allow_incomplete: bool = False

    def code_for(self, result: "Result") -> int:
        # A withheld verdict must neither show in the exit code nor pass for an approval.
        if result.gate == "closed":
            return INCOMPLETE
        if result.verdict == "incomplete" and not self.allow_incomplete:
            return INCOMPLETE
        if WORKFLOWS[result.workflow].judges and any(map(self._fails, result.rows)):
            return CHANGES_REQUESTED
        # Blockers outrank unread code in the verdict, so letting them pass must not hide it.
        if result.verdict == "request-changes" and result.reasons and not self.allow_incomplete:
            return INCOMPLETE
        return 0

    def _fails(self, row: "ShownRow") -> bool:
        if self.fail_on is None:
            return row.blocks
        is_open = row.counts and not row.refuted
        return is_open and _LEVELS.index(row.severity) >= _LEVELS.index(self.fail_on)


def exit_rule(fail_on: str | None, allow_incomplete: bool) -> ExitRule:
    level = None if fail_on is None else fail_on.strip().lower()
    if level is not None and level not in _LEVELS:
        raise UsageError(f"`--fail-on` cannot be {fail_on!r}", remedy=suggest(level, _LEVELS))
    return ExitRule(level, allow_incomplete)
