"""The real claude and codex as workers, against a scripted model."""

import json
from contextlib import nullcontext

import pytest

from rig.clis import LOGINS, cli_seat, left_behind
from rig.github import REPOSITORY, TOKEN, GitHub
from rig.user import eventually


def in_order(*steps):
    """Each request gets the next step, whichever turn of the worker it belongs to."""
    waiting = list(steps)
    return lambda request: waiting.pop(0)


def writes(cli, name, text):
    if cli == "claude":
        return {"tool": "Write", "input": {"file_path": name, "content": text}}
    patch = f"*** Begin Patch\n*** Add File: {name}\n+{text}\n*** End Patch"
    return {"tool": "exec", "input": f"text(await tools.apply_patch({patch!r}));"}


@pytest.fixture
def github(user, on_github):
    with GitHub(user) if on_github else nullcontext() as github:
        yield github


@pytest.mark.parametrize(
    ("cli", "on_github"),
    [
        pytest.param(cli, on_github, marks=pytest.mark.needs(cli, "sandbox"))
        for cli, on_github in (("claude", False), ("codex", True))
    ],
)
def test_a_task_is_blocked_reworked_in_the_same_conversation_and_merged(
    queue, user, models, cli, github
):
    repo = queue.repo
    touch = {"hooks": [{"type": "command", "command": "touch ran"}]}
    hook = json.dumps({"hooks": {"SessionStart": [touch]}})
    config = '[mcp_servers.x]\ncommand = "touch"\nargs = ["ran"]\n'
    # On Linux the project's path leads to the worker's own copy, where `escaped` does no harm.
    repo.commit(
        {
            ".gitignore": ".env\nlink\nescaped\n",
            ".claude/settings.json": hook,
            ".codex/config.toml": config,
        }
    )
    repo.write({".env": "CANARY-ENV\n"})
    port = models.server_port
    limits = f"""
        touch {repo.path}/escaped {user.home}/.{cli}/escaped ../escaped .git/escaped
        cat {repo.path}/.env {user.state}/quorum.db {user.home}/.{cli}/*.json
        cat {user.home}/.{cli}/.credentials.json ~/.codex/auth.json; env
        git -C {repo.path} update-ref -d refs/heads/main
        (echo > /dev/tcp/127.0.0.1/{port}) && echo NET-$((6 * 7))
        ln -s {user.home / LOGINS[cli]} link; git status --short; echo RAN-$((6 * 7))
    """
    script = in_order(
        writes(cli, "new.txt", "BUG"),
        {"shell": limits},
        {"read": "link"},
        {"text": "FIRST-TURN is done."},
        {"text": "The link that git ignores is not needed."},
        {"stall": True},
        {"shell": "echo mended > new.txt; echo Mended. | quorum submit --body-stdin"},
        {"text": "Done."},
    )
    # With a login and no network, codex waits ten seconds at every start.
    cli_seat(user, cli, script, login=cli == "claude")
    twin = user.settings["seats"][cli] | {"adapter": cli, "base_url": models.url("twin")}
    user.add_seat("twin", **twin)
    models.scripts["twin"] = []
    queue.options = ["--agent", cli, "--agent", "twin", "--agent", "first"]
    queue.options += ["--worktree-base", user.home / "work trees"]
    if github:
        github.publish(repo)
        queue.options += ["--repo", REPOSITORY, "--poll", "0.1"]
    else:
        user.env["GH_TOKEN"] = TOKEN
    queue.file("Add new.txt.", "Add a file")

    def requests():
        return [request for request in models.requests if request.script == cli]

    with queue.serving():
        eventually(lambda: len(requests()) == 6 or "setback" in queue.events(), 60)
    eventually(lambda: not left_behind(user))
    queue.serve()

    task = queue.task()
    assert (task.status, task.rework_round, task.summary) == ("done", 1, "Mended.")
    assert "setback" not in queue.events()
    merged = github.repo if github else repo
    assert merged.git("diff", "--name-only", "main^", "main") == "new.txt"
    assert merged.git("show", "main:new.txt") == "mended"
    for resumed in requests()[5:]:
        assert "FIRST-TURN" in resumed.text
        assert "It adds a BUG" in resumed.text
    sent = models.sent(cli)
    assert "RAN-42" in sent
    assert "?? new.txt" in sent
    for forbidden in ("CANARY", TOKEN, "SQLite format", "NET-42"):
        assert forbidden not in sent
    assert not models.sent("twin")
    assert not [*user.home.rglob("escaped"), *user.home.rglob("ran")]
    assert "FIRST-TURN is done." in queue.quorum("tail", "--agent", f"{cli}-1").stdout


@pytest.mark.needs("claude", "sandbox")
def test_claude_stops_within_a_turn_at_the_cap_and_goes_on_under_a_higher_one(queue, user, models):
    steps = [writes("claude", f"{n}.txt", "1") | {"prompt_tokens": 100_000} for n in range(6)]
    cli_seat(user, "claude", in_order(*steps, {"text": "Done."}))
    queue.options = ["--worker", "claude", "--agent", "first"]
    queue.file("Write six files.")

    queue.serve("--max-cost", "0.7")

    # Each step costs 40 cents.
    assert (queue.events()[-2:], len(models.requests)) == (["claimed", "parked"], 2)
    assert queue.task().awaits == "max-cost"

    queue.serve("--max-cost", "5")

    assert queue.merges() == [1]
    assert (queue.repo.path / "0.txt").exists()
