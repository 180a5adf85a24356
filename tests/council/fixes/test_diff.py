"""Whatever the edits, `git apply` makes of our diff the files that `--apply` would write."""

import random

from quorum.core.masking import mask
from quorum.council.fixes.diff import Changes
from quorum.council.fixes.edits import read_proposal
from quorum.council.fixes.files import TextFile
from quorum.council.patch_model import Proposal, Replacement

SECRET = "ghp_" + "a1B2c3" * 6


def test_git_and_apply_agree_on_random_edits(user, tmp_path):
    dice, repo, changes, expected = random.Random(7), user.repo(), Changes(), {}

    def masked(path):
        return TextFile.read(mask((repo.path / path).read_bytes())[0], path)

    for number in range(120):
        path = f"file é {number}.txt"
        encoding = dice.choice(["utf-8", "utf-8-sig", "cp1252"])
        ending, last = dice.choice(["\n", "\r\n"]), dice.choice(["\n", ""])
        lines = [f"<liné {n}>\n" for n in range(dice.randint(3, 24))]
        lines[-1] = lines[-1].strip() + last
        chosen = dice.sample(range(1, len(lines)), min(dice.randint(1, 4), len(lines) - 1))
        # Git needs one line of context after an edit, so no secret stands right there.
        if free := [n for n in range(len(lines) - 1) if not {n, n - 1, n - 2} & set(chosen)]:
            lines[dice.choice(free)] = f"key {SECRET}\n"
        text = "".join(lines)
        repo.write({path: text.replace("\n", ending).encode(encoding)})
        edits = []
        for old in (lines[n] for n in chosen):
            new = dice.choice(["", f"né {old}", f"one\ntwo {old}", f"before\n{old}"])
            edits.append(Replacement(path=path, old=old, new=new))
            text = text.replace(old, new)
        expected[path] = text.replace("\n", ending).encode(encoding)
        read = read_proposal(Proposal(row="F1", edits=edits), masked)
        assert changes.add("F1", *read) is None
        real = TextFile.read((repo.path / path).read_bytes(), path)
        assert real.edited(changes.of(path)) == expected[path]
    (tmp_path / "all.diff").write_bytes(changes.as_bytes())

    repo.git("apply", str(tmp_path / "all.diff"), errors="replace")

    assert {path: (repo.path / path).read_bytes() for path in expected} == expected
    assert SECRET not in changes.as_text()
