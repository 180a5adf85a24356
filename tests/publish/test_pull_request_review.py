import re

import pytest
from markdown_it import MarkdownIt

from quorum.core.errors import QuorumError
from quorum.core.masking import MASK
from quorum.core.settings import Settings
from quorum.council.fixes.diff import Changes
from quorum.council.fixes.edits import read_proposal
from quorum.council.fixes.files import TextFile
from quorum.council.patch_model import Patch, Proposal
from quorum.material.model import PullRequest
from quorum.publish.posting import post_review
from rig import reports
from rig.github import REPOSITORY, with_suggestion
from rig.reports import AFTER, BEFORE, DIVISION, PATH, poisoned, row_for, varied_result
from rig.user import answer, finding


class Scene:
    """Open the change that `varied_result` reviewed as a pull request."""

    def __init__(self, github, user):
        self.github, self.repo, self.notes, self.runs = github, user.repo(), [], 0
        self.base = self.repo.commit({PATH: BEFORE})
        self.repo.git("switch", "--quiet", "--create", "topic")
        self.head = self.repo.commit({PATH: AFTER})
        github.publish(self.repo)
        self.pull = github.open(self.repo, "topic")

    def result(self, *only, **changes):
        """Return a new run's result, with just these findings if any are named."""
        result, self.runs = varied_result(), self.runs + 1
        url = f"{self.github.url}/{REPOSITORY}/pull/1"
        own = {
            "run_id": f"run{self.runs}",
            "project": self.repo.path,
            "rows": [row_for(result, said) for said in only] or result.rows,
            "receipt": result.receipt.model_copy(update={"base": self.base, "head": self.head}),
            "pull_request": PullRequest(
                repository=REPOSITORY, number=1, url=url, title="", body=""
            ),
        }
        return result.model_copy(update=own | changes)

    def push(self, files):
        self.head = self.repo.commit(files)
        self.github.push(self.pull, self.repo, "topic")

    def post(self, result, pr=None, **settings):
        post_review(result, Settings(**settings), pr=pr, dry_run=False, notify=self.notes.append)
        return self.pull.reviews[-1]["body"]


@pytest.fixture
def scene(github, user):
    return Scene(github, user)


def reworded(row, title, detail=None):
    row.title, row.detail = title, detail
    row.members = [row.members[0].model_copy(update={"title": title, "detail": detail})]
    return row


def test_rows_in_the_diff_go_on_their_lines_and_the_rest_into_the_body(scene):
    # A rate limit is waited out, and one review arrives.
    scene.github.interrupt("POST", "/reviews", 403, "secondary rate limit", {"Retry-After": "0"})

    body = scene.post(scene.result())

    assert "rate limit" in scene.notes[0]
    (review,) = scene.pull.reviews
    assert (review["event"], review["commit_id"]) == ("COMMENT", scene.head)
    places = [(each["path"], each["line"], each["side"]) for each in scene.pull.comments]
    assert places == [(PATH, 6, "RIGHT"), (PATH, 2, "LEFT"), (PATH, 6, "RIGHT")]
    assert "request-changes" in body
    open_rows, _, set_aside = body.partition("### Set aside")
    assert reports.PLACELESS["title"] in open_rows
    assert reports.INVENTED["title"] in set_aside
    assert "third-model · failed (auth)" in body
    assert "on this machine" not in body


@pytest.mark.parametrize("refused", [False, True])
def test_a_blocker_outside_the_diff_gets_a_thread_on_its_file(scene, refused):
    scene.github.interrupt("POST", "/1/comments", 422, times=refused)
    result = scene.result(DIVISION)
    result.rows[0].line = result.rows[0].code.line = 90

    review = scene.post(result)

    assert [each["subject_type"] for each in scene.pull.comments] == ([] if refused else ["file"])
    body = review if refused else scene.pull.comments[0]["body"]
    assert f"/blob/{scene.head}/src/pay%20ment%23%C3%A9.py#L90)" in body
    assert "return total // len(people)" in body
    assert (DIVISION["title"] in review) == refused


def test_after_a_422_every_row_is_in_the_body_and_is_remembered(scene):
    scene.github.interrupt("POST", "/reviews", 422, "Line could not be resolved")

    body = scene.post(scene.result())
    scene.post(scene.result())

    assert DIVISION["title"] in body
    assert reports.REMOVED["title"] in body
    assert (len(scene.pull.reviews), scene.pull.comments) == (1, [])


@pytest.mark.parametrize("login", ["reviewer", "github-actions[bot]"])
def test_nothing_is_repeated_even_when_it_is_on_a_later_page(scene, login):
    scene.github.login, scene.github.page_size = login, 2
    scene.push({f"{name}.py": "x = 1\n" for name in "abc"})
    for kind in ("reviews", "comments") * 3:
        scene.github.remark(scene.pull, kind, "Looks fine", "someone")
    first = scene.result()

    for result in (first, first, scene.result()):
        scene.post(result)

    assert (len(scene.pull.reviews), len(scene.pull.comments)) == (3 + 1, 3 + 3)


def test_a_reworded_row_on_moved_code_gets_a_link_and_only_another_bug_gets_a_comment(scene):
    scene.post(scene.result(DIVISION))
    scene.push({PATH: "import math\n" + AFTER})
    later = scene.result(DIVISION)
    row = reworded(later.rows[0], "share raises a ZeroDivisionError if nobody is listed")
    row.line = row.code.line = 7

    body = scene.post(later)

    (comment,) = scene.pull.comments
    assert f"[earlier comment]({comment['html_url']})" in body
    other = scene.result(reports.ROUNDING)
    other.rows[0].line = other.rows[0].code.line = 7
    scene.post(other)
    assert reports.ROUNDING["title"] in scene.pull.comments[1]["body"]


@pytest.mark.parametrize("news", ["member", "severity"])
def test_news_about_a_posted_row_goes_into_the_body(scene, news):
    scene.post(scene.result(reports.ROUNDING))
    later = scene.result(reports.ROUNDING)
    if news == "member":
        later.rows[0].members += scene.result(DIVISION).rows[0].members
    else:
        later.rows[0].severity = "critical"

    body = scene.post(later)

    assert (DIVISION["title"] if news == "member" else "(critical)") in body
    assert len(scene.pull.comments) == 1


@pytest.mark.parametrize(
    ("author", "after", "trusted"),
    [("reviewer", "", True), ("stranger", "", False), ("reviewer", "\n```", False)],
)
def test_only_a_stamp_that_we_could_have_written_silences_a_row(scene, author, after, trusted):
    scene.post(scene.result(DIVISION))
    scene.pull.reviews.clear()
    copied = scene.pull.comments.pop()["body"] + after
    scene.github.remark(scene.pull, "comments", copied, author, path=PATH)
    scene.github.remark(scene.pull, "comments", "<!-- code-quorum:1 AAAA -->")

    scene.post(scene.result(DIVISION))

    assert len(scene.pull.comments) == (2 if trusted else 3)


def test_a_moved_head_is_named_and_the_review_stays_on_its_commit(scene):
    result, reviewed = scene.result(DIVISION, reports.REMOVED), scene.head
    scene.push({PATH: "import math\n" + AFTER})

    body = scene.post(result)

    assert scene.pull.reviews[0]["commit_id"] == reviewed
    assert re.search(f"head has moved.*{reviewed[:10]}.*{scene.head[:10]}", body)
    assert "head has moved" in scene.notes[0]
    assert [comment.get("side") for comment in scene.pull.comments] == [None, "LEFT"]
    assert DIVISION["title"] in scene.pull.comments[0]["body"]

    scene.post(scene.result(rows=[], verdict="approve"))
    scene.post(result)

    (summary,) = scene.pull.conversation
    assert summary["body"].startswith("## Code Quorum: approve")


def test_a_commit_that_was_pushed_away_asks_for_a_new_review(scene):
    result = scene.result()
    scene.repo.git("commit", "--quiet", "--amend", "--message=Other")
    scene.push({})

    with pytest.raises(QuorumError, match="q-review pr:1"):
        scene.post(result)
    assert scene.pull.reviews == []


def test_an_incomplete_run_warns_even_after_an_approval_of_that_commit(scene):
    assert "WARNING" not in scene.post(scene.result(rows=[], verdict="approve"))

    body = scene.post(scene.result(rows=[], verdict="incomplete", reasons=["1 seat answered."]))

    assert re.search(r"WARNING.*not an approval.*1 seat answered", body, re.DOTALL)


def test_hundreds_of_long_rows_fit_and_the_rest_are_counted(scene):
    result = scene.result(DIVISION)
    copies = (result.rows[0].model_copy(deep=True) for _ in range(400))
    result.rows = [reworded(row, f"Bug {n}", "`é* " * 2_000) for n, row in enumerate(copies)]

    body = scene.post(result)
    scene.post(result)

    assert (len(scene.pull.reviews), len(scene.pull.comments)) == (1, 50)
    left_out = int(re.search(r"leaves out (\d+) rows", body)[1])
    assert 50 + len(re.findall(r"(?m)^(?:####|-) .* Bug \d+", body)) + left_out == 400


def with_patch(scene, text, changes, status="cures"):
    """Return a result whose one row has a patch, and the file that the patch gives."""
    result, file = scene.result(DIVISION), TextFile(text=text, encoding="utf-8")
    edits = [{"path": PATH, "old": old, "new": new} for old, new in changes.items()]
    made, files = read_proposal(Proposal(row="F1", edits=edits), lambda _: file)
    row = result.rows[0].id
    diff = Changes(files, dict.fromkeys(made, row)).as_text()
    result.patches = [Patch(row=row, status=status, reason="", diff=diff, edits=made)]
    return result, file.edited(made).decode()


@pytest.mark.parametrize(
    "changes",
    [
        {"    return total": '    """```\n    """\n    return total'},
        {"def charge": "import math\ndef charge"},
        {"    return amount\n": ""},
        {"return amount": "return abs(amount)", "len(people)": "(len(people) or 1)"},
    ],
)
def test_a_patch_that_cures_is_suggested_once_and_gives_the_tested_file(scene, changes):
    scene.post(with_patch(scene, AFTER, changes, "untested")[0])
    assert len(scene.pull.comments) == 1

    for _ in range(2):
        result, patched = with_patch(scene, AFTER, changes)
        scene.post(result)

    _, suggestion = scene.pull.comments
    assert with_suggestion(AFTER, suggestion) == patched


@pytest.mark.parametrize("obstacle", ["line ends", "secret", "two hunks"])
def test_a_patch_that_no_suggestion_can_give_is_shown_as_a_diff(scene, obstacle):
    token, filler = "ghp_" + "a1B2c3" * 6, "".join(f"# {n}\n" for n in range(7))
    between = {"secret": f"# {token}\n", "two hunks": filler}.get(obstacle, "")
    text = AFTER.replace("def share", f"{between}def share")
    text = text.replace("\n", "\r\n") if obstacle == "line ends" else text
    scene.push({PATH: text})
    if obstacle == "two hunks":
        scene.push({PATH: text.replace("amount", "sum").replace("len(", "count(")})
        scene.repo.git("push", "--quiet", scene.github.repo.path, "topic:main")
        scene.push({PATH: text})
    changes = {"return amount": "return abs(amount)", "len(people)": "(len(people) or 1)"}

    body = scene.post(with_patch(scene, text.replace(token, MASK), changes)[0])

    assert "+    return abs(amount)" in body
    assert not any("suggestion" in each["body"] for each in scene.pull.comments)
    assert token not in body


def test_other_peoples_words_stay_text(scene):
    result = poisoned(scene.result())
    untouched = row_for(scene.result(), DIVISION)
    result.rows[0].path, result.rows[0].code = untouched.path, untouched.code

    scene.post(result)

    assert scene.pull.comments
    for posted in (*scene.pull.reviews, *scene.pull.comments, *scene.pull.conversation):
        blocks = MarkdownIt().parse(posted["body"])
        tokens = [*blocks, *(child for block in blocks for child in block.children or [])]
        markup = "".join(token.content for token in tokens if token.type.startswith("html"))
        prose = "".join(token.content for token in tokens if token.type == "text")
        assert "alert(1)" in prose
        assert not re.search(r"@someone|#12|https://evil|\x1b", prose)
        assert not re.search("script|img|e30=", markup.rpartition("<!--")[0])
        assert not any(token.type == "image" or token.info == "suggestion" for token in tokens)
        assert all(
            t.attrs["href"].startswith(scene.github.url) for t in tokens if "href" in t.attrs
        )


def test_an_unfit_run_is_refused_before_any_call(scene, monkeypatch):
    for changes, options, said in [
        ({}, {"local_only": True}, "local_only"),
        ({"gate": "closed"}, {}, "withheld"),
        ({"state": "running"}, {}, "still going"),
        ({"workflow": "plan"}, {}, "not a review"),
        ({"pull_request": None}, {}, "--pr"),
        ({}, {"pr": "2"}, "Leave `--pr` out"),
    ]:
        with pytest.raises(QuorumError, match=said):
            scene.post(scene.result(**changes), **options)
    assert scene.github.requests == []

    monkeypatch.setenv("GITHUB_API_URL", scene.github.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(QuorumError, match="as it was for the review"):
        scene.post(scene.result())


def test_a_range_must_end_in_the_pull_request_and_says_when_it_covers_less(scene):
    scene.base, scene.head = scene.head, scene.repo.commit({"more.py": "x = 1\n"})
    result = scene.result(pull_request=None)
    with pytest.raises(QuorumError, match="is not in"):
        scene.post(result, pr="1")

    scene.github.push(scene.pull, scene.repo, "topic")

    assert "Only part of this pull request" in scene.post(result, pr="1")


@pytest.mark.usefixtures("in_process")
def test_the_command_previews_a_branchs_run_and_refuses_uncommitted_work(github, user, project):
    github.publish(project)
    pull = github.open(project, "topic")
    user.council(first=answer(finding(detail="```\n::error::x ##[error]y\n```")))
    clean = user.review(project)["run_id"]
    project.write({"notes.txt": "private\n"})
    dirty = user.review(project)["run_id"]

    preview = user.quorum("post-review", clean, "--pr", "1", "--dry-run")
    refused = user.quorum("post-review", dirty, "--pr", "1")

    assert "On app.py:2" in preview.stdout
    assert "::error::x" in preview.stdout
    assert not re.search(r"(?m)^\s*::|##\[", preview.stdout)
    assert refused.returncode == 2
    assert "uncommitted work" in refused.stderr
    assert pull.reviews == []
