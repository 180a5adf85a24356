"""Shows the API's OpenAPI description as a page, which needs no script from elsewhere."""

import json
import shlex
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response

from quorum.team.context import Team
from quorum.team.requests.auth import TheTeam, cookie_name
from quorum.team.web.rendering import render

Schema = dict[str, Any]

# The examples take these from the reader's shell, or use the first id that a board gives out.
_EXAMPLE_IDS = {"claim_id": "$PLAN", "clash_id": "C1", "ruling_id": "R1", "entry_id": "M1"}

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True)
class ApiField:
    name: str
    type: str
    place: str
    required: bool
    description: str


@dataclass(frozen=True)
class ApiOperation:
    id: str
    method: str
    path: str
    description: str
    takes: list[ApiField]
    status: str
    reply_type: str
    gives: list[ApiField]
    example: str


@router.get("/docs")
def reference_page(team: TheTeam, request: Request) -> Response:
    described, groups = request.app.openapi(), defaultdict(list)
    schemas = described["components"]["schemas"]
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            group = operation.get("tags", ["Other"])[0]
            groups[group].append(_operation(team, method, path, operation, schemas))
    # The API itself comes before what only an operator calls.
    ordered = sorted(groups.items(), key=lambda group: not group[1][0].path.startswith("/api"))
    return render(request, "reference", groups=ordered, version=described["info"]["version"])


def _operation(
    team: Team, method: str, path: str, operation: Schema, schemas: Schema
) -> ApiOperation:
    takes = [
        _field(each["name"], each["schema"], each["in"], each["required"])
        for each in operation.get("parameters", [])
    ]
    takes += _fields(_body(operation.get("requestBody", {})), "body", schemas)
    status, reply = next(iter(operation["responses"].items()))
    return ApiOperation(
        id=operation["operationId"],
        method=method.upper(),
        path=path,
        description=operation.get("description", ""),
        takes=takes,
        status=status,
        reply_type=_type(_body(reply)) if _body(reply) else "",
        example=_example(team, method, path, operation, schemas),
        gives=_fields(_body(reply), "reply", schemas),
    )


def _body(message: Schema) -> Schema:
    return next((each["schema"] for each in message.get("content", {}).values()), {})


def _example(team: Team, method: str, path: str, operation: Schema, schemas: Schema) -> str:
    """Return a command for one of the board's operations, and nothing for any other."""
    if not path.startswith("/api/board"):
        return ""
    query = "" if path == "/api/boards" else "?repository=$REPOSITORY"
    proof = '-H "Authorization: Bearer $CODE_QUORUM_TEAM_KEY"'
    if operation.get("x-needs-sign-in"):
        proof = f'-b "{cookie_name(team, "session")}=$SESSION"'
    words = [f'curl -X {method.upper()} "{team.url}{path.format_map(_EXAMPLE_IDS)}{query}"', proof]
    fields = _object(_body(operation.get("requestBody", {})), schemas).get("properties", {})
    if body := {name: each["examples"][0] for name, each in fields.items() if "examples" in each}:
        words.append(f"-H 'Content-Type: application/json' -d {shlex.quote(json.dumps(body))}")
    return " ".join(words)


def _object(schema: Schema, schemas: Schema) -> Schema:
    """Return the schema of an object that may be optional, in a list, or a reference."""
    schema = schema.get("anyOf", [schema])[0]
    schema = schema.get("items", schema)
    found: Schema = schemas.get(schema.get("$ref", "").rpartition("/")[2], schema)
    return found


def _fields(schema: Schema, place: str, schemas: Schema, parent: str = "") -> list[ApiField]:
    """Return an object's fields, each followed by its own under a dotted name."""
    schema, found = _object(schema, schemas), []
    for name, each in schema.get("properties", {}).items():
        is_required = place == "body" and name in schema.get("required", ())
        found.append(_field(parent + name, each, place, is_required))
        found += _fields(each, place, schemas, f"{parent}{name}.")
    return found


def _field(name: str, schema: Schema, place: str, required: bool) -> ApiField:
    notes = [schema.get("description")]
    bounds = schema.get("anyOf", [schema])[0]
    if {"minimum", "maximum"} <= bounds.keys():
        notes.append(f"From {bounds['minimum']:,.0f} to {bounds['maximum']:,.0f}.")
    if schema.get("default"):
        notes.append(f"Default: `{json.dumps(schema['default'])}`.")
    return ApiField(name, _type(schema), place, required, " ".join(filter(None, notes)))


def _type(schema: Schema) -> str:
    if "anyOf" in schema:
        return " | ".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "const" in schema:
        return json.dumps(schema["const"])
    if "items" in schema:
        return f"list of {_type(schema['items'])}s"
    return str(schema.get("type", "object"))
