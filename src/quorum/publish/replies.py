"""Tells the thread of a fixed row that it is fixed, and resolves it where the token may."""

from collections.abc import Callable
from dataclasses import dataclass

from quorum.council.view.result import Result
from quorum.github.client import GitHubError
from quorum.github.pulls import PullApi, Remark
from quorum.github.threads import read_threads, resolve_thread
from quorum.publish import text
from quorum.publish.memory import Memory, Stamp


@dataclass(frozen=True)
class ThreadReply:
    row: str
    comment: Remark
    body: str


def draft_replies(result: Result, memory: Memory) -> list[ThreadReply]:
    replies = {
        posted.remark.id: ThreadReply(
            row.id, posted.remark, f"{text.fixed(result, row)}\n\n{Stamp(closed=[posted.row.key])}"
        )
        for row, posted in memory.closed_by(result)
        if row.outcome == "fixed" and posted.opens_thread and not memory.was_answered(posted)
    }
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
            f"The threads of fixed rows stay open. {error.cause}. "
            "To resolve one, an app's token needs `contents: write`."
        )
