"""Follows a board once for all the pages that are open on it in this process."""

import asyncio
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache

import anyio
from markupsafe import Markup
from pydantic_core import to_json
from sqlalchemy import Connection, Float, String, bindparam, null, select, union_all

from quorum.core.errors import QuorumError
from quorum.core.system.threads import run_slow
from quorum.plans.storage.repository import BoardStore
from quorum.team import boards
from quorum.team.context import Team, TeamBoard
from quorum.team.database.tables import api_keys, members, sessions
from quorum.team.requests.refusals import explain_to_caller
from quorum.team.web import board_view
from quorum.team.web.board_pages import search
from quorum.team.web.board_rendering import BoardPage, BoardRendering
from quorum.team.web.board_view import BoardQuery

# A quiet page is refreshed this often, for its times, its tasks and the other boards' clashes.
QUIET_SECONDS = 20
FETCH_AGAIN = b"null"
# The changes that come during the pause after a rendering are rendered together.
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 5
# The pause is this many times what the rendering took, which leaves the process to other boards.
_PAUSE_FACTOR = 15

_GIVEN, _NOW = bindparam("given", type_=String, expanding=True), bindparam("now", type_=Float)
_LIVE = union_all(
    select(
        sessions.c.digest.label("credential"), sessions.c.person_id, sessions.c.invited_to
    ).where(sessions.c.digest.in_(_GIVEN), sessions.c.expires_at > _NOW),
    select(api_keys.c.id, api_keys.c.person_id, null()).where(
        api_keys.c.id.in_(_GIVEN), api_keys.c.expires_at.is_(None) | (api_keys.c.expires_at > _NOW)
    ),
).subquery()
_ROLES = (
    select(_LIVE.c.credential, _LIVE.c.invited_to, members.c.role)
    .join(members, members.c.person_id == _LIVE.c.person_id)
    .where(members.c.organisation_id == bindparam("organisation"), members.c.removed_at.is_(None))
)


@dataclass(eq=False)
class Watcher:
    """One open page."""

    client: boards.MemberClient
    credential: str
    """This is the digest of the page's sign-in, or the id of its key."""
    query: BoardQuery
    claim_ids: list[str]
    """A page about only these plans is told to fetch itself when they change."""
    shown: object = None
    message: bytes | None = None
    """A newer message replaces one that a slow page has not taken. None ends the stream."""
    has_news: asyncio.Event = field(default_factory=asyncio.Event)

    def tell(self, message: bytes | None) -> None:
        self.message = message
        self.has_news.set()


class _BoardWatch:
    def __init__(self, team: Team, record: TeamBoard) -> None:
        self._team, self._record = team, record
        self._board = boards.open_board(team, record)
        self.watchers: set[Watcher] = set()
        self._seen, self._quiet_at = 0, 0.0
        self._parts: dict[Hashable, Markup] = {}
        self._summaries: list[board_view.BoardSummary] = []
        self._waiting = anyio.CancelScope()
        self.task = asyncio.create_task(self._follow())

    def add(self, watcher: Watcher) -> None:
        self.watchers.add(watcher)
        self._waiting.cancel()

    async def _follow(self) -> None:
        while True:
            # A page that opens from here on cancels the next wait.
            self._waiting, watchers = anyio.CancelScope(), list(self.watchers)
            started = time.monotonic()
            try:
                messages = await run_slow(self._render, watchers)
            except Exception as error:  # noqa: BLE001 - the top-level handler of a task
                explain_to_caller(error)
                messages = dict.fromkeys(watchers)
            for watcher, message in messages.items():
                watcher.tell(message)
            pause = max(_PAUSE_FACTOR * (time.monotonic() - started), _SHORTEST_PAUSE_SECONDS)
            await anyio.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
            with self._waiting, anyio.move_on_after(self._quiet_at - time.monotonic()):
                await self._wait_for_event()

    async def _wait_for_event(self) -> None:
        # The next rendering finds the database away too, and then ends the streams.
        with suppress(QuorumError):
            await self._board.storage.waker.wait(self._board.key, self._seen)

    def _render(self, watchers: list[Watcher]) -> dict[Watcher, bytes | None]:
        """Return a message for each page that has news."""
        if is_quiet := time.monotonic() >= self._quiet_at:
            self._quiet_at = time.monotonic() + QUIET_SECONDS
            self._parts.clear()
        asking = {watcher.query: watcher.client for watcher in watchers if watcher.query.q}
        searches = {query: search(client, query) for query, client in asking.items()}
        with self._board.read_plans() as store:
            if is_quiet or any(watcher.shown is None for watcher in watchers):
                self._summaries = board_view.summaries(store.db, self._record.organisation_id)
            if all(each.repository != self._record.repository for each in self._summaries):
                return dict.fromkeys(watchers)
            rendering = BoardRendering(
                self._team, self._record, store, self._summaries, searches, self._parts
            )
            self._seen = rendering.counters.last_event
            admitted = _still_admitted(store.db, self._record.organisation_id, watchers)
            messages: dict[Watcher, bytes | None] = {w: None for w in watchers if w not in admitted}

            @cache
            def message(page: BoardPage) -> bytes:
                return to_json({"event": self._seen, "title": page.title, "html": page.html})

            for watcher in admitted:
                shown = (
                    _state_of(store, watcher.claim_ids)
                    if watcher.claim_ids
                    else rendering.page(watcher.client.member, watcher.query)
                )
                if is_quiet or shown != watcher.shown:
                    watcher.shown = shown
                    messages[watcher] = (
                        message(shown) if isinstance(shown, BoardPage) else FETCH_AGAIN
                    )
        return messages


_watches: dict[str, _BoardWatch] = {}


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    team, record = watcher.client.team, watcher.client.record
    watch = _watches.get(record.id) or _watches.setdefault(record.id, _BoardWatch(team, record))
    watch.add(watcher)
    try:
        yield
    finally:
        watch.watchers.remove(watcher)
        if not watch.watchers:
            _watches.pop(record.id).task.cancel()


def _state_of(store: BoardStore, claim_ids: list[str]) -> bytes:
    plans = [store.plans.get(claim_id) for claim_id in claim_ids]
    clashes = [c.number for c in store.clashes if any(map(c.involves, claim_ids))]
    return to_json([plans, clashes, [ruling.number for ruling in store.rulebook.rulings]])


def _still_admitted(db: Connection, organisation_id: str, watchers: list[Watcher]) -> set[Watcher]:
    """Return the pages whose sign-in or key still reaches the organisation, in the same role."""
    given = {"given": list({watcher.credential for watcher in watchers}), "now": time.time()}
    roles = {
        row.credential: row.role
        for row in db.execute(_ROLES, given | {"organisation": organisation_id})
        if row.invited_to is None or organisation_id in row.invited_to
    }
    return {w for w in watchers if roles.get(w.credential) == w.client.member.role}
