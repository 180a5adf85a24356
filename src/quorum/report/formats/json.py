"""Writes the result as JSON."""

from quorum.core.text import json_text
from quorum.council.view.result import Result


def render(result: Result) -> str:
    return json_text(result.model_dump(mode="json"))
