"""`quorum plans` shows the board, a plan or a clash, and asks the council about a clash."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quorum.cli.output import AsJson, Cwd, destination, project_folder, say
from quorum.core.errors import UsageError

if TYPE_CHECKING:
    from quorum.plans.results import Case

ListLimit = Annotated[
    int, typer.Option(metavar="N", min=1, max=10**4, help="List at most this many.")
]


def plans(
    name: Annotated[
        str | None, typer.Argument(metavar="CLASH|PLAN", help="Show this one in full.")
    ] = None,
    advise: Annotated[
        bool, typer.Option("--advise", help="Ask the council about the clash. It only advises.")
    ] = False,
    agent: Annotated[
        list[str] | None, typer.Option(metavar="SEAT", help="With --advise: ask only this seat.")
    ] = None,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="Drop the plan, for example if its agent has gone.")
    ] = False,
    log: Annotated[
        bool, typer.Option("--log", help="List what happened, with each comparison's inputs.")
    ] = False,
    limit: ListLimit = 50,
    cwd: Cwd = Path(),
    as_json: AsJson = False,
) -> None:
    """Show the plans that agents have declared, and why they clash."""
    import anyio

    from quorum.cli.plans import display
    from quorum.core.settings import load_settings
    from quorum.plans.local.checkout import Checkout, repository
    from quorum.plans.service import finishing, status

    is_clash = bool(name and display.CLASH_ID.fullmatch(name))
    if (
        ((advise or agent) and not (advise and is_clash))
        or (withdraw and (is_clash or not name))
        or (log and name)
    ):
        raise UsageError(
            "Those arguments do not go together",
            remedy="Use `quorum plans CLASH --advise`, `quorum plans PLAN --withdraw` or "
            "`quorum plans --log`",
        )
    checkout = Checkout(repository(project_folder(cwd)), load_settings())
    call = checkout.client.call
    for note in anyio.run(checkout.notice_merges):
        say(note)
    if log:
        display.log(call(status.events, limit), as_json)
    elif name is None:
        board, tokens = call(status.overview), call(status.tokens_by_agent)
        display.overview(board, tokens, limit, as_json, joined=bool(checkout.team))
    elif advise:
        raise typer.Exit(_advise(call(status.case, name), checkout.project.root, agent, as_json))
    elif is_clash:
        display.case(call(status.case, name), as_json)
    else:
        if withdraw:
            checkout.in_person().call(finishing.withdraw, name, "by a person")
        display.plan(call(status.plan, name), as_json)


def _advise(case: "Case", root: Path, agents: list[str] | None, as_json: bool) -> int:
    from quorum.cli.council.foreground import run_in_foreground
    from quorum.core.settings import load_settings
    from quorum.council import service
    from quorum.plans.local.guidance import guidance

    settings = load_settings()
    options = service.choose_options(
        settings, workflow="assess", cwd=root, subject=case.question, agents=agents
    )
    opened = service.start(options, settings, guidance)
    code = run_in_foreground(opened, destination(as_json, None, None))
    say(f"This is advice. To decide: quorum rule {case.clash.id} --for first|second|both|same")
    return code
