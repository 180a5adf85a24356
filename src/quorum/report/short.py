"""Writes the short report for a terminal: the verdict, the matrix and each blocker in brief.

Other people's words enter only as `Text`, never as markup. What is clipped here is in `--full`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from textwrap import dedent

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from quorum.core.text import counted, inert, one_line
from quorum.council.view.result import Result, ShownRow
from quorum.report import proof, wording
from quorum.report.formats import terminal
from quorum.report.receipt import omission_lines

_INDENT = 4
_CODE_LINES = 2
_WIDEST_NAMES = 26
_ROWS_ON_A_SCREEN = 10


def render(result: Result) -> str:
    """Render the report without colour, for a pipe."""
    return terminal.plain(partial(show, result))


def show(result: Result, console: Console) -> None:
    verdict = terminal.verdict(result, console)
    page = _Page(result, console, min(console.width, terminal.MAX_WIDTH))
    # By the end of a long report, its first line has scrolled away.
    again = [verdict] if len(result.rows) > _ROWS_ON_A_SCREEN else []
    for line in (verdict, *page.lines(), *again):
        console.print(line, soft_wrap=True)


def is_clean(result: Result) -> bool:
    """Say whether the verdict line tells all that there is to know."""
    is_approved = result.verdict in ("approve", "nothing-to-review")
    troubles = result.rows or wording.warnings(result) or wording.troubles(result)
    return is_approved and not troubles


@dataclass(frozen=True)
class _Page:
    result: Result
    console: Console
    width: int

    def lines(self) -> Iterator[Text]:
        result = self.result
        for warning in (*wording.warnings(result), *wording.troubles(result)):
            yield from self._prose(Text(one_line(warning), "yellow"))
        if result.rows:
            yield Text()
            yield from self._matrix()
            for row in filter(wording.still_blocks, result.rows):
                yield Text()
                yield from self._blocker(row)
            yield Text()
        for earlier in result.no_longer_raised:
            yield from self._prose(Text(one_line(wording.closed(earlier))), most=3)
        yield from self._prose(Text(self._receipt(), "dim"), most=1 if result.rows else 2)
        for line in (*omission_lines(result.receipt), *result.notes):
            yield from self._prose(Text(one_line(line), "dim"))

    def _receipt(self) -> str:
        receipt, usage = self.result.receipt, self.result.usage
        facts = [f"Run {self.result.run_id}"]
        facts += [wording.dollars(usage.cost_usd)] if usage and usage.cost_usd else []
        if self.result.workflow == "review":
            facts += [counted(len(receipt.files), "file"), receipt.target]
        return one_line(" · ".join(facts))

    def _matrix(self) -> Iterator[Text]:
        result, names = self.result, wording.columns(self.result)
        headings = {label: one_line(name) for label, name in names.items()}
        key = [wording.legend(result)]
        # Letters stand in for names that would leave no room for the findings.
        if sum(cell_len(name) + 1 for name in headings.values()) > _WIDEST_NAMES:
            key += [f"{label} {name}" for label, name in sorted(headings.items()) if label != name]
            headings = {label: label for label in sorted(headings)}
        id_width = max(3, *(len(row.id) for row in result.rows)) + 1
        left, right = id_width + len("critical "), " ".join(headings.values())
        room = max(self.width - left - cell_len(right) - 1, 20)
        yield Text(f"{'Row':<{id_width}}Severity {'Finding':<{room}} {right}", "bold underline")
        for row in result.rows:
            if reason := wording.why_set_aside(row):
                first = Text(one_line(row.title))
                first.truncate(room, overflow="ellipsis")
                why = Text(one_line(f"[{wording.row_label(row)}] {reason}"), "italic")
                rest = self._wrapped(why, self.width - left, 1)
            else:
                first, *rest = self._finding(row, room)
            first.truncate(room, pad=True)
            severity = terminal.severity(result, row)
            severity.truncate(left - id_width, pad=True)
            line = Text.assemble((row.id.ljust(id_width), "bold"), severity, first)
            for label, heading in headings.items():
                kind = wording.mark(row, label)
                mark = wording.MARKS[kind].center(cell_len(heading))
                line.append(f" {mark}", terminal.MARK_STYLES.get(kind, "dim"))
            for each in (line, *(Text(" " * left) + text for text in rest)):
                each.stylize("dim" if row.refuted or not row.counts else "")
                yield each
        yield from self._prose(Text("  ".join(key), "dim"))
        if comparison := wording.host_comparison(result):
            yield from self._prose(Text(comparison, "dim"))

    def _finding(self, row: ShownRow, room: int) -> list[Text]:
        """Fit a row's title, place and label in two lines. The title gives way first."""
        blocks, facts = wording.still_blocks(row), []
        if row.path and not blocks:
            place = one_line(wording.place(row))
            facts.append(Text(f"({place if len(place) <= 24 else f'…{place[-23:]}'})", "cyan"))
        if label := wording.row_label(row):
            facts.append(Text(f"[{label}]", "red" if blocks else "italic"))
        title, tail = one_line(row.title, 2 * room), Text(" ").join(facts)
        first, *rest = self._wrapped(Text(title), room, 2)
        if not rest and first.cell_len + 1 + tail.cell_len <= room:
            return [Text(" ").join([first, tail])]
        if rest and tail:
            rest[0].truncate(max(room - tail.cell_len - 1, 1), overflow="ellipsis")
        return [first, Text(" ").join([*rest, tail])]

    def _blocker(self, row: ShownRow) -> Iterator[Text]:
        title = Text(f"{row.id:<{_INDENT - 1}} {one_line(row.title)}", "bold")
        yield from self._prose(title, most=1)
        facts = [Text(one_line(wording.place(row)), "cyan")] if row.path else []
        carried = [f"still open since run {row.carried_from}"] if row.carried_from else []
        known = wording.evidence(self.result, row) + carried
        facts += [Text(one_line(fact), "dim") for fact in known]
        yield from self._indented(Text(" · ").join(facts), 1)
        code = dedent(inert(row.code.text).expandtabs(4)).split("\n") if row.code else []
        for number, line in enumerate(code[:_CODE_LINES], start=row.code.line if row.code else 0):
            listed = Text.assemble(" " * _INDENT, (f"{number} │ ", "dim"), line)
            listed.truncate(self.width, overflow="ellipsis")
            yield listed
        if row.detail:
            yield from self._indented(Text(one_line(row.detail)), 2 if row.disputed else 3)
        if row.disputed:
            yield from self._dispute(row)
        elif row.fix:
            yield from self._indented(Text.assemble(("Fix: ", "green"), one_line(row.fix)), 1)
        if alike := wording.resemblance(row):
            yield from self._indented(Text(one_line(alike), "italic"), 2)
        if row.proof:
            style = "red" if row.proof.sees_defect else "bold"
            yield from self._indented(
                Text.assemble(("Proof: ", style), proof.meaning(row.proof)), 1
            )

    def _dispute(self, row: ShownRow) -> Iterator[Text]:
        """Give one reason from each side."""
        names = wording.speakers(self.result)
        for choice in ("refute", "confirm"):
            if vote := next((vote for vote in row.votes if vote.vote == choice), None):
                speaker = one_line(f"{names[vote.label]} {wording.vote_verb(self.result, choice)}:")
                said = (speaker, terminal.MARK_STYLES[choice]), " ", one_line(vote.reason)
                yield from self._indented(Text.assemble(*said), 2 if choice == "refute" else 1)

    def _indented(self, text: Text, most: int) -> list[Text]:
        lines = self._wrapped(text, self.width - _INDENT, most)
        return [Text(" " * _INDENT) + line for line in lines if line]

    def _prose(self, text: Text, most: int | None = None) -> list[Text]:
        return self._wrapped(text, self.width, most)

    def _wrapped(self, text: Text, width: int, most: int | None) -> list[Text]:
        lines = list(text.wrap(self.console, max(width, 1)))
        for line in lines:
            line.rstrip()
        if most and len(lines) > most:
            lines[most - 1 :] = [Text(" ").join(lines[most - 1 : most + 1])]
            lines[-1].truncate(width - 1)
            lines[-1].append("…")
        return lines
