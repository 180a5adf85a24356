"""Tests which lines of which files codex's shell is said to have shown to its model."""

import os
import shlex
import subprocess

import pytest

from quorum.seats.cli import codex
from quorum.seats.cli.transcript import Transcript
from quorum.seats.lines_read import unseen_lines
from quorum.seats.model import Request, Seat

FILES = ("a.py", "b.py", "src/c.py")


@pytest.mark.parametrize(
    ("command", "unseen"),
    [
        ("cat a.py gone.py", {"a.py": []}),
        ("nl -ba a.py | sed -n '1,200p'; grep -n '' b.py", {"a.py": [], "b.py": []}),
        ("grep -rn '' src; awk '{print NR, $0}' < a.py", {"src/c.py": [], "a.py": []}),
        ("find . -name '*.py' -exec cat {} +", {name: [] for name in FILES}),
        ("head -n 4 a.py", {"a.py": [(5, 6)]}),
        ("sed -n 1,3p a.py; sed -n 4,9p a.py", {"a.py": []}),
        ("cat a.py || cat b.py", {"a.py": []}),
        ("cat a.py | grep first; cat b.py | wc -l; cat src/c.py > /dev/null", {}),
    ],
)
def test_codex_has_seen_the_lines_that_its_commands_printed(tmp_path, command, unseen):
    (tmp_path / "src").mkdir()
    for name in FILES:
        (tmp_path / name).write_text(f"first({name})\n}}\n\n  next({name})\nlast({name})\n}}\n")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, shell=True, cwd=tmp_path, env={"PATH": os.defpath}, **pipes)
    item = {"type": "command_execution", "command": shlex.join(["/bin/zsh", "-lc", command])}
    item |= {"aggregated_output": done.stdout, "exit_code": done.returncode}
    request = Request(Seat(name="codex", adapter="codex"), "", tmp_path, 1, must_read=True)

    codex.on_event({"type": "item.completed", "item": item}, Transcript(request))

    assert unseen_lines(tmp_path, FILES, request.progress) == unseen
