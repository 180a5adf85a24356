"""Shows the API's OpenAPI description as a page, which needs no script from elsewhere."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response

from quorum.team.web.rendering import render

Schema = dict[str, Any]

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


@router.get("/docs")
def reference_page(request: Request) -> Response:
    described, groups = request.app.openapi(), defaultdict(list)
    schemas = described["components"]["schemas"]
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            group = operation.get("tags", ["Other"])[0]
            groups[group].append(_operation(method, path, operation, schemas))
    # The API itself comes before what only an operator calls.
    ordered = sorted(groups.items(), key=lambda group: not group[1][0].path.startswith("/api"))
    return render(request, "reference", groups=ordered, version=described["info"]["version"])


def _operation(method: str, path: str, operation: Schema, schemas: Schema) -> ApiOperation:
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
        gives=_fields(_body(reply), "reply", schemas),
    )


def _body(message: Schema) -> Schema:
    return next((each["schema"] for each in message.get("content", {}).values()), {})


def _fields(schema: Schema, place: str, schemas: Schema) -> list[ApiField]:
    """Return the fields of an object, or of the objects in a list."""
    schema = schema.get("anyOf", [schema])[0]
    schema = schema.get("items", schema)
    schema = schemas.get(schema.get("$ref", "").rpartition("/")[2], schema)
    return [
        _field(name, each, place, place == "body" and name in schema.get("required", ()))
        for name, each in schema.get("properties", {}).items()
    ]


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
    if "items" in schema:
        return f"list of {_type(schema['items'])}s"
    return str(schema.get("type", "object"))
