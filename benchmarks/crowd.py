"""Twenty councils of four `api` seats at once on one server, which is pinged all the while."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

from measuring import SEATS, Figure, machine, project, review

from rig.user import answer, finding
from rig.wire import serve

COUNCILS = 20
SERVERS = 3
PING_PAUSE_SECONDS = 0.01


def measure():
    cold, warm, strays = [], [], 0
    for _ in range(SERVERS):
        with machine() as user:
            for name in SEATS:
                user.api_seat(name, echo)
            repos = [
                project(user, f"project{n}", change={"mark.py": f"marker_{n} = 1\n"})
                for n in range(COUNCILS)
            ]
            with serve(user) as server:
                for worst in (cold, warm):
                    reports, pings = burst(server, repos)
                    worst.append(max(pings) * 1000)
                    strays += sum(
                        markers(text) != {f"marker_{n}"} for n, text in enumerate(reports)
                    )
    yield Figure(
        "Worst ping during twenty councils, new server and store", max(cold), None, 100, "ms"
    )
    yield Figure("Worst ping during the next twenty", max(warm), None, 100, "ms")
    yield Figure(f"Of {2 * SERVERS * COUNCILS} reports, not the council's own", strays, None, 0, "")


def markers(text):
    return set(re.findall(r"marker_\d+", text))


def echo(request):
    (marker,) = markers(request.text)
    return {"answer": answer(finding(), summary=f"I read {marker}."), "delay": 0.5}


def burst(server, repos):
    pings = []
    with ThreadPoolExecutor(len(repos)) as hosts:
        councils = [hosts.submit(review, server, repo) for repo in repos]
        while not all(council.done() for council in councils):
            pings.append(server.ping())
            time.sleep(PING_PAUSE_SECONDS)
    return [council.result() for council in councils], pings
