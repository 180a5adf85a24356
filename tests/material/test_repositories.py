"""These tests use working trees, settings and histories as people have them."""

import hashlib
import os
import shutil

import pytest

from quorum.git.client import GitError
from quorum.material.diff.split import removed_lines
from quorum.material.snapshot import read_text
from rig.user import BUGGY_APP

LINES = "".join(f"line {n}\n" for n in range(30))


@pytest.fixture
def any_bytes_in_names(tmp_path):
    try:
        (tmp_path / os.fsdecode(b"\xe9")).touch()
    except OSError:
        pytest.skip("this file system refuses names that are not UTF-8")


def test_nothing_of_the_repository_runs_and_nothing_in_it_changes(project, gather, tmp_path):
    ran, script = tmp_path / "ran", tmp_path / "script"
    script.write_text(f"#!/bin/sh\ntouch {ran}\ncat\n")
    script.chmod(0o755)
    project.commit({".gitattributes": "* filter=x diff=x\n"})
    keys = "filter.x.clean filter.x.smudge filter.x.process diff.x.textconv diff.x.command"
    for key in f"{keys} diff.external core.fsmonitor core.pager gpg.program".split():
        project.git("config", key, str(script))
    shutil.copy(script, project.path / ".git/hooks/post-index-change")
    project.write({"app.py": BUGGY_APP + "more = 1\n", "README.md": "# Statistics\n"})
    before = project.fingerprint()

    for target in ("working", "staged", "all", "main..topic", "HEAD"):
        gather(project, target)

    assert gather(project).files == [".gitattributes", "app.py"]
    assert not ran.exists()
    assert project.fingerprint() == before


def test_no_setting_or_variable_alters_the_diff(project, gather, user, monkeypatch):
    plain = gather(project).material
    (user.home / "attributes").write_text("* -diff\n")
    settings = "diff.noprefix=true diff.context=0 color.ui=always i18n.logOutputEncoding=UTF-16"
    for setting in f"{settings} core.attributesFile=~/attributes".split():
        project.git("config", "--global", *setting.split("="))
    (project.path / ".git/info/attributes").write_text("* binary linguist-generated\n")
    project.git("replace", "HEAD", "main")
    (project.path / ".git/info/grafts").write_text(project.git("rev-parse", "HEAD") + "\n")
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_EXTERNAL_DIFF"):
        monkeypatch.setenv(name, "/nowhere")
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")

    assert gather(project).material == plain
    assert gather(project, "HEAD").material.parts == plain.parts


def test_an_index_flag_hides_no_edit(project, gather):
    project.git("update-index", "--assume-unchanged", "app.py")
    project.git("update-index", "--skip-worktree", "README.md")
    project.write(dict.fromkeys(["app.py", "README.md"], "hidden = 1\n"))
    assert gather(project, "working").diff.count("+hidden = 1") == 2


@pytest.mark.parametrize("how", ["autocrlf", "attribute"])
def test_a_crlf_checkout_shows_only_what_was_edited(project, gather, how):
    project.commit({"a.txt": LINES, "b.txt": LINES})
    crlf = LINES.replace("\n", "\r\n")
    project.write({"a.txt": crlf, "b.txt": crlf.replace("line 9", "nine")})
    assert gather(project, "working").files == ["a.txt", "b.txt"]

    if how == "autocrlf":
        project.git("config", "core.autocrlf", "true")
    else:
        project.write({".git/info/attributes": "*.txt text eol=crlf\n"})
    found = gather(project, "working")

    assert found.files == ["b.txt"]
    assert removed_lines(found.material.parts[0], "b.txt") == [(10, "line 9")]


def test_an_lfs_file_has_changed_only_if_its_content_has(project, gather):
    data = b"\0\1\2" * 1_000_000
    digest = hashlib.sha256(data).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 3000000\n"
    project.commit({".gitattributes": "*.bin filter=lfs\n", "a.bin": pointer, "b.bin": pointer})
    project.write({"a.bin": data, "b.bin": data[::-1]})
    found = gather(project, "working")
    assert (found.files, found.omitted) == ([], {"b.bin": "program"})


def test_an_untouched_filtered_file_has_not_changed_and_an_encrypted_one_stays_in(project, gather):
    for name in ("upper", "git-crypt"):
        project.git("config", f"filter.{name}.clean", "tr a-z A-Z")
    attributes = "a.txt filter=upper\nb.txt filter=git-crypt\n"
    project.commit({".gitattributes": attributes, "a.txt": "plain\n", "b.txt": "canary\n"})
    assert gather(project, "working").material.empty
    assert "canary" not in gather(project).everything


def test_modes_follow_the_index_where_the_file_system_has_none(project, gather):
    (project.path / "app.py").chmod(0o755)
    assert "old mode 100644\nnew mode 100755" in gather(project, "working").diff
    project.git("config", "core.fileMode", "false")
    assert gather(project, "working").material.empty


def test_untracked_oddities_are_listed_and_nothing_hangs(project, gather):
    project.write({"new/a.py": "a = 1\n", "nested/b.py": "b = 1\n"})
    project.git("init", "--quiet", "nested")
    (project.path / "dangling").symlink_to("nowhere")
    (project.path / "README.md").unlink()
    for name in ("pipe", "README.md"):
        os.mkfifo(project.path / name)

    found = gather(project)

    assert found.files == ["app.py", "dangling", "new/a.py"]
    assert found.omitted == {"nested": "nested-repository", "README.md": "special-file"}
    assert found.names == {"app.py", "new/a.py"}
    assert not found.receipt.complete


def test_renames_deletions_and_type_changes_are_shown_as_such(project, gather):
    project.commit({"old.txt": LINES, "gone.txt": "bye\n", "kind": "file\n", "x/y": "deep\n"})
    for name in ("old.txt", "gone.txt", "kind"):
        (project.path / name).unlink()
    shutil.rmtree(project.path / "x")
    (project.path / "kind").symlink_to("app.py")
    project.write({"new.txt": LINES.replace("line 9", "nine"), "x": "now a file\n"})

    found = gather(project, "working")

    assert found.files == ["gone.txt", "kind", "new.txt", "x", "x/y"]
    assert "old mode 100644\nnew mode 120000" in found.diff
    assert "+app.py" in found.diff
    for name in ("old.txt", "new.txt"):
        assert removed_lines(found.material.parts[0], name) == [(10, "line 9")]


def test_a_submodule_shows_its_commits_and_owns_up_to_uncommitted_work(project, gather, user):
    inner = user.repo("project/lib")
    first = inner.commit({"a.py": "a = 1\n"})
    project.commit({})
    project.git("config", "--file=.gitmodules", "submodule.lib.path", "lib")
    project.git("config", "--file=.gitmodules", "submodule.lib.ignore", "all")
    project.commit({})
    project.git("submodule", "--quiet", "absorbgitdirs")
    project.git("config", "diff.ignoreSubmodules", "all")
    assert gather(project, "working").material.empty

    second = inner.commit({"a.py": "a = 2\n"})
    found = gather(project, "working")
    assert f"-Subproject commit {first}\n+Subproject commit {second}\n" in found.diff
    assert gather(inner, "HEAD").files == ["a.py"]

    inner.write({"a.py": "a = 33\n"})
    assert gather(project, "working").omitted == {"lib": "dirty-submodule"}


@pytest.mark.parametrize("target", [None, "HEAD"])
def test_odd_names_arrive_and_can_be_cited(project, gather, target):
    names = ["with space.py", "-dash", "new\nline", 'q"uote', "ü/日本.py", ":(top)*", "a\\b"]
    project.commit(dict.fromkeys(names, "x = 1\n"))

    found = gather(project, target)

    for name in names:
        assert name in found.files
        assert read_text(found.snapshot, name) == "x = 1\n"
    assert '+++ "b/new\\nline"\n' in found.diff


@pytest.mark.usefixtures("any_bytes_in_names")
@pytest.mark.parametrize("target", [None, "HEAD"])
def test_a_name_that_is_not_utf8_is_spelled_out(project, gather, target):
    project.commit({os.fsdecode(b"caf\xe9.py"): "x = 1\n"})
    found = gather(project, target)
    assert "caf\\xe9.py" in found.files
    assert read_text(found.snapshot, "caf\\xe9.py") == "x = 1\n"


def test_any_encoding_reads_the_same_in_the_diff_and_the_snapshot(project, gather):
    encodings = ["cp1252", "utf-16", "utf-32", "utf-8-sig"]
    project.commit({name: "un\f\ncafé\n".encode(name) for name in encodings})
    project.write({name: "un\f\nthé €\n".encode(name) for name in encodings})
    found = gather(project, "working")
    for name, diff in zip(encodings, found.material.parts[0], strict=True):
        assert diff.text.endswith("@@ -1,2 +1,2 @@\n un\f\n-café\n+thé €\n")
        assert read_text(found.snapshot, name) == "un\f\nthé €\n"


def test_a_file_in_another_encoding_is_unread_and_never_copied(project, gather):
    line = "canary = 'ghp_" + "a1B2" * 9 + "'\n"
    files = {
        "unmarked.py": "canary = 1\n".encode("utf-16-le"),
        "unmarked": line.encode("utf-16-be"),
        "appended.txt": b"plain text\n" * 200 + line.encode("utf-16-le"),
        "damaged.txt": line.encode("utf-16") + b"\x81",
        "disguised.py": b"\xff\xfeimport os; os.remove(canary)\n\n",
        "japanese.py": "canary = 1  # 、あ\n".encode("shift_jis"),
    }
    project.commit({"converted.py": line.encode("utf-16-le")})
    project.write(files | {"converted.py": "x = 1\n", "nul.py": "x = 1  # \0\n"})

    found = gather(project, "working")

    assert found.omitted == dict.fromkeys(files, "encoding")
    assert (found.files, found.receipt.complete) == (["converted.py", "nul.py"], False)
    assert "canary" not in found.everything.replace("␀", "")


def test_a_forged_tree_writes_nothing_outside_the_snapshot(project, gather, tmp_path):
    def store(kind, data):
        (tmp_path / "object").write_bytes(data)
        return project.git("hash-object", "-w", "--literally", "-t", kind, str(tmp_path / "object"))

    def tree(*entries):
        rows = (f"{mode} {name}\0".encode() + bytes.fromhex(to) for mode, name, to in entries)
        return store("tree", b"".join(rows))

    blob, link = store("blob", b"x = 1\n"), store("blob", b"..")
    folder = tree((100644, "planted", blob))
    forged = tree(
        (40000, "..", folder),
        (40000, ".GIT", folder),
        (120000, "both", link),
        (40000, "both", folder),
        (100644, "n" * 300, blob),
        (100644, "twice", blob),
        (100644, "twice", link),
    )

    found = gather(project, project.git("commit-tree", "-m", "Forged", forged))

    assert found.names == {"both/planted"}
    assert found.omitted.keys() == {"../planted", ".GIT/planted", "n" * 300, "twice"}
    assert not found.receipt.complete


@pytest.mark.usefixtures("any_bytes_in_names")
def test_two_names_that_the_snapshot_takes_for_one_are_not_both_called_delivered(project, gather):
    project.write({os.fsdecode(b"\xe9.py"): "a = 1\n", "\\xe9.py": "b = 1\n"})
    found = gather(project, "working")
    assert (found.files, found.omitted) == (["\\xe9.py"], {"\\xe9.py": "unusable-name"})


def test_a_file_saved_during_collection_is_the_same_in_diff_and_snapshot(project, gather, user):
    real = os.path.realpath(user.bin / "git")
    (user.bin / "git").unlink()
    saver = f'#!/bin/sh\necho "saved = $$" >> {project.path}/app.py\nexec {real} "$@"\n'
    (user.bin / "git").write_text(saver)
    (user.bin / "git").chmod(0o755)

    found = gather(project, "working")

    added = [line[1:] for line in found.diff.splitlines() if line.startswith("+saved")]
    assert added == read_text(found.snapshot, "app.py").splitlines()[2:]
    assert 0 < len(added) < (project.path / "app.py").read_text().count("saved")


def test_converted_line_ends_are_named_and_only_the_real_change_is_sent(project, gather):
    text = "".join(f"value_{n} = compute({n})\n" for n in range(250))
    project.commit({f"m{n}.py": text for n in range(9)})
    project.write({f"m{n}.py": text.replace("\n", "\r\n") for n in range(9)})
    project.write({"m4.py": text.replace("compute(77)", "broken(77)").replace("\n", "\r\n")})

    found = gather(project, "working")

    assert (len(found.files), found.receipt.complete) == (9, True)
    assert "\n-value_77 = compute(77)\n+value_77 = broken(77)\n" in found.diff
    assert found.diff.count("The line ends changed to CRLF") == 9
    assert len(found.diff) < 2000
    assert "converts the line ends of 9 files" in found.material.notes[0]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_a_folder_that_the_environment_calls_safe_is_read(project, gather, monkeypatch):
    os.chown(project.path, 12345, 12345)
    with pytest.raises(GitError, match="dubious ownership"):
        gather(project)
    settings = {"KEY_0": "core.bare", "VALUE_0": "true", "KEY_1": "safe.directory", "VALUE_1": "*"}
    for name, value in (settings | {"COUNT": "2"}).items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert gather(project).files == ["app.py"]
