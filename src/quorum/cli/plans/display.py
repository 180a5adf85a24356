"""Prints plans, clashes, rulings and memory for a person."""

import json
import re
import shutil
import textwrap
from collections.abc import Sequence

import typer

from quorum.cli.output import print_json, print_table, say
from quorum.core.text import counted, for_a_log, one_line
from quorum.plans.agents.views import PlanJson, if_set, show_event, show_plan, show_ruling, standing
from quorum.plans.records import BoardEvent, Clash, Plan, Ruling
from quorum.plans.results import BoardOverview, Case
from quorum.plans.validation import LONGEST_PLAN

# A plan's id is longer than this, so it never matches.
CLASH_ID = re.compile(r"[Cc]?[0-9]{1,6}")
_WIDTH = 96


def overview(
    board: BoardOverview, tokens: dict[str, int], limit: int, as_json: bool, *, joined: bool
) -> None:
    if as_json:
        shown = {
            "claims": [show_plan(plan, LONGEST_PLAN) for plan in board.plans],
            "clashes": list(map(_clash, board.clashes)),
            "rulings": list(map(show_ruling, board.rulings)),
        }
        print_json(shown | {"tokens": tokens})
        return
    if board.plans:
        rows = [
            [c.id, c.author, standing(c), _branch(c), one_line(c.text, 60)]
            for c in board.plans[-limit:]
        ]
        print_table(["PLAN", "AGENT", "STATE", "BRANCH", "INTENT"], rows, clip=["BRANCH", "INTENT"])
    elif joined:
        say("No plan is open on the team's board.")
    else:
        say("No plan is open. Agents declare them once models.toml has [plans] enabled = true.")
    if board.clashes:
        typer.echo()
        headings = ["CLASH", "ON", "FIRST", "SECOND"]
        print_table(headings, list(map(_clash_row, board.clashes[:limit])), clip=headings[1:])
        typer.echo(f"\n`quorum plans {board.clashes[0].id}` explains a clash, and how to rule.")
    if max(len(board.plans), len(board.clashes)) > limit:
        counts = f"{len(board.plans):,} plans and {len(board.clashes):,} clashes"
        typer.echo(f"\nThere are {counts}. `--limit` lists more than {limit:,} of each.")
    if board.rulings:
        typer.echo(f"\n{counted(len(board.rulings), 'ruling')} in force: `quorum rule --list`")
    if tokens:
        spent = ", ".join(f"{agent} {count:,}" for agent, count in tokens.items())
        paragraph(f"\nTokens reported: {spent}")


def case(found: Case, as_json: bool) -> None:
    clash = found.clash
    if as_json:
        plans = [show_plan(plan, LONGEST_PLAN) for plan in (found.first, found.second)]
        ruling = found.ruling and show_ruling(found.ruling)
        print_json(_clash(clash) | {"status": found.status, "ruling": ruling, "claims": plans})
        return
    about = ", ".join(clash.concepts)
    why = f"Both plans concern {about}, and differ on {clash.axis}."
    if clash.axis == "design":
        why = f"The judge found that the plans clash. {clash.reason}"
    paragraph(f"{clash.id} is {found.status}. {why}")
    sides = {"first": (clash.first, found.first), "second": (clash.second, found.second)}
    for label, (side, plan) in sides.items():
        paragraph(f'\n{label}: "{side.position}" ({side.author}, plan {plan.id}, {standing(plan)})')
        paragraph(plan.text, "    ")
    if found.ruling:
        paragraph(f"\nRuling {found.ruling.id} on {found.ruling.sentence}")
    elif not clash.open:
        paragraph(f"\n{clash.ended}")
    else:
        typer.echo(f"\nAsk the council: quorum plans {clash.id} --advise")
        typer.echo(
            f"Rule:            quorum rule {clash.id} --for first|second|both|same --note TEXT"
        )


def plan(plan: Plan, as_json: bool) -> None:
    if as_json:
        print_json(show_plan(plan, LONGEST_PLAN))
        return
    paragraph(f"Plan {plan.id} of {plan.author}: {standing(plan)}")
    facts = plan.stance.model_dump() | {"concepts": ", ".join(plan.stance.concepts)}
    facts |= {"branch": _branch(plan), "task": plan.task_ref or ""}
    facts["pull request"] = plan.pull.url if plan.pull else ""
    paragraph("\n".join(f"{name}: {value}" for name, value in facts.items() if value), "  ")
    typer.echo()
    paragraph(plan.text, "    ")


def rulings(found: Sequence[Ruling], as_json: bool) -> None:
    shown = list(map(show_ruling, found))
    if as_json:
        print_json(shown)
    elif shown:
        rows = [
            [r["ruling_id"], r["ruled_at"][:10], r["clash_id"] or "", r["summary"]] for r in shown
        ]
        print_table(["RULING", "DATE", "CLASH", "SAYS"], rows)
    else:
        say("No ruling is in force. `quorum plans` lists the clashes.")


def consequences(plans: Sequence[Plan]) -> None:
    for plan in plans:
        paragraph(f"{plan.author}'s plan {plan.id}: {standing(plan)}", "  ")


def entries(found: Sequence[PlanJson]) -> None:
    for entry in found:
        by = _author(entry) or "a person"
        paragraph(f"{entry['entry_id']}  {entry['type']}, by {by}, {entry['written_at'][:10]}")
        paragraph(entry["content"], "    ")


def log(logged: Sequence[BoardEvent], as_json: bool) -> None:
    events = list(map(show_event, logged))
    if as_json:
        print_json(events)
        return
    rows = [[e["at"], e["kind"], _author(e), json.dumps(e["facts"])] for e in events]
    print_table(["TIME", "EVENT", "AGENT", "FACTS"], rows)


def paragraph(text: str, indent: str = "") -> None:
    width = min(shutil.get_terminal_size((_WIDTH, 0)).columns, _WIDTH) - len(indent)
    for line in text.split("\n"):
        wrapped = textwrap.fill(line, max(width, 1), break_long_words=False, break_on_hyphens=False)
        typer.echo(for_a_log(textwrap.indent(wrapped, indent)))


def _author(shown: PlanJson) -> str:
    """On a team's board, only the owner tells two agents of one name apart."""
    agent, owner = shown["agent_name"], shown.get("owner")
    return f"{agent} ({owner})" if agent and owner else agent or owner or ""


def _branch(plan: Plan) -> str:
    return plan.branch.name if plan.branch else ""


def _clash(clash: Clash) -> PlanJson:
    shown = {"clash_id": clash.id, "waiting": clash.held if clash.open else None}
    sides = {
        name: side.model_dump(include={"claim_id", "agent", "position"}) | if_set(owner=side.owner)
        for name, side in (("first", clash.first), ("second", clash.second))
    }
    subject = clash.model_dump(include={"axis", "concepts"})
    return shown | subject | sides | if_set(reason=clash.reason)


def _clash_row(clash: Clash) -> list[str]:
    sides = (f"{s.author}: {one_line(s.position, 60)}" for s in (clash.first, clash.second))
    return [clash.id, " / ".join(filter(None, [", ".join(clash.concepts), clash.axis])), *sides]
