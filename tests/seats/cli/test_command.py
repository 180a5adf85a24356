"""A `command` seat: its pipes, its environment and what it may read."""

import json
import shutil
import sys
import venv

import pytest

from quorum.core.errors import SeatError
from rig import clis
from rig.user import answer

pytestmark = [pytest.mark.anyio, pytest.mark.needs("sandbox")]

SAY = f"echo '{json.dumps(answer())}'"
REPORT = """
import json, os, sys
def read(path):
    try:
        return open(path).read()
    except OSError:
        return ""
print(json.dumps({"summary": " ".join(["read:", *map(read, sys.argv[1:])]), "findings": []}))
"""


async def on_event(user, monkeypatch, script, **options):
    clis.command_seat(user, "mine", f"#!/bin/sh\n{script}\n")
    return await clis.ask_seat(user, monkeypatch, "mine", **options)


@pytest.mark.parametrize(
    "script",
    [
        SAY,
        f"cat >/dev/null; {SAY}",
        f"exec <&-; sleep 0.1; {SAY}",
        f"yes noise | head -c 900000 >&2; yes '' | head -c 200000; cat >/dev/null; {SAY}",
        f"sleep 600 & {SAY}",
    ],
    ids=["never reads", "waits for EOF", "closes stdin", "writes first", "child holds the pipes"],
)
async def test_no_use_of_the_pipes_deadlocks(user, monkeypatch, script):
    assert (await on_event(user, monkeypatch, script, prompt="я" * 500_000)).summary


@pytest.mark.parametrize(
    ("script", "code", "told"),
    [
        ("exit 0", "empty", "empty.*program print the JSON"),
        ("echo 'not logged in' >&2; exit 1", "auth", "not logged in"),
        ("echo 'no module named x' >&2; exit 7", "crashed", "status 7: no module named x"),
        (f"{SAY}; echo MODEL-WORDS >&2; kill -9 $$", "crashed", "status 137"),
        ("echo 'ModuleNotFoundError: x' >&2; exit 1", "crashed", "status 1"),
        ("echo 'getaddrinfo ENOTFOUND x' >&2; exit 1", "network", "ENOTFOUND"),
        ("cat /dev/zero", "too_large", "32 MB"),
        ("cat /dev/zero >&2", "too_large", "32 MB"),
    ],
)
async def test_a_program_that_gives_no_answer_is_named(user, monkeypatch, script, code, told):
    with pytest.raises(SeatError, match=told) as failure:
        await on_event(user, monkeypatch, script)

    assert failure.value.code == code
    assert "MODEL-WORDS" not in str(failure.value)
    assert "--model" not in failure.value.remedy


async def test_it_gets_only_the_allowed_variables_and_a_home_that_is_removed(user, monkeypatch):
    user.env |= {"MINE": "passed", "OTHER": "withheld", "https_proxy": "http://127.0.0.1:9"}
    said = "$MINE|$OTHER|$https_proxy|$CODE_QUORUM_SEAT|$(ls)"
    script = f"""#!/bin/sh
        mkdir -p $HOME/a/b && chmod 0 $HOME/a && touch $TMPDIR/x || exit 1
        echo "{{\\"summary\\": \\"{said}\\", \\"findings\\": []}}"
    """
    clis.command_seat(user, "mine", script, env=["MINE"])

    summary = (await clis.ask_seat(user, monkeypatch, "mine")).summary

    assert summary == "passed||http://127.0.0.1:9|1|app.py"
    assert [path.name for path in (user.state / "run").iterdir()] == ["snapshot"]


@pytest.mark.parametrize(
    ("place", "beside", "interpreter"),
    [
        *((place, True, []) for place in ("tools", "Code", ".local", "..")),
        *((place, False, []) for place in (".", "Code/project", "Code/project/bin")),
        ("Code", True, [sys.executable]),
        (".", False, [sys.executable]),
    ],
)
async def test_its_own_folder_never_opens_home_our_state_or_the_project(
    user, project, monkeypatch, place, beside, interpreter
):
    program = clis.executable((user.home / place).resolve() / "review.py", REPORT)
    marks = {
        "HOME": user.home / "diary",
        "STATE": user.state / "runs.db",
        "PROJECT": project.path / "lib/.env",
        "NAMED": user.home / "rules/style.md",
        "BESIDE": program.with_name("data"),
    }
    for mark, path in marks.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(mark)
    # Not as arguments, since a file that the command names is readable.
    source = REPORT.replace("sys.argv[1:]", repr([str(path) for path in marks.values()]))
    command = [*interpreter, str(clis.executable(program, source))]
    user.add_seat("mine", adapter="command", command=command, read_paths=["~/rules"])

    seen = (await clis.ask_seat(user, monkeypatch, "mine")).summary.split()

    assert seen == ["read:", "NAMED", *["BESIDE"] * beside]


@pytest.mark.parametrize(
    "command", [["./review.sh"], ["sh", "review.sh"], ["/no/such/file"], ["no-such-name"], []]
)
async def test_a_program_that_is_not_there_is_refused(user, monkeypatch, command):
    monkeypatch.chdir(clis.executable(user.home / "review.sh", "").parent)
    user.add_seat("mine", adapter="command", command=command)

    with pytest.raises(SeatError, match="absolute path") as refusal:
        clis.seat_request(user, monkeypatch, "mine")

    assert refusal.value.code == "not_installed"


@pytest.mark.parametrize("launcher", [[], ["env", "A=1", "sh"], ["sh", "-e"]])
async def test_a_wrapper_finds_its_environment_its_data_and_a_named_file(
    user, monkeypatch, launcher
):
    folder, rules = user.home / "tools", user.home / "rules.md"
    wrapper = '#!/bin/sh\ncd "${0%/*}" && exec .venv/bin/python review.py data "${1#*=}"\n'
    command = [*launcher, str(clis.executable(folder / "run", wrapper)), f"--rules={rules}"]
    venv.create(folder / ".venv", symlinks=True)
    clis.executable(folder / "review.py", REPORT)
    (folder / "data").write_text("BESIDE")
    rules.write_text("NAMED")
    user.add_seat("mine", adapter="command", command=command)

    assert (await clis.ask_seat(user, monkeypatch, "mine")).summary == "read: BESIDE NAMED"


@pytest.mark.parametrize("launcher", [["env", "sh"], ["sh"]])
async def test_a_named_settings_file_does_not_open_its_folder(user, monkeypatch, launcher):
    named = clis.executable(user.home / "private/settings.toml", "#!NAMED")
    named.with_name("other").write_text("OTHER")
    script = f"""printf '{{"summary": "%s", "findings": []}}' "$(cat {named.parent}/*)" """
    user.add_seat(
        "mine", adapter="command", command=[*launcher, "-c", script, str(named), "app.py"]
    )

    assert (await clis.ask_seat(user, monkeypatch, "mine")).summary == "#!NAMED"


async def test_the_project_cannot_supply_the_module_that_a_seat_runs(user, monkeypatch):
    clis.executable(user.home / "tools/app.py", REPORT)
    user.env["PYTHONPATH"] = str(user.home / "tools")
    entry = {"env": ["PYTHONPATH"], "read_paths": ["~/tools"]}
    user.add_seat("mine", adapter="command", command=[sys.executable, "-m", "app"], **entry)

    assert (await clis.ask_seat(user, monkeypatch, "mine")).summary == "read:"


async def test_a_missing_interpreter_is_named(user, monkeypatch):
    clis.command_seat(user, "mine", "#!/usr/bin/env no-such-language\n")

    with pytest.raises(SeatError, match="needs `no-such-language`"):
        clis.seat_request(user, monkeypatch, "mine")


@pytest.mark.parametrize(
    ("prefix", "node"),
    [
        (".nvm/versions/node/v22.10.0", ".nvm/versions/node/v22.10.0"),
        (".local/share/mise/installs/npm-tool/1.2.0", ".local/share/mise/installs/node/22.1.0"),
        (".volta/tools/image/packages/@vendor/tool", ".volta/tools/image/node/22.1.0"),
        (".local", ".local"),
        (".linuxbrew", ".linuxbrew/Cellar/node/22.1.0"),
    ],
)
async def test_a_desktop_path_finds_the_install_and_shows_no_more_of_home(
    user, monkeypatch, prefix, node
):
    prefix, node = user.home / prefix, user.home / node / "bin/node"
    package = prefix / "lib/node_modules/tool"
    secrets = [user.home / name for name in (".npmrc", ".local/share/notes", ".nvm/.npmrc")]
    secrets.append(prefix / "bin/other")
    result = '{"type": "result", "is_error": false, "structured_output": %s}'
    said = result % '{"summary": "%s", "findings": []}'
    files = " ".join(map(str, [package / "data", *secrets]))
    clis.executable(package / "cli.js", f"#!/usr/bin/env node\nprintf '{said}' \"$(cat {files})\"")
    (package / "data").write_text("INSTALL")
    for secret in secrets:
        clis.executable(secret, "#!SECRET")
    (prefix / "bin/claude").symlink_to("../lib/node_modules/tool/cli.js")
    # A shell stands in for this node, so the system's real one would fail on the script.
    node.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy("/bin/bash", node)
    if "Cellar" in node.parts:
        (prefix / "bin/node").symlink_to(node)
    clis.executable(user.home / ".nvm/versions/node/v9.0.0/bin/claude", "#!/bin/false")
    shims = clis.executable(user.home / ".local/share/mise/shims/claude", "#!/bin/false").parent
    if ".nvm" not in prefix.parts:
        shutil.rmtree(user.home / ".nvm/versions")
    # Not /usr/bin: the machine that runs the tests may have a real claude there.
    user.env["PATH"] = f"{shims}:{user.bin}"
    clis.log_in(user, "claude")

    assert (await clis.ask_seat(user, monkeypatch, "claude")).summary == "INSTALL"
