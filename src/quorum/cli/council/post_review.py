"""`quorum post-review` posts a stored run as a review on its pull request."""

from typing import TYPE_CHECKING, Annotated

import typer

from quorum.cli.output import RunId, say
from quorum.core.text import counted, for_a_log, one_line

if TYPE_CHECKING:
    from quorum.publish.posting import Posting


def post_review(
    run: RunId,
    pr: Annotated[
        str | None,
        typer.Option(metavar="NUMBER|URL", help="Where to post a run of a branch or a range."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the review, and post nothing.")
    ] = False,
) -> None:
    """Post a review on its pull request, and repeat no comment."""
    from quorum.core.settings import load_settings
    from quorum.council import service
    from quorum.publish import posting

    result = service.view(service.find_run(run))
    done = posting.post_review(result, load_settings(), pr=pr, dry_run=dry_run, notify=say)
    describe(done, dry_run=dry_run)
    if dry_run:
        _preview_all(done)


def describe(done: "Posting", *, dry_run: bool = False) -> None:
    verb = "Would post" if dry_run else "Posted"
    if review := done.review:
        comments = counted(len(review.comments) + len(done.on_files), "comment")
        what = f"a review of {review.commit_id[:10]} with {comments}"
        typer.echo(one_line(f"{verb} {what}: {done.url}"))
    else:
        typer.echo(one_line(f"Nothing new to post. The earlier review is at {done.url}"))
    for reply in done.replies:
        what = f"a reply that {reply.row} is {reply.ending}"
        typer.echo(one_line(f"{verb} {what}: {reply.comment.html_url}"))


def _preview_all(done: "Posting") -> None:
    if review := done.review:
        _preview("The body", review.body)
        for comment in review.comments:
            removed = " (removed)" if comment.side == "LEFT" else ""
            _preview(f"On {one_line(comment.path)}:{comment.line}{removed}", comment.body)
    for on_file in done.on_files:
        _preview(f"On {one_line(on_file.path)}", on_file.body)
    for reply in done.replies:
        _preview(f"In the thread of {reply.row}", reply.body)
    _preview("The summary", done.summary)


def _preview(heading: str, body: str) -> None:
    unstamped = body.rpartition("\n\n")[0]
    lines = [heading, *(f"│ {line}".rstrip() for line in unstamped.split("\n"))]
    typer.echo("\n" + for_a_log("\n".join(lines)))
