"""`quorum memory` searches and changes the notes that are left for later agents."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from quorum.cli.output import AsJson, Cwd, print_json, project_folder, say
from quorum.cli.plans.board import ListLimit
from quorum.core.errors import UsageError


def memory(
    question: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="QUESTION", help="Default: the newest entries. With --edit: the new text."
        ),
    ] = None,
    limit: ListLimit = 10,
    add: Annotated[str | None, typer.Option(metavar="TEXT", help="Write an entry.")] = None,
    edit: Annotated[
        str | None, typer.Option(metavar="ENTRY", help="Rewrite an entry: --edit M1 TEXT.")
    ] = None,
    delete: Annotated[
        str | None, typer.Option(metavar="ENTRY", help="Erase an entry, such as M1.")
    ] = None,
    kind: Annotated[
        Literal["discovery", "decision", "dead_end"] | None,
        typer.Option(
            "--type", case_sensitive=False, help="With --add or --edit. A new entry is a decision."
        ),
    ] = None,
    concept: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="With --add or --edit: what it is about."),
    ] = None,
    download_model: Annotated[
        bool, typer.Option("--download-model", help="Fetch the model of the `semantic` extra.")
    ] = False,
    cwd: Cwd = Path(),
    as_json: AsJson = False,
) -> None:
    """Search or change agents' discoveries, decisions, dead ends and handoffs."""
    from quorum.cli.plans import display
    from quorum.core.settings import load_settings
    from quorum.plans.agents.views import show_entry, show_recalled
    from quorum.plans.local.checkout import Checkout, repository
    from quorum.plans.models import embedding
    from quorum.plans.results import Recalled
    from quorum.plans.service import memory
    from quorum.plans.validation import LONGEST_PLAN

    text, writes = " ".join(question or []), add is not None or edit is not None
    changes = sum(option is not None for option in (add, edit, delete))
    if (
        changes > 1
        or (changes and bool(text) != (edit is not None))
        or ((kind or concept) and not writes)
    ):
        raise UsageError(
            "Those arguments do not go together",
            remedy='Use `quorum memory --add "TEXT"`, `quorum memory --edit ENTRY "TEXT"` or '
            "`quorum memory --delete ENTRY`",
        )
    if download_model:
        embedding.download(load_settings())
        embedding.require_model()
        say(f"Vector search is on. {embedding.MODEL} is in {embedding.folder()}.")
        if not (question or changes):
            return
    call = Checkout(repository(project_folder(cwd))).client.call
    if changes:
        if add is not None:
            written = call(memory.write, kind or "decision", add, concept or [])
            entry, done = written.entry, "says that already" if written.deduplicated else "is added"
        elif edit is not None:
            entry, done = call(memory.edit, edit, text, kind, concept or []), "is rewritten"
        else:
            entry, done = call(memory.delete, delete or ""), "is deleted"
        if as_json:
            print_json(show_entry(entry, LONGEST_PLAN))
        else:
            typer.echo(f"{entry.id} {done}.")
        return
    found = (
        call(memory.recall, text, limit) if question else Recalled([], call(memory.newest, limit))
    )
    entries = show_recalled(found, LONGEST_PLAN)
    if as_json:
        print_json(entries)
    elif entries:
        display.entries(entries)
    else:
        say("Nothing matches." if question else "No agent has written a memory here yet.")
    if found.trouble:
        say(found.trouble)
