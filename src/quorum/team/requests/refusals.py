"""Turns every failure of a request into a status, a cause and a remedy."""

import logging
from collections.abc import Callable

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from quorum.core.errors import Fault, QuorumError, UsageError
from quorum.core.text import inert, one_line
from quorum.team.database.base import DatabaseUnavailable
from quorum.team.errors import OverLimit, status_of

ErrorPage = Callable[[Request, QuorumError, int], Response]

log = logging.getLogger("quorum.team")


class Refusal(BaseModel):
    code: str
    cause: str
    remedy: str


class RefusalBody(BaseModel):
    error: Refusal


def explain_to_caller(error: BaseException) -> QuorumError:
    """Return what a caller may be told. What only the operator may read goes to the log."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, DatabaseUnavailable):
        log.warning("The database is unavailable: %s", error.detail)
    if isinstance(error, QuorumError):
        return error
    log.error("A request failed.", exc_info=error)
    return Fault("The server hit an unexpected error", remedy="Tell its operator, who has the log")


def refuse(request: Request, error: Exception, *, plainly: bool = False) -> Response:
    """With `plainly`, even a browser gets JSON, which needs neither template nor database."""
    headers: dict[str, str] = {}
    problem: QuorumError
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = one_line(".".join(map(str, first["loc"][1:] or first["loc"])), 100)
        problem, status = UsageError(f"`{place}`: {first['msg']}", remedy="Correct it"), 422
    elif isinstance(error, HTTPException):
        problem = UsageError(error.detail, remedy="Check the address and the request; see /docs")
        status, headers = error.status_code, dict(error.headers or {})
    else:
        problem = explain_to_caller(error)
        status = status_of(problem)
    if isinstance(problem, OverLimit):
        headers["Retry-After"] = str(problem.seconds)
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    page: ErrorPage = request.app.state.error_page
    is_browser = not plainly and "text/html" in request.headers.get("accept", "")
    if is_browser and not request.url.path.startswith(("/api/", "/mcp")):
        response = page(request, problem, status)
    else:
        said = Refusal(code=problem.code, cause=inert(problem.cause), remedy=inert(problem.remedy))
        response = JSONResponse(RefusalBody(error=said).model_dump(), status)
    response.headers.update(headers)
    return response
