"""Writes the GitHub Actions workflow that reviews a repository's pull requests."""

import json
import re
from importlib import metadata, resources
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.core.system.files import replace_file
from quorum.git.project import find_project

PLACEHOLDER = "OWNER/REPO@REF"
SECRET = "OPENROUTER_API_KEY"
_PLACE = ".github/workflows/quorum.yml"
_SOURCE = re.compile(r"\w[\w.-]*/[\w.-]+@\w[\w./+-]*", re.ASCII)
_ON_GITHUB = re.compile(r"[a-z+]+://(?:[^/]*@)?github\.com/([^/]+/[^/]+?)(?:\.git)?/?")


def installed_source() -> str | None:
    """Return the repository and commit that this copy was installed from, if it is on GitHub."""
    origin = json.loads(metadata.distribution("code-quorum").read_text("direct_url.json") or "{}")
    found = _ON_GITHUB.fullmatch(origin.get("url", ""))
    commit = origin.get("vcs_info", {}).get("commit_id")
    return f"{found[1]}@{commit}" if found and commit else None


def workflow(source: str) -> bytes:
    if not _SOURCE.fullmatch(source := source.strip()):
        # What was typed is not repeated: an address can hold a token.
        raise UsageError(
            f"The source is not of the form {PLACEHOLDER}",
            remedy="Name Code Quorum's repository on GitHub, and a commit or tag that you trust",
        )
    template = resources.files(__package__).joinpath("workflow.yml").read_text("utf-8")
    return template.replace(PLACEHOLDER, source).encode()


def locate(folder: Path) -> Path:
    project = find_project(folder)
    if not project.is_git:
        raise UsageError("This folder is in no git repository", remedy="Start in your project")
    path = project.root / _PLACE
    if path.resolve() != path:
        raise UsageError(f"{_PLACE} is reached through a link", remedy="Remove the link")
    return path


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, content, 0o644)
