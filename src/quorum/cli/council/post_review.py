"""`quorum post-review` posts a stored run as a review on its pull request."""

from typing import Annotated

import typer

from quorum.cli.output import RunId, say
from quorum.core.text import counted, for_a_log, one_line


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
    """Post a review on its pull request, without repeating earlier comments."""
    from quorum.core.settings import load_settings
    from quorum.council import service
    from quorum.publish import posting

    result = service.view(service.find_run(run))
    done = posting.post_review(result, load_settings(), pr=pr, dry_run=dry_run, notify=say)
    if done.review is None:
        typer.echo(one_line(f"Nothing new to post. The earlier review is at {done.url}"))
        return
    review = done.review
    what = f"a review of {review.commit_id[:10]} with {counted(len(review.comments), 'comment')}"
    typer.echo(one_line(f"{'Would post' if dry_run else 'Posted'} {what}: {done.url}"))
    if dry_run:
        _preview("The body", review.body)
        for comment in review.comments:
            removed = " (removed)" if comment.side == "LEFT" else ""
            _preview(f"On {one_line(comment.path)}:{comment.line}{removed}", comment.body)


def _preview(heading: str, body: str) -> None:
    unstamped = body.rpartition("\n\n")[0]
    lines = [heading, *(f"│ {line}".rstrip() for line in unstamped.split("\n"))]
    typer.echo("\n" + for_a_log("\n".join(lines)))
