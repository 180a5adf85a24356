"""Wakes waiters through LISTEN and NOTIFY, with one connection for the whole process."""

import asyncio
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue

import psycopg
from sqlalchemy import Connection, Engine, text

# LISTEN hears nothing behind a pooler such as PgBouncer, so the boards are also read this often.
POLL_SECONDS = 5
_TICK_SECONDS = 0.1
_RECONNECT_SECONDS = 0.5
_NOTIFY = text("SELECT pg_notify('quorum_boards', :board)")
_LAST_EVENTS = (
    "SELECT board, (SELECT coalesce(max(number), 0) FROM plan_events WHERE project = board) "
    "FROM unnest(%s::text[]) AS board"
)


@dataclass(eq=False)
class _Waiter:
    board: str
    seen: int
    loop: asyncio.AbstractEventLoop
    woken: asyncio.Event


class PostgresWaker:
    """A waiter costs no connection, and it outlasts a restart of PostgreSQL."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiters: set[_Waiter] = set()
        self._newly_watched: SimpleQueue[str] = SimpleQueue()
        self._closed = threading.Event()
        self._listener = threading.Thread(target=self._listen, name="listener", daemon=True)

    def notify(self, db: Connection, board: str) -> None:
        db.execute(_NOTIFY, {"board": board})

    async def wait(self, board: str, seen: int) -> None:
        waiter = _Waiter(board, seen, asyncio.get_running_loop(), asyncio.Event())
        self._waiters.add(waiter)
        # The event may have come just before this wait began.
        self._newly_watched.put(board)
        if not self._listener.ident:
            self._listener.start()
        try:
            await waiter.woken.wait()
        finally:
            self._waiters.discard(waiter)

    def close(self) -> None:
        self._closed.set()
        if self._listener.ident:
            self._listener.join(POLL_SECONDS)

    def _listen(self) -> None:
        arguments, options = self._engine.dialect.create_connect_args(self._engine.url)
        options = {**options, "autocommit": True, "prepare_threshold": None}
        while not self._closed.is_set():
            with suppress(psycopg.Error), psycopg.connect(*arguments, **options) as connection:
                connection.execute("LISTEN quorum_boards")
                self._relay(connection)
            self._closed.wait(_RECONNECT_SECONDS)

    def _relay(self, connection: psycopg.Connection) -> None:
        next_poll = 0.0
        while not self._closed.is_set():
            news = {n.payload for n in connection.notifies(timeout=_TICK_SECONDS, stop_after=1)}
            while not self._newly_watched.empty():
                news.add(self._newly_watched.get())
            waiters = self._waiters.copy()
            if time.monotonic() >= next_poll:
                next_poll = time.monotonic() + POLL_SECONDS
            else:
                waiters = {waiter for waiter in waiters if waiter.board in news}
            if waiters:
                boards = list({waiter.board for waiter in waiters})
                _wake(waiters, dict(connection.execute(_LAST_EVENTS, [boards]).fetchall()))


def _wake(waiters: Iterable[_Waiter], last_events: dict[str, int]) -> None:
    for waiter in waiters:
        if last_events[waiter.board] > waiter.seen:
            # Its loop may have been closed since.
            with suppress(RuntimeError):
                waiter.loop.call_soon_threadsafe(waiter.woken.set)
