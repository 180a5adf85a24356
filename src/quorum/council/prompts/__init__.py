"""Renders the packaged prompts. A missing variable is an error, never a blank."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from quorum.core.text import counted, fenced, one_line
from quorum.council.records import RunSpec
from quorum.material.model import Material

_FOLDER = Path(__file__).parent
_MOST_LISTED = 100
_MOST_NAMED = 10


def render(template: str, spec: RunSpec, stance: str, **values: object) -> str:
    prompt = _environment().get_template(f"{template}.md.j2")
    return prompt.render(
        options=spec.options,
        material=spec.material,
        workflow=spec.workflow,
        since=spec.since,
        author_claims=_author_claims(spec.material),
        conventions=_conventions(spec),
        has_notebook=any(path.endswith(".ipynb") for path in spec.material.receipt.files),
        omitted=[f"{each.path} ({each.reason})" for each in spec.material.receipt.omitted],
        guidance=spec.guidance,
        stance=_stances()[spec.options.workflow][stance],
        has_emphasis=stance != "neutral",
        **values,
    )


def _author_claims(material: Material) -> list[str]:
    context, pull = material.context, material.pull_request
    claims = [f"Branch: {one_line(context.branch)}"] if context.branch else []
    if pull:
        claims.append(f"Pull request: {pull.title}\n\n{pull.body}".strip())
        claims += (f"Closes issue {issue}" for issue in pull.issues)
    return claims + [f"Commit: {message}" for message in context.commits]


def _conventions(spec: RunSpec) -> list[str]:
    """List the convention files that the prompt does not quote, and the change has not edited."""
    receipt = spec.material.receipt
    edited = set() if spec.material.whole_project else set(receipt.files)
    unquoted = (path for path in spec.material.context.conventions if path not in receipt.rules)
    return [path for path in unquoted if path not in edited] if spec.options.rules else []


def _by_folder(paths: Sequence[str]) -> list[str]:
    """Name a few files, and of many only the folders, which a seat can list for itself."""
    if len(paths) <= _MOST_NAMED:
        return list(paths)
    folders = Counter(path.rpartition("/")[0] or "." for path in paths)
    return [f"{folder}/: {counted(count, 'file')}" for folder, count in folders.items()]


def _listed(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _MOST_LISTED:,} more"] if len(lines) > _MOST_LISTED else []
    return "\n".join([*(one_line(line, 200) for line in lines[:_MOST_LISTED]), *more])


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"fenced": fenced, "one_line": one_line, "listed": _listed}
    environment.filters["by_folder"] = _by_folder
    return environment


@cache
def _stances() -> dict[str, dict[str, str]]:
    return tomllib.loads((_FOLDER / "stances.toml").read_text(encoding="utf-8"))
