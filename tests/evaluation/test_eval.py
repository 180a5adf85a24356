"""`quorum eval` on a history of forty commits, with five bugs that were planted and fixed."""

import os
import pty
import re
import sqlite3
from contextlib import closing

import pytest

from rig.user import answer, finding, voter

BUGS = range(5)
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def module(n, body):
    return f"def share_{n}(total, count):\n{body}\n\n\ndef name_{n}():\n    return 'part {n}'\n"


def buggy_line(n):
    return f"    return total / count + {n}"


@pytest.fixture
def history(user):
    """Returns the repository, and each fix by the commit that planted its bug."""
    repo, planted, fixes = user.repo("shop"), {}, {}
    repo.commit({f"m{n}.py": module(n, "    return 0") for n in BUGS}, "Start")
    for n in BUGS:
        planted[n] = repo.commit({f"m{n}.py": module(n, buggy_line(n))}, f"Work out share {n}")
    for n in range(24):
        repo.commit({f"notes/{n}.py": f"# A coment.\nvalue = {n}\n"}, f"Add value {n}")
    repo.commit({"REVIEW.md": "LATER: mind each division.\n"}, "Add LATER rules")
    repo.commit({"notes/0.py": "# A comment.\nvalue = 0\n"}, "Fix a slip")
    repo.commit({"notes/1.py": "# A coment.\nvalue = 11\n"}, "Fix a typo")
    repo.commit({"README.md": "LATER\n"}, "Fix the link")
    repo.commit({"notes/2.py": "x = 1\n" * 90}, "Fix everything")
    for n in BUGS:
        cure = f"    return total / max(count, 1) + {n}  # LATER {TOKEN}"
        # One fix only adds a guard, and so has no line of its own to blame.
        body = cure if n else f"    count = count or 1  # LATER\n{buggy_line(n)}"
        test = {f"tests/test_m{n}.py": "assert 'LATER'\n"} if n % 2 else {}
        fix = repo.commit({f"m{n}.py": module(n, body)} | test, f"Fix LATER crash {n}")
        fixes[planted[n]] = fix
        repo.git("branch", f"LATER-{n}", planted[n])
    repo.git("switch", "--quiet", "--create", "LATER-work")
    return repo, fixes


def finder(bugs, severity="high", cost=None):
    def script(request):
        n = int(re.search(r"Work out share (\d)", request.text)[1])
        place = {"path": f"m{n}.py", "severity": severity}
        found = [finding("A share divides by zero", quote=buggy_line(n), **place)] * (n in bugs)
        noise = finding("Names lack a locale", **place | {"severity": "low"}, line=6, quote="part")
        return voter(answer(*found, noise), "confirm")(request) | ({"cost": cost} if cost else {})

    return script


def judge(request):
    claims = re.findall(r"### (F\d+)\\n\\n```\\nTitle: (\w+)", request.text)
    votes = [
        {"row": row, "vote": "confirm" if word == "A" else "refute", "reason": "See the fix."}
        for row, word in claims
    ]
    return {"answer": {"votes": votes}}


def memory(user):
    with closing(sqlite3.connect(user.state / "quorum.db")) as db:
        return [db.execute(f"SELECT * FROM {name}").fetchall() for name in ("record", "decisions")]


@pytest.mark.usefixtures("in_process")
def test_it_finds_the_five_shows_nothing_later_and_scores_each_seat(user, models, history):
    repo, fixes = history
    user.env["GATEWAY_KEY"] = "dummy"
    user.api_seat("wide", finder({0, 1, 2}, cost=0.1), api_key_env="GATEWAY_KEY")
    user.api_seat("narrow", finder({1}))
    user.api_seat("gentle", finder({2, 3}, "medium"))
    user.api_seat("umpire", judge, disabled=True)
    # A real review of one culprit has left a row, which a person has dismissed.
    real = user.review(repo, next(iter(fixes)))["run_id"]
    user.quorum("resolve", real, "F1", "--dismiss", "--reason", "LATER we allow it")
    before = memory(user), user.json("scoreboard"), user.json("runs")
    models.requests.clear()

    def evaluate(*flags):
        return user.json("eval", "--judge", "umpire", *flags, cwd=repo.path)

    listed = evaluate("--dry-run")["cases"]
    assert {case["commit"]: case["fix"] for case in listed} == fixes
    assert ([case["has_test"] for case in listed], models.requests) == ([1, 1, 0, 0, 0], [])

    capped = evaluate("--max-cost", "0.15")
    assert [case["judged"] for case in capped["cases"]] == [True, True, False, False, False]
    result = evaluate()

    columns = ("found", "of", "blocked", "alone", "other_findings", "cost_usd")
    table = {s["name"]: [s[c] for c in columns] for s in (*result["seats"], result["council"])}
    assert table == {
        "wide": [3, 5, 3, 1, 5, pytest.approx(0.5)],
        "narrow": [1, 5, 1, 0, 5, 0],
        "gentle": [2, 5, 0, 1, 5, 0],
        "council": [4, 5, 3, None, 5, pytest.approx(0.5)],
    }
    found_by = {case["commit"]: case["found_by"] for case in result["cases"]}
    assert [found_by[commit] for commit in fixes] == [
        *(["wide"], ["narrow", "wide"], ["gentle", "wide"], ["gentle"], [])
    ]
    assert result["cheapest_roster"] == ["wide", "gentle"]
    assert capped["spent_usd"] + result["spent_usd"] == pytest.approx(0.4)
    assert not any("LATER" in r.text for r in models.requests if r.script != "umpire")
    assert "LATER crash" in models.sent("umpire")
    assert not re.search(f"{TOKEN}|wide|narrow|gentle", models.sent("umpire"))
    assert (memory(user), user.json("scoreboard"), user.json("runs")) == before
    assert user.json("show", "last", cwd=repo.path)["run_id"] == real
    assert user.quorum("resolve", result["cases"][0]["run_id"], "F1", "--accept").returncode == 2

    models.requests.clear()
    again = user.quorum("eval", "--judge", "umpire", cwd=repo.path)
    assert (again.returncode, models.requests) == (0, [])
    assert re.search(r"council +4 of 5 +3 +5 +\d+ s +\$0.50", again.stdout)
    assert all(word in again.stdout for word in ("over-counts", "model judged", "training"))


def test_it_asks_first_and_counts_no_case_that_was_not_judged(user, models, history):
    repo, _ = history
    user.api_seat("wide", finder(BUGS))
    user.api_seat("umpire", [{"status": 401}], disabled=True)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    with user.fork("eval", cwd=repo.path, stdin=terminal) as process:
        _, said = process.communicate(timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert ("Nothing was sent" in said, models.requests) == (True, [])

    done = user.quorum("eval", "--judge", "umpire", "--limit", "1", cwd=repo.path)

    assert done.returncode == 4
    assert all(text in done.stdout for text in ("0 of 0", "The judge did not vote"))


@pytest.mark.usefixtures("in_process")
def test_with_no_case_it_says_why(user, project):
    assert "no commit's message says" in user.quorum("eval", cwd=project.path).stdout
    assert "no git repository" in user.quorum("eval").stderr
