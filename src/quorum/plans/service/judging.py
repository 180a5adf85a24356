"""Has the judge compare a plan with the board, outside any transaction.

A plan records how much of the board its judge saw. If a rival or a ruling appears after that, the
plan waits, with no clash, until `catch_up` has had it judged. A plan whose judge failed goes by the
word rule, and is marked as unchecked until the judge answers.
"""

import time
from collections.abc import Iterable, Sequence

import anyio

from quorum.core.errors import QuorumError
from quorum.core.system.threads import run_quick
from quorum.core.text import counted, one_line
from quorum.plans.board import Board
from quorum.plans.records import Judgement, Judging, Plan, digest
from quorum.plans.rules import candidates, judge
from quorum.plans.rules.candidates import Candidate
from quorum.plans.rules.comparison import merged_rivals, opposed_axes, unseen_rulings
from quorum.plans.service import asking
from quorum.plans.storage.repository import BoardStore

# After this many rounds of new rivals the plan stays held, until its agent asks again.
_MOST_ROUNDS = 5
_LONGEST_PAUSE_SECONDS = 3600
_NOT_YET = "The judge has not read this plan yet."


class JudgeSession:
    """Holds the judge's calls for one request. After a failed call it makes no other."""

    def __init__(self, board: Board) -> None:
        self._board, self._started = board, time.monotonic()
        self._model = board.judge.name if board.judge else ""
        self._failure = None if board.judge else "No judge is set."
        self._asked: set[tuple[str, str]] = set()

    async def compare(self, plan: Plan) -> Judging:
        """Return the plan's judgements, and ask for those that are not stored."""
        judging, missing = await run_quick(self._look, plan)
        wanted = [each for each in missing if (plan.id, each.digest) not in self._asked]
        if wanted and self._board.judge and not self._failure:
            self._asked |= {(plan.id, each.digest) for each in wanted}
            prompt = judge.prompt(plan.text, wanted)
            try:
                reply, _ = await asking.ask(
                    self._board, self._board.judge, plan, prompt, judge.Relations, "judge_call"
                )
            except QuorumError as error:
                self._failure = one_line(str(error))
            else:
                with anyio.CancelScope(shield=True):
                    judging.found |= await run_quick(self._store, plan, reply, wanted)
        if left := sum(each.digest not in judging.found for each in missing):
            why = self._failure or "It left them out, or gave quotes that are not in the texts."
            judging.failed = bool(self._failure)
            judging.problem = (
                f"The judge gave no valid judgement on {counted(left, 'pair')}, so the word rule "
                f"decided there. {why} Declaring again asks again."
            )
        judging.tried_at = time.time()
        return judging

    async def recheck(self) -> None:
        """Judge the board's unchecked plans, if it is time to try the judge again."""
        for plan in await run_quick(self._claim_unchecked):
            await self.catch_up(plan)
            if self._failure:
                return

    async def catch_up(self, plan: Plan) -> None:
        """Judge a plan on the board against what has appeared since, for as long as time allows."""
        for _ in range(_MOST_ROUNDS):
            behind = await run_quick(self._apply, plan, await self.compare(plan))
            is_late = not self._failure and time.monotonic() - self._started > asking.SECONDS
            if not behind or is_late:
                return

    def _claim_unchecked(self) -> list[Plan]:
        """Note the try under the board's lock, so that only one process pays for it."""
        with self._board.write_plans() as store:
            plans = list(filter(lacks_judge, store.plans.values()))
            if not (plans and is_time_to_retry(plans)):
                return []
            plans[0].judging = plans[0].judging or Judging(problem=_NOT_YET, failed=True)
            plans[0].judging.tried_at = time.time()
            store.save(plans[0])
            return plans

    def _look(self, plan: Plan) -> tuple[Judging, list[Candidate]]:
        with self._board.read() as store:
            everything = _candidates(store, plan)
            newest = max((ruling.number for ruling in store.rulebook.rulings), default=0)
            found = self._stored(store, plan, (each.digest for each in everything))
            judging = Judging(found=found, last_event=store.last_event(), last_ruling=newest)
        chosen = candidates.choose(plan, everything, self._board.embedder)
        return judging, [each for each in chosen if each.digest not in found]

    def _store(
        self, plan: Plan, reply: judge.Relations, asked: list[Candidate]
    ) -> dict[str, Judgement]:
        found = judge.checked(reply, plan.text, asked)
        texts = {each.digest: each.text for each in asked}
        with self._board.write() as store:
            # If another process was quicker, its judgement stands.
            earlier = self._stored(store, plan, found)
            for other in [other for other in found if other not in earlier]:
                judgement = found[other]
                store.add_judgement(self._key(plan, other), _oriented(judgement, plan, other))
                store.log(
                    "judged",
                    plan,
                    claim_id=plan.id,
                    against=one_line(texts[other], 200),
                    model=self._model,
                    prompt_version=judge.PROMPT_VERSION,
                    **judgement.model_dump(),
                )
        return found | earlier

    def _apply(self, judged: Plan, judging: Judging) -> bool:
        """Store the plan's new judgements, and tell whether it is behind again."""
        with self._board.write_plans() as store:
            plan = store.plans.get(judged.id)
            if not (plan and plan.digest == judged.digest and (plan.judging or lacks_judge(plan))):
                return False
            if plan.is_unchecked and not judging.problem:
                store.log("checked", plan, claim_id=plan.id)
            earlier = plan.judging.found if plan.judging else {}
            plan.judging = judging.model_copy(update={"found": earlier | judging.found})
            store.save(plan)
            store.recompare()
            return is_behind(store, plan)

    def _stored(self, store: BoardStore, plan: Plan, others: Iterable[str]) -> dict[str, Judgement]:
        keys = {self._key(plan, other): other for other in others}
        stored = store.judgements(list(keys))
        return {keys[key]: _oriented(each, plan, keys[key]) for key, each in stored.items()}

    def _key(self, plan: Plan, other: str) -> str:
        return digest(f"{sorted([plan.digest, other])} {judge.PROMPT_VERSION} {self._model}")


def is_behind(store: BoardStore, plan: Plan) -> bool:
    """Tell whether the plan's verdict depends on something that the judge has not seen."""
    if plan.state == "retired" or not plan.judging:
        return False
    is_held_for_judge = plan.decision == "wait" and not store.holding(plan)
    return is_held_for_judge or bool(unseen_rulings(plan, store.rulebook))


def lacks_judge(plan: Plan) -> bool:
    """Tell whether the plan is unchecked because the judge was away, or because there was none."""
    return plan.judging.failed if plan.judging else plan.is_unchecked


def is_time_to_retry(plans: Sequence[Plan]) -> bool:
    """The pauses double, since a call that times out may still be paid for."""
    tried_at = max(plan.judging.tried_at if plan.judging else 0 for plan in plans)
    pause = min(tried_at - min(plan.declared_at for plan in plans), _LONGEST_PAUSE_SECONDS)
    return time.time() >= tried_at + pause


def _oriented(judgement: Judgement, plan: Plan, other: str) -> Judgement:
    """Turn a judgement to or from its stored form, where the lower digest is `ours`."""
    return judgement if plan.digest <= other else judgement.swapped()


def _candidates(store: BoardStore, plan: Plan) -> list[Candidate]:
    book = store.rulebook
    flagged = {ruling.id for ruling in book.concerning(plan)}
    found = [
        Candidate(other.text, other.stance.concepts, flagged=True)
        for other in merged_rivals(plan, store.merged, book)
    ]
    found += [
        Candidate(
            other.text,
            other.stance.concepts,
            flagged=bool(opposed_axes(plan.stance, other.stance, book)),
            blocks=other.decision == "proceed",
            keywords=other.keywords,
        )
        for other in store.plans.values()
        # A held plan that came later asks about this one itself.
        if not other.belongs_to(plan)
        and (other.decision == "proceed" or not plan.turn or other.turn < plan.turn)
    ]
    found += [
        Candidate(ruling.sentence, [], is_ruling=True, flagged=ruling.id in flagged)
        for ruling in book.to_judge(plan)
    ]
    # One judgement serves all the plans that have the same text.
    once: dict[str, Candidate] = {}
    for each in sorted(found, key=lambda each: (not each.blocks, not each.flagged)):
        once.setdefault(each.digest, each)
    return list(once.values())
