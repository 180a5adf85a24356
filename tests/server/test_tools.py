import re

import anyio
import pytest

from rig.host import connect
from rig.user import answer, finding

pytestmark = pytest.mark.anyio


async def test_the_tool_list_is_small_and_keeps_the_users_consent(user):
    async with connect(user) as host:
        listing = await host.client.list_tools()

    assert len(listing.model_dump_json(by_alias=True, exclude_none=True).encode()) < 6000
    hints = {tool.name: tool.annotations for tool in listing.tools}
    assert list(hints) == ["q_start", "q_await", "q_resolve", "q_cancel", "q_research"]
    for name, hint in hints.items():
        assert hint.open_world_hint is (name in ("q_start", "q_research"))
        assert hint.destructive_hint is False
        assert hint.read_only_hint is None


async def test_bad_calls_are_refused_with_a_cause_and_a_remedy(user, project, models, tmp_path):
    user.council(first=answer(), second=answer())
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/scope.md").write_text("outside")
    (user.home / "Code/door").symlink_to(tmp_path / "elsewhere")
    (project.path / "link.md").symlink_to(tmp_path / "elsewhere/scope.md")
    project.write({"scope.md": "Speed is out of bounds."})
    good = {"workflow": "review", "cwd": str(project.path)}
    cases = [
        (good | {"scope": "scope.md"}, "`scope` is not an argument. Use `scope_path`"),
        (good | {"workflow": "audit"}, "workflow"),
        ({"cwd": good["cwd"]}, "workflow"),
        ({"workflow": "review"}, "`cwd` is missing"),
        (good | {"cwd": "project"}, "not absolute"),
        (good | {"cwd": str(tmp_path / "elsewhere")}, "quorum allow"),
        (good | {"cwd": str(user.home / "Code/door")}, "not under an allowed root"),
        (good | {"cwd": str(user.home / "Code/absent")}, "absent"),
        (good | {"scope_path": str(project.path / "scope.md")}, "relative path"),
        (good | {"scope_path": "../project/scope.md"}, "relative path"),
        (good | {"scope_path": "link.md"}, "leads outside"),
        (good | {"workflow": "validate", "subject": "link.md"}, "leads outside"),
        (good | {"workflow": "plan"}, "has no task"),
        (good | {"rounds": 9}, "rounds"),
        (good | {"roles": ["sceptic:first"]}, "Use `skeptic`"),
        (good | {"agents": ["frist"]}, "first"),
        ({"resume": "nothing"}, "There is no run"),
    ]
    async with connect(user) as host:
        for arguments, expected in cases:
            assert expected in await host.refusal("q_start", **arguments)
        assert not models.requests

        run_id = await host.start(project, scope_path="scope.md", roles=["security:first"])
        misspelt = answer({"title": "A bug", "lines": 2})
        assert "Use `line`" in await host.refusal("q_await", run_id=run_id, answer=misspelt)
        huge = answer(summary="x" * 1_000_001)
        assert "1 MB" in await host.refusal("q_await", run_id=run_id, answer=huge)
        assert "approve" in await host.report(run_id)
        assert "page 1" in await host.refusal("q_await", run_id=run_id, page=2)


async def test_the_repositorys_root_must_be_allowed_too(user, project):
    user.council(first=answer())
    project.write({"package/a.py": "a = 1\n"})
    arguments = {"workflow": "review", "cwd": str(project.path / "package")}
    async with connect(user) as host:
        user.configure(allowed_roots=[arguments["cwd"]])
        assert "not under an allowed root" in await host.refusal("q_start", **arguments)
        user.configure(allowed_roots=[str(project.path)])
        assert "run_id" in await host.call("q_start", **arguments)


@pytest.mark.parametrize(("reported", "allowed"), [("work/app", True), ("", False)])
async def test_the_hosts_project_folder_is_allowed_unless_it_is_home(user, reported, allowed):
    user.council(first=answer())
    repo = user.repo("../work/app")
    user.env["CLAUDE_PROJECT_DIR"] = str(user.home / reported)
    async with connect(user) as host:
        call = host.call if allowed else host.refusal
        said = await call("q_start", workflow="review", cwd=str(repo.path))

    assert ("run_id" if allowed else "quorum allow") in said


@pytest.mark.parametrize(
    ("flags", "client", "variable"),
    [((), "claude-code", ""), (("--host", "claude"), "other", ""), ((), "other", "claude")],
)
async def test_a_host_cannot_ask_its_own_adapter(user, project, flags, client, variable):
    user.council(first=answer())
    user.env["CODE_QUORUM_HOST"] = variable
    async with connect(user, *flags, name=client) as host:
        arguments = {"workflow": "review", "cwd": str(project.path)}
        assert "claude" in await host.refusal("q_start", **arguments, agents=["claude"])
        assert "run_id" in await host.call("q_start", **arguments, agents=["first"])


async def test_a_huge_report_comes_in_pages_and_the_first_names_every_blocking_row(user, project):
    # With this many rows, the first page has room only for their ids.
    project.commit({f"m{n}.py": "".join(f"v{i} = {i}\n" for i in range(160)) for n in range(4)})
    for n in range(4):
        findings = [
            finding(
                f"Fault{n}x{i} breaks widget{n}y{i}",
                detail=f"Thing{n}z{i} `` " * 30,
                path=f"m{n}.py",
                line=i + 1,
                quote=f"v{i} = {i}",
            )
            for i in range(160)
        ]
        user.council(**{f"seat{n}": answer(*findings, summary="`" * 50_000)})
    async with connect(user) as host:
        run_id = await host.start(project, rounds=1)
        first = await host.report(run_id)
        last = int(re.search(r"Page 1 of (\d+)", first)[1])
        rest = [await host.call("q_await", run_id=run_id, page=n) for n in (2, last)]

    assert first.startswith("# request-changes")
    assert {row["id"] for row in user.json("show", run_id)["rows"]} <= set(
        re.findall(r"F\d+", first)
    )
    assert all(len(page) < 38_000 and "untrusted" in page for page in [first, *rest])


async def test_twenty_councils_at_once_each_get_their_own_result(user):
    def echo(request):
        (name,) = set(re.findall(r"marker_\d+", request.text))
        return {"answer": answer(summary=f"I read {name}."), "delay": 0.2}

    user.api_seat("first", echo)
    user.api_seat("second", echo)
    reports = {}

    async def council(number, repo):
        reports[number] = await host.report(await host.start(repo))

    repos = [user.repo(f"project{number}") for number in range(20)]
    for number, repo in enumerate(repos):
        repo.write({"app.py": f"marker_{number} = 1\n"})
    async with connect(user) as host, anyio.create_task_group() as councils:
        for number, repo in enumerate(repos):
            councils.start_soon(council, number, repo)

    for number, report in reports.items():
        assert set(re.findall(r"marker_\d+", report)) == {f"marker_{number}"}
    assert len(reports) == 20
