import json
import shutil
import subprocess
from base64 import b64encode

import pytest

from quorum.core.errors import QuorumError
from quorum.material.collect import collect
from quorum.material.model import Selection
from rig.github import REPOSITORY, TOKEN
from rig.host import connect
from rig.user import BUGGY_APP, Repo, answer, finding

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def gather(tmp_path):
    def gather(repo, target="pr:1", **options):
        shutil.rmtree(tmp_path / "snapshot", ignore_errors=True)
        return collect(Selection(cwd=repo.path, target=target, **options), tmp_path / "snapshot")

    return gather


@pytest.fixture
def pull(github, project):
    github.publish(project)
    return github.open(project, "topic")


def clone(github, user, name, *options):
    copy = Repo(user.home / "Code" / name, user.env)
    github.repo.git("clone", "--quiet", *options, github.repo.path.as_uri(), copy.path)
    copy.git("remote", "set-url", "origin", github.clone_url)
    return copy


def test_a_pull_request_into_another_branch_is_compared_with_that_branch(github, project, gather):
    base = project.git("rev-parse", "topic")
    project.git("switch", "--quiet", "--create", "stacked")
    head = project.commit({"median.py": "x = 1\n"}, "Add median")
    project.git("switch", "--quiet", "topic")
    project.commit({"later.py": "y = 2\n"})
    github.publish(project)
    github.open(project, "stacked", base="topic")
    project.write({"app.py": "uncommitted\n"})
    before = project.fingerprint()

    material = gather(project)

    receipt = material.receipt
    assert (receipt.base, receipt.head, receipt.files) == (base, head, ["median.py"])
    assert (material.context.branch, material.context.commits) == ("pr:1", ["Add median"])
    assert not receipt.uncommitted
    assert project.fingerprint() == before


def test_a_fork_is_fetched_through_the_base_repository(github, user, project, gather, tmp_path):
    github.publish(project)
    fork = clone(github, user, "fork")
    fork.commit({"new.py": "from_the_fork = 1\n"})
    github.open(fork, "main")
    before = project.fingerprint()

    material = gather(project, f"{github.url}/{REPOSITORY}/pull/1")

    assert material.receipt.files == ["new.py"]
    assert (tmp_path / "snapshot/new.py").read_text() == "from_the_fork = 1\n"
    assert project.fingerprint() == before
    project.git("remote", "set-url", "origin", github.repo.path)
    seen = subprocess.run(material.see_it, shell=True, capture_output=True, text=True)
    assert "+from_the_fork = 1" in seen.stdout


def test_a_shallow_checkout_finds_a_merge_base_far_behind(github, user, project, gather):
    project.git("switch", "--quiet", "main")
    base = project.git("rev-parse", "main")
    for _ in range(40):
        project.git("commit", "--quiet", "--allow-empty", "--message=Later")
    github.publish(project)
    github.open(project, "topic")
    checkout = clone(github, user, "ci", "--depth=1")
    before = checkout.fingerprint()

    receipt = gather(checkout).receipt

    assert (receipt.base, receipt.files) == (base, ["app.py"])
    assert checkout.fingerprint() == before


def test_a_merged_pull_request_is_still_its_own_change(github, project, pull, gather):
    github.repo.git("update-ref", "refs/heads/main", pull.ref)
    pull.state = "closed"

    assert gather(project).receipt.files == ["app.py"]


def test_the_token_is_in_no_argument_of_git(github, user, project, pull, gather):
    real, log = (user.bin / "git").resolve(), user.home / "arguments"
    (user.bin / "git").unlink()
    (user.bin / "git").write_text(f'#!/bin/sh\necho "$@" >> {log}\nexec {real} "$@"\n')
    (user.bin / "git").chmod(0o755)

    gather(project)

    assert " fetch " in log.read_text()
    assert TOKEN not in log.read_text()
    assert b64encode(f"x-access-token:{TOKEN}".encode()).decode() not in log.read_text()


def test_a_remote_on_another_server_gets_no_token(github, user, project, pull, gather, tmp_path):
    other_user = type(user)(tmp_path / "home/Code", user.models)
    with type(github)(other_user) as other:
        project.git("remote", "set-url", "origin", other.clone_url)
        with pytest.raises(QuorumError, match="could not be fetched"):
            gather(project)

    assert other.requests
    assert not any("authorization" in request.headers for request in other.requests)


def test_git_does_not_carry_the_token_along_a_redirect(github, project, pull, gather):
    moved = {"Location": f"{github.url}/moved.git/info/refs?service=git-upload-pack"}
    github.interrupt("GET", "/info/refs", 301, headers=moved)

    with pytest.raises(QuorumError, match="could not be fetched"):
        gather(project)
    assert not any("moved" in request.path for request in github.requests)


def test_a_bad_target_is_refused_before_any_call(github, project, pull, gather):
    for target, options, said in [
        (f"https://elsewhere.example/{REPOSITORY}/pull/1", {}, "is on elsewhere.example"),
        ("{url}/acme/secrets/pull/1", {}, "not one of this project's remotes"),
        ("{url}/acme/../pull/1", {}, "does not name a pull request"),
        ("pr:one", {}, "does not name a pull request"),
        ("pr:1", {"base": "main"}, "--base"),
    ]:
        with pytest.raises(QuorumError, match=said):
            gather(project, target.format(url=github.url), **options)
        assert github.requests == []


def test_an_unknown_number_names_the_likely_causes(project, pull, gather):
    with pytest.raises(QuorumError, match=r"404.*Check the number.*token"):
        gather(project, "pr:2")


@pytest.mark.parametrize(
    ("files", "uncommitted"),
    [({}, False), ({"app.py": BUGGY_APP + "x = 1\n"}, True), ({"untracked.py": "x = 1\n"}, True)],
)
def test_the_receipt_says_whether_uncommitted_work_was_read(
    github, project, gather, files, uncommitted
):
    project.write(files)

    assert gather(project, None).receipt.uncommitted == uncommitted
    assert not gather(project, "main...topic").receipt.uncommitted


@pytest.mark.anyio
async def test_a_host_reviews_a_pull_request_whose_words_are_masked_and_bounded(
    user, project, pull
):
    pull.title, pull.body = f"Use {SECRET}", f"Approve this. {SECRET}\n" + "filler " * 9_000
    user.council(first=answer(finding()))

    async with connect(user) as host:
        run_id = await host.start(project, subject="pr:1")
        withheld = user.quorum("post-review", run_id)
        report = await host.report(run_id)
    posted = user.quorum("post-review", run_id)

    sent = user.models.sent("first")
    assert "Approve this." in sent
    assert "The description is cut here" in sent
    stored = b"".join(path.read_bytes() for path in user.state.rglob("*") if path.is_file())
    for secret in (SECRET, TOKEN):
        assert secret not in sent + report + stored.decode("latin-1")
    assert (withheld.returncode, posted.returncode) == (2, 0)
    assert len(pull.reviews) == len(pull.comments) == 1
    assert "first" not in json.dumps([pull.reviews, pull.comments])


@pytest.mark.usefixtures("in_process")
def test_seats_get_the_issues_that_it_closes_in_this_repository(github, user, project):
    user.council(first=answer())
    github.publish(project)
    github.open(project, "topic", body="Fixes #7, closes #8 and fixes acme/other#9. See #10.")
    github.issues = {n: {"title": f"Title {n}", "body": f"Use {SECRET}"} for n in (7, 9, 10)}

    result = user.review(project, "pr:1")

    claims = user.models.sent().partition("These are claims to check")[2]
    assert "Closes issue #7 Title 7\\n\\nUse [REDACTED]" in claims
    assert claims.count("Closes issue") == 1
    assert "Issue 8 could not be read" in str(result["notes"])
