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
    always: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Make a standing rule, without a clash.")
    ] = None,
    concept: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="With --always: what it is about. May be repeated."),
    ] = None,
    list_all: Annotated[bool, typer.Option("--list", help="List the rulings in force.")] = False,
    retract: Annotated[
        str | None, typer.Option(metavar="RULING", help="Take back a ruling, such as R1.")
    ] = None,
    cwd: Cwd = Path(),
    as_json: AsJson = False,
) -> None:
    """Rule on a clash between plans, make a standing rule, or list or retract rulings."""
    import anyio

    from quorum.cli.plans import display
    from quorum.core.settings import load_settings
    from quorum.plans.agents.views import show_plan, show_ruling
    from quorum.plans.local import pull_requests
    from quorum.plans.local.checkout import Checkout, repository
    from quorum.plans.service import rulings, status

    settings = load_settings()
    checkout = Checkout(repository(project_folder(cwd)), settings)
    is_standing = always is not None
    if checkout.team and not list_all:
        clash_id = clash and checkout.client.call(status.case, clash).clash.id
        _send_to_page(checkout.team.page_url(clash_id), as_json)
        # A script must not take the link for the ruling that it asked for.
        raise typer.Exit(2 if choice or is_standing or retract else 0)
    actions = bool(clash) + is_standing + list_all + bool(retract)
    if actions != 1 or bool(clash) != bool(choice) or (concept and not is_standing):
        raise UsageError(
            "Exactly one of CLASH, --always, --list and --retract is needed",
            remedy="Give CLASH with --for first|second|both|same; or --always TEXT with --concept "
            "NAME; or --list; or --retract RULING",
        )
    call = checkout.client.call
    if clash and choice:
        ruled = call(rulings.rule, clash, choice, note)
    elif always is not None:
        ruled = call(rulings.rule_always, always, concept or [], note)
    elif retract:
        ruled = call(rulings.retract, retract)
    else:
        display.rulings(call(rulings.in_force), as_json)
        return
    ruling = ruled.ruling
    if as_json:
        print_json(show_ruling(ruling) | {"claims": list(map(show_plan, ruled.concerned))})
    else:
        display.paragraph(
            f"{'Retracted' if retract else 'Ruling'} {ruling.id} on {ruling.sentence}"
        )
        display.consequences(ruled.concerned)
    if is_standing and not settings.plans.seat:
        say("Plans on that concept are shown this rule. Only a judge, `[plans] seat`, enforces it.")
    for news in anyio.run(pull_requests.announce, ruled, settings):
        say(news)


def _send_to_page(url: str, as_json: bool) -> None:
    say("Nothing was ruled. On a team's board, a person signs in and rules on this page:")
    if as_json:
        print_json({"url": url})
    else:
        typer.echo(url)
