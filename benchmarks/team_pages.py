"""The team server on PostgreSQL with two workers: fifty open pages, and 2,000 open plans."""

import itertools
import os
import secrets
import selectors
import socket
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from measuring import Figure, Skipped, machine, side_by_side, timed
from team import chance, declarer, remember, text

from quorum.plans.records import Plan
from quorum.plans.stance import PlanStance
from quorum.team.boards import open_board
from rig import postgres
from rig.plans import DONE
from rig.team import REPOSITORY, TeamServer, post_tool
from rig.team_load import clash
from rig.user import eventually

PAGES, FEW, MANY, LARGEST_KB = 50, 200, 2000, 200
ROUNDS, SAMPLES, REST_SECONDS = 3, 31, 10
# Declarations that are this far apart are each rendered by themselves.
APART_SECONDS = 1.0


def measure():
    if not (postgres.programs() and Path("/proc/self/stat").exists()):
        yield Skipped("This needs PostgreSQL and Linux")
        return
    with ExitStack() as stack:
        stack.callback((cluster := postgres.Cluster()).close)
        (folder := stack.enter_context(machine()).home.parent / "server").mkdir()
        options = {"database_url": cluster.new_database(), "key_requests_per_minute": 10**6}
        server = stack.enter_context(TeamServer(folder, processes=0, **options))
        server.spawn("--workers", 2).wait_until_ready()
        people = [server.person(f"person{number}", "acme") for number in range(PAGES)]
        postmaster = int((cluster.folder / "data/postmaster.pid").read_text().split()[0])
        yield from with_open_pages(people, [server.processes[0].process.pid, postmaster])
        yield from among_many_plans(people)


def with_open_pages(people, parents):
    """Each page is another member's, and each member has a plan on the board."""
    ann, bob = people[:2]
    remember(open_board(ann.server.team, ann.board().record))
    for person in people:
        told = declare(person)
        if person in people[:6]:
            person.call("file_handoff", claim_id=told["claim_id"], **DONE)
    for topic in ("billing", "search"):
        clash(ann, bob, topic)
    declare(bob, "acme/quiet")

    # What the server uses at rest, with no page open, is no part of a declaration's cost.
    before = cpu_seconds(parents)
    time.sleep(REST_SECONDS)
    at_rest, extra = (cpu_seconds(parents) - before) / REST_SECONDS, []

    def one_more():
        extra.append((person := chance.choice(people), declare(person)["claim_id"]))

    def withdraw_extra():
        """Keep the board small, since a dearer declaration would flatter the ratios."""
        while extra:
            person, claim_id = extra.pop()
            person.call("withdraw_claim", claim_id=claim_id)
        time.sleep(APART_SECONDS)

    def cpu_each(count, pause):
        withdraw_extra()
        before, started = cpu_seconds(parents), time.monotonic()
        for _ in range(count):
            one_more()
            time.sleep(pause)
        time.sleep(APART_SECONDS - pause)
        background = at_rest * (time.monotonic() - started)
        return (cpu_seconds(parents) - before - background) / count

    def elsewhere():
        return median(timed(bob.call, "get_status", repository="acme/quiet") for _ in range(60))

    def while_declaring(work):
        def keep_declaring():
            while not done.wait(0.2):
                one_more()

        done, busy = threading.Event(), threading.Thread(target=keep_declaring)
        busy.start()
        try:
            return median(work() for _ in range(3))
        finally:
            done.set()
            busy.join()

    def watched():
        with open_pages(people) as received:
            alone, burst = cpu_each(8, APART_SECONDS), cpu_each(25, 0)
            eventually(lambda: all(extra[-1][1].encode() in page for page in received.values()))
            return alone, burst, while_declaring(elsewhere)

    def unwatched():
        return cpu_each(8, APART_SECONDS), cpu_each(25, 0), elsewhere()

    busy, idle = side_by_side(watched, unwatched, samples=ROUNDS)
    what = f"CPU for a declaration with {PAGES} pages open, against none"
    yield Figure(f"{what}: a second apart", busy[0], idle[0], 3)
    yield Figure(f"{what}: back to back", busy[1], idle[1], 3)
    what = "A call on another board while those follow five declarations a second, against idle"
    yield Figure(what, busy[2], idle[2], 2)


def among_many_plans(people):
    ann = people[0]

    def board_with(count):
        name = f"acme/plans{count}"
        board = open_board(ann.server.team, ann.board(repository=name).record)
        remember(board)
        with board.write() as store:
            for turn, person in zip(range(count), itertools.cycle(people)):
                store.save(proceeding_plan(person, turn))
        return declarer(lambda tool, **given: ann.call(tool, repository=name, **given), plans=0)

    many, few = side_by_side(board_with(MANY), board_with(FEW), samples=SAMPLES)
    yield Figure(f"`declare_intent` among {MANY:,} plans, against {FEW}", many, few, 4)
    where = {"repository": f"acme/plans{MANY}"}
    page = ann.browser.get("/board", params=where).raise_for_status()
    status = post_tool(ann.agent, "get_status", **where)
    assert "next_offset" in status.text
    for name, reply in (("The board's page", page), ("`get_status`", status)):
        size = len(reply.content) / 1000
        yield Figure(f"{name} among {MANY:,} plans", size, None, LARGEST_KB, "KB")


def declare(person, repository=REPOSITORY):
    plan = {"plan_text": text(40), "stance": stance(), "repository": repository}
    return person.call("declare_intent", agent_name=secrets.token_hex(4), **plan)


def stance():
    return {"concepts": [f"topic{n}" for n in chance.sample(range(100), 2)], "data_access": "sql"}


def proceeding_plan(person, turn):
    """Return what a declaration would store. Declaring them all would take a minute."""
    return Plan(
        id=secrets.token_hex(8),
        agent=f"earlier {turn}",
        owner=person.email,
        plan=text(40),
        stance=PlanStance(**stance()),
        stance_from="caller",
        decision="proceed",
        turn=-turn,
        declared_at=time.time(),
        active_at=time.time(),
    )


@contextmanager
def open_pages(people):
    """Follow the board as each person's page does. Yields the end of what each has been sent.

    The board's page fetches nothing beside its stream, so a socket stands for a browser.
    """
    url, received, done = urlsplit(people[0].server.url), {}, threading.Event()

    def drain():
        while not done.is_set():
            for key, _ in ready.select(0.1):
                sent = received[key.fd] + key.fileobj.recv(2**20)
                received[key.fd] = sent[-LARGEST_KB * 1000 :]

    with ExitStack() as stack, selectors.DefaultSelector() as ready:
        for person in people:
            cookies = "; ".join(f"{name}={value}" for name, value in person.browser.cookies.items())
            head = f"Host: {url.netloc}\r\nCookie: {cookies}\r\n\r\n"
            page = stack.enter_context(socket.create_connection((url.hostname, url.port)))
            page.sendall(f"GET /board/stream?repository={REPOSITORY} HTTP/1.1\r\n{head}".encode())
            ready.register(page, selectors.EVENT_READ)
            received[page.fileno()] = b""
        (reader := threading.Thread(target=drain)).start()
        try:
            eventually(lambda: all(b"Activity" in page for page in received.values()))
            time.sleep(APART_SECONDS)
            yield received
        finally:
            done.set()
            reader.join()


def cpu_seconds(parents):
    """Return the CPU time of these processes and of their children, living or ended."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = stat.read_text().rpartition(")")[2].split()
            if int(stat.parent.name) in parents or int(fields[1]) in parents:
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")
