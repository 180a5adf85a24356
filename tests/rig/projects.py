"""Two small projects whose dependencies are really installed, with no network."""

import json
import shutil
import subprocess
from importlib.metadata import distribution
from pathlib import Path
from venv import create

PYTHON_CODE, NODE_CODE = "src/shapes/__init__.py", "packages/greeting/index.js"
GOOD = {PYTHON_CODE: "SIDES = 4\n", NODE_CODE: "module.exports = 'hello';\n"}
BROKEN = {PYTHON_CODE: "SIDES = 5\n", NODE_CODE: "module.exports = 'bye';\n"}

_NODE_TEST = """\
const assert = require('assert'), greeting = require('greeting');
assert.equal(require('shout')(greeting), 'HELLO');
console.log('IMPORTS-' + 'WORK');
const server = require('http').createServer((_, reply) => reply.end(greeting));
server.listen(0, '127.0.0.1', async () => {
  const reply = await fetch(`http://127.0.0.1:${server.address().port}`);
  assert.equal(await reply.text(), 'hello');
  console.log('1 ' + 'passed');
  process.exit(0);
});
"""


def python_project(repo):
    """Give it pytest, from this environment's own files, and an editable install of itself."""
    test = "import shapes\n\ndef test_sides():\n    assert shapes.SIDES == 4\n"
    files = {PYTHON_CODE: GOOD[PYTHON_CODE], "tests/test_shapes.py": test}
    repo.commit(files | {".gitignore": ".venv/\n.pytest_cache/\n", "pyproject.toml": ""})
    venv = repo.path / ".venv"
    create(venv, symlinks=True)
    (site,) = venv.glob("lib/*/site-packages")
    for package in map(distribution, ("pytest", "pluggy", "iniconfig", "packaging", "pygments")):
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            source = Path(package.locate_file(name))
            (shutil.copytree if source.is_dir() else shutil.copy)(source, site / name)
    # This is the file that `pip install -e .` writes for a project with a `src` folder.
    (site / "__editable__.shapes-1.0.pth").write_text(f"{repo.path / 'src'}\n")
    script = f"#!{venv}/bin/python\nimport sys, pytest\nsys.exit(pytest.console_main())\n"
    (venv / "bin/pytest").write_text(script)
    (venv / "bin/pytest").chmod(0o755)


def node_project(repo):
    """Have npm install a packed dependency, and link a package of the project's workspace."""
    shout = repo.path.parent / "shout"
    shout.mkdir()
    (shout / "package.json").write_text('{"name": "shout", "version": "1.0.0"}')
    (shout / "index.js").write_text("module.exports = text => text.toUpperCase();\n")
    manifest = {"workspaces": ["packages/*"], "scripts": {"test": "node test.js"}}
    files = {
        "package.json": json.dumps(manifest | {"dependencies": {"shout": "file:../shout"}}),
        "packages/greeting/package.json": '{"name": "greeting", "version": "1.0.0"}',
        ".gitignore": "node_modules/\n",
    }
    repo.commit(files | {NODE_CODE: GOOD[NODE_CODE], "test.js": _NODE_TEST})
    flags = ["--offline", "--install-links", "--no-package-lock", "--no-audit", "--silent"]
    subprocess.run(["npm", "install", *flags], cwd=repo.path, env=repo.env, check=True)
