"""Holds the phrases that every format shares. They are plain text, which each format escapes."""

from collections import Counter
from itertools import groupby

from quorum.core.replies.answers import Usage
from quorum.core.text import counted
from quorum.council.rows.matrix import HOST, EarlierRow
from quorum.council.view.result import Result, ShownMember, ShownRow, ShownSeat, label_order
from quorum.council.workflows import WORKFLOWS
from quorum.report import proof
from quorum.report.receipt import narrowing

MARKS = {"raised": "●", "confirm": "✓", "refute": "✗", "unsure": "?", "silent": "·"}

_LEGEND = {
    "raised": "raised blind",
    "confirm": "confirmed",
    "refute": "refuted",
    "unsure": "unsure",
}
_TALLIED = {
    "blocks": "blocking",
    "dismissed since": "dismissed since",
    "false citation": "miscited",
    "out of scope": "out of scope",
}
_NOUNS = {"plan": "point", "assess": "point", "brainstorm": "idea"}
_CITATIONS = {
    "verified": "quote verified",
    "moved": "quote verified, line corrected",
    "unquoted": "no quote",
    "false": "false citation",
}


def judges(result: Result) -> bool:
    return WORKFLOWS[result.workflow].judges


def is_released(result: Result) -> bool:
    return result.gate != "closed" and result.state != "running"


def outcome(result: Result) -> str:
    """Return the verdict, or the word that is shown when there is none."""
    if result.state == "running":
        return "running"
    return result.verdict or ("withheld" if result.gate == "closed" else result.workflow)


def tone(result: Result) -> str:
    """Return the outcome whose colour the verdict gets. Dismissed blockers no longer alarm."""
    is_settled = result.verdict == "request-changes" and not any(map(still_blocks, result.rows))
    return "incomplete" if is_settled else outcome(result)


def still_blocks(row: ShownRow) -> bool:
    return row.blocks and not row.dismissed_since


def answered(result: Result) -> int:
    return sum(seat.state == "answered" for seat in result.seats)


def seats_answered(result: Result) -> str:
    return f"{answered(result)} of {counted(len(result.seats), 'seat')} answered"


def tally(result: Result) -> str:
    """Return what follows the verdict on its line."""
    receipt = result.receipt
    is_unchanged = receipt.since and not (receipt.read_now or receipt.deep_groups)
    is_idle = result.state == "done" and all(seat.state == "idle" for seat in result.seats)
    asked = "no seat was asked" if is_idle else seats_answered(result)
    facts = [f"nothing new since run {receipt.since}" if is_unchanged else asked]
    if unreadable := sum(seat.unreadable for seat in result.seats):
        facts.append(f"{unreadable} {'reply' if unreadable == 1 else 'replies'} unreadable")
    if receipt.source_files_opened is not None:
        total = counted(receipt.source_files or 0, "source file")
        facts.append(f"{receipt.source_files_opened:,} of {total} opened")
    if is_released(result) and result.verdict != "nothing-to-review":
        rows = [counted(len(result.rows), _NOUNS.get(result.workflow, "finding"))]
        labels = Counter(map(row_label, result.rows))
        for kind, word in _TALLIED.items():
            rows += [f"{labels[kind]} {word}"] if labels[kind] else []
        if disputed := sum(row.disputed and still_blocks(row) for row in result.rows):
            rows.append(f"{disputed} disputed")
        # A script shows a behaviour. Only a blocker or an examiner makes it worth the headline.
        weighed = (row for row in result.rows if row.counts and (row.blocks or row.votes))
        if proved := sum(row.proof.sees_defect for row in weighed if row.proof):
            rows.append(f"{proved} proved")
        if fixed := sum(row.outcome == "fixed" for row in result.no_longer_raised):
            rows.append(f"{fixed} fixed")
        facts.append(", ".join(rows))
    narrowed = [narrowing(receipt), "team's rules off" if receipt.rules_off else None]
    return " · ".join([*facts, *filter(None, narrowed)])


def verdict_line(result: Result) -> str:
    return f"{outcome(result)}: {tally(result)}"


def warnings(result: Result) -> list[str]:
    """Return what a reader must know before trusting the rows."""
    said = list(result.reasons)
    if dismissed := [row.id for row in result.rows if row.blocks and row.dismissed_since]:
        said.append(f"The verdict is as it was stored. Dismissed since: {', '.join(dismissed)}.")
    if result.gate == "closed":
        said.append("The answers are withheld until the host has committed its own with q_await.")
    elif result.state in ("interrupted", "cancelled"):
        said.append(f"`quorum resume {result.run_id}` asks only what is still unanswered.")
    return said


def columns(result: Result) -> dict[str, str]:
    """Return the label and the heading of each of the matrix's columns."""
    named = {seat.label: seat.title for seat in result.seats if seat.label}
    labels = {answer.label for answer in result.answers} | named.keys()
    names = {label: named.get(label, label) for label in sorted(labels, key=label_order)}
    if result.gate == "open":
        return dict(sorted(names.items(), key=lambda column: (column[0] == HOST, column[1])))
    return names


def speakers(result: Result) -> dict[str, str]:
    """Return what to call each label, those that have no column included."""
    return columns(result) | {"quorum": "quorum", "earlier": "an earlier review"}


def mark(row: ShownRow, label: str) -> str:
    """Return a key of MARKS."""
    if label in row.raised_by:
        return "raised"
    return next((vote.vote for vote in row.votes if vote.label == label), "silent")


def legend(result: Result) -> str:
    used = {mark(row, label) for row in result.rows for label in columns(result)}
    return "  ".join(f"{MARKS[kind]} {means}" for kind, means in _LEGEND.items() if kind in used)


def place(cited: ShownRow | ShownMember) -> str:
    return f"{cited.path}:{cited.line}" if cited.path and cited.line else cited.path or ""


def own_title(row: ShownRow, member: ShownMember) -> str | None:
    """Return a member's title and place, where they are not the row's."""
    if place(member) not in ("", place(row)):
        return f"{member.title} ({place(member)})"
    return member.title if member.title != row.title else None


def weight(result: Result, row: ShownRow) -> str:
    """Return the severity, unless the row is an idea or a decision that names none."""
    named = judges(result) or any(member.severity for member in row.members)
    return row.severity if named else ""


def row_label(row: ShownRow) -> str:
    """Return why a row blocks or does not count. An ordinary row gets an empty label."""
    if row.blocks:
        return "blocks" if still_blocks(row) else "dismissed since"
    if row.dismissed:
        return "dismissed before"
    if row.out_of_scope:
        return "out of scope"
    if not row.counts:
        return "false citation"
    return row.set_aside or ""


def sections(result: Result) -> list[tuple[str, list[ShownRow]]]:
    """Return the rows under their headings, in rank order. None is left out."""

    def heading(row: ShownRow) -> tuple[int, str]:
        if row.out_of_scope:
            return 3, "Out of scope"
        if not row.counts:
            return 4, "Not counted"
        if judges(result):
            return (0, "Blocking") if still_blocks(row) else (1, "Not blocking")
        if result.workflow == "brainstorm":
            return 0, "Ideas"
        return (0, "Where they agree") if len(row.raised_by) > 1 else (1, "Where they differ")

    ordered = sorted(result.rows, key=heading)
    return [(title, list(rows)) for (_, title), rows in groupby(ordered, heading)]


def evidence(result: Result, row: ShownRow) -> list[str]:
    """Return the facts about a row that the matrix does not show."""
    facts = [_CITATIONS[row.citation]] if row.citation in _CITATIONS and not row.is_ours else []
    if row.disputed:
        facts.append("disputed")
    if row.code and row.code.removed:
        facts.append("in removed code")
    if row.proof:
        facts.append(proof.label(row.proof))
    return facts + [f"patch: {patch.status}" for patch in result.patches if patch.row == row.id]


def row_facts(result: Result, row: ShownRow) -> list[str]:
    names = speakers(result)

    def listed(labels: list[str]) -> str:
        return ", ".join(name for label, name in names.items() if label in labels)

    facts = evidence(result, row)
    if row.raised_by:
        facts.append(f"raised by {listed(row.raised_by)}")
    if row.confirmed_by:
        facts.append(f"confirmed by {listed(row.confirmed_by)}")
    if row.refuted_by:
        facts.append(f"refuted by {listed(row.refuted_by)}")
    if row.carried_from:
        facts.append(f"still open since run {row.carried_from}")
    elif row.status:
        facts.append(row.status.replace("-", " "))
    return facts


def vote_verb(result: Result, vote: str) -> str:
    if WORKFLOWS[result.workflow].divergent:
        return "comments"
    return {"confirm": "confirms", "refute": "refutes", "unsure": "is unsure"}[vote]


def rulings(result: Result, row: ShownRow) -> list[str]:
    """Return what was decided about the row, in this run or before it, or is left to decide."""
    said = []
    if row.disputed and not row.decision:
        command = f"quorum resolve {result.run_id} {row.id} --dismiss --reason WHY"
        said.append(f"The seats disagree, so it blocks. To dismiss it: {command}")
    if before := row.dismissed:
        origin = f"{before.row} of run {before.run_id}"
        said.append(f"Dismissed before by the {before.by} ({origin}): {before.reason}")
    if alike := resemblance(row):
        said.append(alike)
    if made := row.decision:
        verb = "Accepted" if made.decision == "accept" else "Dismissed"
        said.append(f"{verb} by the {made.by}{': ' if made.reason else '.'}{made.reason}")
    return said


def why_set_aside(row: ShownRow) -> str | None:
    """Return one reason that was given for setting the row aside."""
    if made := row.decision if row.blocks and row.dismissed_since else row.dismissed:
        return made.reason
    refutations = (vote.reason for vote in row.votes if vote.vote == "refute")
    return next(refutations, None) if row.set_aside else None


def resemblance(row: ShownRow) -> str | None:
    if not (alike := row.resembles):
        return None
    origin = f"{alike.row} of run {alike.run_id}"
    return f"It resembles {origin}, which the {alike.by} dismissed: {alike.reason}"


def closed(row: EarlierRow) -> str:
    """Return the line for a row of `no_longer_raised`."""
    how = f"fixed: {row.reason}" if row.outcome == "fixed" else "gone: its code changed, unchecked"
    return f"{row.id} ({row.severity}) {row.title.rstrip('.')}. It is {how}"


def host_comparison(result: Result) -> str | None:
    if HOST not in columns(result) or not result.rows:
        return None
    counting = [row for row in result.rows if row.counts and set(row.raised_by) - {"quorum"}]
    if not counting:
        return None
    missed = sum(HOST not in row.raised_by for row in counting)
    alone = sum(row.raised_by == [HOST] for row in counting)
    shared = len(counting) - missed - alone
    return (
        f"The host shares {shared} of these with the seats, missed {missed} and alone saw {alone}."
    )


def seat_facts(seat: ShownSeat, *, with_route: bool = True) -> list[str]:
    facts = [
        seat.model if seat.model != seat.name else None,
        seat.stance,
        "reused" if seat.reused else None,
    ]
    if seat.seconds:
        facts.append(f"{seat.seconds:.1f} s")
    if seat.usage and seat.usage.input_tokens:
        facts.append(consumption(seat.usage))
    return [fact for fact in [*facts, seat.route if with_route else None] if fact]


def routes(result: Result) -> list[str]:
    """Say each route once, with the seats that took it."""
    takers: dict[str, list[str]] = {}
    for seat in result.seats:
        if seat.route:
            takers.setdefault(seat.route, []).append(seat.title)
    return [f"{', '.join(sorted(names))}: {route}" for route, names in takers.items()]


def who_was_who(result: Result) -> list[str]:
    return [
        f"{seat.label} is {seat.name}: {' · '.join(seat_facts(seat))}"
        for seat in result.seats
        if seat.label and seat.name
    ]


def seat_trouble(seat: ShownSeat) -> str | None:
    return f"{seat.error.cause}. {seat.error.remedy}." if seat.error else None


def troubles(result: Result) -> list[str]:
    return [f"{seat.title}: {seat_trouble(seat)}" for seat in result.seats if seat.error]


def consumption(usage: Usage) -> str:
    tokens = "tokens unknown"
    if usage.input_tokens is not None and usage.output_tokens is not None:
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    return f"{tokens}, {dollars(usage.cost_usd)}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:.2f}"


def other_titles(row: ShownRow) -> dict[str, ShownMember]:
    return {title: member for member in row.members if (title := own_title(row, member))}


def set_aside(row: ShownRow) -> str:
    """Return why a row is not open."""
    return "dismissed" if row.counts else row_label(row)


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
