"""Reads back what earlier reviews posted on a pull request, and which threads people resolved."""

import html
import re

import anyio

from quorum.core.masking import mask_text, safe_line
from quorum.core.replies.answers import Finding
from quorum.core.text.markdown import escape
from quorum.council.recovered import TITLE_CHARACTERS, Recovered, RecoveredRow, ResolvedThread
from quorum.github.client import GitHubError, Site, connect
from quorum.github.pulls import PullApi
from quorum.github.reviews import may_write
from quorum.github.threads import ReviewThread, read_threads
from quorum.material.model import PullRequest
from quorum.publish.memory import Memory, Posted, read_memory
from quorum.publish.replies import grounds_of
from quorum.publish.stamps import DETAIL_CHARACTERS, MEMBERS

# A host is waiting for `q_start` to return.
_PATIENCE_SECONDS = 10
_CODE_CHARACTERS = 5_000
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ROW_ID = re.compile(r"F[1-9][0-9]{0,3}")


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
    rows = _rows(memory, await _settled(api, memory))
    try:
        return Recovered(rows, [thread for _, thread in await dismissing_threads(api, memory)])
    except GitHubError as error:
        note = f"Who resolved the threads is not known, so none counts as dismissed. {error.cause}."
        return Recovered(rows, notes=[note])


async def _settled(api: PullApi, memory: Memory) -> set[str]:
    """Return the first keys of the rows that need no further examination.

    Only our reply in a row's own thread is believed. Whoever can forge one can delete the thread.
    """
    files: set[str] = set()
    if any(reply.grounds for reply in memory.replies.values()):
        files = set(grounds_of(await api.files(), (await api.read()).head.sha))
    settled = {}
    for thread in (each for each in memory.rows if each.opens_thread):
        reply = memory.replies.get(thread.remark.id)
        is_refuted = reply and reply.endings.get(thread.row.key) in ("refuted", "withdrawn")
        is_still_fixed = reply and reply.grounds and files.issuperset(reply.grounds)
        # A row that came back has a later thread, which decides.
        settled[thread.row.first_key] = is_refuted or is_still_fixed
    return {key for key, is_settled in settled.items() if is_settled}


def _rows(memory: Memory, settled: set[str]) -> list[RecoveredRow]:
    """Make one row of all the postings of each. Every word and severity of them is kept."""
    postings = sorted(memory.rows, key=lambda posted: posted.opens_thread)
    still_open = {each.row.first_key for each in postings if each.row.key not in memory.closed}
    versions: dict[tuple[str | None, ...], list[RecoveredRow]] = {}
    for posted in postings:
        if row := _bounded(posted):
            key, row.reported_closed = posted.row.first_key, posted.row.key in memory.closed
            row.refuted |= key in settled and key not in still_open
            # A closed row returns with any of the code that it has cited.
            anchor = row.code.anchor if row.code and key not in still_open else None
            versions.setdefault((key, row.path, anchor), []).append(row)
    return [_merged(rows) for rows in versions.values()]


def _merged(rows: list[RecoveredRow]) -> RecoveredRow:
    best = max(reversed(rows), key=lambda r: (not r.refuted, not r.reported_closed, bool(r.code)))
    findings = {each.model_dump_json(): each for row in rows for each in row.findings}
    return best.model_copy(update={"findings": list(findings.values())})


def _bounded(posted: Posted) -> RecoveredRow | None:
    """Return the row as data for the council, masked and bounded like any other's words."""
    row = posted.row
    findings = [
        Finding(
            title=safe_line(title, TITLE_CHARACTERS),
            detail=safe_line(detail, DETAIL_CHARACTERS) or None,
            severity=severity,
        )
        for (title, detail), severity in zip(row.words[:MEMBERS], row.severities, strict=False)
    ]
    if row.origin is None or not findings:
        return None
    origin = row.origin.model_copy(deep=True)
    # A row with an id that we would not give is still open, and gets a free one if need be.
    origin.id = origin.id if _ROW_ID.fullmatch(origin.id) else "F1"
    if origin.code:
        origin.code.text = mask_text(origin.code.text)[0][:_CODE_CHARACTERS]
    return RecoveredRow(**dict(origin), findings=findings)


async def dismissing_threads(api: PullApi, memory: Memory) -> list[tuple[Posted, ResolvedThread]]:
    # A thread that was told of its row's end is resolved because of that, whoever's token did it.
    waiting = [
        each
        for each in memory.rows
        if each.opens_thread and not (memory.was_answered(each) or each.row.key in memory.replaced)
    ]
    threads = await read_threads(api) if waiting else {}
    candidates = [
        (posted, ResolvedThread(login=login, row=row))
        for posted in waiting
        if (login := _resolver(threads.get(posted.remark.node_id), posted, memory))
        and (row := _as_shown(posted))
    ]
    author = (await api.read()).user if candidates else None
    others = {thread.login for _, thread in candidates} - {author.login} if author else set()
    writers = {login for login in sorted(others) if await may_write(api, login)}
    return [(posted, thread) for posted, thread in candidates if thread.login in writers]


def _resolver(thread: ReviewThread | None, posted: Posted, memory: Memory) -> str | None:
    """Return who resolved the thread, unless it was a bot or a token that posts our reviews."""
    if not thread or not thread.is_resolved or not thread.resolved_by or thread.edited_at:
        return None
    login, poster = thread.resolved_by.login, posted.remark.user
    is_ours = login in (memory.login, poster and poster.login)
    return None if is_ours or login.endswith("[bot]") else login


def _as_shown(posted: Posted) -> RecoveredRow | None:
    """Keep what the person could read, so that a forged stamp cannot get another row dismissed."""
    row, body = _bounded(posted), _HIDDEN.sub("", posted.remark.body or "")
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
    is_in_place = row.path in (None, posted.remark.path) or visible(row.path)
    return row.model_copy(update={"findings": findings}) if findings and is_in_place else None


def _letters(markdown: str) -> str:
    return re.sub(r"[\W_]", "", html.unescape(markdown))
