import time

import pytest

from quorum.core.errors import UsageError
from quorum.git.client import Git
from quorum.git.remotes import locate
from quorum.github.checks import read_checks
from quorum.github.client import GitHubError, Site, connect
from quorum.github.pulls import Account
from rig.github import TOKEN

pytestmark = pytest.mark.anyio
PUBLIC = Site("https://api.github.com")


async def call(method="GET", token=TOKEN):
    async with connect(Site.configured(), token, patience=5) as client:
        return (await client.call(method, "/user", Account)).login


@pytest.mark.parametrize(
    ("status", "headers"), [(429, {"Retry-After": "0"}), (403, {"Retry-After": "0"}), (502, {})]
)
async def test_a_short_limit_or_a_failed_read_is_tried_again(github, status, headers):
    github.interrupt("GET", "/user", status, headers=headers)

    assert await call() == "reviewer"


@pytest.mark.parametrize(
    ("message", "spent", "said"),
    [
        ("", True, "lifts in about 30 min"),
        ("You have exceeded a secondary rate limit", False, "lifts in 60 s"),
        ("Resource not accessible", False, "pull-requests: write"),
    ],
)
async def test_a_long_limit_or_a_refusal_fails_at_once_and_says_which(github, message, spent, said):
    headers = {
        "X-RateLimit-Remaining": int(not spent),
        "X-RateLimit-Reset": int(time.time()) + 1800,
    }
    github.interrupt("GET", "/user", 403, message, headers)

    with pytest.raises(GitHubError, match=said):
        await call()
    assert len(github.requests) == 1


async def test_a_token_that_cannot_read_checks_is_told_which_kind_can(github):
    github.interrupt("GET", "/check-runs", 403, "Resource not accessible by personal access token")

    async with connect(Site.configured(), TOKEN, patience=5) as client:
        with pytest.raises(GitHubError, match="fine-grained"):
            await read_checks(client, "acme/shop", "0" * 40)


async def test_a_write_that_came_too_quickly_waits_and_no_other_422_does(github):
    github.interrupt("POST", "/user", 422, "was submitted too quickly", {"Retry-After": "0"})
    github.interrupt("POST", "/user", 422, "Line could not be resolved", {"Retry-After": "0"})

    with pytest.raises(GitHubError, match="could not be resolved"):
        await call("POST")
    assert len(github.requests) == 2


def job(number, conclusion, suite, name="test"):
    ended = {"status": "completed", "conclusion": conclusion}
    return {"id": number, "name": name, "check_suite": {"id": suite}} | ended


def workflow(suite, file, status="completed"):
    return {"id": suite, "check_suite_id": suite, "workflow_id": file, "status": status}


@pytest.mark.parametrize(
    ("jobs", "workflows", "outcomes"),
    [
        ([job(2, "success", 20), job(1, "cancelled", 10)], [], {"passed"}),
        ([job(1, "success", 10), job(2, "cancelled", 20)], [], {"failed"}),
        (
            [job(1, "failure", 10), job(2, "success", 20)],
            [workflow(10, file=1), workflow(20, file=2)],
            {"failed", "passed"},
        ),
        (
            [job(1, "cancelled", 10)],
            [workflow(10, file=1), workflow(20, file=1, status="queued")],
            {"pending"},
        ),
    ],
    ids=["a newer pass", "a newer cancellation", "two workflows", "a newer run with no jobs yet"],
)
async def test_the_newest_run_of_each_check_counts(github, jobs, workflows, outcomes):
    github.check_runs, github.workflow_runs = lambda sha: jobs, lambda sha: workflows

    async with connect(Site.configured(), TOKEN, patience=5) as client:
        checks = await read_checks(client, "acme/shop", "0" * 40)

    assert {check.outcome for check in checks} == outcomes


async def test_a_limit_that_never_lifts_is_given_up_on(github):
    github.interrupt("GET", "/user", 429, headers={"Retry-After": "0"}, times=9)

    with pytest.raises(GitHubError, match="rate limit"):
        await call()
    assert len(github.requests) == 4


async def test_a_failed_write_is_not_repeated(github):
    github.interrupt("POST", "/user", 502)

    with pytest.raises(GitHubError, match="502"):
        await call("POST")
    assert len(github.requests) == 1


async def test_a_redirect_is_followed_only_inside_the_api(github):
    github.interrupt("GET", "/user", 301, headers={"Location": f"{github.url}/api/v3/user"})
    assert await call() == "reviewer"

    github.interrupt("GET", "/user", 301, headers={"Location": f"{github.url}/elsewhere"})
    with pytest.raises(GitHubError, match="301"):
        await call()
    assert "/elsewhere" not in [request.path for request in github.requests]


@pytest.mark.parametrize("token", [TOKEN, f"{TOKEN}\nX: y"])
async def test_no_error_repeats_the_token(github, token):
    github.interrupt("GET", "/user", 400, f"Cannot use {TOKEN}")

    with pytest.raises(GitHubError) as failure:
        await call(token=token)
    assert TOKEN not in str(failure.value)


async def test_a_reply_of_another_shape_is_explained(github):
    github.interrupt("GET", "/user", 200, "Welcome")

    with pytest.raises(GitHubError, match="GITHUB_API_URL"):
        await call()


def test_the_token_comes_from_the_variables_and_then_from_gh_for_that_host(
    github, user, monkeypatch
):
    (user.bin / "gh").write_text('#!/bin/sh\necho "for-$4"\n')
    (user.bin / "gh").chmod(0o755)
    monkeypatch.setenv("GITHUB_TOKEN", "second")
    assert PUBLIC.find_token() == TOKEN
    monkeypatch.delenv("GH_TOKEN")
    assert PUBLIC.find_token() == "second"
    monkeypatch.delenv("GITHUB_TOKEN")
    assert PUBLIC.find_token() == "for-github.com"
    assert Site("https://git.example/api/v3").find_token() == "for-git.example"
    assert Site("https://api.acme.example").find_token() == "for-acme.example"


@pytest.mark.parametrize("api", ["http://git.example", "https://a:b@git.example", "https://[", "x"])
def test_an_api_address_that_would_expose_the_token_is_refused(monkeypatch, api):
    monkeypatch.setenv("GITHUB_API_URL", api)
    with pytest.raises(UsageError, match="GITHUB_API_URL"):
        Site.configured()

    monkeypatch.setenv("GITHUB_API_URL", "https://git.example/api/v3/")
    assert Site.configured().web == "https://git.example"


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme/shop",
        "https://me:password@github.com/acme/shop.git/",
        "git@github.com:acme/shop.git",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git@github.com-work:acme/shop",
        "work:acme/shop",
    ],
)
def test_a_remote_is_recognised_in_each_spelling_and_upstream_comes_first(github, user, url):
    repo = user.repo()
    repo.git("remote", "add", "origin", "https://github.com/me/shop")
    repo.git("remote", "add", "upstream", url)

    for typed in ("pr:7", "PR:#7", "7", "https://github.com/Acme/Shop/pull/7/files#diff"):
        remote, number = locate(Git(repo.path), PUBLIC, typed)
        assert (remote.repository, number) == ("acme/shop", 7)


@pytest.mark.parametrize(
    "url",
    ["https://git.example/a/b", "git@git.example:a/b.git", "https://github.com.evil.example/a/b"],
)
def test_a_remote_on_another_host_is_not_taken_for_its_namesake(github, user, url):
    repo = user.repo()
    repo.git("remote", "add", "origin", url)

    with pytest.raises(UsageError, match="has no remote on"):
        locate(Git(repo.path), PUBLIC, "pr:7")
