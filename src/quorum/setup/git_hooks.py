"""Adds our lines to a git hook and takes them out again. A hook that is there keeps working.

The lines run the command in the repository's own git settings, and do nothing without one. So a
hook that is committed, or shared through `core.hooksPath`, reviews only where it was installed.
"""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.core.system.files import replace_file
from quorum.git.client import Git
from quorum.git.project import find_project

# The script calls itself so that its own checks come first, under its own name and with git's
# input. Hook managers find their work by that name.
_BLOCK = """\
# >>> code-quorum: `quorum hook remove {hook}` takes these lines out
if [ "${{CODE_QUORUM_IN_HOOK-}}" != "$0" ] && quorum=$(git config --local quorum.{hook}); then
    quorum_input=$({read}echo .)
    printf %s "${{quorum_input%.}}" | CODE_QUORUM_IN_HOOK=$0 "$0" "$@"{on_failure}
    printf %s "${{quorum_input%.}}" | /bin/sh -c "$quorum"' "$@"' quorum "$@"
    exit
fi
unset CODE_QUORUM_IN_HOOK
# <<< code-quorum
"""
_OUR_LINES = re.compile(rb"^# >>> code-quorum.*?^# <<< code-quorum\n", re.DOTALL | re.MULTILINE)
_SHELL = re.compile(rb"#! *(?:/\S*/env +|/\S*/)(?:ba|da|k|z)?sh(?: [^\r\n]*)?\n")
_ASIDE = "before-quorum"
# This is the script where there was no hook, or one that is no shell script and was moved aside.
_OWN_SCRIPT = f"""\
#!/bin/sh
earlier=$(dirname "$0")/{_ASIDE}/$(basename "$0")
[ ! -x "$earlier" ] || exec "$earlier" "$@"
""".encode()


def install(cwd: Path, hook: str, command: str) -> list[str]:
    """Have the hook run this shell command, with git's arguments. Return what to tell the user."""
    git, path, shared = _locate(cwd, hook)
    said = [f"The {hook} hook is installed: {path}"]
    path.parent.mkdir(parents=True, exist_ok=True)
    script = _shell_script(path)
    if script is None and os.path.lexists(path):
        _set_aside(path)
        said.append(f"The hook that was there is now in {_aside(path).parent}.")
    script = _OUR_LINES.sub(b"", script or _OWN_SCRIPT)
    if script != _OWN_SCRIPT or os.access(_aside(path), os.X_OK):
        said.append("Your own hook still runs, before the review.")
    pushing = hook == "pre-push"
    block = _BLOCK.format(
        hook=hook, read="cat; " if pushing else "", on_failure=" || exit" if pushing else " || :"
    )
    first_line, _, rest = script.partition(b"\n")
    _write(path, b"%s\n%s%s" % (first_line, block.encode(), rest))
    git.run("config", "--local", "--replace-all", f"quorum.{hook}", command)
    if shared:
        said.append("Other repositories or people may use that file. Only this one is reviewed.")
    return said


def remove(cwd: Path, hook: str) -> list[str]:
    git, path, shared = _locate(cwd, hook)
    was_on = git.attempt("config", "--local", "--unset-all", f"quorum.{hook}").returncode == 0
    script, removed = _OUR_LINES.subn(b"", _shell_script(path) or b"")
    if not (removed and was_on) and (shared or not removed):
        return [f"The {hook} hook is {'removed' if was_on else 'not installed here'}."]
    if script != _OWN_SCRIPT:
        _write(path, script)
    else:
        path.unlink()
        _put_back(path)
    said = [f"The {hook} hook is removed from {path}"]
    if shared:
        said.append("Any other repository that used it there needs `quorum hook install` again.")
    return said


def _locate(cwd: Path, hook: str) -> tuple[Git, Path, bool]:
    """Return git, the hook's file, and whether that lies outside the repository's git folder."""
    project = find_project(cwd)
    if not project.is_git:
        raise UsageError(f"{project.root} is in no git repository", remedy="Start in one")
    git = Git(project.root)
    # The last value is the one with which our own git commands turn all hooks off.
    chosen = git.text("config", "-z", "--type=path", "--get-all", "core.hooksPath").split("\0")[:-2]
    folder = project.root / chosen[-1] if chosen else Path(project.key, "hooks")
    if chosen[-1:] == [""] or (folder.exists() and not folder.is_dir()):
        raise UsageError(
            "`core.hooksPath` names no folder, so git runs no hooks here",
            remedy="Unset it, or set it to a folder",
        )
    return git, folder / hook, not folder.resolve().is_relative_to(project.key)


def _shell_script(path: Path) -> bytes | None:
    """Return the hook's text if our lines can go into it. A link's target is not ours to edit."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.X_OK):
        return None
    script = path.read_bytes()
    return script if _SHELL.match(script) else None


def _aside(path: Path) -> Path:
    return path.parent / _ASIDE / path.name


def _set_aside(path: Path) -> None:
    aside = _aside(path)
    if os.path.lexists(aside):
        raise UsageError(
            f"{path} has been replaced, and the hook from before it is still at {aside}",
            remedy="Delete the one that you no longer need, then try again",
        )
    aside.parent.mkdir(exist_ok=True)
    if path.is_symlink():
        aside.symlink_to(os.path.join("..", os.readlink(path)))
        path.unlink()
    else:
        path.rename(aside)


def _put_back(path: Path) -> None:
    aside = _aside(path)
    if aside.is_symlink():
        path.symlink_to(os.readlink(aside).removeprefix("../"))
        aside.unlink()
    elif aside.exists():
        aside.rename(path)
    with suppress(OSError):
        aside.parent.rmdir()


def _write(path: Path, script: bytes) -> None:
    # The file is replaced, since a shell that is running it reads on from where it was.
    replace_file(path, script, stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o755)
