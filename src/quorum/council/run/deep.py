"""The stage of `--deep`: a second blind pass, with another prompt, on groups of related files."""

from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick
from quorum.council import prompts, repository
from quorum.council.claims import joined, room_for
from quorum.council.records import DEEP, DeepPass, Run, RunSpec
from quorum.council.run.find import Find
from quorum.council.stage import Question
from quorum.council.verdict import groups_answered
from quorum.material.diff.groups import related_groups
from quorum.material.diff.split import split
from quorum.material.model import Diff, Diffs
from quorum.seats.model import Seat


class Deep(Find):
    name = DEEP
    runs_alongside = True

    async def prepare(self, run: Run, diffs: Diffs, settings: Settings) -> bool:
        """Take in the whole change once a seat without tools has widened the review."""
        spec = run.spec
        if not (spec.deep and spec.deep.since and spec.widened):
            return False
        spec.deep = plan_deep_pass(spec, diffs)
        await run_quick(repository.update_run, run.id, brief=spec.model_dump_json())
        return True

    def due(self, run: Run, diffs: Diffs) -> list[Question]:
        if not (deep := run.spec.deep):
            return []
        waiting = [seat for seat in run.spec.seats if not all(groups_answered(run, seat.name))]
        groups = _groups(run.spec, diffs) if waiting else []
        return [each for seat in waiting for each in _questions(run.spec, deep, groups, seat)]


def plan_deep_pass(spec: RunSpec, diffs: Diffs) -> DeepPass:
    groups = _groups(spec, diffs)
    return DeepPass(
        groups=[list(dict.fromkeys(file.path for file in group)) for group in groups],
        pieces={s.name: [len(each) for each in _pieces(spec, groups, s)] for s in spec.seats},
        since=spec.since.run_id if spec.since and spec.since.was_deep else None,
    )


def _groups(spec: RunSpec, diffs: Diffs) -> Diff:
    return related_groups(diffs.since if spec.since and spec.since.was_deep else diffs.whole)


def _pieces(spec: RunSpec, groups: Diff, seat: Seat) -> list[Diff]:
    room = room_for(seat, _prompt(spec, seat))
    return [split(group, room) for group in groups]


def _questions(spec: RunSpec, deep: DeepPass, groups: Diff, seat: Seat) -> list[Question]:
    pieces = [piece for group in _pieces(spec, groups, seat) for piece in group]
    ids = [piece_id for group in deep.piece_ids(seat.name) for piece_id in group]
    questions = []
    for number, (piece_id, files) in enumerate(zip(ids, pieces, strict=True), start=1):
        part = f"{number} of {len(ids)}" if len(ids) > 1 else None
        prompt, essence = (_prompt(s, seat, joined(files), part) for s in (spec, spec.unnamed))
        questions.append(Question(seat, [piece_id], prompt, essence=essence))
    return questions


def _prompt(spec: RunSpec, seat: Seat, diff: str = "", part: str | None = None) -> str:
    if spec.since and not spec.since.was_deep:
        spec = spec.model_copy(update={"since": None})
    return prompts.render("deep", spec, spec.stances[seat.name], diff=diff, part=part)
