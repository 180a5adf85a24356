"""Fetches a pull request into a scratch repository, so that the user's own is left as it was."""

import re
from contextlib import suppress
from pathlib import Path

import anyio
from pydantic import BaseModel

from quorum.core.masking import MASK, mask_text, safe_line, safe_text
from quorum.core.text import one_line
from quorum.git.branches import merge_base
from quorum.git.client import NO_USER_SETTINGS, Git, GitError
from quorum.git.remotes import locate
from quorum.git.transport import FETCH, REMOTE, access
from quorum.github.client import GET_A_TOKEN, GitHub, GitHubError, Site, connect
from quorum.github.pulls import Pull, PullApi
from quorum.material.model import PullRequest, Selection
from quorum.material.targets import Target, refuse_base

_TITLE_CHARACTERS = 300
_BODY_CHARACTERS = 8_000
# A host is waiting for `q_start` to return.
_PATIENCE_SECONDS = 10
# The last depth is git's own figure for the whole history.
_DEPTHS = (32, 512, 8192, 2**31 - 1)
_BASE = "refs/heads/base"
_MAX_ISSUES = 5
_CLOSES = re.compile(
    r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +"
    r"(?:(?:https?://[^/\s]+/)?([\w.-]+/[\w.-]+))?(?:#|/issues/)(\d{1,9})\b"
)


class _Issue(BaseModel):
    title: str
    body: str | None = None


def pull_request_target(own: Git, selection: Selection, scratch: Path) -> Target:
    refuse_base(selection, "a pull request, which has its own")
    site = Site.configured()
    remote, number = locate(own, site, selection.target or "")
    token = site.find_token()

    async def read() -> tuple[Pull, str, dict[str, str | None]]:
        async with connect(site, token, patience=_PATIENCE_SECONDS) as client:
            api = PullApi(client, remote.repository, number)
            pull = await api.read()
            return pull, api.url, await _closed_issues(client, remote.repository, pull)

    pull, url, issues = anyio.run(read)
    folder = scratch / "pull.git"
    Git(scratch, NO_USER_SETTINGS).run("init", "--quiet", "--bare", "--template=", folder.name)
    git = Git(own.folder, {"GIT_DIR": str(folder)})
    transport = access(site, token, remote, renamed=pull.base.repo.full_name)
    _fetch(own, Git(own.folder, {**git.env, **transport}), pull, token)
    return Target(
        git,
        f"pull request {number} of {remote.repository} against {one_line(pull.base.ref)}",
        "commit",
        merge_base(git, pull.head.sha, _BASE),
        pull.head.sha,
        f"pr:{number}",
        remote=remote.name,
        pull_request=PullRequest(
            repository=remote.repository,
            number=number,
            url=url,
            title=safe_line(pull.title, _TITLE_CHARACTERS),
            body=_bounded(safe_text(pull.body or "")),
            issues=[text for text in issues.values() if text],
        ),
        notes=tuple(
            f"Issue {issue} could not be read, so the seats do not get it."
            for issue, text in issues.items()
            if not text
        ),
    )


async def _closed_issues(client: GitHub, repository: str, pull: Pull) -> dict[str, str | None]:
    """Read the issues that the description closes, or give None for one that cannot be read."""
    named = _CLOSES.findall(pull.body or "")
    # Anyone can name another repository's private issue, which a posted review could then reveal.
    own = [number for place, number in named if place.lower() in ("", repository.lower())]
    issues: dict[str, str | None] = dict.fromkeys([*dict.fromkeys(own)][:_MAX_ISSUES])
    for number in issues:
        with suppress(GitHubError):
            issue = await client.call("GET", f"/repos/{repository}/issues/{number}", _Issue)
            issues[number] = safe_text(f"#{number} {issue.title}\n{issue.body or ''}")
    return issues


def _fetch(own: Git, git: Git, pull: Pull, token: str | None) -> None:
    """Fetch the head and the base, with their history back to the merge base."""
    # Once it is merged, the base branch holds the head itself, and the change would be empty.
    base = f"refs/heads/{pull.base.ref}" if pull.state == "open" else pull.base.sha
    # A fork's commits are in the base repository too, so the fork is never contacted.
    wanted = (f"+{pull.head.sha}:refs/heads/head", f"+{base}:{_BASE}")

    def fetch(*options: str) -> None:
        done = git.attempt(*FETCH, *options, REMOTE, *wanted)
        if done.returncode:
            said = done.stderr.decode(errors="replace")
            said = mask_text(said.replace(token, MASK) if token else said)[0]
            raise GitError(
                f"The pull request could not be fetched: {one_line(said, 500)}",
                remedy=f"Check that `git fetch` works here without a prompt. {GET_A_TOKEN}",
            )

    folder = Path(git.env["GIT_DIR"])
    if _is_whole(own):
        # The user's objects are borrowed for reading, so that only missing ones are downloaded.
        objects = own.run("rev-parse", "--path-format=absolute", "--git-path", "objects")
        (folder / "objects/info/alternates").write_bytes(objects)
        fetch()
        return
    for depth in _DEPTHS:
        fetch(f"--depth={depth}")
        edges = (folder / "shallow").read_text().split() if (folder / "shallow").exists() else []
        # While either branch's own commits reach the cut, a newer merge base could lie beyond it.
        if set(edges).isdisjoint(git.text("rev-list", f"{pull.head.sha}...{_BASE}", "--").split()):
            return


def _is_whole(own: Git) -> bool:
    partial = any(key.endswith((".promisor", ".partialclone")) for key in own.settings())
    return not partial and own.text("rev-parse", "--is-shallow-repository") == "false"


def _bounded(body: str) -> str:
    if len(body) <= _BODY_CHARACTERS:
        return body
    return f"{body[:_BODY_CHARACTERS]}\n[The description is cut here.]"
