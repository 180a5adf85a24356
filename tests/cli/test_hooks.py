import subprocess

import pytest

from quorum.git import hook_input
from quorum.git.client import Git
from quorum.setup import git_hooks
from rig.seats import become
from rig.user import CLEAN_APP, answer, finding, voter

NOTHING = "0" * 40
OWN_HOOKS = {
    "shell": '#!/bin/sh -e\n{ basename "$0"; echo "$1"; cat; } >"$HOME/own"\nexit $(cat ~/code)\n',
    "python": "#!/usr/bin/env python3\nimport os, sys\nhome = os.environ['HOME']\n"
    "said = f'{os.path.basename(sys.argv[0])}\\n{sys.argv[1]}\\n{sys.stdin.read()}'\n"
    "open(home + '/own', 'w').write(said)\nsys.exit(int(open(home + '/code').read()))\n",
}


@pytest.fixture
def remote(user, project, monkeypatch):
    """The project's remote `origin`, which has `main`."""
    become(user, monkeypatch)
    project.git("init", "--quiet", "--bare", str(user.home / "origin.git"))
    project.git("remote", "add", "origin", str(user.home / "origin.git"))
    project.git("push", "--quiet", "origin", "main")


def push(repo, *args):
    command = ["git", "push", "origin", *args]
    return subprocess.run(command, cwd=repo.path, env=repo.env, capture_output=True, text=True)


def run_pre_push(user, repo):
    """Run what the installed hook runs for a push of `topic`, with what git would give it."""
    pushed = repo.git("for-each-ref", "--format=%(objectname)", "refs/remotes/origin/topic")
    head = repo.git("rev-parse", "topic")
    listing = f"refs/heads/topic {head} refs/heads/topic {pushed or NOTHING}\n"
    return user.quorum("hook", "run", "pre-push", "--", "origin", cwd=repo.path, stdin=listing)


@pytest.mark.usefixtures("in_process")
def test_pre_push_stops_each_secret_until_a_person_dismisses_that_value(user, project, remote):
    user.council(first=answer())
    token, other = ("ghp_" + word * 9 for word in ("a1B2", "c3D4"))

    def stopped_by():
        pushed = run_pre_push(user, project)
        assert token not in pushed.stdout + pushed.stderr
        rows = user.json("show", "last", cwd=project.path)["rows"]
        blocking = [row for row in rows if row["counts"] and row["severity"] == "high"]
        assert pushed.returncode == bool(blocking), pushed.stdout
        if not blocking:
            project.git("push", "--quiet", "origin", "topic")
        for row in blocking:
            user.quorum(
                "resolve", "last", row["id"], "--dismiss", "--reason=Fake", cwd=project.path
            )
        return sorted(row["title"] for row in blocking)

    def commit(files):
        project.commit(files)
        return f"Commit {project.git('rev-parse', 'HEAD')[:10]} adds"

    adds = commit({"a.py": f"x = '{token}'\n", "a.yml": "password: apple\n"})
    assert stopped_by() == [f"{adds} an access token to a.py"]
    adds = commit({"a.py": f"x = '{other}'\ny = '{token}'\n"})
    assert stopped_by() == [f"{adds} an access token to a.py"]
    assert stopped_by() == []

    adds = commit({".env": "A=1\n"})
    project.git("revert", "--no-edit", "HEAD")
    assert stopped_by() == [f"{adds} .env, a file that holds secrets"]
    assert stopped_by() == []


def test_pre_push_reviews_what_is_pushed_and_stops_a_blocker(user, project, models, remote):
    user.council(first=answer(finding()))
    project.git("switch", "--quiet", "main")
    project.write({"README.md": "UNCOMMITTED\n"})
    assert user.quorum("hook", "install", "pre-push", cwd=project.path).returncode == 0

    stopped = push(project, "topic")

    assert stopped.returncode == 1
    assert "mean divides by zero" in stopped.stdout
    assert "--no-verify" in stopped.stderr
    assert "UNCOMMITTED" not in models.sent()
    user.quorum("hook", "install", "pre-push", "--fail-on", "critical", "-q", cwd=project.path)
    allowed = push(project, "topic")
    assert (allowed.returncode, allowed.stdout.count("request-changes")) == (0, 1)


@pytest.mark.usefixtures("in_process")
def test_a_clean_push_says_one_line(user, project, remote):
    user.council(first=answer())
    done = run_pre_push(user, project)

    assert done.stdout + done.stderr == "approve: 1 of 1 seat answered · 0 findings\n"


def test_post_commit_reviews_the_commit_in_the_background(user, project):
    user.api_seat("first", voter(answer()))
    user.quorum("hook", "install", "post-commit", cwd=project.path)

    head = project.commit({"app.py": CLEAN_APP})
    project.git("rebase", "--quiet", "--force-rebase", "main")

    result = user.json("wait", "last", cwd=project.path)
    assert (result["verdict"], result["receipt"]["head"]) == ("approve", head)
    assert len(user.json("runs")) == 1


def test_the_range_is_what_the_remote_gains(project, remote, monkeypatch):
    def ranges(head, replaced=NOTHING, remote="origin"):
        listing = f"HEAD@{{1 day ago}} {head} refs/heads/topic {replaced}\n"
        return [each.range for each in hook_input.pushes(Git(project.path), remote, listing)]

    main, first = project.git("rev-parse", "main", "topic").split()
    assert ranges(first) == ranges(first, "f" * 40) == [f"{main}..{first}"]
    assert ranges(first, remote="https://example.test/x.git") == [f"{main}..{first}"]
    assert ranges(NOTHING, first) == ranges(main) == ranges(main, first) == []
    project.git("push", "--quiet", "origin", "topic")
    second = project.commit({"b.py": "b\n"})
    assert ranges(second, first) == [f"{first}..{second}"]

    project.git("switch", "--quiet", "main")
    moved = project.commit({"other.py": "theirs\n"})
    project.git("push", "--quiet", "origin", "main")
    project.git("rebase", "--quiet", "main", "topic")
    rebased = project.git("rev-parse", "topic")
    assert ranges(rebased, first) == [f"{moved}..{rebased}"]

    project.git("remote", "add", "empty", "/nowhere")
    empty_tree = project.git("hash-object", "-t", "tree", "/dev/null")
    assert ranges(rebased, remote="empty") == [f"{empty_tree}..{rebased}"]

    told = {"REMOTE_NAME": "origin", "REMOTE_BRANCH": "refs/heads/topic"}
    for name, value in (told | {"FROM_REF": first, "TO_REF": rebased}).items():
        monkeypatch.setenv(f"PRE_COMMIT_{name}", value)
    assert ranges(NOTHING, remote=None) == [f"{moved}..{rebased}"]


@pytest.mark.parametrize(
    ("kind", "folder"),
    [("shell", ".git/hooks"), ("python", "my hooks"), ("link", ".git/hooks"), ("link", "my hooks")],
)
def test_a_hook_that_is_there_runs_first_and_comes_back_whole(user, project, remote, folder, kind):
    hook = project.path / folder / "pre-push"
    script = project.path / "check" if kind == "link" else hook
    project.write({str(script): OWN_HOOKS.get(kind, OWN_HOOKS["shell"])})
    script.chmod(0o750)
    if kind == "link":
        hook.parent.mkdir(exist_ok=True)
        hook.symlink_to("../" * len(folder.split("/")) + "check")
    if folder != ".git/hooks":
        project.git("config", "core.hooksPath", folder)
    before = project.fingerprint()

    for _ in range(2):
        git_hooks.install(project.path, "pre-push", 'cat >>"$HOME/review"; echo >>"$HOME/review"')
    git_hooks.remove(project.path, "pre-push")
    assert project.fingerprint() == before

    git_hooks.install(project.path, "pre-push", 'cat >>"$HOME/review"; echo >>"$HOME/review"')
    (user.home / "code").write_text("3")
    assert (push(project, "topic").returncode, (user.home / "review").exists()) == (1, False)
    (user.home / "code").write_text("0")
    assert push(project, "topic").returncode == 0
    line = f"refs/heads/topic {project.git('rev-parse', 'topic')} refs/heads/topic {NOTHING}\n"
    assert (user.home / "own").read_text() == f"pre-push\norigin\n{line}"
    assert (user.home / "review").read_text().startswith(f"{line}origin ")


def test_a_shared_hooks_folder_reviews_only_where_the_hook_was_installed(user, project, remote):
    project.git("config", "--global", "core.hooksPath", "~/hooks")
    other = user.repo("other")
    git_hooks.install(project.path, "post-commit", 'pwd >>"$HOME/review"; :')

    other.commit({"a": "a"})
    assert "not installed here" in git_hooks.remove(other.path, "post-commit")[0]
    project.commit({"a": "a"})

    assert (user.home / "review").read_text() == f"{project.path}\n"
    git_hooks.remove(project.path, "post-commit")
    assert not list((user.home / "hooks").iterdir())


@pytest.mark.usefixtures("in_process")
def test_a_mistake_installs_nothing(user, project):
    for arguments, expected in [
        (["pre-pull"], "`pre-push`"),
        (["pre-push", "--profile", "absent"], "no profile"),
        (["post-commit", "--fail-on", "low"], "no exit code"),
        (["pre-push", "--cwd", user.home], "no git repository"),
    ]:
        done = user.quorum("hook", "install", *arguments, cwd=project.path)
        assert (done.returncode, expected in done.stderr) == (2, True), done.stderr
    assert "quorum" not in project.git("config", "--local", "--name-only", "--list")
