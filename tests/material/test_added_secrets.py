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
        ({"b.py": f"\nx = '{OTHER}'\ny = '{TOKEN}'\n"}, {"b.py": 2}),
        ({"a.py": f"key = '{OTHER}'\n{CODE}"}, {"a.py": 1}),
        ({"a.py": f"{BASE['a.py']}key = '{TOKEN}'\n"}, {"a.py": 11}),
        ({"uv.lock": f"url = '{TOKEN}'\n", "b.py": "b = 1\n"}, {"uv.lock": 1}),
        ({"a.py": f"{CODE}key = '{TOKEN}'\nmask = '[REDACTED]'\n"}, {}),
        ({"a.py": None, "b.py": BASE["a.py"] + "more()\n"}, {}),
        ({".env": None, "web/.env": BASE[".env"]}, {}),
        ({".env": None, "a.py": CODE}, {}),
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
