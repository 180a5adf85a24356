"""Writes workflows for actionlint: that of `ci init`, the docs' steps, and the action's."""

import re
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
STEP = "      - "
SOURCE = "owner/code-quorum@v1"

project = Path(sys.argv[1])
subprocess.run(["git", "init", "--quiet", project], check=True)
quorum = Path(sys.executable).with_name("quorum")
subprocess.run([quorum, "ci", "init", "--source", SOURCE], cwd=project, check=True)
folder = project / ".github/workflows"
recipe = (folder / "quorum.yml").read_text()

# actionlint checks an action's own file, inputs and outputs only where a workflow uses it locally.
action = (ROOT / "action.yml").read_text()
(project / "action.yml").write_text(action)
local = recipe.replace(SOURCE, "./")
(folder / "local.yml").write_text(local)

# It reads an action's steps only as those of a workflow.
described = yaml.safe_load(action)
inputs = {name: {"type": "string"} for name in described["inputs"]}
outputs = {name: output["value"] for name, output in described["outputs"].items()}
job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": described["runs"]["steps"]}
steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
(folder / "steps.yml").write_text(yaml.safe_dump(steps))

for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))):
    blocks = re.findall(r"^```ya?ml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    # A block of bare steps is meant to be added to the workflow.
    if added := "".join(block for block in blocks if block.startswith(STEP)):
        (folder / f"{page.stem}.yml").write_text(local + added)
