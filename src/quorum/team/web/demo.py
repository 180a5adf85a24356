"""Serves a throwaway board with sample data, which goes in by the same calls as an agent's."""

import os
import signal
from collections.abc import Callable
from tempfile import TemporaryDirectory

import anyio

from quorum.plans.rules.handoff import Handoff
from quorum.plans.service import declaring, finishing, memory, rulings, status
from quorum.plans.stance import PlanStance
from quorum.team import boards
from quorum.team.accounts import keys, operator
from quorum.team.accounts.model import TeamMember
from quorum.team.context import Team
from quorum.team.operation import serving
from quorum.team.settings import PREFIX

_ORGANISATION = "Sample team"
_REPOSITORY = "sample/shop"
_NOTICE = "Sample data. No real agent wrote it, and it is deleted when the demo stops."


def serve(port: int, greet: Callable[[str, str], None]) -> None:
    """Serve until a signal comes. `greet` gets the server's address and a sign-in link."""

    def prepare(team: Team) -> None:
        link = operator.add_member(team, "you@example.com", _ORGANISATION).sign_in_url
        anyio.run(_fill, team)
        greet(team.url, link)

    # An operator's settings would put the samples in the real database, or reach a paid seat.
    for name in [name for name in os.environ if name.upper().startswith(PREFIX)]:
        del os.environ[name]
    # Uvicorn raises the signal again once it has stopped, and the folder must still be removed.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    with TemporaryDirectory(prefix="quorum-demo-") as folder:
        os.environ |= {f"{PREFIX}DATA_FOLDER": folder, f"{PREFIX}NOTICE": _NOTICE}
        serving.serve("127.0.0.1", port, 1, prepare)


async def _fill(team: Team) -> None:
    you, backend, mobile = (_person(team, name) for name in ("you", "backend", "mobile"))
    yours, theirs = you.as_agent("claude"), backend.as_agent("codex")
    phones = mobile.as_agent("claude")

    you.call(rulings.rule_always, "Store every time in UTC", ["timestamp"], "")
    dead_end = "Caching carts in the web process loses them at each deploy. Keep them in Postgres."
    theirs.call(memory.write, "dead_end", dead_end, ["cart", "cache"])
    discovery = "The payment provider sends a webhook up to three times, so dedupe on `event_id`."
    phones.call(memory.write, "discovery", discovery, ["payment", "webhook"])

    paging = await _declare(
        theirs,
        "Page `GET /orders` with cursor pagination, so that new orders never shift a page.",
        "SHOP-31",
        PlanStance(concepts=["orders"], api_shape="cursor pagination"),
    )
    history = PlanStance(concepts=["orders"], api_shape="page numbers")
    await _declare(phones, "Show the order history with page numbers.", "SHOP-34", history)
    backend.call(rulings.rule, "C1", "first", "Offsets skip rows while orders come in.")
    history = PlanStance(concepts=["orders"], api_shape="cursor pagination")
    endless = "Show the order history as an endless list that follows the API's cursor."
    await _declare(phones, endless, "SHOP-34", history)
    done = Handoff(
        changed="`GET /orders` takes `after`, and returns `next`.",
        untouched="The admin export, which reads the table itself.",
        assumptions="Order ids only grow.",
        uncertainties="Whether any client still sends `page`.",
    )
    theirs.call(finishing.hand_off, paging, done)
    theirs.call(status.report_usage, 184_200, "implementation")

    await _declare(
        theirs,
        "Replace the sessions table with signed tokens that last 15 minutes. The API then checks "
        "a signature instead of reading Postgres on every request, and the table is dropped.",
        "SHOP-40",
        PlanStance(concepts=["session"], auth_check="signed tokens"),
    )
    await _declare(
        yours,
        "Add “Sign out everywhere” to the account page. It lists the user's server-side sessions "
        "and deletes them, so a stolen phone loses access at once.",
        "SHOP-42",
        PlanStance(concepts=["session", "account page"], auth_check="server-side sessions"),
    )
    yours.call(status.report_usage, 41_700, "planning")


def _person(team: Team, name: str) -> boards.MemberClient:
    added = operator.add_member(team, f"{name}@example.com", _ORGANISATION)
    holder = keys.recognise(team, operator.add_key(team, added.email, added.org, "Sample").key)
    member = TeamMember(holder.person, holder.organisation, holder.role)
    return boards.connect(team, member, _REPOSITORY, create=True)


async def _declare(agent: boards.MemberClient, text: str, task: str, stance: PlanStance) -> str:
    intent = declaring.Intent(text, stance, task)
    return (await agent.run(declaring.declare, intent, declaring.Origin())).plan.id
