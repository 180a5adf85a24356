"""Reads back what earlier reviews posted on a pull request, and which threads people resolved."""

import html
import re

import anyio

from quorum.core.replies.answers import Finding
from quorum.core.text.markdown import escape
from quorum.council.recovered import Recovered, RecoveredRow, ResolvedThread
from quorum.github.client import GitHubError, Site, connect
from quorum.github.pulls import PullApi
from quorum.github.reviews import may_write
from quorum.github.threads import ReviewThread, read_threads
from quorum.material.model import PullRequest
from quorum.publish.memory import Memory, Posted, read_memory

# A host is waiting for `q_start` to return.
_PATIENCE_SECONDS = 10
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


def recover(pull: PullRequest) -> Recovered:
    """If the comments cannot be read, this fails: the review could forget a blocker."""
    site = Site.configured()
    token = site.find_token()

    async def read() -> Recovered:
        async with connect(site, token, patience=_PATIENCE_SECONDS) as client:
            return await _recover(PullApi(client, pull.repository, pull.number))

    return anyio.run(read)


async def _recover(api: PullApi) -> Recovered:
    memory = await read_memory(api)
    rows = [row for posted in memory.rows if (row := memory.recovered(posted))]
    try:
        return Recovered(rows, await _resolved(api, memory))
    except GitHubError as error:
        note = f"Who resolved the threads is not known, so none counts as dismissed. {error.cause}."
        return Recovered(rows, notes=[note])


async def _resolved(api: PullApi, memory: Memory) -> list[ResolvedThread]:
    # A thread that was told of a fix is resolved because of that, whoever's token did it.
    waiting = [each for each in memory.rows if each.opens_thread and not memory.was_answered(each)]
    threads = await read_threads(api) if waiting else {}
    candidates = [
        ResolvedThread(login=login, row=row)
        for posted in waiting
        if (login := _resolver(threads.get(posted.remark.node_id), posted, memory))
        and (row := _as_shown(posted, memory))
    ]
    author = (await api.read()).user if candidates else None
    others = {each.login for each in candidates} - {author.login} if author else set()
    writers = {login for login in sorted(others) if await may_write(api, login)}
    return [each for each in candidates if each.login in writers]


def _resolver(thread: ReviewThread | None, posted: Posted, memory: Memory) -> str | None:
    """Return who resolved the thread, unless it was a bot or a token that posts our reviews."""
    if not thread or not thread.is_resolved or not thread.resolved_by or thread.edited_at:
        return None
    login, poster = thread.resolved_by.login, posted.remark.user
    is_ours = login in (memory.login, poster and poster.login)
    return None if is_ours or login.endswith("[bot]") else login


def _as_shown(posted: Posted, memory: Memory) -> RecoveredRow | None:
    """Keep what the person could read, so that a forged stamp cannot get another row dismissed."""
    row, body = memory.recovered(posted), _HIDDEN.sub("", posted.remark.body or "")
    if row is None or not body.startswith(f"**{row.id} ({posted.row.severity}"):
        return None
    shown = _letters(body)

    def visible(words: str | None) -> str | None:
        return words if words and _letters(escape(words)) in shown else None

    findings = [
        Finding(title=each.title, detail=visible(each.detail), severity=posted.row.severity)
        for each in row.findings
        if visible(each.title)
    ]
    is_in_place = findings and row.path == posted.remark.path
    return row.model_copy(update={"findings": findings}) if is_in_place else None


def _letters(markdown: str) -> str:
    return re.sub(r"[\W_]", "", html.unescape(markdown))
