"""Writes an agent's account of its finished work as a memory, and a pull request's texts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from quorum.core.text import one_line
from quorum.core.text.markdown import escape, quote
from quorum.plans import validation
from quorum.plans.records import Plan, PlanDecision, Ruling

Text = str | list[str]

# GitHub accepts at most 65,536 characters.
_LONGEST_BODY = 60_000
_LONGEST_PLAN = 4000
_LABEL = re.compile(r"(?m)^((?:Changed|Untouched|Assumptions|Uncertainties|Plan):)")
_CONSEQUENCES = {
    "proceed": "This plan may proceed.",
    "wait": "This plan now waits on a clash: see `quorum plans`.",
    "revise": "This plan takes a side that was ruled against, and has to be revised.",
}


@dataclass(frozen=True)
class Handoff:
    changed: Text
    untouched: Text = ""
    assumptions: Text = ""
    uncertainties: Text = ""

    def sections(self) -> dict[str, str]:
        return {
            name.capitalize(): validation.prose(
                name, said if isinstance(said, str) else "\n".join(said), required=name == "changed"
            )
            for name, said in vars(self).items()
        }


def as_memory(plan: Plan, sections: dict[str, str]) -> str:
    lines = [f"{name}: {text}" for name, text in sections.items() if text]
    return "\n".join([*lines, f"Plan: {plan.text[:_LONGEST_PLAN]}"])


def parts_of(memory: str) -> list[tuple[str, str]]:
    """Split what `as_memory` wrote into each part's label and text."""
    pieces = ["", *_LABEL.split(memory)]
    return list(zip(pieces[::2], pieces[1::2], strict=True))


def as_markdown(plan: Plan, sections: dict[str, str], rulings: Sequence[Ruling]) -> str:
    task = f" for {escape(plan.task_ref)}" if plan.task_ref else ""
    blocks = [f"Handed off by {escape(plan.author)}{task}."]
    for name, text in ({"Plan": plan.text[:_LONGEST_PLAN]} | sections).items():
        blocks += [f"## {name}", quote(text) or "Nothing was noted."]
    if rulings:
        blocks += ["## Rulings", "\n".join(f"- {escape(r.sentence, 500)}" for r in rulings)]
    body = "\n\n".join(blocks)
    if len(body) > _LONGEST_BODY:
        # Cutting at the end of a line never splits an escape or a code span.
        return body[:_LONGEST_BODY].rpartition("\n")[0] + "\n\nThe rest is in `quorum memory`."
    return body


def pull_title(plan: Plan) -> str:
    return one_line(plan.text.partition("\n")[0], 100)


def ruling_comment(ruling: Ruling, decision: PlanDecision) -> str:
    """Tell a plan's pull request of a ruling or its retraction, and of the plan's new verdict."""
    heading = f"Ruling {ruling.id}{' is retracted' if ruling.retracted_at else ''}"
    return f"**{heading}.** {escape(ruling.sentence)}\n\n{_CONSEQUENCES[decision]}"
