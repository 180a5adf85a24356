"""Records which repositories have joined a team's server, and finds a checkout's by its remotes.

Each has one private file in the folder `joined`, which exists only while it holds one:
`plugin/guard` looks for it. This module imports little, since every server's start loads it.
"""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from quorum.core.errors import UsageError
from quorum.core.projects.project import Project
from quorum.core.projects.repository_name import repository_name
from quorum.core.system.files import replace_file
from quorum.core.system.paths import make_private, state_folder


class JoinedTeam(BaseModel):
    url: str
    org: str
    repository: str
    key: str = Field(repr=False)
    project: str
    """The checkout that joined stays joined if its remote is renamed or moved."""


def any_joined() -> bool:
    return _folder().is_dir()


def memberships() -> dict[str, JoinedTeam]:
    return {each.repository: each for each in map(_read, sorted(_folder().glob("*.json")))}


def joined(project: Project) -> JoinedTeam | None:
    if not (project.is_git and any_joined()):
        return None
    known = memberships()
    if own := [each for each in known.values() if each.project == project.key]:
        return own[0]
    return next((known[name] for name in remotes(project).values() if name in known), None)


def remotes(project: Project) -> dict[str, str]:
    """Return the repository that each remote names. The one that a team shares comes first."""
    from quorum.git.client import Git
    from quorum.git.remotes import PREFERRED_REMOTES

    git, found = Git(project.root), {}
    for key in git.settings():
        if remote := re.fullmatch(r"remote\.(.+)\.url", key):
            with suppress(UsageError):
                found[remote[1]] = repository_name(git.text("remote", "get-url", "--", remote[1]))
    first = {name: found[name] for name in PREFERRED_REMOTES if name in found}
    return first | found


def save(membership: JoinedTeam) -> None:
    make_private(state_folder())
    make_private(_folder())
    replace_file(_path(membership), membership.model_dump_json().encode())


def forget(membership: JoinedTeam) -> None:
    _path(membership).unlink(missing_ok=True)
    with suppress(OSError):
        _folder().rmdir()


def _read(path: Path) -> JoinedTeam:
    try:
        return JoinedTeam.model_validate_json(path.read_bytes())
    except ValidationError:
        # Passing over it would put a team's repository back on this machine's board unnoticed.
        cause = f"{path}, which records a team's server, is damaged"
        raise UsageError(cause, remedy="Delete it, and run `quorum team join URL` again") from None


def _path(membership: JoinedTeam) -> Path:
    return _folder() / f"{hashlib.sha256(membership.repository.encode()).hexdigest()[:16]}.json"


def _folder() -> Path:
    return state_folder() / "joined"
