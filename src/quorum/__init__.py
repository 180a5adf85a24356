"""Code Quorum. The public Python API is the names in `__all__`; every submodule is internal."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from quorum.core.replies.answers import Finding
    from quorum.council.grouping.cluster import group_findings

__version__ = "0.3.0"
__all__ = ["Finding", "group_findings"]

_HOMES = {
    "Finding": "quorum.core.replies.answers",
    "group_findings": "quorum.council.grouping.cluster",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `quorum --help` does not pay for pydantic.
    if name not in _HOMES:
        raise AttributeError(f"module 'quorum' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
