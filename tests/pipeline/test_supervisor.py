import subprocess
from pathlib import Path

import pytest

from rig.clis import executable

SCRIPT = Path(__file__).parents[2] / "scripts/serve-supervisor.sh"


def test_it_updates_after_each_75_pauses_after_four_and_ends_on_any_other_status(user):
    upstream, log = user.repo("upstream"), user.home / "log"
    upstream.commit({"version": "old\n"})
    upstream.git("clone", "--quiet", ".", checkout := user.home / "a checkout")
    upstream.commit({"version": "new\n"})
    daemon = (
        f'echo "$(cat "$3/version") $1 $4 $5" >> {log}; [ "$(wc -l < {log})" -lt 7 ] && exit 75'
    )
    executable(user.bin / "quorum", f"#!/bin/sh\n{daemon}\nexit 3\n")
    executable(user.bin / "sleep", f'#!/bin/sh\n[ "$1" -gt 3500 ] && echo pause >> {log}\n')

    done = subprocess.run([SCRIPT, checkout, "--cap=2"], env=user.env, capture_output=True)

    old, new = (f"{version} serve --self-update-drain --cap=2" for version in ("old", "new"))
    assert log.read_text().splitlines() == [old, *[new] * 4, "pause", new]
    assert done.returncode == 3


@pytest.mark.parametrize("naming", [["--repo-dir", "{}"], ["--repo-dir={}"]])
def test_the_checkout_can_be_named_among_the_options_of_serve(user, naming):
    checkout, log = user.repo("a checkout").path, user.home / "log"
    daemon = f'printf "%s\\n" "$@" > {log}; [ -e "$3/updated" ] || exit 75'
    executable(user.bin / "quorum", f"#!/bin/sh\n{daemon}\n")
    options = ["--repo", "owner/name", *(word.format(checkout) for word in naming)]
    options += ["--worktree-base", "trees", "--cap", "4", "--self-update-drain"]

    env = user.env | {"QUORUM_UPDATE": "touch updated"}
    subprocess.run([SCRIPT, *options], env=env, check=True)

    assert log.read_text().splitlines()[4:] == options
    assert subprocess.run([SCRIPT, "--cap", "4"], env=env, capture_output=True).returncode == 2
