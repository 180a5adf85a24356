"""`q_await` and `get_status` while two snapshots of 20,000 files are being taken."""

from statistics import median

from corpus import source_files
from measuring import Figure, machine, project, timed

from rig.user import SCRIPTS, answer, finding
from rig.wire import PATIENCE_SECONDS, serve

IDLE_SAMPLES = 15
ALLOWANCE_MS = 100


def measure():
    with machine() as user:
        small, large = project(user), project(user, "large", files=source_files(20_000))
        user.council(first=answer(finding()))
        with serve(user, SCRIPTS / "quorum-mcp", "--plans") as server:
            run_id = server.start(small)
            server.report(run_id)
            calls = {
                "q_await": {"run_id": run_id, "wait_seconds": 0},
                "get_status": {"cwd": str(small.path)},
            }

            def sample():
                return [timed(server.call, tool, **given) * 1000 for tool, given in calls.items()]

            idle, busy = [sample() for _ in range(IDLE_SAMPLES)], []
            review = {"workflow": "review", "cwd": str(large.path), "fresh": True}
            starts = [server.begin("tools/call", name="q_start", arguments=review) for _ in "ab"]
            while not any(start.done() for start in starts):
                busy.append(sample())
            assert not any(s.result(PATIENCE_SECONDS)["result"].get("isError") for s in starts)
    for place, tool in enumerate(calls):
        usual, times = median(each[place] for each in idle), sorted(each[place] for each in busy)
        what = f"`{tool}` during two snapshots of 20,000 files, against an idle server"
        target = round(3 + ALLOWANCE_MS / usual, 1)
        yield Figure(f"{what}: median", median(times), usual, target, "ms")
        yield Figure(
            "The same: 95th percentile", times[len(times) * 95 // 100], usual, target, "ms"
        )
