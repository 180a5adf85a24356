"""Tests which files a CLI seat is said to have opened."""

import os
import shlex
import subprocess

import pytest

from quorum.core.replies.answers import Answer
from quorum.seats.ask import ask
from quorum.seats.cli import codex
from quorum.seats.cli.transcript import Transcript
from quorum.seats.model import Request, Seat
from rig import clis
from rig.user import answer

FILES = ("a.py", "b.py", "src/c.py", "my notes.md", "app/[id].tsx")


@pytest.mark.parametrize(
    ("command", "opened", "partial"),
    [
        ("cat {snapshot}/a.py", {"a.py"}, False),
        ("cat a.py ./b.py 'my notes.md' 'app/[id].tsx'", set(FILES) - {"src/c.py"}, False),
        ("sed -n '1,$p' a.py; head -n 5 b.py\ntail -5 src/c.py", {*FILES[:3]}, False),
        ("nl -ba a.py | sed -n '1,200p'", {"a.py"}, False),
        ("cd {snapshot}/src && cat c.py ../a.py 2>/dev/null", {"src/c.py", "a.py"}, False),
        ("echo b.py && awk '{print NR, $0}' < a.py", {"a.py"}, False),
        ("sed -n '/code/,/end/p' a.py; /bin/cat b.py", {"a.py", "b.py"}, False),
        ("grep -n '' a.py", {"a.py"}, False),
        ("cat empty.py link.py", {"empty.py", "a.py"}, False),
        ("cat empty.py", {"empty.py"}, False),
        ("cat a.py gone.py", {"a.py"}, False),
        ("cat a.py && cat gone.py && cat b.py", {"a.py"}, False),
        ("cat a.py || cat b.py", {"a.py"}, False),
        ("cat gone.py || cat b.py", {"b.py"}, False),
        ("ls; grep absent a.py && cat b.py", set(), False),
        ("grep -n code a.py b.py; ls src; wc -l a.py", set(), False),
        ("cat a.py | grep code; cat b.py | wc -l; cat src/c.py > /dev/null", set(), False),
        ("find . -name '*.py' | xargs wc -l", set(), False),
        ("cat a.py ../outside", {"a.py"}, False),
        ("cat *.js", set(), False),
        ("cat a.py src/*.py", {"a.py"}, True),
        ("find . -name '*.py' -exec cat {} +", set(), True),
        ("find src -type f | xargs head", set(), True),
        ('for f in a.py b.py; do cat "$f"; done', set(), True),
        ("sh -c 'cat a.py'", set(), True),
    ],
)
def test_codex_has_opened_the_files_that_its_command_printed(tmp_path, command, opened, partial):
    snapshot = tmp_path / "snapshot"
    for name in (*FILES, "../outside"):
        (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
        (snapshot / name).write_text("code\n")
    (snapshot / "empty.py").touch()
    (snapshot / "link.py").symlink_to("a.py")
    command = command.replace("{snapshot}", str(snapshot))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, shell=True, cwd=snapshot, env={"PATH": os.defpath}, **pipes)
    item = {"type": "command_execution", "command": shlex.join(["/bin/zsh", "-lc", command])}
    item |= {"aggregated_output": done.stdout, "exit_code": done.returncode}
    request = Request(Seat(name="codex", adapter="codex"), "", snapshot, 1)

    codex.on_event({"type": "item.completed", "item": item}, Transcript(request))

    assert (request.progress.opened, request.progress.opened_is_partial) == (opened, partial)


@pytest.mark.anyio
@pytest.mark.needs("sandbox")
async def test_a_command_seat_cannot_tell_what_it_opened(user, monkeypatch):
    clis.agent_seat(user, "mine", [{"answer": answer()}])
    request = clis.seat_request(user, monkeypatch, "mine")

    await ask(request, Answer)

    assert request.progress.opened_is_partial
