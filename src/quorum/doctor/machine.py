"""Checks what every run needs: git, the store, the settings and the allowed roots."""

import errno
import os
import re
import tempfile
from pathlib import Path

from quorum.core.errors import QuorumError
from quorum.core.projects.allowed_roots import ROOTS_VARIABLE, allowed_roots
from quorum.core.settings import Settings, settings_path
from quorum.core.system.paths import is_under, make_private, state_folder
from quorum.core.text import counted
from quorum.doctor.checks import Check
from quorum.git.client import Git

MACHINE = "machine"
_OLDEST_GIT = (2, 32)
_INSTALL_GIT = "Install git 2.32 or later, as with `sudo apt install git` or `brew install git`"


def check_git() -> Check:
    try:
        said = Git(Path("/")).text("version")
    except QuorumError as error:
        return Check(MACHINE, "git", "fail", error.cause, _INSTALL_GIT, "git")
    except OSError as error:
        detail = f"git cannot be run: {error.strerror}"
        return Check(MACHINE, "git", "fail", detail, _INSTALL_GIT, "git")
    found = re.search(r"(\d+)\.(\d+)\S*", said)
    if not found or (int(found[1]), int(found[2])) < _OLDEST_GIT:
        return Check(MACHINE, "git", "fail", f"{said} is too old", _INSTALL_GIT, "git")
    return Check(MACHINE, "git", "ok", found[0], facts={"version": found[0]})


def check_store() -> Check:
    folder = state_folder()
    try:
        with tempfile.TemporaryFile(dir=make_private(folder), buffering=0) as trial:
            trial.write(b"x")
        runs = _count_runs() if (folder / "quorum.db").exists() else 0
    except QuorumError as error:
        return Check.of(MACHINE, "store", error)
    except OSError as error:
        detail = f"{folder} cannot be written: {error.strerror}"
        remedy = "Check its permissions and the free space, or set XDG_STATE_HOME to another folder"
        return Check(MACHINE, "store", "fail", detail, remedy, "store_unwritable")
    facts = {"path": str(folder), "runs": runs}
    return Check(MACHINE, "store", "ok", f"{folder}, with {counted(runs, 'run')}", facts=facts)


def _count_runs() -> int:
    from sqlalchemy import func, select

    from quorum.store.database import database_path, reading
    from quorum.store.tables.council import runs

    # SQLite would quietly open it read-only.
    if not os.access(database_path(), os.W_OK):
        raise PermissionError(errno.EACCES, f"{database_path().name} is read-only")
    with reading() as db:
        return db.scalar(select(func.count()).select_from(runs)) or 0


def describe_settings(settings: Settings) -> Check:
    path = settings_path()
    detail = str(path) if path.exists() else f"the defaults; there is no {path}"
    detail += "; `local_only` is set" if settings.local_only else ""
    facts = {"path": str(path), "local_only": settings.local_only}
    return Check(MACHINE, "settings", "ok", detail, facts=facts)


def check_roots(settings: Settings) -> Check:
    roots = allowed_roots(settings)
    listed, facts = ", ".join(map(str, roots)), dict[str, object](roots=list(map(str, roots)))
    overridden = bool(os.environ.get(ROOTS_VARIABLE))
    if not overridden and settings.allowed_roots is None:
        return Check(MACHINE, "roots", "ok", f"{listed}, and the host's project", facts=facts)
    source = ROOTS_VARIABLE if overridden else "`allowed_roots`"
    if wide := [root for root in roots if holds_home(root)]:
        detail = f"{listed}; {wide[0]} lets a host send any of your files"
        remedy = f"Name your project folders in {source} instead"
    elif not any(os.path.isdir(root) for root in roots):
        detail = f"{source} names no folder that exists, so a host can have nothing reviewed"
        remedy = f"Correct or unset {source}" if overridden else "Run `quorum allow DIR`"
    else:
        return Check(MACHINE, "roots", "ok", f"{listed}, from {source}", facts=facts)
    return Check(MACHINE, "roots", "warn", detail, remedy, "roots", facts)


def holds_home(folder: Path) -> bool:
    return is_under(Path.home().resolve(), folder)
