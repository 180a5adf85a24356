"""Finds the reviews that a new one follows, and decides whether it can inherit their coverage.

A line of reviews is one branch and target, one pull request, or one task of the pipeline.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from quorum.council import repository
from quorum.council.options import RunOptions
from quorum.council.records import Run, RunSpec, Since
from quorum.council.repository import decisions_in_force
from quorum.council.rows.matrix import Decision
from quorum.council.verdict import coverage_gaps, missing_quorum, parts_answered
from quorum.git.branches import former_names
from quorum.git.client import Git
from quorum.material.diff.since import changed_lines
from quorum.material.diff.split import byte_size
from quorum.material.model import Collected, Diff, Diffs, Material
from quorum.store.database import database_path, reading

# These change how a run is carried out, and not what its seats are asked to look for.
_INCIDENTAL_OPTIONS = frozenset(
    ("cwd", "subject", "line", "author_summary", "fresh", "timeout", "grace", "max_cost", "profile")
)
_LINES_WITHOUT_END = ("pr:", "task:")
_TELLING_LINE = 12
_FILES_COMPARED = 200


@dataclass(frozen=True)
class PreviousReview:
    run: Run
    diff: Diff
    decisions: dict[str, Decision]

    def diff_in_view(self, material: Material) -> Diff:
        """Leave out the files that the new review may not show, or they would seem reverted."""
        then, now = self.run.spec.material.receipt, material.receipt
        hidden = {omission.path for omission in now.omitted}
        if (then.paths, then.only, then.excluded) != (now.paths, now.only, now.excluded):
            hidden |= set(then.files) - set(now.files)
        return [[file for file in part if file.path not in hidden] for part in self.diff]

    def cited_lines(self) -> set[tuple[str, str]]:
        """Return what its blockers cite, in the form of `changed_lines`."""
        leads = (row.lead for row in self.run.matrix.rows if row.blocks)
        return {
            (lead.path, ("-" if lead.code.removed else "+") + line)
            for lead in leads
            if lead.path and lead.code
            for line in lead.code.text.split("\n")
        }


def line_of(options: RunOptions, material: Material) -> str | None:
    if options.workflow != "review" or material.empty:
        return None
    if options.line:
        return options.line
    if pull := material.pull_request:
        return f"pr:{pull.repository}#{pull.number}"
    return f"{options.subject or ''}@{material.context.branch or material.project.root}"


def continue_line(spec: RunSpec, material: Collected) -> list[PreviousReview]:
    """Return the reviews whose rows carry forward, and note which ones the run takes over from."""
    ongoing = []
    for review in _last_reviews(spec):
        has_ended = _has_ended(str(spec.line), review, material)
        if not has_ended:
            ongoing.append(review)
        # To a review of a part, such as the last commit, the rest only seems to have landed.
        if not has_ended or _part_of(spec.options) in (None, _part_of(review.run.spec.options)):
            spec.follows[review.run.id] = max((call.id for call in review.run.calls), default=0)
    return ongoing


def _last_reviews(spec: RunSpec) -> list[PreviousReview]:
    """Return the line's last reviews, the newest first. There are several if they overlapped."""
    # A dry run must not be what creates the store.
    if spec.line is None or not database_path().exists():
        return []
    key = spec.material.project.key
    with reading() as db:
        found = (repository.last_of_line(db, key, line) for line in _names_of_line(spec))
        ids = next(filter(None, found), [])
        runs = [repository.load_run(db, run_id) for run_id in ids]
        return [
            PreviousReview(
                run, repository.load_diffs(db, run.id).whole, decisions_in_force(db, run.id)
            )
            for run in runs
            if run.state != "running"
        ]


def _names_of_line(spec: RunSpec) -> Iterator[str]:
    """Yield the line's name, and then those that it had before its branch was renamed."""
    line, branch = str(spec.line), spec.material.context.branch
    yield line
    if branch and line.endswith(f"@{branch}"):
        for name in former_names(Git(spec.material.project.root), branch):
            yield line.removesuffix(branch) + name


def _part_of(options: RunOptions) -> tuple[object, ...] | None:
    chosen = options.base, options.paths, options.only, options.exclude
    return chosen if any(chosen) else None


def _has_ended(line: str, previous: PreviousReview, material: Collected) -> bool:
    """Say whether the base has taken in the earlier change, by a merge, a squash or a commit."""
    then, now = previous.run.spec.material.receipt, material.receipt
    if line.startswith(_LINES_WITHOUT_END) or then.base == now.base or not now.base:
        return False
    git = Git(material.project.root)
    if then.head and then.head != then.base and not then.uncommitted:
        merged = git.attempt("merge-base", "--is-ancestor", then.head, now.base)
        if merged.returncode == 0:
            return True
    reviewed = changed_lines(previous.diff)
    # A narrowed review carries rows on code that its own diff lacks.
    pending = (reviewed | previous.cited_lines()) & changed_lines(material.parts)
    if pending >= reviewed or any(len(text.strip()) > _TELLING_LINE for _, text in pending):
        return False
    if not then.base:
        return True

    def moved(*options: str) -> list[str]:
        """Return what the base has gained in the reviewed files, as lines of git's output."""
        files = then.files[:_FILES_COMPARED]
        done = git.attempt("diff-tree", "-r", *options, str(then.base), str(now.base), "--", *files)
        return done.stdout.decode(errors="replace").replace("\0", "\n").splitlines()

    if then.head == then.base:
        # Uncommitted work is often edited once more before it is committed.
        committed = set(moved("--name-only", "-z"))
        return bool(committed) and committed >= set(then.files[:_FILES_COMPARED]) & set(now.files)
    landed = {text.rstrip() for text in moved("--patch", "--unified=0")}
    return 2 * sum(text.rstrip() in landed for _, text in reviewed) > len(reviewed)


def inherit_coverage(spec: RunSpec, previous: Run, diffs: Diffs) -> None:
    """Make the review incremental, if the previous one vouches for all that has not changed."""
    if spec.options.fresh or spec.material.whole_project or not _is_whole(previous):
        return
    if _terms(spec) != _terms(previous.spec) or 2 * _size(diffs.since) > _size(diffs.whole):
        return
    if not previous.spec.since and _prompt_inputs(spec) == _prompt_inputs(previous.spec):
        # The very same question gets the same answers, as far as the gate lets them be reused.
        spec.repeats = True
    else:
        files = sorted({file.path for part in diffs.since for file in part})
        spec.since = Since(run_id=previous.id, files=files, part_count=len(diffs.since))


def _is_whole(run: Run) -> bool:
    completed = all(all(parts_answered(run, seat.name)) for seat in run.spec.seats)
    return completed and not missing_quorum(run) and not coverage_gaps(run)


def _terms(spec: RunSpec) -> tuple[object, ...]:
    options = {k: v for k, v in asdict(spec.options).items() if k not in _INCIDENTAL_OPTIONS}
    material = spec.material
    rules = material.rules, material.scope, spec.guidance.rulings
    return spec.roster_key, options, material.receipt.base, rules


def _prompt_inputs(spec: RunSpec) -> tuple[object, ...]:
    material = spec.material
    words = material.context, material.pull_request, spec.guidance, spec.options.author_summary
    return material.receipt.digest, material.receipt.omitted, words


def _size(diff: Diff) -> int:
    return sum(byte_size(file.text) for part in diff for file in part)
