"""Tells the thread of a fixed or refuted row so, and resolves it where the token may."""

from collections.abc import Callable
from dataclasses import dataclass

from quorum.council.view.result import Result
from quorum.github.client import GitHubError
from quorum.github.pulls import PullApi, PullFile, Remark
from quorum.github.threads import read_threads, resolve_thread
from quorum.publish import text
from quorum.publish.memory import Memory
from quorum.publish.stamps import Ending, Stamp
from quorum.report.alerts import digest

# More would not fit into a comment.
_MOST_GROUNDS = 1_000


@dataclass(frozen=True)
class ThreadReply:
    row: str
    ending: Ending
    comment: Remark
    body: str


def grounds_of(files: list[PullFile], head: str) -> list[str]:
    """Identify each changed file. A fix lies somewhere in them, and lasts while they all do."""
    return [digest(file.filename, file.patch or head) for file in files]


def draft_replies(result: Result, memory: Memory, grounds: list[str]) -> list[ThreadReply]:
    replies = {}
    for closing in memory.closed_by(result):
        posted, ending = closing.posted, closing.ending
        if ending != "gone" and posted.opens_thread and not memory.was_answered(posted):
            stamp = Stamp(closed=[posted.row.key], endings={posted.row.key: ending})
            stamp.grounds = grounds if ending == "fixed" and len(grounds) <= _MOST_GROUNDS else []
            body = f"{text.ended(result, closing)}\n\n{stamp}"
            replies[posted.remark.id] = ThreadReply(closing.row_id, ending, posted.remark, body)
    return list(replies.values())


async def post_replies(
    api: PullApi, replies: list[ThreadReply], notify: Callable[[str], object]
) -> None:
    for reply in replies:
        await api.reply(reply.comment, reply.body)
    try:
        threads = await read_threads(api) if replies else {}
        for reply in replies:
            if (thread := threads.get(reply.comment.node_id)) and not thread.is_resolved:
                await resolve_thread(api, thread)
    except GitHubError as error:
        notify(
            f"The threads of closed rows stay open. {error.cause}. "
            "To resolve one, an app's token needs `contents: write`."
        )
