"""`quorum memory` searches the notes that agents have left for each other."""

from pathlib import Path
from typing import Annotated

import typer

from quorum.cli.output import AsJson, Cwd, print_json, project_folder, say
from quorum.cli.plans.board import ListLimit


def memory(
    question: Annotated[
        list[str] | None, typer.Argument(metavar="QUESTION", help="Default: the newest entries.")
    ] = None,
    limit: ListLimit = 10,
    download_model: Annotated[
        bool, typer.Option("--download-model", help="Fetch the model of the `semantic` extra.")
    ] = False,
    cwd: Cwd = Path(),
    as_json: AsJson = False,
) -> None:
    """Search agents' discoveries, decisions, dead ends and handoffs, and your rulings."""
    from quorum.cli.plans import display
    from quorum.core.settings import load_settings
    from quorum.plans import validation
    from quorum.plans.service import memory
    from quorum.plans.storage import embedding, vectors
    from quorum.plans.views import show_recalled

    if download_model:
        embedding.download(load_settings())
        embedding.require_model()
        say(f"Vector search is on. {embedding.MODEL} is in {embedding.folder()}.")
        if not question:
            return
    project = validation.repository(project_folder(cwd)).key
    found = (
        memory.recall(project, " ".join(question), limit)
        if question
        else memory.newest(project, limit)
    )
    entries = show_recalled(found, validation.LONGEST_PLAN)
    if as_json:
        print_json(entries)
    elif entries:
        display.entries(entries)
    else:
        say("Nothing matches." if question else "No agent has written a memory here yet.")
    if question and (trouble := vectors.trouble()):
        say(trouble)
