"""What a worker leaves in its folder, and what of that is committed."""

import subprocess

import pytest

from quorum.git.client import Git
from quorum.pipeline import service, worktrees

pytestmark = pytest.mark.needs("sandbox")


def test_a_file_that_was_withheld_is_not_deleted_when_its_rule_goes(queue, models):
    repo = queue.repo
    repo.commit({"private/plan.md": "CANARY\n"})
    repo.write({".quorumignore": "private/\n"})
    queue.file("if [ -e .env ]; then rm .env README.md; else echo A=1 > .env; fi")
    queue.file(r"""touch "$(printf 'caf\351.pem')" """)
    queue.serve()
    assert ".pem (secret)" in queue.task(2).reason
    (repo.path / ".quorumignore").unlink()

    service.ask(queue.queue_dir, 1, "retry")
    queue.serve()

    assert repo.git("diff", "--name-status", "main^", "main") == "D\tREADME.md"
    assert "CANARY" not in models.sent()


@pytest.fixture
def take_in(queue, tmp_path):
    """Commits `files`, runs a script in a copy of that, and returns the tree that is taken in."""
    mover, folder = (
        worktrees.Worktrees(Git(queue.repo.path), tmp_path),
        tmp_path.resolve() / "worktree",
    )

    def take_in(files, script):
        base = queue.repo.commit(files)
        withheld = mover.lay_out(folder, base, base, whole=False)
        subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
        return mover.take_in(folder, base, base, set(withheld))

    return take_in


def test_a_large_file_stops_only_a_worker_that_changes_it(queue, take_in, monkeypatch):
    monkeypatch.setattr(worktrees, "MAX_FILE_BYTES", 100)

    tree = take_in({"data.bin": "0" * 101}, "touch data.bin; echo more >> README.md")

    assert queue.repo.git("diff", "--name-only", "main", tree) == "README.md"
    with pytest.raises(worktrees.Unreviewable) as caught:
        take_in({}, "echo 1 >> data.bin")
    assert caught.value.files == {"data.bin": "too-large"}


def test_line_ends_follow_the_attributes_in_changed_files_alone(queue, take_in):
    queue.repo.commit({"old.bat": "old\r\n"})
    queue.repo.write({".git/info/attributes": "old.bat -text\n"})

    tree = take_in({".gitattributes": "*.bat text eol=crlf\n"}, r"printf 'a\r\n' | tee a.bat a.txt")

    assert queue.repo.git("diff", "--name-only", "main", tree).split() == ["a.bat", "a.txt"]
    sizes = [queue.repo.git("cat-file", "-s", f"{tree}:{name}") for name in ("a.bat", "a.txt")]
    assert sizes == ["2", "3"]


def test_a_file_that_only_a_filter_can_store_is_not_committed_raw(queue, take_in):
    rules = "*.psd filter=lfs\nvault/** filter=git-crypt\n*.ipynb filter=nbstripout\n"

    tree = take_in({".gitattributes": rules, "old.psd": "pointer\n"}, "rm old.psd; touch a.ipynb")

    assert queue.repo.git("diff", "--name-only", "main", tree).split() == ["a.ipynb", "old.psd"]
    with pytest.raises(worktrees.Unreviewable) as caught:
        take_in({}, "mkdir vault; touch new.psd vault/plan.txt")
    assert list(caught.value.files) == ["new.psd", "vault/plan.txt"]


def test_a_submodule_is_kept_and_what_is_written_into_it_is_not_dropped_unseen(queue, take_in):
    (queue.repo.path / "lib").mkdir()
    queue.repo.git("update-index", "--add", "--cacheinfo", f"160000,{queue.start},lib")

    tree = take_in({}, "rmdir lib; echo more >> README.md")

    assert queue.repo.git("diff", "--name-only", "main", tree) == "README.md"
    with pytest.raises(worktrees.Unreviewable) as caught:
        take_in({}, "echo 1 > lib/needed.py; echo 'import lib.needed' >> app.py")
    assert list(caught.value.files) == ["lib/"]


@pytest.mark.usefixtures("real_processes")
def test_a_script_may_use_git_and_only_its_files_count(queue):
    queue.file("""
        set -e
        git init -q "$TMPDIR/other"; git -c a.b=c -C "$TMPDIR/other" config user.name Other
        git switch -qc mine; mkdir docs; git mv README.md docs; git commit -qm First
        (cd docs; git -C .. rm -q app.py; git config user.name > who; git add who)
        git commit -qm Second; git log --format=%s > log.txt
    """)

    queue.serve()

    repo = queue.repo
    assert repo.git("ls-files").split() == ["docs/README.md", "docs/who", "log.txt"]
    assert repo.git("show", "main:log.txt", "main:docs/who") == "Second\nFirst\nThe base\nWorker"
    assert repo.git("log", "--format=%s", "main^..main^2") == "Do the work"


def test_a_file_that_git_ignores_is_told_to_the_worker_and_in_the_notes(queue, models):
    queue.repo.commit({".gitignore": "lib/\n.pytest_cache/\n"})
    queue.file("""
        mkdir -p web/lib; echo 1 > web/lib/ratio.js; echo 'import "./lib/ratio.js"' > web/main.js
        if echo "$PROMPT" | grep -qx web/lib/ratio.js; then echo '!web/lib/' >> .gitignore; fi
    """)
    builds = "mkdir -p lib .pytest_cache; touch lib/built.js .pytest_cache/x"
    queue.file(f"{builds}; echo 1 > two.txt", depends_on=[1])

    queue.serve()

    assert queue.merges() == [1, 2]
    assert queue.repo.git("show", "main:web/lib/ratio.js") == "1"
    noted = [[note.text.split(": ")[-1] for note in queue.task(n).notes] for n in (1, 2)]
    assert noted == [["web/lib/ratio.js"], ["lib/built.js"]]
    assert queue.task().rework_round == 0
    assert "so they are missing: lib/built.js" in models.sent("first")
