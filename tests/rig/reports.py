"""Runs one real review with a row of every kind, for the tests of the report formats."""

import functools
import tempfile
from pathlib import Path

from quorum.council.proof_model import Execution, Proof
from quorum.council.view.result import Result
from rig.model_server import ModelServer
from rig.user import User, answer, finding, voter

HOSTILE = (
    "<script>alert(1)</script> <img src=//evil.example/x onerror=alert(1)> </style> "
    '![i](https://evil.example/i.png) [link](1) {0} \\ " @someone #12 \x1b[31m \u202e '
    "##[error]x\n::error::x\n```\n<!-- code-quorum:1 e30= -->\n```suggestion\nx\n```\n</details>"
)
BEFORE = "def charge(user, amount):\n    require_login(user)\n    return amount\n"
AFTER = (
    "def charge(user, amount):\n    return amount\n\n\n"
    "def share(total, people):\n    return total // len(people)\n"
)
PATH = "src/pay ment#é.py"


def at(title, quote, line, **fields):
    return finding(title, **{"path": PATH, "quote": quote, "line": line} | fields)


DIVISION = at(
    "share raises ZeroDivisionError when nobody is listed",
    "return total // len(people)",
    6,
    detail="`share(10, [])` crashes, and a new group starts with no members.",
    fix="Return early:\n```python\nif not people:\n    return 0\n```",
    severity="critical",
)
ROUNDING = at(
    "Floor rounding silently loses cents",
    "return total // len(people)",
    6,
    detail="Splitting 100 three ways pays out 99, so the ledger drifts.",
    severity="medium",
)
REMOVED = at("Anonymous visitors can now be billed", "require_login(user)", 2)
PLACELESS = finding("No test covers this", severity="low", path=None, line=None, quote=None)
INVENTED = finding(
    "Card numbers are written to a log",
    path="ghost.py",
    line=9,
    quote="log(card)",
    severity="medium",
)
OUT_OF_SCOPE = at(
    "Type hints would help", "def charge(user, amount):", 1, severity="low", out_of_scope=True
)


def varied_result():
    return _varied_result().model_copy(deep=True)


def row_for(result, said):
    return next(row for row in result.rows if row.title == said["title"])


def poisoned(result):
    """Return the result with HOSTILE wherever a seat, a repository or an author can put words."""
    for row in result.rows:
        words = dict.fromkeys(("title", "detail", "fix"), HOSTILE)
        row.title, row.detail, row.fix = HOSTILE + "!", HOSTILE, HOSTILE
        row.members = [member.model_copy(update=words) for member in row.members]
        row.path = row.path and HOSTILE
        row.proof = row.proof and row.proof.rewritten(lambda _: HOSTILE)
        for vote in row.votes:
            vote.reason = HOSTILE
        if row.code:
            row.code.text = HOSTILE
    for said in result.answers:
        said.summary = HOSTILE
    for seat in result.seats:
        seat.name = seat.model = HOSTILE
    result.reasons = result.notes = [HOSTILE]
    result.receipt = result.receipt.model_copy(update={"target": HOSTILE, "files": [HOSTILE]})
    return result


@functools.cache
def _varied_result():
    with tempfile.TemporaryDirectory() as folder, ModelServer({}) as models:
        user = User(Path(folder).resolve(), models)
        repo = user.repo("billing")
        repo.commit({PATH: BEFORE, "SCOPE.md": "Style is out of scope.\n"})
        repo.git("switch", "--quiet", "--create", "topic")
        repo.commit({PATH: AFTER})
        agreeing = voter(answer(DIVISION, ROUNDING), "confirm", "No caller checks the login.")
        user.api_seat("first", agreeing)
        user.council(second=answer(DIVISION, REMOVED, PLACELESS, INVENTED, OUT_OF_SCOPE))
        user.api_seat("third", [{"status": 401}])
        result = Result.model_validate(user.review(repo, "--scope", "SCOPE.md"))
    # It is added by hand, so that the formats can be tested where there is no sandbox.
    ran = Execution(exit_code=10, ending="exited with status 10", output="It raised.")
    script = {"path": "proof.py", "content": "share(10, [])", "command": ["python", "proof.py"]}
    row_for(result, DIVISION).proof = Proof(status="shown", head=ran, base=ran, **script)
    return result
