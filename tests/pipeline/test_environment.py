"""`--check` and the workers run a project's own tests, on the task's files."""

import shutil

import pytest

from rig.clis import cli_seat
from rig.projects import BROKEN, GOOD, NODE_CODE, PYTHON_CODE, node_project, python_project
from rig.user import User

pytestmark = pytest.mark.needs("bubblewrap", "npm")


@pytest.fixture(scope="module")
def node_files(tmp_path_factory):
    """npm's links are relative, so one install can be copied."""
    builder = User(tmp_path_factory.mktemp("node"), models=None)
    builder.install("npm")
    node_project(repo := builder.repo())
    shutil.rmtree(repo.path / ".git")
    return repo.path


@pytest.fixture
def projects(queue, user, node_files, dependencies):
    """Both projects in one repository. Nothing can be mounted over worktrees that lie in it."""
    user.install("npm")
    python_project(queue.repo)
    shutil.copytree(node_files, queue.repo.path, symlinks=True, dirs_exist_ok=True)
    queue.repo.commit({".gitignore": ".venv/\n.pytest_cache/\nnode_modules/\n"})
    if dependencies == "linked":
        queue.options += ["--worktree-base", queue.repo.path / "worktrees"]
    return queue.repo


def write(files, name):
    return f'printf %s "{files[name].strip()}" > {name}'


@pytest.mark.parametrize("dependencies", ["mounted", "linked"])
def test_the_check_fails_on_broken_code_and_passes_on_good_code(queue, user, projects):
    # With these open, an import could reach the checkout and pass on broken code.
    opened = [str(projects.path / name) for name in ("", "src", ".venv", "packages")]
    user.add_seat("hand", **user.settings["seats"]["hand"], read_paths=opened)
    queue.file(f"""
        case $ROUND in
          0) {write(BROKEN, PYTHON_CODE)}; {write(BROKEN, NODE_CODE)} ;;
          *) {write(GOOD, PYTHON_CODE)}; {write(GOOD, NODE_CODE)} ;;
        esac
        echo "$PROMPT" | grep -e 'assert 5 == 4' -e "'BYE' == 'HELLO'" >> reports.txt
        python -c 'import shapes; print("WORKER", shapes.SIDES)' >> reports.txt
    """)

    # The base has no reports, and its tests need not run.
    tests = "pytest -q; ended=$?; npm test && exit $ended"
    queue.serve("--check", f"[ -e reports.txt ] || exit 0; {tests}")

    assert (queue.task().status, queue.task().rework_round) == ("done", 1)
    reports = (projects.path / "reports.txt").read_text()
    assert all(said in reports for said in ("WORKER 5", "assert 5 == 4", "'BYE' == 'HELLO'"))
    changed = projects.git("diff", "--name-only", "main^", "main").split()
    assert changed == [NODE_CODE, "reports.txt", PYTHON_CODE]


@pytest.mark.parametrize(
    ("cli", "dependencies"),
    [
        pytest.param("claude", "linked", marks=pytest.mark.needs("claude")),
        pytest.param("codex", "mounted", marks=pytest.mark.needs("codex")),
    ],
)
def test_a_real_worker_runs_the_tests_on_its_own_files(queue, user, models, projects, cli):
    commands = f"""
        pytest -q | tail -n 1; npm test 2>&1 | grep -e WORK -e passed | sed s/^/NODE:/
        {write(BROKEN, PYTHON_CODE)}; pytest -q | tail -n 1
    """
    # claude refuses a whole command that writes through a link, so this is one of its own.
    planting = {"shell": "touch .venv/lib/planted node_modules/shout/planted"}
    cli_seat(user, cli, [{"shell": commands}, planting, {"text": "Done."}])
    queue.options += ["--worker", cli, "--agent", "first"]
    queue.file("Change the sides.")

    queue.serve()

    sent = models.sent(cli)
    assert all(said in sent for said in ("1 passed in", "1 failed in", "NODE:IMPORTS-WORK"))
    # codex's own sandbox lets nothing listen on a port.
    assert cli == "codex" or "NODE:1 passed" in sent
    assert projects.git("diff", "--name-only", "main^", "main") == PYTHON_CODE
    assert not list(projects.path.rglob("planted"))
