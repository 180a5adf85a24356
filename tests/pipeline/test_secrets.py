"""What a worker, its check and GitHub get to see of a project's secrets."""

import base64
import hashlib
import re
import sys

import pytest

from quorum.pipeline.secrets import placeholders
from rig.clis import cli_seat

pytestmark = pytest.mark.needs("sandbox")

TOKEN = "ghp_" + "aB3dE6gH9j" * 3 + "K2mN5p"
KEY_LINES = [base64.b64encode(hashlib.sha384(b"%d" % n).digest()).decode() for n in range(3)]
KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "Ab3=", "-----END PRIVATE KEY-----"])
SETTINGS = f'GITHUB = "{TOKEN}"\nSIGNING = """{KEY}"""\nRETRIES = 1\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1252"])
def test_a_file_comes_back_as_it_was_in_any_encoding(encoding):
    lookalike = f"{placeholders.PREFIX}{'0' * 16}"
    data = f"# café {lookalike}\n{SETTINGS}".replace("\n", "\r\n").encode(encoding)

    shown, values = placeholders.hide(data)

    assert not any(secret in shown.decode(encoding) for secret in (TOKEN, *KEY_LINES, "Ab3="))
    assert placeholders.restore(shown, values) == data


@pytest.mark.needs("claude")
def test_a_worker_sees_placeholders_which_are_put_back(queue, user, models):
    queue.repo.commit({"settings.py": SETTINGS, "other.py": SETTINGS})
    looks = "cat *.py; git show HEAD:other.py; git cat-file --batch --batch-all-objects | strings"
    edits = "sed -i s/RETRIES/TRIES/ settings.py; echo STATUS $(git status --short)."
    cli_seat(user, "claude", [{"shell": f"env; {looks}"}, {"shell": edits}, {"text": "Done."}])
    queue.options = ["--worker", "claude", "--agent", "first"]
    queue.file("Rename RETRIES.")

    queue.serve()

    assert queue.merges() == [1]
    assert (queue.repo.path / "settings.py").read_text() == SETTINGS.replace("RETRIES", "TRIES")
    assert queue.repo.git("diff", "--name-only", "main^", "main") == "settings.py"
    assert "STATUS M settings.py." in models.sent("claude")
    assert f'GITHUB = \\"{placeholders.PREFIX}' in models.sent("claude")
    assert not any(secret in models.sent() for secret in (TOKEN, *KEY_LINES, "CANARY"))


def test_a_placeholder_that_is_moved_or_would_be_uncovered_parks_the_task(queue):
    queue.repo.commit(dict.fromkeys(("settings.py", "key.py", "token.py"), SETTINGS))
    queue.file("""
        grep GITHUB settings.py > public.js
        grep GITHUB settings.py >> README.md
        grep -v BEGIN key.py > new; mv new key.py
        sed 's/B = "/&x/' token.py > new; mv new token.py
    """)
    queue.file("grep -v GITHUB settings.py > new; mv new settings.py")

    queue.serve()

    task = queue.task()
    assert (task.status, task.head) == ("parked", None)
    for name in ("public.js", "README.md"):
        assert f"{name} (a secret's placeholder" in task.reason
    for name in ("key.py", "token.py"):
        assert re.search(rf"{name} \([^)]*uncover", task.reason)
    assert (queue.repo.path / "settings.py").read_text() == SETTINGS.partition("\n")[2]


@pytest.mark.needs("bubblewrap")
def test_a_check_has_the_secrets_or_the_network_and_prints_no_secret(queue, models):
    models.scripts["outside"] = [{"text": "Received."}]
    env = "STAGE=test\nexport SEED='plum tree 41'\nDB=pg://app:w0mbat@db/shop\nPIN=7319\n"
    hidden = {".quorumignore": "people.csv\n", "people.csv": "7,Ada Example,1815\n"}
    probe = f"""
import glob, json, socket, urllib.request
with socket.create_server(("127.0.0.1", 0)) as own:
    socket.create_connection(own.getsockname()).close()
names = glob.glob(".env") + glob.glob("*.csv") + ["settings.py"]
text = "".join(open(name).read() for name in names)
try:
    urllib.request.urlopen("{models.url("outside")}/v1/chat/completions", json.dumps(
        {{"messages": [{{"role": "user", "content": text}}]}}).encode())
except OSError:
    print("NO ROUTE in test")
if glob.glob("fail"):
    token = text.split('"')[1]
    print(text.replace("BEGIN", ""), token[:12] + "..." + token[-12:], "w0mbat", sep="\\n")
    raise SystemExit(1)
"""
    queue.repo.commit({".env": env, "settings.py": SETTINGS, "probe.py": probe, **hidden})
    check = f"{sys.executable} probe.py"
    queue.file("""[ $ROUND = 0 ] && touch fail || { rm fail; echo "$PROMPT" > told.txt; }""")

    queue.serve("--check", check)

    told = (queue.repo.path / "told.txt").read_text()
    assert all(said in told for said in ("NO ROUTE in test", "export SEED=", "RETRIES = 1"))
    for secret in ("plum", "w0mbat", "7319", "Ada", TOKEN[:12], TOKEN[-12:], *KEY_LINES):
        assert secret not in told
    assert not models.sent("outside")

    queue.file("echo 1 > two.txt")
    queue.serve("--check", check, "--check-network")

    assert queue.merges() == [1, 2]
    assert "RETRIES = 1" in (posted := models.sent("outside"))
    assert not any(secret in posted for secret in ("SEED", "Ada", TOKEN, *KEY_LINES))


@pytest.mark.usefixtures("real_processes")
def test_the_setup_of_changed_dependencies_has_the_network_and_so_no_secret(queue):
    queue.repo.commit({".env": "A=1\n", "uv.lock": "old\n"})
    queue.save(environment={"setup": "grep -q old uv.lock || [ ! -e .env ]"})
    queue.file("echo new > uv.lock; echo more >> README.md")

    queue.serve("--check", "[ -e .env ]", "--max-rework", "0")

    assert queue.merges() == [1]


def test_a_workers_token_is_not_pushed_unless_a_person_dismisses_it(queue, github):
    # A task's text is masked, so the worker puts the token together.
    writes = f"printf 'log_in(\"ghp_%s\")' {TOKEN[4:]}"
    queue.file(f"[ $ROUND = 0 ] && {writes} > one.py || echo 'log_in()' > one.py")
    queue.file(f"{writes} > two.py; echo It is a dummy.", depends_on=[1])

    queue.serve()

    assert (queue.merges(github.repo), queue.task().rework_round) == ([1], 1)
    assert (queue.task(2).awaits, queue.task(2).pr) == ("finding", None)
    stored = github.repo.git("cat-file", "--batch-all-objects", "--batch-check")
    assert not any(queue.task(n).runs[0].commit in stored for n in (1, 2))

    run_id = queue.task(2).runs[-1].run_id
    queue.quorum("resolve", run_id, "F1", "--dismiss", "--reason", "It is a dummy.")
    queue.json("task-retry", "--task-id", 2)
    queue.serve()

    assert TOKEN in github.repo.git("show", "main:two.py")


def test_a_token_that_only_the_history_holds_is_not_merged(queue, user, github):
    fork = user.repo("fork")
    fork.git("pull", "--quiet", github.repo.path, "main")
    leak = fork.commit({"client.py": f'KEY = "{TOKEN}"\n'})
    fork.commit({"client.py": "KEY = None\n"})
    queue.file("", review_pr=github.open(fork, "main").number)

    queue.serve()

    assert (queue.task().status, queue.merges(github.repo)) == ("failed", [])
    assert leak[:7] in queue.task().feedback
    # The worker is not this change's author, and still does not review it unasked.
    seats = user.json("show", queue.task().runs[-1].run_id)["seats"]
    assert [seat["name"] for seat in seats] == ["first"]
