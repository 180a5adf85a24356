"""Runs a project's `setup` command, and keeps the dependency folders that it makes."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

import anyio

from quorum.core.errors import UsageError
from quorum.core.masking import safe_text
from quorum.core.system.locks import try_lock
from quorum.core.system.paths import cache_folder, make_private
from quorum.core.system.threads import run_quick, run_slow
from quorum.sandbox import programs, view
from quorum.sandbox.command import Command, Fill, run_in, scratch
from quorum.sandbox.environment import DEPENDENCY_NAMES, Environment, is_dependency_folder
from quorum.sandbox.policy import Policy, real
from quorum.sandbox.workspace import remove_folder

SETUP_SECONDS = 1800

# Manifests count too, since many projects have no lock file.
_LOCK_FILE = re.compile(
    r".+[.-]lock(b|\.json|\.yaml|\.toml)?|pylock.*\.toml|.*(requirements|constraints).*\.(txt|in)"
    r"|pyproject\.toml|setup\.(py|cfg)|Pipfile|package\.json|npm-shrinkwrap\.json|Gemfile"
    r"|pnpm-workspace\.yaml|composer\.json|Cargo\.toml|go\.(mod|sum)|\.(python|node)-version"
)
_POLL_SECONDS = 0.2
_UNUSED_SECONDS = 14 * 24 * 3600
_OUTPUT_CHARACTERS = 2_000


class SetupFailed(UsageError):
    code = "setup"


async def install_shared(
    environment: Environment, fill_base: Fill, near: Path, *, masked: bool = True
) -> Environment:
    """Add what `setup` makes from the base's files, and run it only if that is not cached.

    A result that was made from unmasked files is kept apart, so that no proof is given it.
    """
    if not environment.settings.setup:
        return environment
    async with scratch(near) as folder:
        await run_slow(fill_base, folder / "files")
        digest = await run_slow(lock_digest, folder / "files")
        entry = await run_slow(_cache_entry, environment, digest, masked)
        while not (held := try_lock(entry)):  # noqa: ASYNC110 - another process holds the lock
            await anyio.sleep(_POLL_SECONDS)
        with held:
            if not await run_quick((entry / "done").exists):
                await run_slow(_move_in, folder / "files", entry)
                await _run_setup(environment, entry)
                await run_quick((entry / "done").touch)
    return replace(await run_slow(_with_results, environment, entry), lock_digest=digest)


@asynccontextmanager
async def install_for_change(
    environment: Environment, fill: Fill, fill_without_secrets: Fill, near: Path
) -> AsyncIterator[Environment]:
    """Run `setup` again if a change has other lock files than the base. The result is not kept."""
    if not environment.settings.setup:
        yield environment
        return
    async with scratch(near) as folder:
        await run_slow(fill, folder / "files")
        if await run_slow(lock_digest, folder / "files") != environment.lock_digest:
            # The change's own install scripts run here, and they have the network.
            await run_slow(remove_folder, folder / "files")
            await run_slow(fill_without_secrets, folder / "files")
            await _run_setup(environment, folder)
            environment = await run_slow(_with_results, environment, folder)
        yield environment


def lock_digest(files: Path) -> str:
    digest = hashlib.sha256()
    for folder, names in _walk(files):
        for path in (folder / name for name in sorted(names)):
            is_listed = folder.name == "requirements" or _LOCK_FILE.fullmatch(path.name)
            if is_listed and os.path.isfile(path) and real(path).is_relative_to(files):
                digest.update(os.fsencode(path.relative_to(files)) + b"\0")
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _cache_entry(environment: Environment, digest: str, masked: bool) -> Path:
    parent = real(make_private(make_private(cache_folder()) / "environments"))
    tools = [str(real(program.path)) for program in environment.programs]
    inputs = (environment.project.key, environment.settings.model_dump(), tools, digest, masked)
    entry = make_private(parent / hashlib.sha256(ascii(inputs).encode()).hexdigest()[:24])
    os.utime(entry)
    for old in parent.iterdir():
        with suppress(OSError):
            if old.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                remove_folder(old)
    return entry


def _move_in(files: Path, entry: Path) -> None:
    for leftover in entry.iterdir():
        remove_folder(leftover)
    shutil.move(files, entry / "files")


async def _run_setup(environment: Environment, folder: Path) -> None:
    """Run it where its result stays, since a virtual environment cannot be moved."""
    script, home = environment.settings.setup or "", folder / "home"
    tools = await run_quick(programs.named_in, script)
    bare = replace(environment, folders={})
    attached = await run_slow(view.attach, bare, folder / "files", tools, in_place=True)
    # Its HOME is kept as well, because uv and others put interpreters there.
    await run_quick(home.mkdir)
    attached = replace(attached, env={**attached.env, "HOME": str(home)})
    command = Command(["/bin/sh", "-c", script], Policy(writable=(home,)), SETUP_SECONDS)
    outcome = await run_in(attached, command)
    if outcome.status != 0:
        printed = safe_text(outcome.output)[-_OUTPUT_CHARACTERS:].strip()
        raise SetupFailed(
            f"The project's `setup` {outcome.ending}" + (f": {printed}" if printed else ""),
            remedy="Correct `setup` in the project's `environment` table in models.toml",
        )


def _with_results(environment: Environment, folder: Path) -> Environment:
    files = folder / "files"
    usual = (parent / name for parent, _ in _walk(files) for name in DEPENDENCY_NAMES)
    made = [
        *filter(is_dependency_folder, usual),
        *map(files.joinpath, environment.settings.folders),
    ]
    # The project's code made these, so a link among them must not open what it leads to.
    folders = {at.relative_to(files): at for at in made if at.is_dir() and real(at) == at}
    tools = programs.named_in(environment.settings.setup or "")
    readable = [file for tool in tools for file in tool.files]
    readable += [] if (folder / "home").is_symlink() else [folder / "home"]
    return replace(
        environment,
        checkouts=(*environment.checkouts, files),
        folders={**environment.folders, **folders},
        readable=(*environment.readable, *readable),
    )


def _walk(files: Path) -> Iterator[tuple[Path, list[str]]]:
    for parent, folders, names in os.walk(files):
        folders[:] = sorted(set(folders) - {".git", *DEPENDENCY_NAMES})
        yield Path(parent), names
