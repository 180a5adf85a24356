"""`--deep` on a change of 3,000 lines, with four `api` seats whose model takes 2 s."""

from api_seats import one_call
from measuring import SEATS, Figure, machine, project, review, side_by_side, timed

from rig.user import answer, finding
from rig.wire import serve

CHANGE = {
    f"part{n // 4}/module{n}.py": "".join(f"share_{n}_{k} = total / {k + 1}\n" for k in range(150))
    for n in range(20)
}


def measure():
    with machine() as user:
        repo = project(user, change=CHANGE)
        for name in SEATS:
            user.api_seat(name, [{"answer": answer(finding()), "delay": 2}])
        with serve(user) as server:
            council, bare = side_by_side(
                lambda: timed(review, server, repo, deep=True),
                lambda: timed(one_call, user),
                samples=3,
            )
    yield Figure("`--deep` on 3,000 lines, against one model call", council, bare, 2.2)
