"""The handler of `q_research`."""

from quorum.core.errors import QuorumError
from quorum.research.digest import to_markdown
from quorum.research.search import research
from quorum.server.caller import Caller
from quorum.server.council.schemas import Research


async def search(caller: Caller, arguments: Research) -> str:
    digest = await research(**arguments.model_dump())
    if digest.failed:
        raise QuorumError(to_markdown(digest), remedy="No source answered; try again later")
    return to_markdown(digest)
