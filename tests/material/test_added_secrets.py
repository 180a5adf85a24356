"""The material says where a change adds a secret."""

import pytest

TOKEN, OTHER = ("ghp_" + word * 9 for word in ("a1B2", "c3D4"))
CODE = "".join(f"step_{n}()\n" for n in range(9))
BASE = {".env": "A=canary\n", "a.py": f"key = '{TOKEN}'\n{CODE}"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"id_rsa": "canary", "web/.env": "B=canary"}, {"id_rsa": None, "web/.env": None}),
        ({".env": "A=canary2\n"}, {".env": None}),
        ({"b.py": f"\nx = '{OTHER}'\ny = '{OTHER}'\n"}, {"b.py": 2}),
        ({"a.py": f"key = '{OTHER}'\n{CODE}"}, {"a.py": 1}),
        ({"a.py": f"{BASE['a.py']}key = '{TOKEN}'\n"}, {"a.py": 11}),
        ({"uv.lock": f"url = '{TOKEN}'\n", "b.py": "b = 1\n"}, {"uv.lock": 1}),
        ({"a.py": f"{CODE}key = '{TOKEN}'\nmask = '[REDACTED]'\n"}, {}),
        ({"a.py": None, "b.py": BASE["a.py"] + "more()\n"}, {}),
        ({".env": None, "web/.env": BASE[".env"]}, {}),
        ({".env": None, "a.py": CODE}, {}),
        ({"a.py": CODE, "b.py": f"moved = '{TOKEN}'\n"}, {}),
        ({".env.example": "API_KEY=your-key-here\n", "secrets.yml": "$ANSIBLE_VAULT;1.1\n"}, {}),
        ({"web/.env": "", ".env.example": "A=\n"}, {}),
    ],
)
def test_only_a_secret_that_the_change_adds_is_listed(project, gather, files, expected):
    project.commit(BASE)
    for name in [name for name, text in files.items() if text is None]:
        (project.path / name).unlink()
    project.write({name: text for name, text in files.items() if text is not None})

    found = gather(project, "working")

    assert {secret.path: secret.line for secret in found.material.added_secrets} == expected
    assert not any(value in found.everything for value in (TOKEN, OTHER, "canary"))


def test_a_later_snapshot_masks_what_was_secret_before_and_what_has_become_so(project, gather):
    project.write({"a.py": BASE["a.py"], "b.py": CODE})
    gather(project, "working")
    project.write({"b.py": f"key = '{OTHER}'\n{CODE}"})

    found = gather(project, "working")

    assert [secret.path for secret in found.material.added_secrets] == ["a.py", "b.py"]
    assert not any(value in found.everything for value in (TOKEN, OTHER))


def test_an_identity_follows_the_value_and_needs_the_machines_key_if_that_is_weak(
    user, project, gather
):
    def identities(token, password):
        project.write({"a.yml": f"x: {token}\npassword: {password}\n", ".env": f"A={password}\n"})
        return {s.kind: s.identity for s in gather(project, "working").material.added_secrets}

    def same(first, second):
        return {kind for kind in first if first[kind] == second[kind]}

    first = identities(TOKEN, "apple")

    assert same(first, identities(OTHER, "apple")) == {"guess", "file"}
    assert same(first, identities(TOKEN, "pear")) == {"token"}
    next(user.home.rglob("identity.key")).unlink()
    assert same(first, identities(TOKEN, "apple")) == {"token"}


def test_a_review_that_publishes_searches_each_commit_but_not_what_a_remote_has(project, gather):
    project.commit({"old.py": f"key = '{TOKEN}'\n"})
    project.git("branch", "base")
    project.git("switch", "--quiet", "--create", "theirs")
    project.commit({"id_rsa": "a colleague's"})
    project.git("update-ref", "refs/remotes/origin/theirs", "HEAD")
    project.git("switch", "--quiet", "--create", "mine", "base")
    project.commit({".env": "A=1\n", "old.py": f"token = '{TOKEN}'\n"}, f"Use {OTHER}")
    leak = project.git("rev-parse", "HEAD").strip()
    project.git("merge", "--quiet", "--no-edit", "theirs")
    project.git("rm", "--quiet", ".env", "id_rsa")
    project.commit({"old.py": f"key = '{TOKEN}'\n"})

    found = gather(project, "base..mine", publishes=True)

    places = [(secret.path, secret.kind, secret.commit) for secret in found.material.added_secrets]
    assert places == [("", "token", leak), (".env", "file", leak)]
    assert not found.material.empty
    assert OTHER not in found.everything
    assert gather(project, "base..mine").material.empty


def test_the_receipt_says_where_each_mask_is(project, gather):
    project.commit({"a.yml": "a: 1\npassword: apple\n", "b.py": BASE["a.py"]})
    project.write({"a.yml": "password: pear\n"})

    masks = gather(project, "working").receipt.masks

    places = [(mask.path, mask.line, mask.removed) for mask in masks]
    assert places == [("a.yml", 1, False), ("a.yml", 2, True), ("b.py", 1, False)]
