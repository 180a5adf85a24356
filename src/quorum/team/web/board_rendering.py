"""Renders a board's page for any number of readers at little more than the cost of one.

A part of the page is rendered for all the readers of a role, unless it shows something of the
reader's own. A part whose values have not changed is not rendered again.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any

from markupsafe import Markup
from pydantic_core import to_json

from quorum.plans.agents.views import standing
from quorum.plans.records import Clash, Plan
from quorum.plans.results import Recalled
from quorum.plans.service.status import case_of
from quorum.plans.storage.repository import BoardStore, last_number
from quorum.store.tables.plans import clashes
from quorum.team.accounts.model import Person, TeamMember
from quorum.team.context import Team, TeamBoard
from quorum.team.integrations import tasks
from quorum.team.web import activity, board_view, counters
from quorum.team.web.board_view import BoardQuery, BoardSummary, ListName, Rows
from quorum.team.web.rendering import link, render_part

_ANYONE = Person(id="", email="")
# No text from a board can hold this character.
_GAP = Markup("\0")
_MOST_TO_REVISE = 5
_MOST_SPENDERS = 6


@dataclass(frozen=True)
class BoardPage:
    title: str
    html: Markup


@dataclass
class BoardRendering:
    """Renders one moment of a board, inside the transaction that reads it."""

    team: Team
    record: TeamBoard
    store: BoardStore
    summaries: list[BoardSummary]
    searches: dict[BoardQuery, Recalled]
    parts: dict[Hashable, Markup] = field(default_factory=dict)
    """This has each part by its values. An earlier rendering of the board may have filled it."""

    def __post_init__(self) -> None:
        self._page, self._header = cache(self._render_page), cache(self._render_header)
        self._clash, self._cards = cache(self._render_clash), cache(self._render_cards)
        self._lists, self._layout = cache(self._render_lists), cache(self._render_layout)
        self._newest = sorted(self.store.plans.values(), key=lambda plan: -plan.turn)
        self._plans_of: dict[str | None, list[Plan]] = defaultdict(list)
        for plan in self._newest:
            self._plans_of[plan.owner].append(plan)

    def page(self, member: TeamMember, query: BoardQuery) -> BoardPage:
        has_plans = member.person.email in self._plans_of
        return self._page(member if has_plans else _anyone_like(member), query)

    @cached_property
    def counters(self) -> counters.BoardCounters:
        return counters.count(self.store)

    def _render_page(self, reader: TeamMember, query: BoardQuery) -> BoardPage:
        anyone, you = _anyone_like(reader), reader.person.email
        own = self._plans_of.get(you, [])
        to_revise = [plan for plan in own if plan.decision == "revise"]
        cards = dict(self._cards(anyone, query))
        if own and (query.more != "plans" or you in cards):
            on_page = query.cut("plans", self._newest if query.more == "plans" else own).items
            cards.pop(you, None)
            cards = {you: self._card(reader, you, [p for p in on_page if p.owner == you])} | cards
        header = self._header(anyone, len(to_revise))
        waiting = self._waiting(reader, query, to_revise[:_MOST_TO_REVISE])
        middle, end = self._layout(anyone, query)
        html = Markup().join([header, waiting, middle, *cards.values(), end])
        needs_you = len(self.store.clashes) + len(to_revise)
        title = f"({needs_you}) {self.record.repository}" if needs_you else self.record.repository
        return BoardPage(title, html)

    def _render_layout(self, anyone: TeamMember, query: BoardQuery) -> list[Markup]:
        """Return what comes before the cards of plans, and what comes after them."""
        parts = self._render_memory(anyone, query)
        parts |= self._lists(replace(anyone, role="viewer", key_id=None), query)
        layout = render_part("board/page", open_plans=len(self._newest), cards=_GAP, **parts)
        return layout.split(_GAP)

    def _render_header(self, anyone: TeamMember, to_revise: int) -> Markup:
        return self._part(
            "header",
            anyone,
            summaries=self.summaries,
            open_clashes=len(self.store.clashes),
            to_revise=to_revise,
            is_new=not self.counters.last_event,
            standings=self._standings,
        )

    @cached_property
    def _standings(self) -> dict[str, int]:
        return Counter(map(standing, self._newest))

    def _waiting(self, reader: TeamMember, query: BoardQuery, to_revise: list[Plan]) -> Markup:
        if not (self.store.clashes or to_revise):
            return Markup()
        anyone, own = _anyone_like(reader), self._clashes_of.get(reader.person.email, {})
        shown = query.cut("waiting", list(own | self._open_clashes))
        return self._part(
            "waiting",
            anyone,
            cards=[self._clash(reader if each in own else anyone, each) for each in shown.items],
            pager=self._pager(anyone, query, "waiting", shown),
            to_revise=[(plan, self.store.rulebook.against(plan)[:3]) for plan in to_revise],
        )

    @cached_property
    def _open_clashes(self) -> dict[str, Clash]:
        return {clash.id: clash for clash in self.store.clashes}

    @cached_property
    def _clashes_of(self) -> dict[str | None, dict[str, Clash]]:
        found: dict[str | None, dict[str, Clash]] = defaultdict(dict)
        for clash in self.store.clashes:
            for side in (clash.first, clash.second):
                found[side.owner][clash.id] = clash
        return found

    def _render_clash(self, reader: TeamMember, clash_id: str) -> Markup:
        return self._part("clash", reader, case=case_of(self.store, self._open_clashes[clash_id]))

    def _render_cards(self, anyone: TeamMember, query: BoardQuery) -> dict[str, Markup]:
        """Return the page's plans, as one card for each person."""
        of_owner = defaultdict(list)
        for plan in query.cut("plans", self._newest).items:
            of_owner[plan.owner or ""].append(plan)
        return {owner: self._card(anyone, owner, of_owner[owner]) for owner in sorted(of_owner)}

    def _card(self, reader: TeamMember, owner: str, plans: list[Plan]) -> Markup:
        rows = [self._part("plan", reader, plan=plan) for plan in plans]
        return self._part("plans", reader, owner=owner, rows=rows)

    def _render_memory(self, anyone: TeamMember, query: BoardQuery) -> dict[str, Markup]:
        if found := self.searches.get(query):
            rulings, notes = query.cut("memory", found.rulings), query.cut("memory", found.entries)
        else:
            rulings = query.cut("memory", self.store.rulebook.rulings[::-1])
            notes = board_view.notes(self.store, query)
        memory = self._part(
            "memory",
            anyone,
            question=query.q,
            rulings=rulings.items,
            notes=notes.items,
            pager=self._pager(anyone, query, "memory", rulings if rulings.has_more else notes),
        )
        is_empty = not (self._newest or rulings.items or notes.items or query.q or query.more)
        may_remove = is_empty and anyone.may("administer")
        return {"memory": memory, "removal": self._part("removal", anyone, may_remove=may_remove)}

    def _render_lists(self, anyone: TeamMember, query: BoardQuery) -> dict[str, Markup]:
        """Return the parts that are the same for every role."""
        store, counted = self.store, self.counters

        def paged(name: ListName, rows: Rows[Any]) -> Markup:
            pager = self._pager(anyone, query, name, rows)
            return self._part(name, anyone, rows=rows.items, pager=pager)

        latest = activity.latest(store, *query.window("activity"))
        happenings = [self._part("happening", anyone, happening=each) for each in latest]
        return {
            "settled": self._part("settled", anyone, cases=board_view.settled(store)),
            "more_plans": self._pager(anyone, query, "plans", query.cut("plans", self._newest)),
            "tasks": self._tasks(anyone, query),
            "handoffs": paged("handoffs", board_view.handoffs(store, query)),
            "activity": paged("activity", query.rows("activity", happenings)),
            "counters": self._part(
                "counters",
                anyone,
                caught=last_number(store.db, clashes, store.key),
                open_clashes=len(store.clashes),
                harmless=sum(not ruling.forbids for ruling in store.rulebook.rulings),
                seconds_waited=round(counted.seconds_waited),
                waits=counted.waits,
                still_waiting=len(counted.waiting_since),
                tokens=counted.tokens.total() if counted.tokens else None,
                spenders=counted.tokens.most_common(_MOST_SPENDERS),
            ),
        }

    def _tasks(self, anyone: TeamMember, query: BoardQuery) -> Markup:
        """List the tasks that plans merely name, and then those that were read from Notion."""
        synced, plans = tasks.planned_on(self.store), self.store.plans
        attached = {claim_id for task in synced for claim_id in task.claim_ids}
        named = defaultdict(list)
        for plan in self._newest:
            if plan.task_ref and plan.id not in attached:
                named[plan.task_ref].append(plan)
        listed: list[tuple[str | tasks.PlannedTask, list[Plan]]] = list(named.items())
        listed += [(task, [plans[each] for each in task.claim_ids]) for task in synced]
        shown = query.cut("tasks", listed)
        pager = self._pager(anyone, query, "tasks", shown)
        return self._part("tasks", anyone, rows=shown.items, count=len(listed), pager=pager)

    def _pager(
        self, anyone: TeamMember, query: BoardQuery, name: ListName, rows: Rows[Any]
    ) -> Markup:
        page = query.page if query.more == name else 0
        if not (page or rows.has_more):
            return Markup()
        return self._part("pager", anyone, name=name, page=page, more=rows.has_more, q=query.q)

    def _part(self, template: str, reader: TeamMember, **values: object) -> Markup:
        if (key := (template, reader, to_json(values))) not in self.parts:
            repository = self.record.repository
            frame = {"team": self.team, "member": reader, "repository": repository}
            frame["link"] = partial(link, reader)
            frame["here"] = partial(link, reader, repository=repository)
            self.parts[key] = render_part(f"board/{template}", **frame, **values)
        return self.parts[key]


def _anyone_like(member: TeamMember) -> TeamMember:
    """Return a reader who has the member's rights, and nothing of their own on the board."""
    return TeamMember(_ANYONE, member.organisation, member.role, member.key_id and "any")
