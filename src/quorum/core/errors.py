"""Defines the failures that a user can act on. The shell and the MCP server show them unchanged."""

from collections.abc import Iterable
from difflib import get_close_matches


class QuorumError(Exception):
    """A failure has a cause and a remedy. Give each as a sentence without its full stop."""

    code = "error"
    exit_code = 2

    def __init__(self, cause: str, *, remedy: str, code: str | None = None) -> None:
        self.cause, self.remedy = cause.strip().rstrip("."), remedy.strip().rstrip(".")
        self.code = code or self.code
        super().__init__(f"{self.cause}. {self.remedy}.")


class UsageError(QuorumError):
    """The caller's usage or input is wrong."""

    code = "usage"


class Fault(QuorumError):
    """The caller is not at fault: the disk is full, the database is damaged, or we have a bug."""

    code = "internal"
    exit_code = 3


class SeatError(QuorumError):
    """One seat gave no usable answer; the others go on. `docs/seats.md` lists the codes."""

    code = "failed"


def suggest(typed: str, valid: Iterable[str]) -> str:
    """Return a remedy for a mistyped name: the nearest valid one, or all of them."""
    names = list(valid)
    if nearest := get_close_matches(typed.lower(), names, n=1):
        return f"Use `{nearest[0]}`, if that is what you meant"
    return f"Use one of: {', '.join(names)}"


def explain(error: BaseException) -> QuorumError:
    """Return the error that a top-level handler shows in place of a traceback."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, QuorumError):
        return error
    if isinstance(error, OSError) and error.strerror:
        place = f" ({error.filename})" if error.filename else ""
        return Fault(
            f"The system refused a file operation: {error.strerror}{place}",
            remedy="Check the free disk space and that path's permissions, then try again",
            code="system",
        )
    # The message is left out: it could quote a seat's words past the gate.
    return Fault(
        f"Code Quorum hit an unexpected {type(error).__name__}{_origin(error)}",
        remedy="Stored answers are safe; `quorum runs` lists them. Please report this as a bug",
    )


def _origin(error: BaseException) -> str:
    origin, step = "", error.__traceback__
    while step:
        module = step.tb_frame.f_globals.get("__name__", "")
        if module.startswith("quorum."):
            origin = f" in {module}, line {step.tb_lineno}"
        step = step.tb_next
    return origin
