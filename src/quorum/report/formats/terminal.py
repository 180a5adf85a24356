"""Writes the full report for a terminal. Other people's words enter as `Text`, never as markup."""

import io
from collections.abc import Callable, Iterator
from functools import partial

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from quorum.core.text import inert, one_line
from quorum.council.view.result import Result, ShownRow
from quorum.report import proof, wording
from quorum.report.receipt import receipt_lines

PLAIN_WIDTH = 80
MAX_WIDTH = 120
_ROW_INDENT = 11

_OUTCOME_COLOURS = {
    "approve": "green",
    "approve-with-fixes": "green",
    "request-changes": "red",
    "incomplete": "yellow",
}
_SEVERITY_STYLES = {
    "critical": "bold magenta",
    "high": "bold red",
    "medium": "yellow",
    "low": "cyan",
}
MARK_STYLES = {"raised": "bold", "confirm": "green", "refute": "red", "unsure": "yellow"}


def render(result: Result) -> str:
    """Render the report without colour, for a file or a pipe."""
    return plain(partial(show, result))


def render_row(result: Result, row: ShownRow) -> str:
    return plain(partial(show_row, result, row))


def plain(draw: Callable[[Console], None]) -> str:
    page = io.StringIO()
    draw(Console(file=page, width=PLAIN_WIDTH, force_terminal=False, color_system=None))
    return "".join(f"{line.rstrip()}\n" for line in page.getvalue().splitlines())


def show_row(result: Result, row: ShownRow, console: Console) -> None:
    """Show one row in full: the report has only its best account, and this has each seat's."""
    label, names = wording.row_label(row), wording.speakers(result)
    heading = f"{row.id} of run {result.run_id}{f': {label}' if label else ''}"
    parts: list[RenderableType] = [Text(heading, "bold underline")]
    parts.append(_row(result, row, first=True, whole=True))
    for member in row.members:
        own = [member.detail if member.detail != row.detail else None]
        own += [f"Fix: {member.fix}" if member.fix not in (None, row.fix) else None]
        if any(own):
            parts.append(_heading(f"{one_line(names[member.label])} says"))
            parts.append(_indented(Text(inert("\n".join(filter(None, own))))))
    console.print(Group(*parts), width=min(console.width, MAX_WIDTH), crop=False)


def show(result: Result, console: Console) -> None:
    console.print(verdict(result, console), soft_wrap=True)
    for part in _parts(result):
        console.print(part, width=min(console.width, MAX_WIDTH), crop=False)
    # By the end of a long report, its first line has scrolled away.
    console.line()
    console.print(verdict(result, console), soft_wrap=True)


def verdict(result: Result, console: Console) -> Text:
    """Return the first line. Print it unwrapped, so that a script finds all of it on one line."""
    colour, outcome = _OUTCOME_COLOURS.get(wording.tone(result), "blue"), wording.outcome(result)
    badge = f" {outcome} " if console.is_terminal and not console.no_color else f"{outcome}:"
    return Text.assemble((badge, f"bold reverse {colour}"), " ", one_line(wording.tally(result)))


def _parts(result: Result) -> Iterator[RenderableType]:
    for warning in wording.warnings(result):
        yield Text(one_line(warning), "yellow")
    if result.rows:
        yield Padding(_matrix(result), (1, 0, 0, 0), expand=False)
        for key in filter(None, [wording.legend(result), wording.host_comparison(result)]):
            yield Text(key, "dim")
    if not wording.judges(result) or not result.rows:
        yield from _answers(result)
    for heading, rows in wording.sections(result):
        yield _heading(heading)
        for row in rows:
            yield _row(result, row, first=row is rows[0])
    if result.no_longer_raised:
        yield _heading(f"No longer raised since run {result.previous_run}")
        for earlier in result.no_longer_raised:
            yield _indented(Text(one_line(wording.closed(earlier)), "dim"))
    if result.verdict != "nothing-to-review":
        yield _heading("Seats")
        yield _indented(_seats(result))
        for route in wording.routes(result):
            yield _indented(Text(one_line(route), "dim"))
    yield _heading(f"Receipt for run {result.run_id}")
    spent = result.usage and result.usage.input_tokens and wording.consumption(result.usage)
    for line in filter(None, [*receipt_lines(result.receipt), spent, *result.notes]):
        yield _indented(Text(one_line(str(line)), "dim"))


def _matrix(result: Result) -> Table:
    columns = wording.columns(result)
    # Letters stand in for names that would leave no room for the findings.
    lettered = sum(len(name) + 2 for name in columns.values()) > 40
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("Row", style="bold", no_wrap=True)
    table.add_column("Severity", no_wrap=True)
    table.add_column("Finding", overflow="fold")
    for label, name in columns.items():
        table.add_column(
            Text(label if lettered else one_line(name)), justify="center", no_wrap=True
        )
    # An empty last column would take its padding from the titles, and wrap the longest.
    is_tagged = any(map(wording.row_label, result.rows))
    for row in result.rows:
        title = Text(one_line(row.title, 200))
        keys = (wording.mark(row, label) for label in columns)
        marks = [Text(wording.MARKS[key], MARK_STYLES.get(key, "dim")) for key in keys]
        faded = "dim" if row.refuted or not row.counts else None
        tag = (
            [Text(wording.row_label(row), "red" if wording.still_blocks(row) else "")]
            if is_tagged
            else []
        )
        table.add_row(row.id, severity(result, row), title, *marks, *tag, style=faded)
    return table


def _row(result: Result, row: ShownRow, *, first: bool, whole: bool = False) -> RenderableType:
    names = wording.speakers(result)
    facts = Text(" · ".join(map(one_line, wording.row_facts(result, row))), "dim")
    if row.path:
        facts = Text.assemble((one_line(wording.place(row)), "cyan"), (" · ", "dim"), facts)
    head = Table.grid(padding=(0, 1))
    head.add_column(min_width=8, no_wrap=True)
    head.add_column(overflow="fold")
    name = Text.assemble((row.id, "bold"), "\n", severity(result, row))
    head.add_row(name, Group(Text(one_line(row.title), "bold"), facts))
    body: list[Text] = []
    if row.code:
        lines = enumerate(inert(row.code.text).split("\n"), start=row.code.line)
        body += [_code(f"{number:>4} │ ", line) for number, line in lines]
    if row.detail:
        body.append(Text(inert(row.detail)))
    if row.fix:
        body.append(Text.assemble(("Fix: ", "bold green"), inert(row.fix)))
    if row.proof:
        style = "bold red" if row.proof.sees_defect else "bold"
        body.append(Text.assemble(("Proof: ", style), proof.meaning(row.proof)))
        excerpts = proof.excerpts(row.proof, result.run_id, row.id)
        for caption, text in proof.listings(row.proof) if whole else excerpts:
            body.append(Text(one_line(caption, 400), "dim"))
            body += [_code("│ ", line) for line in inert(text).splitlines()]
    for member in row.members:
        if title := wording.own_title(row, member):
            body.append(Text(one_line(f"{names[member.label]} calls it: {title}"), "dim"))
    for vote in sorted(row.votes, key=lambda vote: names[vote.label]):
        speaker = one_line(f"{names[vote.label]} {wording.vote_verb(result, vote.vote)}")
        body.append(Text.assemble((f"{speaker}: ", MARK_STYLES[vote.vote]), inert(vote.reason)))
    body += [Text(one_line(ruling), "italic") for ruling in wording.rulings(result, row)]
    indented = (
        text if text.no_wrap else Padding(text, (0, 0, 0, _ROW_INDENT), expand=False)
        for text in body
    )
    return Group(Padding(head, (0 if first else 1, 0, 0, 2), expand=False), *indented)


def _code(gutter: str, line: str) -> Text:
    """Return a line that is neither wrapped nor cut, since either would change what it says."""
    margin = " " * _ROW_INDENT + gutter
    return Text.assemble((margin, "dim"), line, no_wrap=True, overflow="ignore")


def _answers(result: Result) -> Iterator[RenderableType]:
    names = wording.speakers(result)
    for answer in result.answers:
        yield _heading(f"{one_line(names[answer.label])} says")
        yield _indented(Text(inert(answer.summary)))


def _seats(result: Result) -> Table:
    table = Table.grid(padding=(0, 2))
    for _ in ("label", "name", "state"):
        table.add_column(no_wrap=True, max_width=40)
    table.add_column(overflow="fold")
    for seat in result.seats:
        lines = [Text(one_line(" · ".join(wording.seat_facts(seat, with_route=False))), "dim")]
        if trouble := wording.seat_trouble(seat):
            lines.insert(0, Text(one_line(trouble), "yellow"))
        state = Text(seat.state, "green" if seat.state == "answered" else "yellow")
        table.add_row(seat.label or "", Text(one_line(seat.name or "")), state, Group(*lines))
    return table


def severity(result: Result, row: ShownRow) -> Text:
    return Text(wording.weight(result, row), _SEVERITY_STYLES[row.severity])


def _heading(title: str) -> Text:
    return Text.assemble("\n", (title, "bold underline"))


def _indented(content: RenderableType) -> Padding:
    return Padding(content, (0, 0, 0, 2), expand=False)
