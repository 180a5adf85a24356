"""Defines the failure of a call to GitHub or Notion, which the integrations page shows."""

from quorum.core.errors import QuorumError


class IntegrationError(QuorumError):
    code = "integration"

    def __init__(
        self, cause: str, *, remedy: str, status: int | None = None, wait: float | None = None
    ) -> None:
        super().__init__(cause, remedy=remedy)
        self.status = status
        self.wait = wait
        """This gives the seconds until a rate limit lifts."""
