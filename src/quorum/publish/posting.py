"""Posts a run as one review on the commit that it read, or refuses to."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import anyio

from quorum.core.errors import UsageError
from quorum.core.settings import Settings
from quorum.council.view.result import Result
from quorum.git.client import Git
from quorum.git.remotes import locate
from quorum.github.client import GET_A_TOKEN, GitHubError, Site, connect
from quorum.github.pulls import FileComment, PullApi, ReviewDraft
from quorum.publish.draft import Drafter
from quorum.publish.lines import DiffLines
from quorum.publish.memory import read_memory
from quorum.publish.replies import ThreadReply, draft_replies, grounds_of, post_replies
from quorum.publish.summary import draft_summary, post_summary

_PATIENCE_SECONDS = 120
_UNPROCESSABLE = 422

Notify = Callable[[str], object]


@dataclass(frozen=True)
class Posting:
    url: str
    review: ReviewDraft | None
    """This is None if the review at `url` already says everything."""
    on_files: list[FileComment]
    replies: list[ThreadReply]
    summary: str


def post_review(
    result: Result, settings: Settings, *, pr: str | None, dry_run: bool, notify: Notify
) -> Posting:
    _refuse_unfit(result, settings)
    site = Site.configured()
    repository, number = _destination(result, site, pr)
    token = site.find_token()
    if not token and not dry_run:
        raise UsageError("Posting needs a GitHub token", remedy=GET_A_TOKEN)

    async def post() -> Posting:
        async with connect(site, token, patience=_PATIENCE_SECONDS, notify=notify) as client:
            return await post_to(result, PullApi(client, repository, number), dry_run, notify)

    return anyio.run(post)


def _refuse_unfit(result: Result, settings: Settings) -> None:
    run = f"The run {result.run_id}"
    if settings.local_only:
        raise UsageError("`local_only` forbids posting", remedy="Turn it off in models.toml")
    if result.gate == "closed":
        raise UsageError(
            f"{run} is withheld until its host has committed an answer",
            remedy="Have the host call q_await first",
            code="gate_closed",
        )
    if result.state == "running":
        raise UsageError(
            f"{run} is still going", remedy="Post it once it has ended", code="running"
        )
    if result.workflow != "review":
        raise UsageError(f"{run} is not a review", remedy="Post a run of `quorum q-review`")
    if result.receipt.uncommitted or result.receipt.head is None:
        raise UsageError(
            f"{run} read uncommitted work, which is in no pull request",
            remedy="Commit and push it, then run `quorum q-review pr:NUMBER`",
        )


def _destination(result: Result, site: Site, pr: str | None) -> tuple[str, int]:
    reviewed = result.pull_request
    if reviewed and not reviewed.url.startswith(f"{site.web}/"):
        raise UsageError(
            f"The run reviewed {reviewed.url}, and GitHub here is {site.web}",
            remedy="Set GITHUB_API_URL as it was for the review",
        )
    if pr is None:
        if reviewed:
            return reviewed.repository, reviewed.number
        raise UsageError(
            f"The run {result.run_id} did not review a pull request",
            remedy="Name the one that holds its commit with `--pr NUMBER`",
        )
    remote, number = locate(Git(result.project), site, pr)
    if reviewed and (reviewed.repository, reviewed.number) != (remote.repository, number):
        raise UsageError(f"The run reviewed {reviewed.url}", remedy="Leave `--pr` out")
    return remote.repository, number


async def post_to(result: Result, api: PullApi, dry_run: bool, notify: Notify) -> Posting:
    head, files = (await api.read()).head.sha, await api.files()
    cautions = []
    if result.pull_request is None:
        cautions += _check_commits(result, [*await api.commits(), head], api.url)
    if moved := head != result.receipt.head:
        cautions.append(
            f"The head has moved: this review is of {str(result.receipt.head)[:10]}, and the pull "
            f"request is now at {head[:10]}. What changed since was not reviewed."
        )
    for caution in cautions:
        notify(caution)
    memory = await read_memory(api)
    drafter = Drafter(result, memory, f"{api.github.site.web}/{api.repository}", cautions)
    url, lines, review = drafter.posted_at(), DiffLines(files, moved=moved), None
    replies = draft_replies(result, memory, [] if moved else grounds_of(files, head))
    on_files = {} if url else drafter.file_comments(lines)
    if not url and dry_run:
        review = drafter.draft(lines, on_files)
    elif not url:
        # These go first, so that the review can hold the rows whose comments GitHub refuses.
        on_files = {row: each for row, each in on_files.items() if await _takes(api, each)}
        url, review = await _post(api, drafter, lines, on_files, notify)
        # The summary links to the new comments.
        memory = await read_memory(api)
    summary = await draft_summary(api, result, memory, cautions)
    if not dry_run:
        await post_replies(api, replies, notify)
        await post_summary(api, memory, summary, head, moved)
    return Posting(url or api.url, review, list(on_files.values()), replies, summary)


async def _takes(api: PullApi, comment: FileComment) -> bool:
    try:
        await api.comment_on_file(comment)
    except GitHubError as error:
        if error.status != _UNPROCESSABLE:
            raise
        return False
    return True


async def _post(
    api: PullApi, drafter: Drafter, lines: DiffLines, on_files: Collection[str], notify: Notify
) -> tuple[str, ReviewDraft]:
    """Return the review's address, and the form in which GitHub took it."""
    review = drafter.draft(lines, on_files)
    while True:
        try:
            return (await api.post(review)).html_url, review
        except GitHubError as error:
            if error.status != _UNPROCESSABLE:
                raise
            if not review.comments:
                raise _refused(error, api, lines.moved) from None
        # After a 422, GitHub has posted nothing and does not say which comment it refused.
        notify("GitHub refused the inline comments, so they go into the review's body.")
        review = drafter.draft(DiffLines([]), on_files)


def _check_commits(result: Result, commits: list[str], url: str) -> list[str]:
    """Refuse a run whose head is not in the pull request, and warn if it covers only a part."""
    base, head = result.receipt.base, str(result.receipt.head)
    if head not in commits:
        raise UsageError(
            f"The reviewed commit {head[:10]} is not in {url}",
            remedy="Push it, name the right pull request, or run `quorum q-review pr:NUMBER`",
        )
    if base and base in commits:
        return [f"Only part of this pull request was reviewed: the commits after {base[:10]}."]
    return []


def _refused(error: GitHubError, api: PullApi, moved: bool) -> GitHubError:
    remedy = "Submit or delete your pending review there, if you have one, and try again"
    if moved:
        remedy = f"A force push may have removed the commit. Run `quorum q-review pr:{api.number}`"
    return GitHubError(error.cause, remedy=remedy)
