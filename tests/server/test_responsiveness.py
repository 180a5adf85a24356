import sqlite3
import threading
from contextlib import closing

import anyio
import pytest

from quorum.core.system.threads import run_quick, run_slow
from rig.user import SCRIPTS, answer, finding
from rig.wire import PATIENCE_SECONDS, serve


@pytest.mark.anyio
async def test_quick_work_passes_slow_work_and_quick_work_that_is_stuck():
    release, ended = threading.Event(), []

    def stuck():
        ended.append(release.wait(PATIENCE_SECONDS))

    async with anyio.create_task_group() as tasks:
        for run in (run_slow, run_slow, run_slow, run_quick, run_quick):
            tasks.start_soon(run, stuck)
        await anyio.wait_all_tasks_blocked()

        assert await run_quick(sum, [1, 2]) == 3
        assert not ended
        release.set()


def test_a_report_is_read_while_a_write_waits_for_the_store(user, project):
    user.council(first=answer(finding()))
    # A new interpreter has imports still to do, which could stall the server.
    with serve(user, SCRIPTS / "quorum-mcp") as server:
        run_id = server.start(project)
        server.report(run_id)
        with closing(sqlite3.connect(user.state / "quorum.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            decided = {"run_id": run_id, "decisions": [{"row": "F1", "decision": "accept"}]}
            write = server.begin("tools/call", name="q_resolve", arguments=decided)

            assert "request-changes" in server.call("q_await", run_id=run_id, wait_seconds=0)
            assert not write.done()
        assert not write.result(PATIENCE_SECONDS)["result"].get("isError")
