"""Limits the calls that wait for a board, and ends them when the process stops."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from quorum.team.accounts.model import TeamMember
from quorum.team.errors import OverLimit
from quorum.team.operation.metrics import OPEN_WAITS


class OpenWaits:
    """Counts in one process, since that is whose memory and sockets a wait takes."""

    def __init__(self) -> None:
        self._of = Counter[tuple[str, str]]()
        self._scopes: set[anyio.CancelScope] = set()

    @contextmanager
    def held(self, member: TeamMember, limit: int) -> Iterator[None]:
        holder = member.organisation.id, member.person.id
        if self._of[holder] >= limit:
            raise OverLimit(
                f"Your agents and pages have {limit:,} waits open already",
                seconds=10,
                remedy="Call again without `wait_seconds`, or once one of them has ended",
            )
        self._of[holder] += 1
        self._scopes.add(scope := anyio.CancelScope())
        try:
            with OPEN_WAITS.track_inprogress(), scope:
                yield
        finally:
            self._of[holder] -= 1
            self._scopes.remove(scope)

    def end_all(self) -> None:
        for scope in self._scopes:
            scope.cancel()
