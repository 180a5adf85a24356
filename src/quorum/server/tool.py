"""Describes a tool to a host."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import GenerateJsonSchema


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class Tool:
    description: str
    arguments: type[Arguments]
    handler: str
    """`module:function`, imported on first use so that the server starts quickly."""
    leaves_machine: bool = False


class _LeanSchema(GenerateJsonSchema):
    """Leaves out what tells a model nothing: titles, and that an optional value may be null."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])


def input_schema(arguments: type[Arguments]) -> dict[str, Any]:
    schema = arguments.model_json_schema(schema_generator=_LeanSchema)
    definitions = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        # Not every client follows references.
        if isinstance(node, list):
            return [inlined(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            node = definitions[node["$ref"].rpartition("/")[2]] | node
        noise = {"$ref", "title"} if isinstance(node.get("title"), str) else {"$ref"}
        return {key: inlined(value) for key, value in node.items() if key not in noise}

    return dict(inlined(schema))
