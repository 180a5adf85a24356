"""`quorum fix`: patches for a review's rows, tested, and printed or applied."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quorum.cli.council.exit_code import CHANGES_REQUESTED, INCOMPLETE, INTERRUPTED
from quorum.cli.output import AsJson, RunId, print_bytes, print_json, say
from quorum.core.errors import UsageError
from quorum.core.text import inert

if TYPE_CHECKING:
    from rich.console import Console

    from quorum.council.fixes.diff import Changes
    from quorum.council.patch_model import Patch
    from quorum.council.service import FixCalls
    from quorum.council.view.result import Result

_OUTPUT_LINES = 10
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def fix(
    run: RunId,
    row: Annotated[
        list[str] | None,
        typer.Argument(metavar="ROW", help="Such as F1 F3. Default: the rows that block."),
    ] = None,
    apply: Annotated[
        bool, typer.Option("--apply", help="Write the patches to your files, all or nothing.")
    ] = False,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="A new cost cap. Default: the run's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Get a patch for each blocking row, tested with the row's proof."""
    import anyio
    from rich.console import Console

    from quorum.council import service

    run_id = service.find_run(run)
    result = service.view(run_id)
    rows = service.rows_to_fix(result, " ".join(row or []).replace(",", " ").split())
    if apply and run.strip().lower() == "last":
        _refuse_another_worktree(result)
    asked = anyio.run(_ask_until_signal, run_id, rows, max_cost)
    service.sweep()
    if asked is None:
        say("Stopped. The patches that had arrived are kept.")
        raise typer.Exit(INTERRUPTED)
    result = service.view(run_id)
    result.patches = [patch for patch in result.patches if patch.row in rows]
    changes, left_out = service.gather(run_id, result.patches)
    if as_json:
        print_json(result.model_dump(mode="json"))
    elif sys.stdout.isatty():
        show_diff(changes, Console())
    else:
        print_bytes(changes.as_bytes())
    if not rows:
        say(f"No row of run {run_id} both blocks and can be patched. Name a row to get its patch.")
        return
    describe(rows, result.patches, asked, left_out)
    if asked.unanswered:
        say("Nothing was written. The same command asks again for what is missing.")
        raise typer.Exit(INCOMPLETE)
    if apply and result.patches:
        names = ", ".join(service.apply_patches(run_id, result.project, result.patches))
        say(
            f"Changed {names} in {result.project}."
            if names
            else "The patches are in place already."
        )
        say("Nothing is committed. Next: review again, which closes the rows that are fixed.")
        return
    if changes.files:
        usable = [patch.row for patch in result.patches if patch.row not in left_out]
        say(f"Next: quorum fix {' '.join([run_id, *(usable if row or left_out else [])])} --apply")
    if left_out or not changes.files:
        raise typer.Exit(CHANGES_REQUESTED)


def _refuse_another_worktree(result: "Result") -> None:
    """`last` falls back on the repository's other worktrees, where somebody else may be at work."""
    from quorum.git.project import find_project

    if (here := find_project(Path())).is_git and here.root != result.project:
        raise UsageError(
            f"The last run reviewed {result.project}, which is not this worktree",
            remedy=f"Review this one, or give the id {result.run_id} to change that one",
        )


async def _ask_until_signal(run_id: str, rows: list[str], cap: float | None) -> "FixCalls | None":
    from quorum.core.settings import load_settings
    from quorum.core.system.signals import until_signal
    from quorum.council import service

    def watch(update: service.Update) -> None:
        if update.state == "working" and update.text == "thinking":
            say(f"Asking {update.seat} for patches.")

    async with until_signal():
        return await service.make_patches(run_id, rows, load_settings(), max_cost=cap, watch=watch)
    return None


def show_diff(changes: "Changes", console: "Console") -> None:
    from rich.text import Text

    for line in inert(changes.as_text()).split("\n")[:-1]:
        console.print(Text(line, _DIFF_COLOURS.get(line[:1], "")), soft_wrap=True)


def describe(
    rows: list[str], patches: "list[Patch]", asked: "FixCalls", left_out: dict[str, str]
) -> None:
    from quorum.report import wording

    by_row = {patch.row: patch for patch in patches}
    for row in rows:
        if patch := by_row.get(row):
            say(f"{row} {patch.status}: {patch.reason}")
            for line in patch.output.splitlines()[-_OUTPUT_LINES:]:
                say(f"│ {line}")
            if left_out.get(row, patch.reason) != patch.reason:
                say(f"{row} is left out. {left_out[row]}")
        if row in asked.unanswered:
            say(f"{row} got no answer. {asked.unanswered[row]}")
        elif not patch:
            say(f"{row} has no patch: the seat offered none.")
    if asked.usage and asked.usage.input_tokens:
        say(f"The patches took {wording.consumption(asked.usage)}.")
