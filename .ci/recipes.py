"""Writes the docs' GitHub Actions recipes into a folder as whole workflows, for actionlint."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
STEP = "      - "

blocks = [
    (page, block)
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for block in re.findall(r"^```ya?ml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
]
workflows = [(page, block) for page, block in blocks if re.search("^jobs:", block, re.MULTILINE)]
# A block of bare steps is meant to be added to the recipe for pull requests.
recipe = next(block for page, block in workflows if page.name == "pull-requests.md")
workflows += [(page, recipe + block) for page, block in blocks if block.startswith(STEP)]

folder = Path(sys.argv[1])
folder.mkdir()
for number, (page, workflow) in enumerate(workflows):
    (folder / f"{page.stem}-{number}.yml").write_text(workflow)
