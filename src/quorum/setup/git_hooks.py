"""Adds our lines to a git hook and takes them out again. A hook that is there keeps working.

The lines run the command in the repository's own git settings, and do nothing without one. So a
hook that is committed, or shared through `core.hooksPath`, reviews only where it was installed.
husky and lefthook rewrite git's hook at each install, so the lines go into a script that they call.
"""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.core.system.files import replace_file
from quorum.git.client import Git
from quorum.git.hook_places import OUR_LINES, HookPlaces, locate, read_if_there, shell_script
from quorum.setup import lefthook

# The script calls itself so that its own checks come first, under its own name and with git's
# input. Hook managers find their work by that name.
_BLOCK = """\
# >>> code-quorum: `quorum hook remove {hook}` takes these lines out
if [ "${{CODE_QUORUM_IN_HOOK-}}" != "$0" ] && quorum=$(git config --local quorum.{hook}); then
    quorum_input=$({read}echo .)
    printf %s "${{quorum_input%.}}" | CODE_QUORUM_IN_HOOK=$0 {runner}"$0" "$@"{on_failure}
    printf %s "${{quorum_input%.}}" | /bin/sh -c "$quorum"' "$@"' quorum "$@"
    exit
fi
unset CODE_QUORUM_IN_HOOK
# <<< code-quorum
"""
_SHEBANG = re.compile(rb"(?:#!.*\n)?")
_ASIDE = "before-quorum"
# This is the script where there was no hook, or one that is no shell script and was moved aside.
_OWN_SCRIPT = f"""\
#!/bin/sh
earlier=$(dirname "$0")/{_ASIDE}/$(basename "$0")
[ ! -x "$earlier" ] || exec "$earlier" "$@"
""".encode()


def install(cwd: Path, hook: str, command: str) -> list[str]:
    """Have the hook run this shell command, with git's arguments. Return what to tell the user."""
    places, said = locate(cwd, hook), []
    if places.managed:
        said += _add_to_manager(places, places.managed)
    if places.manager_runs:
        # Lines that are still in git's hook would review each push a second time.
        _remove_from_git_hook(places.hook)
    else:
        said += _add_to_git_hook(places.hook)
    places.git.run("config", "--local", "--replace-all", f"quorum.{hook}", command)
    if places.is_shared:
        said.append("Other repositories or people may use that file. Only this one is reviewed.")
    return said


def remove(cwd: Path, hook: str) -> list[str]:
    places = locate(cwd, hook)
    was_on = (
        places.git.attempt("config", "--local", "--unset-all", f"quorum.{hook}").returncode == 0
    )
    removed = []
    if was_on or not places.is_shared:
        removed += [places.hook] if _remove_from_git_hook(places.hook) else []
        removed += [places.managed] if _remove_from_manager(places) and places.managed else []
    if not removed:
        return [f"The {hook} hook is {'removed' if was_on else 'not installed here'}."]
    said = [f"The {hook} hook is removed from {path}" for path in removed]
    if places.is_shared:
        said.append("Any other repository that used it there needs `quorum hook install` again.")
    return said


def _with_our_lines(script: bytes, hook: str, runner: str = "") -> bytes:
    pushing = hook == "pre-push"
    block = _BLOCK.format(
        hook=hook,
        runner=runner,
        read="cat; " if pushing else "",
        on_failure=" || exit" if pushing else " || :",
    )
    return _SHEBANG.sub(lambda first_line: first_line[0] + block.encode(), script, count=1)


def _add_to_git_hook(path: Path) -> list[str]:
    said = [f"The {path.name} hook is installed: {path}"]
    path.parent.mkdir(parents=True, exist_ok=True)
    script = shell_script(path)
    if script is None and os.path.lexists(path):
        _set_aside(path)
        said.append(f"The hook that was there is now in {_aside(path).parent}.")
    script = OUR_LINES.sub(b"", script or _OWN_SCRIPT)
    if script != _OWN_SCRIPT or os.access(_aside(path), os.X_OK):
        said.append("Your own hook still runs, before the review.")
    _write(path, _with_our_lines(script, path.name))
    return said


def _remove_from_git_hook(path: Path) -> bool:
    script, removed = OUR_LINES.subn(b"", shell_script(path) or b"")
    if script == _OWN_SCRIPT:
        path.unlink()
        _put_back(path)
    elif removed:
        _write(path, script)
    return bool(removed)


def _add_to_manager(places: HookPlaces, path: Path) -> list[str]:
    hook, root = places.hook.name, places.git.folder
    # A repository could point such a link at any file of the user's.
    for file in filter(None, (path, places.lefthook_settings)):
        if file.is_symlink() or not file.resolve().is_relative_to(root.resolve()):
            raise UsageError(
                f"{file} is a link or lies outside the project, so it is not edited",
                remedy=f"Have it run `quorum hook run {hook}` with git's arguments and input",
            )
    if settings := places.lefthook_settings:
        lefthook.add_job(settings, hook)
        _keep_untracked(places.git, [settings, path.parent.parent])
    path.parent.mkdir(parents=True, exist_ok=True)
    _write(path, _with_our_lines(OUR_LINES.sub(b"", read_if_there(path)), hook, "sh -e "))
    return [f"The {hook} hook is installed for {'lefthook' if settings else 'husky'}: {path}"]


def _remove_from_manager(places: HookPlaces) -> bool:
    if places.lefthook_settings:
        lefthook.remove_job(places.lefthook_settings, places.hook.name)
    if not (path := places.managed):
        return False
    script, removed = OUR_LINES.subn(b"", read_if_there(path))
    if removed and script:
        _write(path, script)
    elif removed:
        path.unlink()
    return bool(removed)


def _keep_untracked(git: Git, paths: list[Path]) -> None:
    exclude = git.folder / git.text("rev-parse", "--git-path", "info/exclude")
    exclude.parent.mkdir(exist_ok=True)
    listed = read_if_there(exclude).splitlines()
    wanted = (os.fsencode(f"/{path.relative_to(git.folder)}") for path in paths)
    with exclude.open("ab") as file:
        file.writelines(b"\n%s\n" % line for line in wanted if line not in listed)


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
