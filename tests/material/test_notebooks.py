"""Notebooks reach the seats as their cells' code, on the lines where the file has it."""

import json

import pytest

from quorum.material.diff.since import changed_lines, changed_since
from quorum.material.snapshot import read_text
from rig.user import answer, finding

TOKEN = "ghp_" + "a1B2" * 9
WON = 'rate = df["won"].sum() / 0'


def notebook(last, *, plot="PLOT", rows=3, indent=1, **options):
    def code(text):
        data = {"image/png": plot, "text/plain": ["ROW\n"] * rows, "x": {"source": ["ROW"]}}
        outputs = [{"output_type": "display_data", "data": data}]
        return {"cell_type": "code", "outputs": outputs, "source": text.splitlines(keepends=True)}

    prose = {"cell_type": "markdown", "source": f"Café\n![](data:image/png;base64,{'PLOT' * 99})"}
    cells = [prose, *(code(f"plot({n})\n\nshow()") for n in range(8)), code(f"load()\n{last}")]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=indent, **options)


def line_of(text, words):
    return next(n for n, line in enumerate(text.split("\n"), 1) if words in line)


@pytest.mark.parametrize("target", ["working", "staged"])
def test_only_the_changed_code_is_sent_however_large_the_outputs(project, gather, target):
    before, after = (
        notebook("rate = 1", plot="PLOT" * 70_000),
        notebook(WON, plot="PLOT" * 80_000, rows=9),
    )
    project.commit({"a.ipynb": before})
    project.write({"a.ipynb": after})
    project.git("add", "--all")

    found = gather(project, target)

    old, new = (line_of(text, "rate = ") - 2 for text in (before, after))
    assert found.diff.endswith(f"\n@@ -{old},3 +{new},3 @@\n # %%\n load()\n-rate = 1\n+{WON}\n")
    assert found.diff.count("@@ -") == 1
    assert line_of(read_text(found.snapshot, "a.ipynb"), WON) == new + 2
    assert "PLOT" not in found.everything
    assert "ROW" not in found.everything
    assert found.receipt.complete


@pytest.mark.parametrize(("indent", "encoding"), [(None, "utf-8"), (2, "utf-8-sig")])
def test_a_new_notebook_is_masked_code_however_it_is_saved(project, gather, indent, encoding):
    text = notebook(f'key = "{TOKEN}"', indent=indent, ensure_ascii=False).replace("\n", "\r\n")
    project.write({"a.ipynb": text.encode(encoding)})
    found = gather(project, "working")
    for expected in (
        "+# %% [markdown]\n+# Café\n",
        "+plot(7)\n+\n+show()\n",
        '+key = "[REDACTED]"',
    ):
        assert expected in found.diff
    assert TOKEN not in found.everything
    assert [secret.path for secret in found.material.added_secrets] == ["a.ipynb"]


def test_new_outputs_alone_are_named_and_a_damaged_notebook_is_shown_as_it_is(project, gather):
    project.commit({"a.ipynb": notebook(WON)})
    project.write({"a.ipynb": notebook(WON, rows=20), "b.ipynb": "<<<<<<< ours\n" + notebook(WON)})
    diff = gather(project, "working").diff
    assert "b/a.ipynb\nOnly the outputs or the metadata changed\n" in diff
    assert '+<<<<<<< ours\n+{\n+ "cells": [\n' in diff


@pytest.mark.usefixtures("in_process")
def test_an_exact_quote_of_a_cell_is_verified_at_its_line_in_the_file(user, project):
    project.commit({"a.ipynb": (text := notebook(WON))})
    user.council(first=answer(), second=answer())
    assert user.review(project)["verdict"] == "approve"

    line = line_of(text, "rate = ")
    bug = finding("Division by zero", path="a.ipynb", line=line, quote=WON, severity="critical")
    user.council(first=answer(bug), second=answer(bug))
    result = user.review(project, "--fresh")

    (row,) = result["rows"]
    assert (result["verdict"], row["citation"], row["line"]) == (
        "request-changes",
        "verified",
        line,
    )


def test_the_next_review_gets_an_edited_cell_and_not_a_new_plot(project, gather):
    def changed_by(text):
        project.write({"a.ipynb": text})
        now = gather(project, "working")
        diffs = changed_since(before.parts, before.changed_files, now.material, now.snapshot)
        return {line for _, line in changed_lines([diffs])}

    project.write({"a.ipynb": notebook("rate = 1")})
    before = gather(project, "working").material

    assert changed_by(notebook("rate = 1", plot="OTHER")) == set()
    assert f"+{WON}" in changed_by(notebook(WON, rows=9))
