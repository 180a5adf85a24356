"""Nothing is left out needlessly, and what is left out is listed with its true reason."""

import os
import random
import shutil

import pytest

from rig.clis import executable

NOISE = random.Random(1).randbytes(3_000_000)


def test_an_unreadable_untracked_folder_is_listed(user, project, gather):
    project.write({"it's shut/a.py": "a = 1\n", "cache/b.py": "b = 1\n", ".gitignore": "cache/\n"})
    if os.geteuid() == 0:
        # Root can read anything, so git gives up that right.
        real = os.path.realpath(user.bin / "git")
        (user.bin / "git").unlink()
        setpriv = shutil.which("setpriv", path=os.defpath) or pytest.skip("root needs setpriv")
        rights = "--bounding-set=-dac_override,-dac_read_search"
        executable(user.bin / "git", f'#!/bin/sh\nexec {setpriv} {rights} {real} "$@"\n')
    (project.path / "cache").chmod(0)
    assert gather(project).receipt.complete

    (project.path / "it's shut").chmod(0)
    found = gather(project)

    assert (found.omitted, found.receipt.complete) == ({"it's shut": "unreadable"}, False)
    for name in ("cache", "it's shut"):
        (project.path / name).chmod(0o700)


@pytest.mark.parametrize("target", [None, "topic", "all"])
def test_a_script_with_a_secret_files_name_is_no_mere_secret(project, gather, target):
    project.commit({"kubeconfig": "token: canary\n", ".envrc": "#!/bin/bash\nA=canary\n"})
    assert gather(project, target).receipt.complete
    project.commit({"bin/kubeconfig": "#!/bin/sh\necho canary\n"})

    found = gather(project, target)

    assert (found.omitted["kubeconfig"], found.omitted["bin/kubeconfig"]) == (
        "secret",
        "secret-code",
    )
    assert "bin/kubeconfig" not in [secret.path for secret in found.material.added_secrets]
    assert "canary" not in found.everything
    assert not found.receipt.complete


@pytest.mark.parametrize(("count", "size"), [(1, 1_300_000), (1, 2_300_000), (12, 100_000)])
def test_large_deletions_are_named_and_leave_the_review_complete(project, gather, count, size):
    dumps = {f"dump{n}.sql": f"INSERT {n:042};\n" * (size // 50) for n in range(count)}
    project.commit(dumps)
    project.git("rm", "--quiet", *dumps)
    project.write({"app.py": "x = 1\n"})

    found = gather(project, "working")

    assert (set(found.files), found.receipt.complete) == ({"app.py", *dumps}, True)
    assert found.diff.count("deleted file mode 100644\nThe whole file is deleted") == count
    assert "+x = 1" in found.diff


def test_data_with_a_source_extension_is_binary_unless_it_could_run(project, gather):
    data = {"model.pth": b"PK\3\4" + NOISE, "clip.ts": b"G@\x11\x10" + NOISE}
    code = {"evil.pth": NOISE[:999] + b"\nimport evil\n", "paths.pth": "src\n", "a.ts": NOISE[:999]}
    project.write(data | code)
    found = gather(project, "working")
    unread = {"evil.pth": "encoding", "a.ts": "encoding", "model.pth": "program"}
    assert (found.omitted, found.files) == ({"clip.ts": "binary"} | unread, ["paths.pth"])
