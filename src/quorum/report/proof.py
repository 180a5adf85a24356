"""Describes a row's proof for every format. It is plain text, which each format escapes."""

import shlex
from typing import NamedTuple

from quorum.council.proof_model import DEFECT_SEEN, Proof

_SCRIPT_LINES, _OUTPUT_LINES = 40, 10
_EXCERPT_CHARACTERS = 3_000


class Listing(NamedTuple):
    caption: str
    text: str


def label(proof: Proof) -> str:
    return f"proof: {proof.status}"


def meaning(proof: Proof) -> str:
    if proof.status == "regression":
        return "It sees the defect with the change, and not before."
    if proof.status == "not-shown":
        return f"It {'no longer sees' if proof.rerun else 'ran, and did not see'} the defect."
    if proof.status == "broken":
        return "It did not work, so it says nothing about the finding."
    if proof.base and proof.base.exit_code == DEFECT_SEEN:
        return "It sees the defect with the change, and also before."
    return "It sees the defect with the change, but cannot judge the code before."


def listings(proof: Proof) -> list[Listing]:
    """Return the script, and then what it printed each time that it ran."""
    runs = (("With the change", proof.head), ("Before the change", proof.base))
    return [
        Listing(f"{proof.path}, run as `{shlex.join(proof.command)}`", proof.content.strip("\n")),
        *(Listing(f"{when}, it {ran.ending}", ran.output.strip("\n")) for when, ran in runs if ran),
    ]


def excerpts(proof: Proof, run_id: str, row_id: str) -> list[Listing]:
    """Return the script's start and each output's end, and say where to find what is cut."""
    script, *outputs = whole = listings(proof)
    start = "\n".join(script.text.split("\n")[:_SCRIPT_LINES])[:_EXCERPT_CHARACTERS]
    shown = [Listing(script.caption, start)]
    for caption, text in outputs:
        end = "\n".join(text.split("\n")[-_OUTPUT_LINES:])[-_EXCERPT_CHARACTERS:]
        shown.append(Listing(caption, end))
    if shown != whole:
        shown.append(Listing(f"This is cut. See `quorum show {run_id} --row {row_id}`", ""))
    return shown
