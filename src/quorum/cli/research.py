"""Defines the command that searches for papers, libraries and prior art."""

import sys
from functools import partial
from typing import Annotated

import typer

from quorum.cli.output import AsJson, print_json, say

_ALL_FAILED = 4


def research(
    topic: Annotated[str, typer.Argument(metavar="TOPIC", help="Key words, or a question.")],
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="arxiv, openalex, europepmc, context7, github or huggingface. "
            "Repeatable; default: all.",
        ),
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", help="Results from each source.")] = 5,
    exploratory: Annotated[
        bool, typer.Option("--exploratory", help="Match any of the words, not all of them.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Search papers, libraries, repositories and models."""
    import anyio

    from quorum.research import search
    from quorum.research.digest import to_markdown

    digest = anyio.run(
        partial(search.research, topic, sources=source or (), limit=limit, exploratory=exploratory)
    )
    if as_json:
        print_json(digest.model_dump(mode="json"))
    elif sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        # Addresses are spelled out, since not every terminal can follow a link.
        Console().print(Markdown(to_markdown(digest), hyperlinks=False))
    else:
        typer.echo(to_markdown(digest), nl=False)
    if digest.failed:
        say("No source answered.")
        raise typer.Exit(_ALL_FAILED)
