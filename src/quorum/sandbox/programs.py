"""Finds a program even on a desktop app's bare PATH, and the files that it needs to run."""

import glob
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from quorum.core.errors import SeatError
from quorum.sandbox.policy import real

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")

# A version manager keeps the real programs in these places beside its folder of shims.
_INSTALLS = (
    *("installs/*/*/bin", "installs/*/*"),
    *("tools/image/packages/*/bin", "tools/image/packages/@*/*/bin", "tools/image/node/*/bin"),
)
# These patterns are under HOME. Version managers come first, newest version first.
_USUAL_PLACES = (
    ".local/bin",
    ".nvm/versions/node/*/bin",
    ".config/nvm/versions/node/*/bin",
    *(
        f"{home}/{place}"
        for home in (".local/share/mise", ".volta", ".asdf")
        for place in _INSTALLS
    ),
    ".local/share/fnm/node-versions/*/installation/bin",
    "Library/Application Support/fnm/node-versions/*/installation/bin",
    *(".npm-global/bin", ".bun/bin"),
    *(".local/share/pnpm/bin", ".local/share/pnpm", "Library/pnpm/bin", "Library/pnpm"),
    *(".opencode/bin", ".claude/local/node_modules/.bin", ".cargo/bin", ".nix-profile/bin"),
    ".linuxbrew/bin",
)
_HOMEBREW_PREFIXES = ("/opt/homebrew", "/home/linuxbrew/.linuxbrew", "/usr/local")
_SHEBANG = re.compile(rb"#!\s*(\S+)(?:[ \t]+(?:-\S+[ \t]+|\w+=\S*[ \t]+)*([^\s-]\S*))?")
_SHELL = re.compile(rb"#!\s*\S*[/ ](?:env +)?(?:ba|da|z)?sh\b")
_HAND_OVER = re.compile(r"^[^#\n]*(?:\bexec |\$@).*", re.MULTILINE)
_OWN_FOLDER = re.compile(r"""\$\(dirname [^/\n]*\)(?="?/)|\$\{0%/\*\}|\$\{?\w+\}?(?="?/)""")
_STARTED_BY_NAME = re.compile(r"(?:\bexec +|\A\s*)([A-Za-z][\w.+-]*) ")
_SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".py", ".jar")
_LONGEST_LAUNCHER = 32_768
_HOMEBREW_PARTS = ("Cellar", "Caskroom", "opt", "lib", "etc/ca-certificates", "etc/openssl@3")


@dataclass(frozen=True)
class Program:
    path: Path
    files: tuple[Path, ...]
    """These are its install and its interpreter's."""
    search_path: tuple[Path, ...] = ()
    """It has to find its interpreter in these folders."""


def require(name: str, install: str) -> Program:
    if path := find(name):
        return describe(path)
    raise SeatError(f"`{name}` is not installed", remedy=install, code="not_installed")


def find(name: str, near: Path | None = None) -> Path | None:
    """Find a program, and prefer one that was installed along with the script `near`."""
    candidates = (folder / name for folder in _folders(near))
    return next(filter(is_executable, candidates), None)


def named_in(command: str, is_script: Callable[[str], bool] = lambda _: False) -> list[Program]:
    """Find the programs and scripts that a shell command names."""
    words = [os.path.expanduser(word) for word in re.findall(r"[^\s'\";&|()<>=]+", command)]
    named = [Path(word) for word in words if os.path.isabs(word) and os.path.isfile(word)]
    named = [path for path in named if is_executable(path) or is_script(path.name)]
    found = [find(word) for word in words if os.sep not in word]
    return [describe(path) for path in (*named, *found) if path]


def system_path() -> tuple[str, ...]:
    """Return the end of every sandboxed PATH. Seatbelt leaves Homebrew's folders readable."""
    return ("/opt/homebrew/bin", *SYSTEM_PATH) if sys.platform == "darwin" else SYSTEM_PATH


def is_executable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def describe(path: Path, depth: int = 0) -> Program:
    files = [path, *_install(path)]
    search_path: list[Path] = []
    head = b""
    with suppress(PermissionError), path.open("rb") as file:
        head = file.read(_LONGEST_LAUNCHER)
    shebang = _SHEBANG.match(head)
    if not shebang or depth > 2:
        return Program(path, tuple(files))
    interpreter: Path | None = Path(os.fsdecode(shebang[1]))
    if shebang[1].endswith(b"/env") and shebang[2]:
        interpreter = find(os.fsdecode(shebang[2]), near=path)
        if interpreter is None:
            raise SeatError(
                f"{path} needs `{os.fsdecode(shebang[2])}`, which is not installed",
                remedy="Install it, or put its folder on PATH",
                code="not_installed",
            )
        search_path.append(interpreter.parent)
    if _SHELL.match(head):
        for target, is_by_name in dict.fromkeys(_launched(path, os.fsdecode(head))):
            # A target that lacks its interpreter may stand in a branch that is never taken.
            with suppress(SeatError):
                started = describe(target, depth + 1)
                files += started.files
                search_path += [target.parent] * is_by_name + [*started.search_path]
    if interpreter and interpreter.is_absolute() and is_executable(interpreter):
        files += describe(interpreter, depth + 1).files
    return Program(path, tuple(files), tuple(search_path))


def _launched(launcher: Path, script: str) -> Iterator[tuple[Path, bool]]:
    """Yield what a shell script hands over to, and whether it finds that through PATH."""
    for line in _HAND_OVER.findall(script.replace("\\\n", " ")):
        for name in _STARTED_BY_NAME.findall(line):
            if (found := find(name, near=launcher)) and real(found) != real(launcher):
                yield found, True
        # A variable that starts a path nearly always stands for the script's own folder.
        with suppress(ValueError):
            for word in shlex.split(_OWN_FOLDER.sub("\0", line)):
                path = Path(os.path.normpath(word.replace("\0", str(real(launcher).parent))))
                is_script = path.suffix in _SCRIPT_SUFFIXES and os.path.isfile(path)
                if path.is_absolute() and (is_script or is_executable(path)):
                    yield path, False


def _folders(near: Path | None) -> Iterator[Path]:
    # A relative entry would find programs in the reviewed project.
    listed = [Path(entry) for entry in os.get_exec_path() if os.path.isabs(entry)]
    # A shim looks its target up in the user's settings, which the sandbox does not show.
    shims = [f for f in listed if f.name == "shims" or os.path.isdir(f.parent / "tools/image")]
    listed = [folder for folder in listed if folder not in shims]
    if near:
        yield near.parent
        if near.parent not in listed:
            # A version manager's CLI wants that manager's node, not the system's older one.
            yield from (place for place in _usual_places(shims) if _same_manager(place, near))
    yield from listed
    yield from _usual_places(shims)
    # HOMEBREW_PREFIX names the one Homebrew that is in use, so the others are not searched.
    prefix = os.environ.get("HOMEBREW_PREFIX", "")
    prefixes = [prefix] if os.path.isabs(prefix) else _HOMEBREW_PREFIXES
    yield from (Path(each, "bin") for each in (*prefixes, "/usr", "/"))


def _same_manager(place: Path, script: Path) -> bool:
    shared = Path(os.path.commonpath([place, script]))
    return not Path.home().is_relative_to(shared)


def _usual_places(shims: list[Path]) -> Iterator[Path]:
    places = [(folder.parent, pattern) for folder in shims for pattern in _INSTALLS]
    for root, pattern in [*places, *product([Path.home()], _USUAL_PLACES)]:
        found = (root / name for name in glob.iglob(pattern, root_dir=root))
        yield from sorted(found, key=_version, reverse=True)


def _version(folder: Path) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", str(folder))]


def _install(path: Path) -> Iterator[Path]:
    environment = path.parent.parent
    if (environment / "pyvenv.cfg").is_file():
        yield from (environment / part for part in ("pyvenv.cfg", "bin", "lib", "lib64"))
        # A copied interpreter, unlike a linked one, does not lead to its standard library.
        settings = (environment / "pyvenv.cfg").read_text(errors="replace")
        if home := re.search(r"^home *= *(/.*)", settings, re.MULTILINE):
            yield from _libraries(Path(home[1]) / real(path).name)
    file = real(path)
    for folder in reversed(file.parents):
        if folder.name == "node_modules":
            yield from _with_linked_packages(folder)
            return
        if folder.name in ("Cellar", "Caskroom"):
            yield from (folder.parent / part for part in _HOMEBREW_PARTS)
            return
    yield from _libraries(file)


def _with_linked_packages(modules: Path) -> list[Path]:
    """Add the `node_modules` folders that its packages are links into, as in pnpm's store."""
    found = [modules]
    for folder in found:
        for package in filter(Path.is_symlink, [*folder.glob("*"), *folder.glob("@*/*")]):
            # A link to anywhere else leads to somebody's source, as `npm link` makes it.
            above = [each for each in real(package).parents if each.name == "node_modules"]
            if above and above[-1] not in found:
                found.append(above[-1])
    return found


def _libraries(file: Path) -> list[Path]:
    """Return what lies beside a `bin` folder, unless that is HOME or somebody's repository."""
    prefix = file.parent.parent
    if file.parent.name != "bin" or prefix == real(Path.home()) or (prefix / ".git").exists():
        return []
    if prefix == real(Path.home() / ".local"):
        return [prefix / "lib" / file.name]
    return [prefix / "lib", prefix / "lib64", prefix / "libexec"]
