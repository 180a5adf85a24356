"""A changed program that no seat can read is never approved by the seats alone."""

import random

import pytest

from rig.user import answer

NOISE = random.Random(0).randbytes(2000)


def test_programs_are_told_from_media_by_content_and_unknown_data_counts_as_one(project, gather):
    kinds = {
        "app.min.js": ("a=1", "minified script"),
        "wrapper.jar": (b"PK\3\4" + NOISE, "archive"),
        "fast.so": (b"\x7fELF" + NOISE * 1500, "compiled program or library"),
        "disguised.png": (b"\xcf\xfa\xed\xfe" + NOISE, "compiled program or library"),
        "core.wasm": (b"\0asm" + NOISE, "WebAssembly module"),
        "unknown.xyz": (NOISE, "binary file"),
        "lfs.dll": ("version https://git-lfs.github.com/spec/v1\n", "binary file"),
    }
    media = {"a.png": b"\x89PNG" + NOISE, "a.woff2": NOISE, "a.docx": b"PK\3\4" + NOISE}
    project.commit({"deleted.jar": NOISE[1:], "unchanged.jar": NOISE[2:]})
    (project.path / "deleted.jar").unlink()
    project.write({path: content for path, (content, _) in kinds.items()} | media)

    found = gather(project, "working")

    programs = {each.path: (each.kind, each.digest) for each in found.material.programs}
    assert programs == {p: (kind, project.git("hash-object", p)) for p, (_, kind) in kinds.items()}
    listed = dict.fromkeys([*media, "deleted.jar"], "binary")
    assert found.omitted == dict.fromkeys(kinds, "program") | listed


@pytest.mark.usefixtures("in_process")
def test_a_program_blocks_until_a_person_accepts_that_content_and_media_never_does(user, project):
    def review(files):
        project.write(files)
        return user.review(project, "working")

    user.council(first=answer(), second=answer())
    assert review({"logo.png": b"\x89PNG" + NOISE})["verdict"] == "approve"
    blocked = review({"wrapper.jar": b"PK\3\4" + NOISE})
    (row,) = blocked["rows"]
    assert (blocked["verdict"], row["severity"]) == ("request-changes", "high")
    assert user.models.sent() == ""
    assert "No seat is asked" in str(blocked["notes"])

    shown = user.quorum("show", blocked["run_id"], "--full").stdout
    assert shown.startswith("request-changes: no seat was asked")
    assert "quote verified" not in shown

    reason = ("--reason", "It is the vendor's release.")
    done = user.quorum("resolve", blocked["run_id"], row["id"], "--dismiss", *reason)

    assert done.returncode == 0, done.stderr
    assert review({})["verdict"] == "approve"
    assert review({"README.md": "Edited\n"})["verdict"] == "approve"
    assert review({"wrapper.jar": b"PK\3\4" + NOISE[1:]})["verdict"] == "request-changes"
