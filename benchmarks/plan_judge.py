"""Scores a judge of plans on 60 model-labelled pairs.

`python benchmarks/plan_judge.py --seat NAME` scores one of your own seats, with 60 real calls.
Under `run.py` the judge is scripted and knows the labels, which measures retrieval and plumbing,
not a model.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from unittest.mock import patch

import anyio

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from measuring import Figure, machine

from quorum.core.errors import QuorumError
from quorum.core.settings import load_settings
from quorum.plans.board import Board
from quorum.plans.local.seat_model import SeatModel
from quorum.plans.models.embedding import LocalEmbedder
from quorum.plans.storage.sqlite import LocalDatabase, sqlite_storage
from quorum.seats import roster
from rig.plan_pairs import PAIRS, labelled, score
from rig.plans import judge

TOTALS = Counter(pair["label"] for pair in PAIRS)


def score_seat(seat, **how):
    """Score the seat on a scratch store, so that the user's boards are left alone."""
    settings = load_settings()
    for problem in roster.choose(settings, agents=[seat], host=None).unusable.values():
        raise problem
    plans = settings.plans.model_copy(update={"seat": seat})
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, XDG_STATE_HOME=folder):
        model = SeatModel(settings.model_copy(update={"plans": plans}), Path(folder, "project"))
        storage = sqlite_storage(LocalDatabase())
        board = Board("pairs", storage, judge=model, embedder=LocalEmbedder())
        return anyio.run(partial(score, board, **how))


def measure():
    for stances, what, most_missed in ((True, "with stances", 2), (False, "by text alone", 5)):
        with machine() as user, patch.dict(os.environ, user.env, clear=True):
            user.api_seat("judge", judge(labelled))
            waits = score_seat("judge", stances=stances, one_board=True)
        missed = TOTALS["clash"] - waits["clash"]
        yield Figure(f"Clashes of 24 missed among 60 plans, {what}", missed, None, most_missed, "")
        yield Figure(f"Compatible plans of 24 held, {what}", waits["compatible"], None, 1, "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seat", required=True, help="a seat of your models.toml")
    parser.add_argument("--one-board", action="store_true", help="hide each rival among all 60")
    parser.add_argument("--no-stances", action="store_true", help="declare the texts alone")
    given = parser.parse_args()
    try:
        waits = score_seat(
            given.seat.lower(), stances=not given.no_stances, one_board=given.one_board
        )
    except QuorumError as error:
        sys.exit(str(error))
    for label in ("clash", "compatible", "unrelated"):
        print(f"{label}: {waits[label]} of {TOTALS[label]} wait")
    print(f"left to the word rule: {waits['unjudged']} of {len(PAIRS)}")


if __name__ == "__main__":
    main()
