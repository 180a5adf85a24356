"""The stage in which one seat says which rows of a review the later fix cures."""

from pathlib import Path

from jinja2 import StrictUndefined, Template

from quorum.core.replies.answers import Ballot
from quorum.core.text import fenced
from quorum.council.anonymity import redactor
from quorum.council.claims import fitting, room_for, row_text
from quorum.council.records import Run
from quorum.council.stage import Question, Stage
from quorum.material.known_tests import is_test
from quorum.material.model import Diffs

_ROWS_A_CALL = 20
_PROMPT = Path(__file__).with_name("judge.md.j2")


class JudgeMatches(Stage):
    """The only stage of a run on the fix, which is masked, capped and stored like any other."""

    name = "judge"
    reply = Ballot

    def __init__(self, review: Run) -> None:
        redact = redactor(review)
        rows = filter(None, (row.for_seats() for row in review.matrix.rows))
        self.claims = [(row.id, fenced(row_text(row, redact, every_wording=True))) for row in rows]

    def due(self, run: Run, diffs: Diffs) -> list[Question]:
        (seat,) = run.spec.seats
        template = Template(_PROMPT.read_text("utf-8"), trim_blocks=True, undefined=StrictUndefined)
        files = sorted((f for part in diffs.whole for f in part), key=lambda f: is_test(f.path))
        diff = fitting(files, room_for(seat, "") // 2)
        message = fenced("\n\n".join(run.spec.material.context.commits))
        questions = []
        for start in range(0, len(self.claims) if diff else 0, _ROWS_A_CALL):
            claims = self.claims[start : start + _ROWS_A_CALL]
            prompt = template.render(message=message, diff=fenced(diff, "diff"), claims=claims)
            questions.append(Question(seat, [row for row, _ in claims], prompt))
        return questions

    def cured_rows(self, run: Run) -> set[str] | None:
        """Return the rows that the judge confirms, or None if it was not heard on all of them."""
        if run.covered(run.spec.seats[0].name, self.name) != {row for row, _ in self.claims}:
            return None
        return {
            row
            for call in run.calls
            if (ballot := call.said(Ballot))
            for vote in ballot.votes
            if vote.vote == "confirm" and (row := vote.row.strip().upper()) in call.covers
        }
