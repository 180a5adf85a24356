"""Shows what the seats said, but only after the host has committed, and under letters."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import get_args

from quorum.core.errors import UsageError
from quorum.core.masking import mask_text
from quorum.core.replies.answers import Answer, Conclusion
from quorum.core.text import counted
from quorum.council import repository
from quorum.council.anonymity import redactor
from quorum.council.options import MAX_TEXT_BYTES
from quorum.council.records import BLIND, Run
from quorum.council.rows.matrix import EARLIER, EARLIER_HOST, HOST, PRODUCT, Decision, Member, Row
from quorum.council.verdict import (
    coverage_gaps,
    missing_quorum,
    seems_to_object,
    source_files_opened,
    unchecked_rows,
)
from quorum.council.view.result import (
    Result,
    ShownAnswer,
    ShownMember,
    ShownRow,
    ShownVote,
    UnreadableReply,
    label_order,
)
from quorum.council.view.seats import shown_seats, total_usage
from quorum.material.diff.groups import GROUP_LINES
from quorum.store.database import reading, writing

MIN_SUMMARY_CHARACTERS = 40
_OTHER_LABELS = {HOST: HOST, PRODUCT: "quorum", EARLIER: "earlier", EARLIER_HOST: "earlier"}


def commit_answer(run_id: str, answer: Answer | None) -> bool:
    """Store the host's answer if it is the first. Return False if it comes too late."""
    if answer and len(answer.model_dump_json().encode()) > MAX_TEXT_BYTES:
        raise UsageError("The answer is over the limit of 1 MB", remedy="Send a shorter one")
    masked = answer and answer.with_objection().rewritten(lambda text: mask_text(text)[0])
    # A call that stores nothing must not wait for the store's write lock.
    with writing() if masked else reading() as db:
        run = repository.load_run(db, run_id)
        if run.gate != "closed":
            return masked in (None, run.host_answer)
        if masked is None or len(masked.summary.strip()) < MIN_SUMMARY_CHARACTERS:
            raise UsageError(
                "The seats' answers are withheld until you have committed your own",
                remedy="Do the work yourself, then call q_await with `answer`: your findings, and "
                f"a summary of at least {MIN_SUMMARY_CHARACTERS} characters. It cannot be replaced",
                code="gate_closed",
            )
        run.host_answer, run.gate = masked, "anonymous"
        repository.save_run(db, run)
    return True


def view(run: Run) -> Result:
    """Return what a reader may see of a settled run."""
    spec, material = run.spec, run.spec.material
    result = Result(
        run_id=run.id,
        workflow=spec.options.workflow,
        state=run.state,
        gate=run.gate,
        receipt=spec.receipt,
        seats=shown_seats(run),
        created_at=datetime.fromtimestamp(int(run.created_at), UTC),
        project=material.project.root,
        subject=spec.options.subject,
        pull_request=material.pull_request,
        resumable=run.state != "running" and run.resumable,
        notes=spec.notes,
    )
    if run.gate == "closed" or run.state == "running":
        return result
    words = _Words(run)
    with reading() as db:
        decisions = repository.decisions_in_force(db, run.id)
    ranked = sorted(run.matrix.rows, key=lambda row: row.shown_rank)
    # On unchanged content, the rows are those of a report that the host may have read.
    reused = any(call.reused_from for call in run.calls) or bool(spec.since and not spec.part_count)
    result.verdict = run.verdict
    opened = source_files_opened(run)
    result.receipt = result.receipt.model_copy(update={"source_files_opened": opened})
    result.answers = words.answers()
    result.rows = [words.row(row, decisions.get(row.id)) for row in ranked]
    result.reasons = [] if material.empty else _reasons(run)
    result.notes = spec.notes + _notes(run) + _reading_notes(result)
    result.host_blind = not (reused or _was_revealed(run)) if spec.host else None
    result.previous_run = run.matrix.previous_run
    result.no_longer_raised = run.matrix.no_longer_raised
    result.research = run.research or None
    result.usage = total_usage(run.calls) if run.gate == "open" else None
    return result


def unreadable_replies(run: Run) -> list[UnreadableReply]:
    """Return the replies that could not be read. They show names, so the gate must be open."""
    if run.gate != "open":
        raise UsageError(
            "The raw replies name their seats, and this run's gate is not open yet",
            remedy="Let the host answer and resolve the run first",
            code="gate_closed",
        )
    return [
        UnreadableReply(seat=call.seat, round=call.round, text=text)
        for call in run.calls
        for text in call.unreadable
    ]


class _Words:
    """What was said in a run, under letters, and redacted while the run is anonymous."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._labels = run.matrix.labels | _OTHER_LABELS
        self._redact: Callable[[str], str] = str if run.gate == "open" else redactor(run)

    def answers(self) -> list[ShownAnswer]:
        said: dict[str, list[Answer]] = {}
        for call in sorted(self._run.calls, key=lambda call: call.covers):
            if answer := call.answer:
                said.setdefault(self._labels[call.seat], []).append(answer)
        if self._run.host_answer:
            said[HOST] = [self._run.host_answer]
        return [self._answer(label, said[label]) for label in sorted(said, key=label_order)]

    def _answer(self, label: str, parts: list[Answer]) -> ShownAnswer:
        summary = "\n\n".join(dict.fromkeys(part.summary for part in parts))
        given = [part.conclusion for part in parts if part.conclusion]
        return ShownAnswer(
            label=label,
            summary=summary if label == HOST else self._redact(summary),
            conclusion=max(given, key=get_args(Conclusion).index, default=None),
        )

    def row(self, row: Row, decision: Decision | None) -> ShownRow:
        members = [self._member(member) for member in row.members]
        lead = members[0]
        # A blind finding of an earlier run, and an abstention, are no votes to a reader.
        cast = [v for v in row.votes if v.round > 1 and (v.reason or not v.only_reviews)]
        # A seat whose vote on the same content is taken over may have no letter in this run.
        earlier = self._labels[EARLIER]
        votes = [
            ShownVote(
                label=earlier if vote.hidden else self._labels.get(vote.seat, earlier),
                round=vote.round,
                vote=vote.vote,
                reason=self._redact(vote.reason),
            )
            for vote in cast
        ]
        raised_by = sorted((self._labels[seat] for seat in row.raisers), key=label_order)
        refuted_by = {vote.label for vote in votes if vote.vote == "refute"}
        confirmed_by = {vote.label for vote in votes if vote.vote == "confirm"}
        if row.carried and row.refuted and not refuted_by:
            said = row.carried.refutations
            votes += [ShownVote(label=earlier, round=2, vote="refute", reason=why) for why in said]
        is_dismissed, judges = row.set_aside == "dismissed", self._run.spec.workflow.judges
        return ShownRow(
            id=row.id,
            title=lead.title,
            severity=row.severity,
            path=lead.path,
            line=lead.line,
            citation=lead.citation,
            blocks=row.blocks and judges,
            disputed=row.disputed and judges,
            set_aside=row.set_aside,
            out_of_scope=all(member.out_of_scope for member in members),
            dismissed=(row.dismissed or row.resembles) if is_dismissed else None,
            raised_by=raised_by,
            confirmed_by=sorted(confirmed_by.difference(raised_by), key=label_order),
            refuted_by=sorted(refuted_by, key=label_order),
            members=sorted(members, key=lambda member: label_order(member.label)),
            counts=row.counts,
            refuted=row.refuted,
            detail=next((member.detail for member in members if member.detail), None),
            fix=next((member.fix for member in members if member.fix), None),
            code=row.lead.code,
            votes=sorted(votes, key=lambda vote: label_order(vote.label)),
            status=row.status,
            carried_from=row.carried.run_id if row.carried else None,
            resembles=None if is_dismissed else row.resembles,
            proof=row.proof and row.proof.rewritten(self._redact),
            unverified=judges and row.is_unverified,
            decision=decision,
        )

    def _member(self, member: Member) -> ShownMember:
        said = member.model_dump(exclude={"seat", "code", "unredacted"})
        # A real path and a verified quote are the project's words, not the seat's.
        own = ["title", "detail", "fix"] + ([] if member.code else ["quote"])
        own += ["path"] if member.citation == "false" else []
        if member.seat not in _OTHER_LABELS:
            said |= {name: self._redact(said[name]) for name in own if said[name]}
        return ShownMember(**said, label=self._labels[member.seat])


def _was_revealed(run: Run) -> bool:
    return bool(run.spec.host) and run.host_answer is None and not run.spec.material.empty


def _reasons(run: Run) -> list[str]:
    stopped = [run.stop_reason] if run.stop_reason else []
    return missing_quorum(run) + coverage_gaps(run) + unchecked_rows(run) + stopped


def _notes(run: Run) -> list[str]:
    notes = []
    if origins := [call.reused_from for call in run.calls if call.reused_from]:
        # The earlier run may show names, and so unmask this one's letters.
        source = f"run {', '.join(sorted(set(origins)))}" if run.gate == "open" else "earlier runs"
        reused = counted(len(origins), "answer")
        notes.append(
            f"Reused {reused} from {source} at no cost. A review with `--fresh` asks again."
        )
        if run.spec.host:
            notes.append("The host may have seen those answers, so its own is not blind.")
    if run.spec.options.max_cost is not None:
        notes += _unpriced(run)
    if _was_revealed(run):
        notes.append("A person opened this run before the host had answered, so it is not blind.")
    failed = (call for call in run.calls if call.stage in BLIND and call.state != "answered")
    if any(seems_to_object(call) and call not in run.unreadable for call in failed):
        notes.append(
            "A seat answered again after an unreadable reply that seemed to hold a serious "
            f"finding; `quorum show {run.id} --raw` prints that reply."
        )
    if run.research == "":
        notes.append("No research source answered, so the ideas are not grounded in research.")
    return notes + _suggestion(run)


def _suggestion(run: Run) -> list[str]:
    """Suggest a deep pass after a review that has read a large change in full."""
    spec = run.spec
    is_usual = not (spec.deep or spec.since or spec.options.publishes)
    if not is_usual or spec.changed_lines <= GROUP_LINES or run.verdict == "incomplete":
        return []
    return [f"With {spec.changed_lines:,} changed lines, `--deep` may find more. It adds one pass."]


def _unpriced(run: Run) -> list[str]:
    names = [
        seat.name if run.gate == "open" else "A seat"
        for seat in run.spec.seats
        if seat.metered and seat.name in run.matrix.labels
        if total_usage([call for call in run.calls if call.seat == seat.name]).cost_usd is None
    ]
    return [
        f"{name} reports no price, so the cost cap could not count its calls."
        for name in dict.fromkeys(names)
    ]


def _reading_notes(result: Result) -> list[str]:
    notes = [
        f"{seat.title} could not use its tools, so it saw only what its prompt held."
        for seat in result.seats
        if seat.lost_tools
    ]
    if result.receipt.source_files and result.receipt.source_files_opened is None:
        notes.append("A seat's adapter cannot tell which files it opened, so that was not checked.")
    if any(seat.unreadable for seat in result.seats):
        notes.append(f"`quorum show {result.run_id} --raw` prints the unreadable replies.")
    return notes
