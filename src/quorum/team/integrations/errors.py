"""Defines the failure of a call to GitHub or Notion, which the integrations page shows."""

from quorum.core.errors import QuorumError

GIVE_NEW_TOKEN = "Give a new token on the integrations page"
AWAIT_NEXT_TRY = "Wait for the next try. If that fails too, tell the server's operator"


class IntegrationError(QuorumError):
    code = "integration"

    def __init__(
        self, cause: str, *, remedy: str, status: int | None = None, wait: float | None = None
    ) -> None:
        super().__init__(cause, remedy=remedy)
        self.status = status
        self.wait = wait
        """This gives the seconds until a rate limit lifts."""

    @property
    def is_refusal(self) -> bool:
        """Tell whether the service has said that it did not carry the request out."""
        return self.wait is not None or (self.status is not None and self.status < 500)


class PlanError(IntegrationError):
    """The connection works, and the plan's owner has something to put right."""
