"""Keeps one Notion page for each decision and ruling.

An outbox entry only names the record, and sending makes its page say what the board says now.
So sending twice is harmless, and text that was erased never waits in the outbox.
"""

from dataclasses import dataclass
from typing import Any

import anyio
from sqlalchemy import Connection, func, select

from quorum.core.system.threads import run_quick
from quorum.core.text import one_line
from quorum.plans import validation
from quorum.plans.agents.views import moment
from quorum.plans.board import Board
from quorum.plans.records import BoardEvent, MemoryEntry, digest
from quorum.store.tables.plans import memories
from quorum.team.boards import open_board
from quorum.team.context import Team, TeamBoard
from quorum.team.integrations import outbox
from quorum.team.integrations.connections import Integration
from quorum.team.integrations.errors import IntegrationError
from quorum.team.integrations.notion.client import DataSource, Notion, NotionPage, notion_client

_CHANGES = (
    *("ruled", "retracted"),
    *("remembered", "memory_edited", "memory_deleted", "memory_superseded", "memory_restored"),
)
_ID = "Quorum ID"
# The text is a column and not the page's blocks, of which a free workspace has few.
_COLUMNS = {
    _ID: "rich_text",
    "Kind": "select",
    "State": "select",
    "Repository": "rich_text",
    "Author": "rich_text",
    "Concepts": "rich_text",
    "Decided": "date",
    "Text": "rich_text",
}
# Notion allows 2,000 UTF-16 units in a piece, and a character can take two.
_PIECE = 1000
_PAUSES_UNTIL_LISTED = (0.5, 1, 2, 4, 8)


@dataclass(frozen=True)
class _Decision:
    kind: str
    state: str
    author: str
    concepts: list[str]
    at: float
    text: str


def queue(team: Team, db: Connection, board: TeamBoard, event: BoardEvent) -> None:
    # Only a new entry's event says its type. Any other entry may have been a decision.
    if event.kind not in _CHANGES or event.facts.get("type", "decision") != "decision":
        return
    connected = Integration(team, board.organisation_id, "notion").row(db)
    if connected and (connected.decisions_source or connected.former_sources):
        record_id = event.facts.get("ruling_id") or event.facts["entry_id"]
        outbox.add(db, board, event, "notion", record_id, f"Page for {record_id}")


def former_sources(db: Connection, before: Any, chosen: DataSource | None) -> dict[str, int]:
    """Return the column's new value. Erased memory must leave these databases too."""
    former = dict(before.former_sources or {})
    if before.decisions_source:
        former[before.decisions_source] = db.scalar(select(func.max(memories.c.id))) or 0
    return {source: last for source, last in former.items() if not chosen or source != chosen.id}


async def prepare(notion: Notion, source: DataSource) -> DataSource:
    """Add the columns that are missing. One with our name and another type is left alone."""
    missing: dict[str, object] = {
        name: {kind: {}} for name, kind in _COLUMNS.items() if name not in source.properties
    }
    if missing:
        path = f"/data_sources/{source.id}"
        source = await notion.call("PATCH", path, DataSource, {"properties": missing})
    _require_id(source)
    return source


async def send(attempt: outbox.Attempt) -> None:
    integration, board = attempt.integration, attempt.board
    row = await run_quick(integration.load)
    if not row:
        return
    opened = open_board(integration.team, board)
    decision = await run_quick(_read, opened, attempt.subject)
    # Two boards of one name, as on two servers, may share a database.
    key = f"{attempt.subject}-{digest(board.id)[:12]}"
    token = await run_quick(integration.secret)
    async with notion_client(integration.team.settings, token) as notion:
        if row.decisions_source:
            await _write(notion, row.decisions_source, key, board.repository, decision)
        if not decision:
            await _erase_in(notion, await run_quick(_holders, opened, attempt.subject, row), key)


async def _erase_in(notion: Notion, former: list[str], key: str) -> None:
    """One database that is out of reach must not keep the text in the others."""
    lost = []
    for source_id in former:
        try:
            await _write(notion, source_id, key, "", None)
        except IntegrationError as error:
            if error.status not in (403, 404):
                raise
            lost.append(source_id)
    if lost:
        raise IntegrationError(
            f"Erased text may remain in an earlier database for decisions, {', '.join(lost)}",
            remedy=f"Add the connection to it again, or delete its page {key} and discard this",
            status=404,
        )


async def _write(
    notion: Notion, source_id: str, key: str, repository: str, decision: _Decision | None
) -> None:
    _require_id(source := await notion.source(source_id))
    page, cells = await _find(notion, source, key), _cells(source, key, repository, decision)
    if page:
        changes = {"properties": cells, "in_trash": decision is None}
        await notion.call("PATCH", f"/pages/{page.id}", NotionPage, changes)
    elif decision:
        parent = {"type": "data_source_id", "data_source_id": source.id}
        await notion.call("POST", "/pages", NotionPage, {"parent": parent, "properties": cells})
        # Queries can lag, and the record's next entry would then make a second page.
        for pause in _PAUSES_UNTIL_LISTED:
            if await _find(notion, source, key):
                break
            await anyio.sleep(pause)


def _holders(board: Board, entry_id: str, connection: Any) -> list[str]:
    """Return the earlier databases that may hold an entry which has been erased."""
    named = {"project": board.key, "number": validation.number(entry_id, "M")}
    erased = select(memories.c.id).filter_by(**named, superseded_by=memories.c.id)
    with board.read() as store:
        row = store.db.scalar(erased)
    former = connection.former_sources or {}
    return [source for source, last in former.items() if row and row <= last]


async def _find(notion: Notion, source: DataSource, key: str) -> NotionPage | None:
    ours = {"property": _ID, "rich_text": {"equals": key}}
    return next(iter(await notion.query(source, [_ID], 1, filter=ours)), None)


def _require_id(source: DataSource) -> None:
    if _ID not in source.columns("rich_text"):
        raise IntegrationError(
            f"The database for decisions has no text column named `{_ID}`",
            remedy="Restore or add that column. It keeps a decision from getting a second page",
        )


def _read(board: Board, record_id: str) -> _Decision | None:
    """Return None for an entry that has been erased, or is no decision."""
    with board.read() as store:
        if record_id.startswith("R"):
            ruling = store.ruling(record_id)
            state = "Retracted" if ruling.retracted_at else "In force"
            author, at = ruling.owner or "", ruling.ruled_at
            return _Decision("Ruling", state, author, ruling.concepts, at, ruling.sentence)
        named = {"project": board.key, "number": validation.number(record_id, "M")}
        row = store.db.execute(select(memories).filter_by(**named)).one()
        if row.superseded_by == row.id:
            return None
        entry = store.parse(memories, MemoryEntry, row.number, row.record)
    if entry.type != "decision":
        return None
    state = "Superseded" if row.superseded_by else "In force"
    author = f"{entry.agent} ({entry.owner})" if entry.agent else entry.owner or ""
    return _Decision("Decision", state, author, entry.concepts, entry.written_at, entry.content)


def _cells(
    source: DataSource, key: str, repository: str, decision: _Decision | None
) -> dict[str, object]:
    """Without a decision, the cells blank the page, which stays readable in Notion's trash."""
    text = decision.text if decision else ""
    values: dict[str, object] = {_ID: _pieces(key), "Text": _pieces(text), "Concepts": []}
    if decision:
        values |= {
            "Kind": {"name": decision.kind},
            "State": {"name": decision.state},
            "Repository": _pieces(repository),
            "Author": _pieces(decision.author),
            "Concepts": _pieces(", ".join(decision.concepts)),
            "Decided": {"start": moment(decision.at)},
        }
    title = {"title": _pieces(one_line(text.partition("\n")[0], 150))}
    return dict.fromkeys(source.columns("title"), title) | {
        name: {_COLUMNS[name]: value}
        for name, value in values.items()
        if name in source.columns(_COLUMNS[name])
    }


def _pieces(text: str) -> list[dict[str, object]]:
    return [{"text": {"content": text[at : at + _PIECE]}} for at in range(0, len(text), _PIECE)]
