"""Gathers a run's material: the snapshot, the diff in parts, the documents and the receipt."""

import gc
import hashlib
import json
import os
import shutil
import tempfile
from itertools import chain
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.core.masking import MASK, safe_line
from quorum.core.projects.project import Project
from quorum.core.text import counted, display_name, key_of, one_line
from quorum.git.client import NO_USER_SETTINGS, Git
from quorum.git.project import find_project
from quorum.git.remotes import names_a_pull_request
from quorum.material.context import (
    how_to_see,
    masked_words,
    read_context,
    room_for_claims,
    with_issues_cut,
)
from quorum.material.diff.added_secrets import added_secrets
from quorum.material.diff.budget import fit_into_parts
from quorum.material.diff.changes import (
    Change,
    changed_paths,
    differs_from,
    find_changes,
    omissions,
    source_files,
    whole_project_files,
)
from quorum.material.diff.programs import unread_programs
from quorum.material.diff.write import changed_files, named_deletion, write_diffs
from quorum.material.documents import (
    locate_document,
    paths_from_root,
    read_document,
    read_plan_text,
)
from quorum.material.limits import read_limits
from quorum.material.masks import masks
from quorum.material.merges import without_merged_work
from quorum.material.model import (
    EXPECTED_OMISSIONS,
    ChangedFiles,
    Collected,
    Diff,
    Document,
    FileDiff,
    Omission,
    Receipt,
    Selection,
)
from quorum.material.narrowing import Narrowing
from quorum.material.old_versions import write_old_versions
from quorum.material.pull_request import pull_request_target
from quorum.material.rules import Rules, read_rules
from quorum.material.snapshot import Snapshot
from quorum.material.source.reader import SourceReader
from quorum.material.targets import Target, plain_folder_target, refuse_jj_workspace, resolve_target
from quorum.store.spare_snapshots import Label, index_of


def collect(selection: Selection, snapshot: Path) -> Collected:
    """Create and fill the folder `snapshot`. If that fails, nothing is left behind."""
    if selection.max_parts < 1:
        raise UsageError("`--max-parts` cannot be less than 1", remedy="Give 1 or more")
    project = find_project(selection.cwd)
    snapshot = snapshot.absolute()
    snapshot.mkdir(mode=0o700)
    # A large project's listings are a million objects, which the collector would go over in vain.
    gc.disable()
    try:
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=snapshot.parent) as scratch:
            return _collect(selection, project, snapshot, Path(scratch))
    except BaseException:
        index_of(snapshot).unlink(missing_ok=True)
        shutil.rmtree(snapshot, ignore_errors=True)
        raise
    finally:
        gc.enable()


def _collect(selection: Selection, project: Project, folder: Path, scratch: Path) -> Collected:
    root, cwd = project.root, Path(os.path.realpath(selection.cwd))
    paths = paths_from_root(cwd, root, selection.paths)
    narrowing = Narrowing(selection, cwd, root)
    scope_path = locate_document(cwd, root, selection.scope_path, "scope")
    plan, plan_redactions = _read_plan(selection, cwd, root)
    scope, scope_redactions = read_document(root, scope_path, "scope")

    refuse_jj_workspace(project, cwd, selection)
    limits = read_limits()
    label = Label(key_of(ascii((project.key, paths))), key_of(ascii(root)))
    snapshot = Snapshot(folder, limits, label)
    named, settings = _target(selection, project, scratch)
    target = without_merged_work(named, scratch)
    reader = SourceReader(root, target, settings, paths, snapshot, limits)
    reader.require_match(narrowing.only)
    if target.whole_project:
        changed, selected, parts, programs, texts = [], [], [], [], {}
        changes = [f for f in whole_project_files(reader, target.head) if narrowing.keeps(f.path)]
        if selection.change:
            _refuse_folder_of_repositories(root, changes)
    else:
        changed = changed_paths(reader)
        in_snapshot = [path for path in changed if reader.is_selected(path)]
        selected = [path for path in in_snapshot if narrowing.keeps(path)]
        changes = find_changes(reader, in_snapshot, narrowing.keeps)
        parts = _parts(reader, changes, scratch, selection.max_parts)
        programs, texts = unread_programs(reader, changes), changed_files(reader, changes)

    # Without a diff, the folders that the user named stand for the changed files.
    reviewed = selected or [f"{folder}/" for folder in narrowing.only or paths]
    rules = read_rules(reader, target, reviewed) if selection.rules else Rules()
    files = [display_name(change.path) for change in changes if not change.omitted]
    omitted = omissions(changes, limits, selection.max_parts)
    redactions = snapshot.redactions + _removed_redactions(parts)
    searched = [] if target.whole_project else changes
    secrets = added_secrets(reader, searched, named, publishes=selection.publishes)
    receipt = Receipt(
        base=named.base,
        head=target.head,
        digest=_digest(tree := snapshot.finish(), parts, plan, scope),
        complete=not selection.change or _is_complete(files, omitted),
        files=files if selection.change else [],
        omitted=omitted,
        redactions=redactions + plan_redactions + scope_redactions,
        masks=masks(snapshot, parts, plan, scope),
        target=masked_words(target.words),
        paths=[display_name(path) for path in paths],
        only=[display_name(path) for path in narrowing.only],
        excluded=[display_name(glob) for glob in narrowing.globs],
        rules=[document.path for document in rules.documents],
        changed_outside_paths=len(changed) - len(selected),
        parts=max(1, len(parts)),
        uncommitted=target.source != "commit" and differs_from(reader, changed, target),
    )
    room = room_for_claims(parts)
    notes = [*target.notes, *reader.notes, *rules.notes, *_conversions(texts)]
    if selection.change and changes and not files and receipt.complete:
        notes.append("No seat is asked, since the change holds nothing that a seat can read.")
    return Collected(
        project=project,
        receipt=receipt,
        tree=tree.hex(),
        parts=parts,
        changed_files=texts,
        programs=programs,
        old_versions=write_old_versions(folder, texts),
        part_count=len(parts),
        whole_project=target.whole_project,
        empty=selection.change and not changes and not secrets,
        see_it=display_name(how_to_see(root, named, narrowing.only or paths, narrowing.globs)),
        context=read_context(target, snapshot, selected, room),
        plan=_mark_edited(plan, selection.plan_path, cwd, root, changed),
        scope=_mark_edited(scope, selection.scope_path, cwd, root, changed),
        pull_request=with_issues_cut(target.pull_request, room),
        rules=rules.documents,
        added_secrets=secrets,
        source_files=source_files(reader, changes)
        if target.whole_project and selection.change
        else [],
        notes=[safe_line(display_name(n)) for n in notes],
    )


def _refuse_folder_of_repositories(root: Path, files: list[Change]) -> None:
    """The folder around a bare clone's worktrees, say, has nothing that is worth a paid call."""
    inner = [file.path for file in files if file.omitted == "nested-repository"]
    if inner and all(file.omitted for file in files):
        checkouts = [path for path in inner if os.path.lexists(root / path / ".git")]
        names = one_line(display_name(", ".join(checkouts or inner)), 200)
        raise UsageError(
            f"{one_line(str(root))} holds other repositories, and no files of its own to review",
            remedy=f"Start in one of them: {names}",
        )


def _parts(reader: SourceReader, changes: list[Change], scratch: Path, max_parts: int) -> Diff:
    parts = fit_into_parts(changes, write_diffs(reader, changes, scratch), max_parts)
    unfitted = [change for change in changes if change.omitted == "max-parts"]
    deleted = [c for c in changes if not c.new and c.omitted in (None, "max-parts")]
    if unfitted and deleted:
        # The lines of deleted files give way before any file goes unread.
        for change in unfitted:
            change.omitted = None
        named = ((change, named_deletion(change)) for change in deleted)
        others = write_diffs(reader, [change for change in changes if change.new], scratch)
        parts = fit_into_parts(changes, chain(named, others), max_parts)
    return parts


def _is_complete(files: list[str], omitted: list[Omission]) -> bool:
    """With nothing sent, only files that cannot run, or that block as a row, leave no gap."""
    reasons = {omission.reason for omission in omitted}
    return reasons <= (EXPECTED_OMISSIONS if files else {"binary", "generated", "program"})


def _conversions(files: ChangedFiles) -> list[str]:
    if not (paths := [path for path, file in files.items() if file.line_ends]):
        return []
    return [
        f"The change converts the line ends of {counted(len(paths), 'file')}, and lines that "
        f"differ only in that are not sent: {one_line(', '.join(paths), 600)}"
    ]


def _read_plan(selection: Selection, cwd: Path, root: Path) -> tuple[Document | None, int]:
    if selection.plan_text is None:
        return read_document(root, locate_document(cwd, root, selection.plan_path, "plan"), "plan")
    if selection.plan_path:
        raise UsageError("The plan is given both as a path and as text", remedy="Give only one")
    return read_plan_text(selection.plan_text)


def _target(selection: Selection, project: Project, scratch: Path) -> tuple[Target, dict[str, str]]:
    if project.is_git:
        git = Git(project.root)
        if names_a_pull_request(selection.target or ""):
            return pull_request_target(git, selection, scratch), {}
        settings = git.settings()
        return resolve_target(git, settings, selection), settings
    # An empty repository elsewhere lets git list the folder, honouring its .gitignore files.
    Git(scratch, NO_USER_SETTINGS).run("init", "--quiet", "--bare", "--template=", "git")
    if Path.home().resolve().is_relative_to(project.root):
        if selection.change:
            raise UsageError(
                f"{project.root} is or holds your home folder, and is not a project",
                remedy="Start in the project's folder, or name it with `--cwd`",
            )
        # A question asked from here is about no project, so the seats get no files.
        (scratch / "git/info").mkdir()
        (scratch / "git/info/exclude").write_text("*\n")
    git = Git(project.root, {"GIT_DIR": str(scratch / "git"), "GIT_WORK_TREE": "."})
    return plain_folder_target(git, selection), {}


def _mark_edited(
    document: Document | None, typed: str | None, cwd: Path, root: Path, changed: list[str]
) -> Document | None:
    """Note whether the change edits the document, or redirects a link that leads to it."""
    if document is None or not typed:
        return document
    edited = set(map(display_name, changed))
    named = (cwd / typed).relative_to(root)
    steps = {document.path, *(display_name(str(step)) for step in (named, *named.parents))}
    return document.model_copy(update={"edited": not edited.isdisjoint(steps)})


def _removed_redactions(parts: list[list[FileDiff]]) -> int:
    """Count the redactions on removed lines, which the snapshot does not hold."""
    texts = (diff.text for part in parts for diff in part if MASK in diff.text)
    return sum(line.count(MASK) for text in texts for line in text.split("\n") if line[:1] == "-")


def _digest(snapshot: bytes, parts: list[list[FileDiff]], *documents: Document | None) -> str:
    digest = hashlib.sha256(snapshot)
    for diff in (diff for part in parts for diff in part):
        digest.update(diff.text.encode() + b"\0")
    digest.update(json.dumps([document and document.text for document in documents]).encode())
    return digest.hexdigest()
