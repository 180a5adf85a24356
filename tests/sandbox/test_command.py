"""Proofs: what they can import and reach, and how they are stopped."""

import shutil
import socket
import sys
import venv
from dataclasses import replace

import pytest

from quorum.core.errors import UsageError
from quorum.core.settings import load_settings
from quorum.git.environment import project_environment
from quorum.git.project import find_project
from quorum.sandbox import view
from quorum.sandbox.command import run_proof, why_no_proofs
from quorum.sandbox.install import SetupFailed, install_for_change, install_shared
from quorum.sandbox.policy import Limits
from rig import clis
from rig.projects import BROKEN, GOOD, PYTHON_CODE
from rig.seats import become

pytestmark = [pytest.mark.anyio, pytest.mark.needs("sandbox")]

SMALL = Limits(
    memory_bytes=200 << 20,
    processes=12,
    file_bytes=1 << 20,
    disk_bytes=4 << 20,
    new_files=200,
    output_bytes=64 << 10,
)


class Prover:
    def __init__(self, user):
        self.user, self.repo, self.snapshot = user, user.repo(), user.state / "run/snapshot"
        self.repo.commit({"app.py": "VALUE = 1\n", ".gitignore": ".env\nnode_modules\n"})
        self.snapshot.mkdir(parents=True)

    def configure(self, **environment):
        self.user.configure(projects={str(self.repo.path): {"environment": environment}})

    def environment(self, cwd=None):
        return project_environment(find_project(cwd or self.repo.path), load_settings())

    def fill(self, folder):
        self.repo.git("checkout-index", "--all", "--force", f"--prefix={folder}/")

    async def run(self, script, environment=None, limits=SMALL):
        environment = environment or self.environment()
        files = {"proof.sh": script}
        return await run_proof(environment, self.snapshot, ["sh", "proof.sh"], files, limits)


@pytest.fixture
def prover(user, monkeypatch):
    become(user, monkeypatch)
    prover = Prover(user)
    prover.fill(prover.snapshot)
    return prover


@pytest.fixture(params=["mounted", "linked"])
def way(request, monkeypatch):
    if request.param == "linked":
        monkeypatch.setattr(view, "CAN_MOUNT", False)
    return request.param


@pytest.mark.parametrize("install", ["path", "finder", "plain"])
async def test_imports_lead_to_the_copy_also_from_a_linked_worktree(prover, user, way, install):
    repo, linked = prover.repo, user.home / "Code/linked"
    repo.commit({PYTHON_CODE: GOOD[PYTHON_CODE], ".gitignore": ".venv/\n"})
    venv.create(repo.path / ".venv", symlinks=True)
    (site,) = repo.path.glob(".venv/lib/*/site-packages")
    if install == "path":
        (site / "__editable__.shapes-1.0.pth").write_text(f"{repo.path / 'src'}\n")
    if install == "finder":
        mapping = {"shapes": str(repo.path / "src/shapes")}
        (site / "__editable___shapes_finder.py").write_text(f"MAPPING: dict = {mapping}\n")
    if install == "plain":
        shutil.copytree(repo.path / "src/shapes", site / "shapes")
        origin = f'{{"url": "{repo.path.as_uri()}", "dir_info": {{}}}}'
        repo.write({site / "shapes-1.0.dist-info/direct_url.json": origin})
    repo.git("worktree", "add", "--quiet", linked)
    prover.configure(read_paths=[str(repo.path), str(repo.path / "src"), str(linked / "src")])
    prover.fill(prover.snapshot)
    (prover.snapshot / PYTHON_CODE).write_text(BROKEN[PYTHON_CODE])
    environment = prover.environment(linked)

    outcome = await prover.run("python -c 'import shapes; exit(shapes.SIDES * 2)'", environment)

    assert (outcome.status, outcome.output) == (10, "")
    assert "python" in environment.interpreters


async def test_a_proof_reaches_its_copy_and_dependencies_and_nothing_else(
    prover, user, way, monkeypatch
):
    repo = prover.repo
    repo.write({".env": "CANARY", "node_modules/dep/index.js": "DEP", "data/set.csv": "DATA"})
    repo.write({".venv/pyvenv.cfg": "", ".venv/pip.conf": "CANARY", "node_modules/.vite/x": ""})
    repo.write({user.home / "diary": "CANARY", user.state / "quorum.db": "CANARY"})
    repo.write({"app.py": "CANARY", user.home / "tools/file": "TOOL", "sub/file": ""})
    # A tracked link is the reviewed code's, and must not open what it leads to.
    repo.write({user.home / "private/key": "CANARY", prover.snapshot / "sub/file": ""})
    (repo.path / "sub/node_modules").symlink_to(user.home / "private")
    repo.git("add", "--force", "sub")
    prover.configure(folders=["data"], read_paths=["~/tools"], env={"MODE": "test"})
    for name in ("OPENAI_API_KEY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, "CANARY")
    before = repo.fingerprint()
    with socket.create_server(("127.0.0.1", 0)) as service:
        allowed = [
            "grep VALUE app.py && echo changed > app.py",
            "grep DEP node_modules/dep/index.js && grep DATA data/set.csv",
            f"grep TOOL {user.home}/tools/file && test $MODE = test",
            "test $UV_NO_SYNC = 1 && test $pnpm_config_verify_deps_before_run = false",
            "touch ~/a $TMPDIR/b && mkdir -p node_modules/.vite && touch node_modules/.vite/c",
        ]
        secrets = (".env", ".venv/pip.conf", "sub/node_modules/key", user.home / "diary")
        checkout = (repo.path / name for name in (".env", "app.py", ".venv/pip.conf"))
        refused = [
            *(f"grep CANARY {path}" for path in (*secrets, *checkout, user.state / "quorum.db")),
            "env | grep CANARY",
            f"cat {repo.path}/.git/HEAD",
            f"cat {prover.snapshot}/app.py",
            f'bash -c "echo > /dev/tcp/127.0.0.1/{service.getsockname()[1]}"',
            "echo x >> node_modules/dep/index.js",
            f"touch {repo.path}/node_modules/new",
            f"touch {user.home}/new",
            "touch /dev/new",
        ]
        attempts = (f"({line}) >/dev/null 2>&1 && echo '{line}'" for line in allowed + refused)

        outcome = await prover.run("\n".join(attempts))

    assert outcome.output.splitlines() == allowed
    assert repo.fingerprint() == before
    assert (prover.snapshot / "app.py").read_text() == "VALUE = 1\n"
    assert list(prover.snapshot.parent.iterdir()) == [prover.snapshot]


# Each of these ends by itself at a harmless size, and then waits to be stopped.
@pytest.mark.parametrize(
    ("limit", "script"),
    [
        ("processes", "f() { [ $1 = 0 ] || { f $(($1 - 1)) & f $(($1 - 1)) & }; sleep 90; }; f 5"),
        (
            "memory",
            f"{sys._base_executable} -c 'import time; x = b\"x\" * (250 << 20); time.sleep(90)'",
        ),
        ("disk", "exec head -c 2000000 /dev/zero > large"),
        ("disk", "for n in $(seq 10); do head -c 900000 /dev/zero > $TMPDIR/$n; done; sleep 90"),
        ("disk", "mkdir d; cd d; seq 400 | xargs touch; sleep 90"),
        ("disk", "cd /tmp || cd; touch . || cd; seq 400 | xargs touch; sleep 90"),
        ("output", "seq 100000; sleep 90"),
    ],
)
async def test_a_proof_that_passes_a_limit_is_stopped(prover, user, limit, script):
    prover.configure(read_paths=[sys.base_prefix])

    outcome = await prover.run(script)

    assert (outcome.status, outcome.limit) == (None, limit), outcome
    assert not clis.left_behind(user)
    assert list(prover.snapshot.parent.iterdir()) == [prover.snapshot]


async def test_a_loop_is_stopped_and_input_is_never_waited_for(prover):
    looping = await prover.run("while :; do :; done", limits=replace(SMALL, seconds=0.3))
    reading = await prover.run("read line || cat /dev/tty 2>/dev/null || exit 3")

    assert (looping.status, looping.ending) == (None, "did not finish within 0.3 s")
    assert reading.status == 3


async def test_the_projects_own_files_do_not_count_against_the_limits(prover):
    prover.repo.write({prover.snapshot / f"{number}.txt": "x" for number in range(300)})

    assert (await prover.run("seq 50 | xargs touch; sleep 0.3")).status == 0


@pytest.mark.parametrize(
    "name", ["app.py", "../x.py", "/tmp/x.py", "", "a\0b", "app.py/x", "node_modules/x.js"]
)
async def test_a_proofs_file_must_be_new_and_inside_the_copy(prover, name):
    prover.repo.write({"node_modules/dep.js": ""})

    with pytest.raises(UsageError, match="Its file"):
        await run_proof(prover.environment(), prover.snapshot, ["true"], {name: "x"})


async def test_a_missing_program_is_the_proofs_fault_and_a_missing_sandbox_is_not(prover, user):
    outcome = await run_proof(prover.environment(), prover.snapshot, ["absent"], {"a/b.py": ""})

    assert (outcome.status, why_no_proofs()) == (127, None)
    if sys.platform == "linux":
        clis.block_bubblewrap(user)
        (user.bin / "bwrap").rename(user.home / "bwrap")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", str(user.home))
            assert "bubblewrap" in why_no_proofs().cause


async def test_setup_is_cached_by_the_lock_files_and_shared_only_from_the_base(prover, user, way):
    repo, near = prover.repo, prover.snapshot.parent
    repo.commit({"uv.lock": "one"})
    clis.log_in(user, "codex")
    with socket.create_server(("127.0.0.1", 0)) as registry:
        prover.configure(
            setup=f"""bash -c 'echo > /dev/tcp/127.0.0.1/{registry.getsockname()[1]}' &&
                ! cat {user.home}/.codex/auth.json && ! grep broken uv.lock &&
                mkdir node_modules && cat uv.lock app.py > node_modules/made"""
        )

        async def shared(**options):
            return await install_shared(prover.environment(), prover.fill, near, **options)

        async def made(environment):
            return (await prover.run("cat node_modules/made", environment)).output

        assert await made(await shared(masked=False)) == "oneVALUE = 1"
        repo.commit({"app.py": "VALUE = 2\n"})
        base = await shared(masked=False)
        assert await made(base) == "oneVALUE = 1"
        assert await made(await shared()) == "oneVALUE = 2"

        repo.commit({"uv.lock": "two"})
        async with install_for_change(base, prover.fill, prover.fill, near) as changed:
            assert await made(changed) == "twoVALUE = 2"
        repo.commit({"app.py": "VALUE = 3\n"})
        assert await made(await shared(masked=False)) == "twoVALUE = 3"

        repo.commit({"uv.lock": "broken"})
        for _ in range(2):
            with pytest.raises(SetupFailed, match=r"(?s)exited with status 1.*broken"):
                await shared()
