"""Runs the edit hook as hosts do."""

import json
import subprocess
import sys

from rig.hosts import ROOT

((HOOK,),) = [
    group["hooks"]
    for group in json.loads((ROOT / "plugin/hooks.json").read_text())["hooks"]["PreToolUse"]
]
UNDECLARED = "you have no open plan"


def event(repo, file="app.py", **fields):
    written = {"file_path": str(repo.path / file), "content": "\ud800"}
    return {"session_id": "ours", "cwd": str(repo.path), "tool_input": written} | fields


def hook(user, said, venv=sys.prefix):
    env = user.env | {"CLAUDE_PLUGIN_ROOT": str(ROOT), "CODE_QUORUM_VENV": venv}
    done = subprocess.run(
        HOOK["command"], shell=True, env=env, input=json.dumps(said).encode(), capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["permissionDecisionReason"]
