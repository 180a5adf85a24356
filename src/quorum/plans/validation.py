"""Checks input from agents and people. It masks secrets and disarms control characters."""

import re

from quorum.core.errors import UsageError
from quorum.core.masking import safe_text
from quorum.core.text import inert, one_line
from quorum.plans.rules.normalize import fold
from quorum.plans.stance import PlanStance

LONGEST_PLAN = 100_000
LONGEST_NOTE = 10_000
LONGEST_PHRASE = 250
MOST_CONCEPTS = 30


def clean(text: str) -> str:
    return safe_text(text).strip()


def prose(what: str, text: str, limit: int = LONGEST_NOTE, *, required: bool = True) -> str:
    if len(text) > limit:
        raise UsageError(f"`{what}` is over {limit:,} characters", remedy="Shorten it")
    if required and not text.strip():
        raise UsageError(f"`{what}` is empty", remedy="Fill it in")
    return clean(text)


def phrase(what: str, text: str) -> str:
    return one_line(prose(what, text, LONGEST_PHRASE))


def label(what: str, text: str) -> str:
    """Check text that is only ever compared, and so must not be masked or trimmed."""
    prose(what, text, required=False)
    return inert(text)


def concepts(given: list[str]) -> list[str]:
    if len(given) > MOST_CONCEPTS:
        raise UsageError(f"There are over {MOST_CONCEPTS} concepts", remedy="Keep the main ones")
    named = [phrase("concepts", concept) for concept in given if fold(concept)]
    return list({fold(concept): concept for concept in named}.values())


def stance(given: PlanStance) -> PlanStance:
    positions = {
        axis: phrase(axis, position)
        for axis, position in given.positions.items()
        if fold(position) and position.strip().lower() != "n/a"
    }
    return PlanStance.model_validate({"concepts": concepts(given.concepts), **positions})


def number(typed: str, letter: str) -> int:
    """Return the number in an id such as C12, or 0, which matches no record."""
    found = re.fullmatch(rf"(?i){letter}?([0-9]{{1,9}})", typed.strip())
    return int(found[1]) if found else 0


def unknown(kind: str, typed: str, remedy: str) -> UsageError:
    # Another repository's id gets the same message, so that nothing about it shows here.
    cause = f"This repository has no {kind} {one_line(clean(typed), 40)!r}"
    return UsageError(cause, remedy=f"Check the id and the folder. {remedy}", code="unknown_id")
