"""Names the use cases that travel to a team's server, and gives the JSON shapes of each.

Clients and servers of different releases meet here. So a name, and the names of its function's
parameters, never change, and a new parameter has a default.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, get_type_hints
from urllib.parse import urlencode

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, create_model

from quorum.plans.service import declaring, finishing, memory, rulings, status, watching

UseCase = Callable[..., Any]

CALLS: dict[str, UseCase] = {
    "declare": declaring.declare,
    "hand_off": finishing.hand_off,
    "publication": finishing.publication,
    "report_branches": finishing.report_branches,
    "retire": finishing.retire,
    "withdraw": finishing.withdraw,
    "matching_memory": memory.matching,
    "newest_memory": memory.newest,
    "recall": memory.recall,
    "write_memory": memory.write,
    "rulings": rulings.in_force,
    "case": status.case,
    "check": status.check,
    "events": status.events,
    "look": status.look,
    "overview": status.overview,
    "own_plans": status.own_plans,
    "party": status.party,
    "plan": status.plan,
    "report_usage": status.report_usage,
    "tokens_by_agent": status.tokens_by_agent,
    "wait": watching.wait_for_plan,
}
NAMES = {use_case: name for name, use_case in CALLS.items()}

# On one machine, the shell and the tools' schemas set these bounds. A server cannot rely on that.
_BOUNDED: dict[str, Any] = {
    "after": Annotated[int, Field(ge=0, lt=2**31)] | None,
    "offset": Annotated[int, Field(ge=0, lt=2**31)],
    "limit": Annotated[int, Field(ge=1, le=10**4)],
    "tokens": Annotated[int, Field(ge=0, le=10**12)],
    "seconds": Annotated[float, Field(ge=0, le=50)],
}


@cache
def arguments_of(use_case: UseCase) -> type[BaseModel]:
    """Return the shape of what the use case takes after its board and its actor."""
    types = get_type_hints(use_case, include_extras=True) | _BOUNDED
    fields: dict[str, Any] = {
        given.name: (types[given.name], ... if given.default is given.empty else given.default)
        for given in list(inspect.signature(use_case).parameters.values())[2:]
    }
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)


@cache
def result_of(use_case: UseCase) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(use_case)["return"])


def page_url(server: str, org: str, repository: str, clash_id: str | None = None) -> str:
    """Return the address of a board's page, or of a clash on it."""
    query = urlencode({"org": org, "repository": repository}, safe="/")
    return f"{server}/board?{query}{f'#{clash_id}' if clash_id else ''}"
