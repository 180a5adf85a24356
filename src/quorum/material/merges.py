"""Keeps the work that a merge brings in from counting as the author's.

The change is compared with what git's own merge of the base and that work gives. So the author's
commits remain, and so does whatever was edited in the merge itself.
"""

import json
from dataclasses import replace
from pathlib import Path

from quorum.git.client import NO_USER_SETTINGS, Git, GitError
from quorum.material.targets import Target

_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "quorum"), ("EMAIL", "quorum"), ("DATE", "@0 +0000"))
}


def without_merged_work(target: Target, scratch: Path) -> Target:
    """Return the target with a base that holds the merged work. Only `scratch` is written."""
    if not target.merged or not target.base:
        return target
    folder = scratch / "merges.git"
    try:
        base = _merge(_borrowing(target.git, folder), target.base, target.merged)
    except GitError:
        note = "What a merge brought in is reviewed too. To leave it out, git 2.38 or later needs "
        return replace(target, notes=(*target.notes, note + "all of the merged files' content."))
    objects = json.dumps(str(folder / "objects"), ensure_ascii=False)
    git = Git(target.git.folder, {**target.git.env, "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects})
    commits = ", ".join(commit[:10] for commit in target.merged)
    note = f"Other work that was merged in, up to {commits}, is left out. Edits in a merge are not."
    return replace(target, git=git, base=base, notes=(*target.notes, note))


def _borrowing(own: Git, folder: Path) -> Git:
    """Make a repository that reads the user's objects, and has none of their merge drivers."""

    def place(name: str) -> str:
        return own.text("rev-parse", "--path-format=absolute", "--git-path", name)

    algorithm = f"--object-format={own.text('rev-parse', '--show-object-format')}"
    scratch = Git(folder.parent, NO_USER_SETTINGS)
    scratch.run("init", "--quiet", "--bare", "--template=", algorithm, folder.name)
    borrowed = {
        "GIT_DIR": str(folder),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(place("objects"), ensure_ascii=False),
        "GIT_SHALLOW_FILE": place("shallow"),
    }
    return Git(folder, NO_USER_SETTINGS | _IDENTITY | borrowed)


def _merge(git: Git, base: str, commits: tuple[str, ...]) -> str:
    for commit in commits:
        # After a conflict the tree holds git's markers, so the diff shows how it was resolved.
        done = git.attempt("merge-tree", "--write-tree", "--no-messages", base, commit)
        if done.returncode > 1 or not done.stdout:
            raise git.failure("merge-tree", done.stderr)
        tree = done.stdout.split()[0].decode()
        base = git.text("commit-tree", "-m", "Merge", "-p", base, "-p", commit, tree)
    return base
