"""The five commands that convene a council. They differ only in their subject."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from quorum.cli.output import AsJson, Cwd, Format, OutputFile, destination, project_folder
from quorum.core.text import json_text


def _amount(dollars: float | None) -> float | None:
    # Written so that NaN fails too: no cost would ever reach it.
    if dollars is not None and not dollars >= 0:
        raise typer.BadParameter("give an amount of 0 or more")
    return dollars


MaxCost = Annotated[
    float | None,
    typer.Option(metavar="USD", callback=_amount, help="Start no metered call past this cost."),
]


def _command(workflow: str, purpose: str, metavar: str, subject_help: str) -> Callable[..., None]:
    def command(
        subject: Annotated[str | None, typer.Argument(metavar=metavar, help=subject_help)] = None,
        cwd: Cwd = Path(),
        agent: Annotated[
            list[str] | None,
            typer.Option(metavar="SEAT", help="Ask only this seat, or openrouter/VENDOR/MODEL."),
        ] = None,
        model: Annotated[
            list[str] | None, typer.Option(metavar="SEAT=ID", help="Give a seat this model.")
        ] = None,
        role: Annotated[
            list[str] | None, typer.Option(metavar="STANCE:SEAT", help="Give a seat this stance.")
        ] = None,
        rounds: Annotated[
            int | None, typer.Option(metavar="1-4", help="1 skips the cross-examination.")
        ] = None,
        extended: Annotated[
            bool, typer.Option("--extended", help="Examine every row, for as long as disputed.")
        ] = False,
        mode: Annotated[
            str, typer.Option(metavar="revise|critique", help="Weigh each row, or try to break it.")
        ] = "revise",
        scope: Annotated[
            str | None, typer.Option(metavar="DOC", help="A file that says what is out of bounds.")
        ] = None,
        focus: Annotated[
            str | None, typer.Option(metavar="TEXT", help="What to look at hardest.")
        ] = None,
        base: Annotated[
            str | None,
            typer.Option(
                metavar="REF",
                help="Compare with this, not the default branch.",
                hidden=workflow != "review",
            ),
        ] = None,
        path: Annotated[
            list[str] | None,
            typer.Option(metavar="DIR", help="Send only this part of the project."),
        ] = None,
        research: Annotated[
            bool,
            typer.Option(help="Search public sources first.", hidden=workflow != "brainstorm"),
        ] = True,
        timeout: Annotated[float, typer.Option(metavar="SECONDS", help="For each call.")] = 600,
        grace: Annotated[
            float | None,
            typer.Option(metavar="SECONDS", help="Wait only this long once a quorum has answered."),
        ] = None,
        min_seats: Annotated[
            int | None, typer.Option(metavar="N", help="The quorum. Default: 2, or the one asked.")
        ] = None,
        max_parts: Annotated[
            int, typer.Option(metavar="N", help="Send at most this many 200 KB parts of a diff.")
        ] = 5,
        max_cost: MaxCost = None,
        fresh: Annotated[bool, typer.Option("--fresh", help="Reuse no stored answer.")] = False,
        dry_run: Annotated[
            bool, typer.Option("--dry-run", help="Show what would go to whom, and send nothing.")
        ] = False,
        as_json: AsJson = False,
        format_name: Format = None,
        output: OutputFile = None,
    ) -> None:
        from quorum.cli.council.foreground import run_in_foreground
        from quorum.core.settings import load_settings
        from quorum.council.options import check_options, parse_models
        from quorum.council.run import start
        from quorum.plans.local.guidance import guidance
        from quorum.report import preview

        target = destination(as_json, format_name, output)
        options = check_options(
            workflow=workflow,
            cwd=project_folder(cwd),
            subject=subject,
            base=base,
            paths=path,
            scope_path=scope,
            focus=focus,
            agents=agent,
            roles=role,
            models=parse_models(model or []),
            rounds=rounds,
            extended=extended,
            mode=mode,
            timeout=timeout,
            grace=grace,
            min_seats=min_seats,
            max_parts=max_parts,
            research=research,
            fresh=fresh,
        )
        settings, known = load_settings(), guidance(options)
        if not dry_run:
            opened = start.start(options, settings, guidance=known)
            raise typer.Exit(run_in_foreground(opened, target, max_cost))
        planned = preview.describe(*start.preview(options, settings, known))
        if target.format == "json":
            target.write(json_text(planned.model_dump(mode="json")))
        else:
            target.write(preview.render(planned))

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
