"""Makes the shell's flags from the one declaration of a run's options."""

from inspect import Parameter
from typing import Annotated, Any, Literal, get_origin

import typer

from quorum.council.options import OFFERED, OfferedOption

Profile = Annotated[
    str | None, typer.Option(metavar="NAME", help="Use the options below [profiles.NAME].")
]
Background = Annotated[
    bool, typer.Option("--background", help="Print the run's id and return. See `quorum wait`.")
]
_About = Annotated[
    str | None, typer.Option(metavar="RUN:ROW", help="Ask about this row, such as last:F1.")
]


def option_parameters(workflow: str) -> list[Parameter]:
    """Return a parameter for each of the workflow's options. One not given arrives as None."""
    flags = {each.name: _flag(each) for each in OFFERED if each.offer.only_for in (None, workflow)}
    if workflow == "assess":
        flags["about"] = _About
    return [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in flags.items()
    ]


def _flag(option: OfferedOption) -> Any:
    offer = option.offer
    flag, _, placeholder = offer.flag.partition(" ")
    # A list is given by repeating its flag. The council checks choices, in its own words.
    as_typed: dict[object, Any] = {tuple: list[str], dict: list[str], Literal: str}
    return Annotated[
        as_typed.get(get_origin(option.type), option.type) | None,
        typer.Option(
            flag,
            metavar=placeholder or None,
            help=offer.help
            + (f" Default: {option.default}." if placeholder and option.default else ""),
        ),
    ]
