"""Four `api` seats whose model takes 2 s, against one call to that model."""

import json
from urllib.request import ProxyHandler, build_opener

from measuring import SEATS, Figure, machine, project, review, side_by_side, timed

from rig.user import answer, finding
from rig.wire import serve


def one_call(user):
    body = json.dumps({"messages": [{"role": "user", "content": "Review."}]}).encode()
    url = f"{user.models.url('first')}/v1/chat/completions"
    with build_opener(ProxyHandler({})).open(url, body) as reply:
        reply.read()


def measure():
    with machine() as user:
        repo = project(user)
        for name in SEATS:
            user.api_seat(name, [{"answer": answer(finding()), "delay": 2}])

        with serve(user) as server:
            council, bare = side_by_side(
                lambda: timed(review, server, repo), lambda: timed(one_call, user), samples=5
            )
    yield Figure("`q_start` to report, against one model call", council, bare, 1.1)
