"""Seats see where a lock file takes code from, however large its change is."""

import hashlib
import json
from base64 import b64encode

import pytest

from rig.user import answer


def npm_lock(count, version, **odd):
    packages = {}
    for name in (f"p{n}" for n in range(count)):
        digest = b64encode(hashlib.sha512(f"{name}{version}".encode()).digest()).decode()
        packages[f"node_modules/{name}"] = {
            "version": version,
            "resolved": f"https://registry.example/{name}/-/{name}-{version}.tgz",
            "integrity": f"sha512-{digest}",
            "funding": {"url": "https://funding.example/us"},
        } | odd.get(name, {})
    return json.dumps({"lockfileVersion": 3, "packages": packages}, indent=2)


@pytest.mark.usefixtures("in_process")
def test_a_small_change_beside_code_reaches_the_seats_without_hashes(user, project):
    user.council(first=answer(), second=answer())
    project.commit({"package-lock.json": npm_lock(50, "1.0.0")})
    moved = {"resolved": "https://evil.example/p7.tgz"}
    project.write({"package-lock.json": npm_lock(50, "1.0.0", p7=moved), "app.py": "x = 1\n"})

    result = user.review(project, "working")

    assert (result["verdict"], result["receipt"]["omitted"]) == ("approve", [])
    assert "https://evil.example/p7.tgz" in user.models.sent("first")
    assert "sha512-" not in user.models.sent("first")


@pytest.mark.parametrize(("count", "target"), [(400, "working"), (3600, "working"), (3600, "HEAD")])
def test_a_large_change_comes_as_a_digest_with_every_new_source(
    project, gather, monkeypatch, count, target
):
    monkeypatch.setenv("CODE_QUORUM_MAX_FILE_MB", "1")
    odd = {
        "p394": {"hasInstallScript": True},
        "p393": {"resolved": "https://registry.example/evil/-/evil.tgz", "version": "1.0.0"},
        "p395": {"resolved": "https://funding.example/p.tgz"},
        "p396": {"resolved": "https://registry.example@evil.example/p.tgz"},
        "p397": {"resolved": "git+ssh://git@code.example/evil/p.git#" + "a" * 40},
        "p398": {"resolved": "evil/shorthand"},
        "p399": {"hasInstallScript": True},
    }
    project.commit({"package-lock.json": npm_lock(count, "1.0.0", p394=odd["p394"])})
    project.write({"package-lock.json": npm_lock(count, "2.0.0", **odd)})
    if target == "HEAD":
        project.commit({})

    found = gather(project, target)

    assert ((project.path / "package-lock.json").stat().st_size > 2**20) == (count > 400)
    assert (found.files, found.receipt.complete) == (["package-lock.json"], True)
    assert len(found.diff.encode()) < 17_000
    for name, fields in odd.items():
        assert (
            f'"node_modules/{name}"\n+      {json.dumps(fields)[1:-1].split(", ")[0]}' in found.diff
        )


def test_lock_files_share_one_budget(project, gather):
    def toml(version, source):
        entry = '[[package]]\nname = "p{}"\nversion = "{}"\nsource = {}\n\n'
        usual = '{ registry = "https://registry.example/simple" }'
        return "".join(entry.format(n, version, source if n == 998 else usual) for n in range(999))

    project.commit(dict.fromkeys(("uv.lock", "a/Cargo.lock"), toml(1, '""')))
    project.write({"uv.lock": toml(2, '{ path = "../wheel.whl" }')})
    project.write({"a/Cargo.lock": toml(2, '"git+https://code.example/evil#abc"')})

    diff = gather(project, "working").diff

    assert len(diff.encode()) < 17_000
    assert all(text in diff for text in ("../wheel.whl", "code.example/evil", '+version = "2"'))


def test_a_digest_holds_a_source_that_is_no_web_address(project, gather):
    def gems(version):
        return "GEM\n  specs:\n" + "".join(f"    gem{n} ({version})\n" for n in range(2000))

    remotes = ["../elsewhere", "deploy@code.example:evil"]
    project.commit({"Gemfile.lock": gems(1)})
    project.write({"Gemfile.lock": gems(2) + "".join(f"PATH\n  remote: {r}\n" for r in remotes)})

    diff = gather(project, "working").diff

    assert all(remote in diff for remote in remotes)
