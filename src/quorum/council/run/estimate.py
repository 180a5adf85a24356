"""Estimates the least that a run's first questions will cost, from what its seats have billed."""

from collections.abc import Mapping, Sequence

from quorum.council import repository
from quorum.council.records import Run
from quorum.council.run.calls import key_of_question
from quorum.council.stage import Question
from quorum.material.diff.split import byte_size
from quorum.store.database import database_path

# Both figures are at the high end of what models have, so that the estimate stays below the bill.
_BYTES_A_TOKEN = 5
_OUTPUT_TO_INPUT_PRICE = 8


def least_costs(run: Run, due: Mapping[str, Sequence[Question]]) -> dict[str, float]:
    """Return the dollars for each metered seat whose price is known. No provider is asked."""
    # A dry run must not be what creates the store.
    if not database_path().exists():
        return {}
    costs = {}
    for seat in (seat for seat in run.spec.seats if seat.metered):
        prices = [
            usage.cost_usd / (usage.input_tokens + _OUTPUT_TO_INPUT_PRICE * usage.output_tokens)
            for usage in repository.billed_usage(seat)
            if usage.cost_usd and usage.input_tokens and usage.output_tokens is not None
        ]
        if prices:
            sent = sum(
                byte_size(question.prompt)
                for stage, questions in due.items()
                for question in questions
                if question.seat.name == seat.name and not _is_answered(run, stage, question)
            )
            costs[seat.name] = round(min(prices) * sent / _BYTES_A_TOKEN, 6)
    return costs


def _is_answered(run: Run, stage: str, question: Question) -> bool:
    key = key_of_question(run, stage, question)
    return not run.spec.options.fresh and repository.reusable_call(run, key) is not None
