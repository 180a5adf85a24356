"""`quorum rule` lets a person settle a clash once, for every later plan too."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from quorum.cli.output import AsJson, Cwd, print_json, project_folder, say
from quorum.core.errors import UsageError


def rule(
    clash: Annotated[
        str | None, typer.Argument(metavar="CLASH", help="A clash's id, such as C1.")
    ] = None,
    choice: Annotated[
        Literal["first", "second", "both", "same"] | None,
        typer.Option(
            "--for",
            case_sensitive=False,
            help="One side wins; both may stand; or they say the same in other words.",
        ),
    ] = None,
    note: Annotated[
        str, typer.Option(metavar="TEXT", help="Say why. Later agents read this.")
    ] = "",
    list_all: Annotated[bool, typer.Option("--list", help="List the rulings in force.")] = False,
    retract: Annotated[
        str | None, typer.Option(metavar="RULING", help="Take back a ruling, such as R1.")
    ] = None,
    cwd: Cwd = Path(),
    as_json: AsJson = False,
) -> None:
    """Rule on a clash between plans, or list or retract rulings."""
    import anyio

    from quorum.cli.plans import display
    from quorum.core.settings import load_settings
    from quorum.plans import validation
    from quorum.plans.local import pull_requests
    from quorum.plans.service import rulings
    from quorum.plans.views import show_plan, show_ruling

    if bool(clash) + list_all + bool(retract) != 1 or bool(clash) != bool(choice):
        raise UsageError(
            "Exactly one of CLASH, --list and --retract is needed",
            remedy="Give CLASH with --for first|second|both|same; or --list; or --retract RULING",
        )
    project, settings = validation.repository(project_folder(cwd)).key, load_settings()
    if clash and choice:
        ruled = rulings.rule(project, clash, choice, note)
    elif retract:
        ruled = rulings.retract(project, retract)
    else:
        display.rulings(rulings.in_force(project), as_json)
        return
    ruling = ruled.ruling
    if as_json:
        print_json(show_ruling(ruling) | {"claims": list(map(show_plan, ruled.concerned))})
    else:
        display.paragraph(
            f"{'Retracted' if retract else 'Ruling'} {ruling.id} on {ruling.sentence}"
        )
        display.consequences(ruled.concerned)
    for news in anyio.run(pull_requests.announce, ruled, settings):
        say(news)
