"""Gives a copy of a project the real project's dependencies, so that imports lead to the copy.

bubblewrap mounts the copy where the checkout is, so editable installs and workspace links need no
change. Seatbelt has no mounts. There the dependencies are linked into the copy, and whatever
pointed at the checkout is redirected. The checkout is hidden either way, so an import that was
missed fails and cannot pass by mistake.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from quorum.sandbox.environment import Environment, is_virtualenv, search_path
from quorum.sandbox.policy import Mount, Policy, real
from quorum.sandbox.programs import Program
from quorum.sandbox.workspace import remove_folder

CAN_MOUNT = sys.platform == "linux"

# Test runners write to these folders of node_modules, so each copy gets empty ones of its own.
_CACHES = (".cache", ".vite", ".vite-temp", ".tmp")
# This file of a virtual environment may hold the password of a package index.
_PIP_SETTINGS = "pip.conf"
_LINKED = "# Code Quorum linked these dependencies in.\n*\n"
_QUOTED_PATH = re.compile(r"""['"](/[^'"]+)['"]""")


@dataclass(frozen=True)
class View:
    """How a sandboxed command sees one copy of the project."""

    copy: Path
    cwd: Path
    """The copy appears at this path."""
    env: Mapping[str, str]
    policy: Policy
    added: tuple[Path, ...]
    """These folders were made in the copy for the dependencies."""

    def extend(self, policy: Policy) -> Policy:
        return replace(
            policy,
            readable=(*policy.readable, *self.policy.readable),
            writable=(*policy.writable, *self.policy.writable),
            hidden=(*policy.hidden, *self.policy.hidden),
            mounts=(*policy.mounts, *self.policy.mounts),
        )

    def detach(self) -> None:
        for folder in self.added:
            # The command may have replaced a parent with a link that leads out of the copy.
            if real(folder) == folder:
                remove_folder(folder)


def attach(
    environment: Environment,
    copy: Path,
    tools: Iterable[Program] = (),
    needs: Iterable[Path] = (),
    *,
    in_place: bool = False,
) -> View:
    """Prepare `copy`, which is a real path. The command also runs `tools`, and opens `needs`."""
    tools = (*tools, *environment.programs)
    files = [file for tool in tools for file in tool.files]
    # A mount would cover whatever the command needs from inside the checkout.
    is_covered = any(map(environment.is_project_code, (copy, Path.home(), *files, *needs)))
    mounted = CAN_MOUNT and not in_place and not is_covered
    cwd = environment.checkouts[0] if mounted else copy
    folders = {path: at for path, at in environment.folders.items() if _is_free(copy / path)}
    mounts = [Mount(copy, cwd, "write")] if mounted else []
    for path, source in folders.items():
        remove_folder(copy / path)
        (copy / path).mkdir()
        if mounted:
            mounts += _mounts(source, copy / path, cwd / path)
        else:
            (copy / path / ".gitignore").write_text(_LINKED)
            _link_entries(environment, source, copy / path, copy)
    policy = Policy(
        readable=(*files, *environment.readable, *folders.values()),
        writable=(copy,),
        hidden=(*environment.checkouts, *(source / _PIP_SETTINGS for source in folders.values())),
        mounts=tuple(mounts),
    )
    env = _variables(environment, folders, cwd, search_path(tools, environment.readable))
    return View(copy, cwd, env, policy, tuple(copy / path for path in folders))


def _is_free(place: Path) -> bool:
    """Tell whether the copy has nothing of its own there. A killed turn may have left ours."""
    if real(place) != place or not place.parent.is_dir():
        return False
    if not place.is_dir():
        return not place.exists()
    return _text(place / ".gitignore") == _LINKED or set(os.listdir(place)) <= set(_CACHES)


def _mounts(source: Path, in_copy: Path, place: Path) -> Iterator[Mount]:
    yield Mount(source, place)
    for name in _CACHES:
        if (source / name).is_dir() and not (source / name).is_symlink():
            (in_copy / name).mkdir()
            yield Mount(in_copy / name, place / name, "write")
    if (source / _PIP_SETTINGS).is_file() and not (source / _PIP_SETTINGS).is_symlink():
        yield Mount(Path(os.devnull), place / _PIP_SETTINGS)


def _link_entries(environment: Environment, source: Path, folder: Path, copy: Path) -> None:
    """Link each entry by itself, so that a workspace's package can lead to the copy."""
    for entry in source.iterdir():
        if entry.name in (*_CACHES, ".gitignore"):
            continue
        if entry.name.startswith(("@", ".bin")) and entry.is_dir() and not entry.is_symlink():
            (folder / entry.name).mkdir()
            _link_entries(environment, entry, folder / entry.name, copy)
        elif entry.is_symlink() and environment.is_project_code(entry):
            (folder / entry.name).symlink_to(_redirect(environment, real(entry), copy))
        else:
            (folder / entry.name).symlink_to(entry)


def _variables(
    environment: Environment, folders: Mapping[Path, Path], cwd: Path, path: list[str]
) -> dict[str, str]:
    shallow_first = sorted(folders, key=lambda folder: len(folder.parts))
    virtualenvs = [folder for folder in shallow_first if is_virtualenv(folders[folder])]
    bins = [cwd / folder / "bin" for folder in virtualenvs]
    bins += [cwd / folder / ".bin" for folder in shallow_first if folder.name == "node_modules"]
    imports = [
        _redirect(environment, root, cwd)
        for folder in virtualenvs
        for root, is_editable in _import_roots(folders[folder])
        if environment.is_project_code(root) and not (is_editable and root.is_relative_to(cwd))
    ]
    # uv and pnpm would otherwise try to update the read-only dependencies before each command.
    env = {"VIRTUAL_ENV": str(cwd / virtualenvs[0]), "UV_NO_SYNC": "1"} if virtualenvs else {}
    if any(folder.name == "node_modules" for folder in folders):
        env["pnpm_config_verify_deps_before_run"] = "false"
    for name, value in environment.settings.env.items():
        parts = value.split(os.pathsep)
        env[name] = os.pathsep.join(
            str(_redirect(environment, Path(part), cwd))
            if os.path.isabs(part) and environment.is_project_code(Path(part))
            else part
            for part in parts
        )
    for name, entries in (("PATH", [*bins, *path]), ("PYTHONPATH", imports)):
        if listed := list(filter(None, (env.get(name), *entries))):
            env[name] = os.pathsep.join(dict.fromkeys(map(str, listed)))
    return env


def _redirect(environment: Environment, path: Path, cwd: Path) -> Path:
    return cwd / (environment.within_project(real(path)) or "")


def _import_roots(virtualenv: Path) -> Iterator[tuple[Path, bool]]:
    """List the folders that packages were installed from, and whether each install is editable."""
    for site in virtualenv.glob("lib/*/site-packages"):
        for file in sorted(site.glob("*.pth")):
            lines = map(str.strip, _text(file).splitlines())
            yield from ((Path(line), True) for line in lines if os.path.isabs(line))
        # setuptools and hatchling can map each package to its folder in a generated module.
        for file in sorted(site.glob("_*editable*.py")):
            for line in _text(file).splitlines():
                if line.startswith(("MAPPING", "F.map_module")):
                    for found in _QUOTED_PATH.findall(line):
                        yield Path(found.removesuffix("/__init__.py")).parent, True
        # A plain install holds the code as it once was, so the copy has to come before it.
        for file in sorted(site.glob("*.dist-info/direct_url.json")):
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                origin = json.loads(_text(file))
                if not origin["dir_info"].get("editable"):
                    root = Path(unquote(urlsplit(origin["url"]).path))
                    yield (root / "src" if os.path.isdir(root / "src") else root), False


def _text(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes()).replace("\0", "") if file.is_file() else ""
    return ""
