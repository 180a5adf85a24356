"""The five commands that start a council. They differ only in their subject."""

from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from quorum.cli.council.flags import option_parameters
from quorum.cli.output import AsJson, Cwd, Format, OutputFile, destination, project_folder
from quorum.core.text import json_text
from quorum.council.options import check_options


def _command(workflow: str, purpose: str, metavar: str, subject_help: str) -> Callable[..., None]:
    def command(
        subject: Annotated[str | None, typer.Argument(metavar=metavar, help=subject_help)] = None,
        *,
        cwd: Cwd = Path(),
        dry_run: Annotated[
            bool, typer.Option("--dry-run", help="Show what would go to whom, and send nothing.")
        ] = False,
        as_json: AsJson = False,
        format_name: Format = None,
        output: OutputFile = None,
        **given: Any,
    ) -> None:
        from quorum.cli.council.foreground import run_in_foreground
        from quorum.core.settings import load_settings
        from quorum.council import service
        from quorum.plans.local.guidance import guidance
        from quorum.report import preview

        target = destination(as_json, format_name, output)
        options = check_options(
            workflow=workflow, cwd=project_folder(cwd), subject=subject, **given
        )
        if not dry_run:
            opened = service.start(options, load_settings(), guidance)
            raise typer.Exit(run_in_foreground(opened, target))
        planned = preview.describe(service.preview(options, load_settings(), guidance))
        if target.format == "json":
            target.write(json_text(planned.model_dump(mode="json")))
        else:
            target.write(preview.render(planned))

    # Typer reads the flags from the signature, so the run's options take the place of `**given`.
    subject, cwd, *others, _ = signature(command).parameters.values()
    parameters = [subject, cwd, *option_parameters(workflow), *others]
    command.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    command.__doc__ = purpose
    return command


COMMANDS = {
    "q-review": _command(
        "review",
        "Have a change reviewed.",
        "[TARGET]",
        "working, staged, A..B, A...B, a commit, pr:123, a pull request's URL, or all. "
        "Default: this branch with its uncommitted work.",
    ),
    "q-plan": _command("plan", "Get a plan from each seat, and compare them.", "TASK", "The task."),
    "q-validate": _command(
        "validate", "Have a plan checked against the code.", "PLAN", "The plan's relative path."
    ),
    "q-assess": _command(
        "assess", "Get each seat's position on a question.", "QUESTION", "The question."
    ),
    "q-brainstorm": _command("brainstorm", "Collect divergent ideas.", "TOPIC", "The topic."),
}
