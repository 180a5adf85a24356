"""Carries out the use cases that `quorum team join` sends; see `plans/access/calls.py`."""

import inspect
from typing import Any

from fastapi import APIRouter, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from quorum.core.system.threads import queue_for, run_quick
from quorum.plans.access import calls
from quorum.team import boards
from quorum.team.api.bodies import ApiBody
from quorum.team.errors import NoSuchThing
from quorum.team.requests.auth import Reader, TheTeam

router = APIRouter(prefix="/api")


class CallBody(ApiBody):
    repository: str
    agent: str | None = None
    arguments: dict[str, Any] = Field(default_factory=dict)


@router.post("/calls/{name}", include_in_schema=False)
async def carry_out(team: TheTeam, member: Reader, name: str, body: CallBody) -> Response:
    if not (use_case := calls.CALLS.get(name)):
        cause = "The team's server does not know that call"
        raise NoSuchThing(cause, remedy="Ask its operator to upgrade it")
    try:
        arguments = dict(calls.arguments_of(use_case).model_validate(body.arguments))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    create = use_case in boards.FIRST_WRITES
    board = await run_quick(boards.reach, team, member, body.repository, create=create)
    queue_for(board.record.id)
    client = board.as_agent(body.agent)
    if inspect.iscoroutinefunction(use_case):
        result = await client.run(use_case, **arguments)
    else:
        result = await run_quick(lambda: client.call(use_case, **arguments))
    return Response(calls.result_of(use_case).dump_json(result), media_type="application/json")
