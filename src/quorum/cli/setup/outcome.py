"""Prints what a set-up command has changed."""

from typing import TYPE_CHECKING

import typer

from quorum.cli.output import say
from quorum.core.text import one_line

if TYPE_CHECKING:
    from quorum.setup.seat_settings import SetupOutcome


def announce(outcome: "SetupOutcome") -> None:
    for line in outcome.messages:
        typer.echo(one_line(line))
    for line in outcome.warnings:
        say(f"Warning: {line}")
