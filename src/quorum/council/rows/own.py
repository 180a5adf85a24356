"""Raises the product's own rows, about what no seat can see. Each review raises them afresh.

A row's anchor is the identity of one value or content, and a person's dismissal covers just that.
"""

from functools import partial

from quorum.core.masking import MASK
from quorum.core.text import key_of
from quorum.council.rows.matrix import PRODUCT, Code, Matrix, Member, Row
from quorum.material.model import AddedSecret, Material, UnreadProgram

_SECRETS = {
    "token": "an access token",
    "key": "a private key",
    "guess": "what looks like a secret",
}
_REPLACE = "If the value is real, take it out of the change and of git's history, and replace it."
_CHECK = "Check where the file comes from and dismiss this row, or build the file from its source."
_own_member = partial(Member, seat=PRODUCT, citation="verified")


def own_rows(material: Material, matrix: Matrix) -> list[Row]:
    """Return the rows that the run does not have yet."""
    members = [*map(_secret, material.added_secrets), *map(_program, material.programs)]
    raised = {_identity(row.lead) for row in matrix.rows if row.is_ours}
    return [Row(id="", members=[each]) for each in members if _identity(each) not in raised]


def _identity(member: Member) -> tuple[str | None, str | None]:
    return member.path, member.code.anchor if member.code else None


def _secret(secret: AddedSecret) -> Member:
    adder = f"Commit {secret.commit[:10]}" if secret.commit else "The change"
    if secret.kind == "file":
        title = f"{adder} adds {secret.path}, a file that holds secrets"
        detail = "The file was withheld from the seats, so nobody has reviewed it."
    else:
        title = f"{adder} adds {_SECRETS[secret.kind]} to {secret.path or 'its message'}"
        detail = f"Seats get {MASK} in place of the value."
    if secret.others:
        detail += f" This row also stands for {secret.others:,} more in the file."
    if secret.history_only:
        detail = "The reviewed files do not show it, but publishing the commit would publish it."
    # A stored run may know only the file.
    anchor = secret.identity or key_of(PRODUCT, secret.path)[:32]
    return _own_member(
        title=title,
        detail=detail,
        fix=_REPLACE,
        severity="medium" if secret.kind == "guess" else "high",
        path=secret.path or None,
        line=secret.line,
        code=Code(text=MASK, line=secret.line or 1, anchor=anchor),
    )


def _program(program: UnreadProgram) -> Member:
    return _own_member(
        title=f"The change brings {program.path}, which can run and which no seat can read",
        detail=f"Nobody has reviewed this {program.kind}.",
        fix=_CHECK,
        severity="high",
        path=program.path,
        code=Code(text=f"[{program.kind}]", line=1, anchor=key_of(PRODUCT, program.digest)[:32]),
    )
