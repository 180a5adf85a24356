"""A Notion workspace for `rig.services`. Every body is synthetic, in the documented shape."""

import json
import secrets
import time
import uuid
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

TASK_COLUMNS = {"Task": "title", "ID": "unique_id", "Status": "status", "Assignee": "people"}
_GROUPS = {"To-do": ["Not started"], "In progress": ["In progress"], "Complete": ["Shipped"]}


def _new_id():
    return str(uuid.uuid4())


def _texts(text):
    return [{"plain_text": text}] if text else []


@dataclass
class Database:
    title: str
    columns: dict
    """Holds each column's type by its name."""
    pages: list = field(default_factory=list)
    id: str = field(default_factory=_new_id)
    source_id: str = field(default_factory=_new_id)
    children: list = field(default_factory=list)
    """A wiki lists these databases beside its pages."""

    @property
    def link(self):
        return f"https://www.notion.so/acme/{self.id.replace('-', '')}?v={uuid.uuid4().hex}&pvs=4"

    def add_task(self, title, status="Not started", assignee=None):
        cells = {
            "Task": _texts(title),
            "ID": {"prefix": "TASK", "number": len(self.pages) + 1},
            "Status": status and {"id": status, "name": status},
            "Assignee": [{"id": _new_id(), "name": assignee}] if assignee else [],
        }
        self.pages.append({"id": _new_id(), "in_trash": False, "cells": cells})
        return self.pages[-1]

    def rows(self, trashed=False):
        """Return each page's cells as a person reads them."""

        def shown(value):
            if isinstance(value, list):
                return "".join(piece["plain_text"] for piece in value)
            return value.get("name") or value["start"]

        pages = (page for page in self.pages if page["in_trash"] == trashed)
        return [{name: shown(value) for name, value in page["cells"].items()} for page in pages]

    def column_id(self, name):
        return "title" if self.columns[name] == "title" else quote(f"{name}:&")

    def schema(self):
        groups = {"groups": [{"name": n, "option_ids": ids} for n, ids in _GROUPS.items()]}
        columns = {
            name: {
                "id": self.column_id(name),
                "type": kind,
                kind: groups if kind == "status" else {},
            }
            for name, kind in self.columns.items()
        }
        return {"id": self.source_id, "title": _texts(self.title), "properties": columns}


class Notion:
    def __init__(self):
        self.token = f"notion-token-{secrets.token_hex(8)}"
        self.page_size = 100
        self.lag = 0
        """A new page is missing from queries for this many seconds."""
        self.tasks = Database("Sprint", dict(TASK_COLUMNS))
        self.decisions = Database("Decisions", {"Name": "title"})
        self.databases = [self.tasks, self.decisions]
        self.requests, self._interruptions = [], []

    def interrupt(self, method, path_end, status, message="", headers=None, times=1):
        """Answer the next matching requests with this, whatever they ask."""
        reply = (status, {"object": "error", "message": message}, headers or {})
        self._interruptions += [(method, path_end, reply)] * times

    def answer(self, request):
        self.requests.append(request)
        for waiting in self._interruptions:
            if request.method == waiting[0] and request.path.endswith(waiting[1]):
                self._interruptions.remove(waiting)
                return waiting[2]
        try:
            assert request.headers.get("notion-version") == "2026-03-11", "Unknown version"
            return 200, self._carry_out(request, json.loads(request.body or "{}")), {}
        except AssertionError as error:
            return 400, {"code": "validation_error", "message": str(error)}, {}
        except StopIteration:
            return 404, {"code": "object_not_found", "message": "Could not find it"}, {}

    def _carry_out(self, request, body):
        match request.method, *request.path.removeprefix("/v1/").split("/"):
            case "GET", "users", "me":
                return {"object": "user", "name": "Quorum bot"}
            case "GET", "databases", wanted:
                return {"data_sources": [{"id": self._database("id", wanted).source_id}]}
            case "GET", "data_sources", wanted:
                return self._database("source_id", wanted).schema()
            case "PATCH", "data_sources", wanted:
                database = self._database("source_id", wanted)
                database.columns |= {name: next(iter(c)) for name, c in body["properties"].items()}
                return database.schema()
            case "POST", "data_sources", wanted, "query":
                ids = request.query.get("filter_properties", "title").split("\n")
                return self._query(self._database("source_id", wanted), ids, body)
            case "POST", "pages":
                database = self._database("source_id", body["parent"]["data_source_id"])
                cells = _checked_cells(database, body["properties"])
                database.pages.append({"id": _new_id(), "in_trash": False, "cells": cells})
                database.pages[-1]["listed_at"] = time.time() + self.lag
                return {"id": database.pages[-1]["id"]}
            case "PATCH", "pages", wanted:
                pages = ((d, p) for d in self.databases for p in d.pages)
                database, page = next((d, p) for d, p in pages if _same(p["id"], wanted))
                page["cells"] |= _checked_cells(database, body["properties"])
                page["in_trash"] = body["in_trash"]
                return {"id": page["id"]}
        raise AssertionError("Invalid request URL")

    def _database(self, key, wanted):
        return next(d for d in self.databases if _same(getattr(d, key), wanted))

    def _query(self, database, ids, body):
        assert 1 <= body["page_size"] <= 100, "page_size is out of range"
        names = [name for name in database.columns if unquote(database.column_id(name)) in ids]
        assert len(names) == len(ids), "filter_properties names an unknown property"
        pages = [page for page in reversed(database.pages) if not page["in_trash"]]
        pages = [page for page in pages if page.get("listed_at", 0) <= time.time()]
        if wanted := body.get("filter"):
            text = _texts(wanted["rich_text"]["equals"])
            pages = [page for page in pages if page["cells"].get(wanted["property"]) == text]
        start = int(body.get("start_cursor", 0))
        end = start + min(body["page_size"], self.page_size)

        def shown(page):
            kinds = {name: database.columns[name] for name in names}
            cells = {name: {"type": k, k: page["cells"][name]} for name, k in kinds.items()}
            return {"object": "page", "id": page["id"], "properties": cells}

        more = {"has_more": end < len(pages), "next_cursor": str(end) if end < len(pages) else None}
        children = [child.schema() | {"object": "data_source"} for child in database.children]
        return {"results": [*children, *map(shown, pages[start:end])]} | more


def _same(one, other):
    return uuid.UUID(one) == uuid.UUID(other)


def _checked_cells(database, given):
    cells = {}
    for name, cell in given.items():
        assert list(cell) == [database.columns.get(name)], f"{name} does not fit the schema"
        (value,) = cell.values()
        if isinstance(value, list):
            pieces = [piece["text"]["content"] for piece in value]
            assert len(pieces) <= 100, f"{name} has too many texts"
            assert all(len(p.encode("utf-16le")) <= 4000 for p in pieces), f"{name} is too long"
            value = _texts("".join(pieces))
        cells[name] = value
    return cells
