import subprocess
from pathlib import Path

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
