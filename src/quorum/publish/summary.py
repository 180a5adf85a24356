"""Keeps one comment up to date, with the verdict and what is open, fixed and dismissed."""

from collections.abc import Iterator
from contextlib import suppress

from quorum.council.view.result import Result
from quorum.github.client import GitHubError
from quorum.github.pulls import PullApi
from quorum.publish import text
from quorum.publish.memory import Memory, Posted, is_open
from quorum.publish.recovery import dismissing_threads
from quorum.publish.stamps import Stamp

_ROOM_BYTES = 60_000
_NOT_OURS_TO_EDIT = (403, 404)
_OPEN, _FIXED, _DISMISSED = "Open", "Fixed", "Dismissed"
_OTHERWISE = "Set aside, or no longer listed"


async def draft_summary(api: PullApi, result: Result, memory: Memory, cautions: list[str]) -> str:
    lists: dict[str, list[str]] = {_OPEN: [], _FIXED: [], _DISMISSED: [], _OTHERWISE: []}
    shown: set[str] = set()
    for row in result.rows:
        postings = sorted(memory.plainly_of(row), key=lambda old: old.opens_thread)
        shown |= {old.row.first_key for old in postings}
        is_dismissed = row.dismissed or row.dismissed_since
        heading = _OPEN if is_open(row) else _DISMISSED if is_dismissed else _OTHERWISE
        url = postings[-1].remark.html_url if postings else ""
        lists[heading].append(text.in_brief(result, row, url))
    for heading, line in await _earlier_rows(api, result, memory, shown):
        lists[heading].append(line)
    head = str(result.receipt.head)
    blocks = [text.opening(result, cautions), f"As of {head[:10]}. Each review updates this."]
    if result.pull_request and any(row.blocks and is_open(row) for row in result.rows):
        blocks.append(text.HOW_TO_DISMISS)
    room = _ROOM_BYTES - text.size(*blocks)
    for heading, lines in lists.items():
        kept = [line for line in lines if (room := room - text.size(line)) >= 0]
        rest = [f"- and {len(lines) - len(kept):,} more"] if kept != lines else []
        blocks += [f"### {heading} ({len(lines):,})", "\n".join(kept + rest)] if lines else []
    return "\n\n".join([*blocks, str(Stamp(summarises=head))])


async def post_summary(api: PullApi, memory: Memory, body: str, head: str, moved: bool) -> None:
    """`head` is the pull request's, which may have `moved` on."""
    stamped = memory.stamped(await api.conversation())
    if summaries := [(stamp, remark) for stamp, remark in stamped if stamp.summarises]:
        stamp, remark = summaries[-1]
        # A slow review of an older commit must not replace the verdict on the head.
        if remark.body == body or (moved and stamp.summarises == head):
            return
        try:
            await api.edit_comment(remark, body)
            return
        except GitHubError as error:
            if error.status not in _NOT_OURS_TO_EDIT:
                raise
    await api.comment(body)


async def _earlier_rows(
    api: PullApi, result: Result, memory: Memory, shown: set[str]
) -> Iterator[tuple[str, str]]:
    """Give a heading and a line for each posted row that the run no longer lists."""
    endings = memory.endings | {c.posted.row.key: c.ending for c in memory.closed_by(result)}
    absent = [old for old in memory.rows if old.row.first_key not in shown and old.row.origin]
    dismissers: dict[str, str] = {}
    if any(old.row.key not in endings for old in absent):
        # The review has already said so if it could not read the threads.
        with suppress(GitHubError):
            threads = await dismissing_threads(api, memory)
            dismissers = {posted.row.first_key: thread.login for posted, thread in threads}

    def listed(old: Posted) -> tuple[str, str]:
        if not (ending := endings.get(old.row.key)) and old.row.first_key in dismissers:
            return _DISMISSED, text.earlier(old, "dismissed", dismissers[old.row.first_key])
        heading = _FIXED if ending == "fixed" else _OTHERWISE
        return heading, text.earlier(old, ending or "no longer listed")

    latest = {old.row.first_key: old for old in sorted(absent, key=lambda old: old.opens_thread)}
    return map(listed, latest.values())
