"""Lists the report formats. Each is a module here with `render(result) -> str`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from quorum.council.view.result import Result

# This maps each format to the file ending that selects it.
FORMATS = {
    "terminal": ".txt",
    "markdown": ".md",
    "json": ".json",
    "sarif": ".sarif",
    "html": ".html",
}


def render(result: "Result", format_name: str) -> str:
    rendered: str = import_module(f"quorum.report.formats.{format_name}").render(result)
    return rendered
