"""Decides which rows block or are set aside: rules 1 and 2 of docs/verdict.md. It is pure."""

from dataclasses import dataclass

from quorum.council.rows.matrix import HOST, Row, SetAside


@dataclass(frozen=True)
class Bench:
    """Describes the run whose seats have voted."""

    is_complete: bool
    seats: int
    min_seats: int


def judge(row: Row, bench: Bench) -> None:
    row.set_aside = _set_aside(row, bench)
    row.blocks = row.serious and not (row.set_aside or row.is_dormant)


def ending_of(row: Row, bench: Bench) -> str | None:
    """Say how an earlier row that nobody raises has ended, if it no longer needs to be shown."""
    if not row.carried or row.raisers:
        return None
    is_outdated = row.carried.code_changed and (row.is_dormant if row.refuted else not row.serious)
    if row.set_aside and not row.refuted:
        return row.set_aside
    return "gone" if row.carried.rest == "gone" or (is_outdated and bench.is_complete) else None


def _set_aside(row: Row, bench: Bench) -> SetAside | None:
    if row.dismissed:
        return "dismissed"
    if all(member.out_of_scope for member in row.members):
        return "out-of-scope"
    if row.carried and row.carried.rest and not row.raisers:
        return None if row.carried.rest == "gone" else row.carried.rest
    return by_votes(row, bench) if bench.is_complete else None


def by_votes(row: Row, bench: Bench) -> SetAside | None:
    # A refutation holds only for the words that its seat was shown.
    refutes = [v for v in row.votes if v.vote == "refute" and v.saw in (None, row.wording)]
    # Brackets mark a seat that has left, or has another model now. Each seat counts once.
    against = {vote.seat.strip("()") for vote in refutes}
    present = (vote for vote in row.votes if not vote.seat.startswith("("))
    voters = bench.seats - sum(vote.only_reviews and vote.vote == "unsure" for vote in present)
    quorum = max(min(bench.min_seats, voters), 1)
    if row.challenge:
        # The host's findings arrive after the seats have voted.
        if voters <= 0 or (row.raisers == {HOST} and not row.votes):
            return "dismissed" if row.challenge.is_repeat else None
        return "dismissed" if len(against) >= quorum and not row.voters("confirm") else None
    withdrawn = {vote.seat for vote in refutes if vote.withdraws}
    ever = row.raisers | row.voters("confirm") | {v.seat for v in row.votes if v.withdraws}
    refuters = len(against - {seat.strip("()") for seat in withdrawn})
    if row.carried and row.carried.changed and not ever and refuters >= quorum:
        return "fixed"
    if row.carried and row.carried.accepted:
        return None
    if ever and ever == withdrawn:
        return "withdrawn"
    return "refuted" if refuters >= 2 and refuters > len(ever - withdrawn) else None
