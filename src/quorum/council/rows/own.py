"""Raises the product's own row for each file to which the change adds a secret."""

from quorum.core.masking import MASK
from quorum.core.text import key_of
from quorum.council.rows.matrix import PRODUCT, Code, Matrix, Member, Row
from quorum.material.model import AddedSecret, Material

_FIX = "If the value is real, take it out of the change and of git's history, and replace it."


def secret_rows(material: Material, matrix: Matrix) -> list[Row]:
    """Return those that the run does not have yet. No seat can raise them: it sees only masks."""
    raised = {row.lead.path for row in matrix.rows if row.lead.seat == PRODUCT}
    added = material.added_secrets
    return [Row(id="", members=[_member(each)]) for each in added if each.path not in raised]


def _member(secret: AddedSecret) -> Member:
    if secret.line is None:
        title = f"The change commits {secret.path}, a file that holds secrets"
        detail = "The file was withheld from the seats, so nobody has reviewed it."
    else:
        title = f"The change adds what looks like a secret to {secret.path}"
        detail = f"The seats saw {MASK} in place of the value."
    # A dismissal holds for the file. A hash of the value would let a reader test guesses at it.
    code = Code(text=MASK, line=secret.line or 1, anchor=key_of(PRODUCT, secret.path)[:32])
    return Member(
        title=title,
        detail=detail,
        fix=_FIX,
        severity="medium",
        path=secret.path,
        line=secret.line,
        seat=PRODUCT,
        citation="verified",
        code=code,
    )
