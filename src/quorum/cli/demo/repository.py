"""Sets the demo up in a temporary folder, apart from the user's settings and history."""

import os
import subprocess
import tempfile
import venv
from pathlib import Path

import anyio
from rich.console import Console

from quorum.cli.council import fix
from quorum.cli.council.exit_code import INCOMPLETE
from quorum.cli.council.foreground import run_in_foreground
from quorum.cli.demo.model import SEATS, scripted_model
from quorum.cli.output import Destination, say
from quorum.core.errors import Fault
from quorum.core.settings import SeatSettings, Settings
from quorum.council import service
from quorum.council.options import RunOptions
from quorum.council.rows.matrix import PERSON, Decision
from quorum.plans.local.guidance import guidance
from quorum.report import wording

BEFORE = '''\
def total(items):
    return sum(item["price"] * item["count"] for item in items)


def apply_discount(amount, percent):
    """Take `percent` (0 to 100) off an amount."""
    return amount * (100 - percent) / 100
'''
AFTER = '''\
def total(items):
    return sum(item["price"] * item["count"] for item in items)


def average_price(items):
    return total(items) / sum(item["count"] for item in items)


def apply_discount(amount, percent):
    """Take `percent` (0 to 100) off an amount."""
    return round(amount - amount * percent, 2)
'''
_WRONG = "The code does no such thing."


def perform(target: Destination) -> None:
    with tempfile.TemporaryDirectory(prefix="quorum-demo-") as folder, scripted_model() as url:
        project = _repository(Path(folder).resolve() / "shop")
        os.environ["XDG_STATE_HOME"] = folder
        # The scripted server reports no usage, so the seats have to know its context.
        seat = SeatSettings(adapter="api", base_url=url, context_tokens=200_000)
        seats = {name: seat.model_copy(update={"model": name}) for name in SEATS}
        settings = Settings(local_only=True, seats=seats)
        options = RunOptions(workflow="review", cwd=project, agents=tuple(seats), prove=True)
        first = service.start(options, settings, guidance)
        if run_in_foreground(first, target) == INCOMPLETE:
            raise Fault("The demo's seats did not answer", remedy="See their errors in the report")
        say("")
        # The rest goes to stderr, so that stdout stays one report in the format that was asked for.
        _fix(first.run.id, settings)
        say("")
        say(f"$ quorum resolve last F3 F4 --dismiss --reason {_WRONG!r}")
        wrong = [
            Decision(row=row, decision="dismiss", reason=_WRONG, by=PERSON) for row in ("F3", "F4")
        ]
        service.resolve(first.run.id, wrong, by=PERSON)
        say("$ quorum q-review --prove")
        with service.start(options, settings, guidance) as opened:
            anyio.run(service.run, opened)
        second = service.view(opened.run.id)
        for line in (*map(wording.closed, second.no_longer_raised), wording.verdict_line(second)):
            say(line)


def _fix(run_id: str, settings: Settings) -> None:
    say("$ quorum fix last --apply")
    rows = service.rows_to_fix(service.view(run_id), [])
    asked = anyio.run(service.make_patches, run_id, rows, settings)
    result = service.view(run_id)
    changes, left_out = service.gather(run_id, result.patches)
    fix.show_diff(changes, Console(stderr=True))
    fix.describe(rows, result.patches, asked, left_out)
    service.apply_patches(run_id, result.project, result.patches)


def _repository(root: Path) -> Path:
    # The user's own git settings could sign these commits or run hooks.
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    author = ("-c", "user.name=Demo", "-c", "user.email=demo@example.invalid")

    def git(*arguments: str) -> None:
        subprocess.run(
            ("git", *author, *arguments), cwd=root, env=environment, check=True, capture_output=True
        )

    root.mkdir()
    git("init", "--initial-branch=main")
    (root / "cart.py").write_text(BEFORE)
    (root / ".gitignore").write_text(".venv/\n")
    git("add", ".")
    git("commit", "--message=Add the cart")
    git("switch", "--create", "discounts")
    (root / "cart.py").write_text(AFTER)
    git("commit", "--all", "--message=Add averages, and round discounts")
    # The proof finds this as it would find any project's, so it needs no Python on the PATH.
    venv.create(root / ".venv", symlinks=True)
    return root
