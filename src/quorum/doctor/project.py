"""Shows what proofs, checks and workers would be given in the current project. It runs none."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from quorum.core.errors import QuorumError
from quorum.core.masking import safe_text
from quorum.core.settings import Settings
from quorum.core.text import one_line
from quorum.council.saved import choose_options
from quorum.doctor.checks import Check
from quorum.git import hook_places
from quorum.git.environment import project_environment
from quorum.git.project import find_project
from quorum.sandbox.command import why_no_proofs
from quorum.sandbox.environment import Environment

PROJECT = "project"
_TABLE = "the project's `environment` table in models.toml"


def examine_project(cwd: Path, settings: Settings) -> list[Check]:
    """Return no check for a folder that is in no repository and has no settings of its own."""
    if not shutil.which("git"):
        # The machine's own check reports this.
        return []
    try:
        project = find_project(cwd)
        if not project.is_git and not settings.for_project(project).model_fields_set:
            return []
        environment = project_environment(project, settings)
        prove = choose_options(settings, workflow="review", cwd=cwd).prove
        started = list(_hooks(project.root)) if project.is_git else []
    except QuorumError as error:
        return [Check.of(PROJECT, "root", error, "warn")]
    root = Check(PROJECT, "root", "ok", str(project.root), facts={"path": str(project.root)})
    found = [_folders(environment), _programs(environment)]
    return [root, *found, *_configured(environment), _proofs(are_on=prove), *started]


def _hooks(root: Path) -> Iterator[Check]:
    for hook in hook_places.HOOKS:
        if not hook_places.is_installed(root, hook):
            continue
        if reason := hook_places.why_idle(root, hook):
            detail = f"the {hook} review is not run: {reason}"
            remedy = f"Run `quorum hook install {hook}` again, with your flags"
            yield Check(PROJECT, "hooks", "warn", detail, remedy, "git_hook")
        else:
            yield Check(PROJECT, "hooks", "ok", f"{hook} starts a review")


def _folders(environment: Environment) -> Check:
    folders, root = environment.folders, environment.checkouts[0]
    facts: dict[str, object] = {"folders": {str(path): str(at) for path, at in folders.items()}}
    if not folders:
        detail = "no untracked .venv, venv or node_modules"
        return Check(PROJECT, "folders", "off", detail, facts=facts)
    names = [str(path) if at == root / path else f"{path} ({at})" for path, at in folders.items()]
    detail = f"read-only: {one_line(', '.join(names), 400)}"
    return Check(PROJECT, "folders", "ok", detail, facts=facts)


def _programs(environment: Environment) -> Check:
    found = (program.path.name for program in environment.programs)
    names = list(dict.fromkeys([*environment.interpreters, *found]))
    return Check(PROJECT, "programs", "ok", ", ".join(names), facts={"programs": names})


def _configured(environment: Environment) -> Iterator[Check]:
    settings = environment.settings
    for name in settings.folders:
        if not settings.setup and not _has_folder(environment, Path(name)):
            detail = f"{name} is not an untracked folder of the project, so it is left out"
            yield Check(PROJECT, "folders", "warn", detail, f"Correct {_TABLE}", "environment")
    for path in settings.read_paths:
        inside = environment.within_project(path)
        if not os.path.exists(path):
            detail = f"{path} does not exist"
        elif inside is not None and not _has_folder(environment, inside):
            detail = f"{path} is the project's own code, which commands get from their copy"
        else:
            yield Check(PROJECT, "reads", "ok", str(path))
            continue
        yield Check(PROJECT, "reads", "warn", detail, f"Correct {_TABLE}", "environment")
    if names := list(settings.env):
        yield Check(PROJECT, "env", "ok", ", ".join(names), facts={"names": names})
    if settings.setup:
        detail = f"`{one_line(safe_text(settings.setup), 200)}`, which is not run here"
        yield Check(PROJECT, "setup", "ok", detail)


def _has_folder(environment: Environment, path: Path) -> bool:
    return any(map(path.is_relative_to, environment.folders))


def _proofs(*, are_on: bool) -> Check:
    if refusal := why_no_proofs():
        if are_on:
            return Check.of(PROJECT, "proofs", refusal, "warn")
        return Check(PROJECT, "proofs", "off", "they need bubblewrap or Seatbelt")
    if are_on:
        return Check(PROJECT, "proofs", "ok", "reviews run the reviewed code in a sandbox")
    return Check(PROJECT, "proofs", "off", "`--prove` has a review's findings proved by a script")
