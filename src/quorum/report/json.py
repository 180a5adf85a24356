"""The result as JSON."""

import json

from quorum.council.result import Result


def render(result: Result) -> str:
    # ASCII only, so that a control character in a seat's words cannot act on a terminal.
    return json.dumps(result.model_dump(mode="json"), indent=2) + "\n"
