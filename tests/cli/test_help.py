import re

import typer

from quorum.cli.app import app
from rig.council import quorum_in_process


def test_the_help_fits_a_screen_and_leads_to_every_command(user, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    screen = user.quorum("--help").stdout

    assert len(screen.splitlines()) <= 45
    assert max(map(len, screen.splitlines())) <= 80
    listed = re.findall(r"^  ([a-z][a-z-]+)  ", screen, re.MULTILINE)
    assert listed[0] == "q-review"
    for pointer in re.findall(r"See `quorum (.+)`", screen):
        page = quorum_in_process(user, *pointer.split()).stdout
        listed += [pointer.split()[0], *re.findall(r"(?:quorum|\|)\s([a-z-]+)", page)]
    commands = typer.main.get_command(app).commands
    assert {name for name in commands if not commands[name].hidden} - set(listed) == set()
