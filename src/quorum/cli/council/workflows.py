"""The five commands that start a council. They differ only in their subject."""

import sys
from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from quorum.cli.council.exit_code import AllowIncomplete, FailOn, exit_rule
from quorum.cli.council.flags import Background, Profile, option_parameters
from quorum.cli.output import (
    AsJson,
    Cwd,
    Format,
    Full,
    OutputFile,
    Quiet,
    destination,
    project_folder,
    say,
)
from quorum.core.errors import UsageError
from quorum.core.text import json_text
from quorum.core.text.decoding import decode_document
from quorum.council.options import MAX_TEXT_BYTES


def _command(workflow: str, purpose: str, metavar: str, subject_help: str) -> Callable[..., None]:
    def command(
        subject: Annotated[str | None, typer.Argument(metavar=metavar, help=subject_help)] = None,
        *,
        cwd: Cwd = Path(),
        profile: Profile = None,
        background: Background = False,
        dry_run: Annotated[
            bool, typer.Option("--dry-run", help="Show what would go to whom, and send nothing.")
        ] = False,
        show_prompt: Annotated[
            bool, typer.Option("--show-prompt", help="Make a dry run that prints the prompts too.")
        ] = False,
        fail_on: FailOn = None,
        allow_incomplete: AllowIncomplete = False,
        quiet: Quiet = False,
        full: Full = False,
        as_json: AsJson = False,
        format_name: Format = None,
        output: OutputFile = None,
        **given: Any,
    ) -> None:
        from quorum.cli.council.foreground import carry_out, check_background
        from quorum.core.settings import load_settings
        from quorum.council import service
        from quorum.plans.local.guidance import guidance
        from quorum.publish.recovery import recover
        from quorum.report import preview

        target = destination(as_json, format_name, output, quiet, full=full)
        rule, settings = exit_rule(fail_on, allow_incomplete), load_settings()
        if background:
            check_background(target, rule)
        if subject == "-":
            given["plan_text" if workflow == "validate" else "subject"] = _read_stdin(workflow)
        else:
            given["subject"] = subject
        options = service.choose_options(
            settings,
            profile=profile,
            workflow=workflow,
            cwd=project_folder(cwd),
            **given,
        )
        if not (dry_run or show_prompt):
            opened = service.start(options, settings, guidance, recover=recover)
            raise typer.Exit(carry_out(opened, target, rule, background=background))
        planned = preview.describe(service.preview(options, settings, guidance), show_prompt)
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


def _read_stdin(workflow: str) -> str:
    if sys.stdin and sys.stdin.isatty():
        say("Type the text, and end it with Ctrl-D.")
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1) if sys.stdin else b""
    if len(data) > MAX_TEXT_BYTES:
        raise UsageError("The input is over the limit of 1 MB", remedy="Send a shorter text")
    text = decode_document(data).strip()
    if not text:
        raise UsageError("`-` reads the input, which is empty", remedy="Pipe the text in")
    if "\0" in text:
        raise UsageError("The input is not plain text", remedy="Send it in UTF-8")
    if workflow == "review" and "\n" in text:
        raise UsageError(
            "A review takes the name of a target, not a diff",
            remedy="Name it instead, as in `working`, `staged` or `A..B`",
        )
    return text


COMMANDS = {
    "q-review": _command(
        "review",
        "Have a change reviewed.",
        "TARGET",
        "working, staged, A..B, A...B, a branch, a commit, pr:123, a pull request's URL, or all. "
        "Default: this branch with its uncommitted work.",
    ),
    "q-plan": _command(
        "plan", "Get a plan from each seat, and compare them.", "TASK", "The task, or - for stdin."
    ),
    "q-validate": _command(
        "validate",
        "Have a plan checked against the code.",
        "PLAN",
        "The plan's relative path, or - for stdin.",
    ),
    "q-assess": _command(
        "assess",
        "Get each seat's position on a question.",
        "QUESTION",
        "The question, or - for stdin.",
    ),
    "q-brainstorm": _command(
        "brainstorm", "Collect divergent ideas.", "TOPIC", "The topic, or - for stdin."
    ),
}
