import pytest

from quorum.core.errors import UsageError
from quorum.material.diff.split import PART_BYTES


def source(name, size):
    return "".join(f"{name}_{n:06} = {'7' * 80}\n" for n in range(size // 100))


def test_a_large_diff_arrives_whole_in_parts(project, gather):
    project.write({f"m{n:02}.py": source(f"value{n}", 15_000) for n in range(30)})
    found = gather(project)
    assert (len(found.files), found.receipt.parts, found.receipt.complete) == (31, 3, True)
    assert all(sum(len(d.text) for d in part) <= PART_BYTES for part in found.material.parts)


def test_parts_are_filled_before_anything_is_left_out(project, gather):
    project.write({f"m{n}.py": source(f"value{n}", 120_000) for n in range(3)})
    assert gather(project, max_parts=2).receipt.complete

    found = gather(project, max_parts=1)

    assert (len(found.files), found.receipt.parts, found.receipt.complete) == (2, 1, False)
    assert all("--max-parts" in omission.detail for omission in found.receipt.omitted)


@pytest.mark.parametrize("folder", ["build", "a-odd-output"])
def test_untracked_build_files_do_not_crowd_out_the_work(project, gather, folder):
    project.write({f"{folder}/chunk{n}.js": f"var a{n} = {'1' * 800};\n" for n in range(400)})
    project.write({"new/feature.py": source("feature", 5000)})

    found = gather(project, max_parts=1)

    assert {"app.py", "new/feature.py"} <= set(found.files)
    assert len(found.files) + len(found.omitted) == 402
    assert set(found.omitted.values()) == {"max-parts"}


def test_a_source_file_over_the_limit_is_named_until_the_limit_is_raised(
    project, gather, monkeypatch
):
    text = source("value", 2_300_000)
    project.commit({"big.py": text})
    assert gather(project, "working").material.empty
    project.write({"big.py": text.replace("value_000007", "other_000007")})

    (omission,) = gather(project, "working").receipt.omitted
    assert omission.reason == "too-large"
    assert "CODE_QUORUM_MAX_FILE_MB" in omission.detail

    monkeypatch.setenv("CODE_QUORUM_MAX_FILE_MB", "3")
    assert "+other_000007" in gather(project, "working").diff


@pytest.mark.parametrize("variable", ["CODE_QUORUM_MAX_FILES", "CODE_QUORUM_MAX_SNAPSHOT_MB"])
def test_a_project_over_a_limit_is_refused_by_name(project, gather, monkeypatch, variable):
    project.write({"big/a.txt": "x" * 1_100_000, "small/b.py": "b = 1\n"})
    monkeypatch.setenv(variable, "1")
    with pytest.raises(UsageError, match=variable):
        gather(project)
    assert gather(project, paths=("small",)).files == ["small/b.py"]


def test_a_formatters_run_does_not_crowd_out_a_real_edit(project, gather):
    def code(line, count):
        return "".join(line.format(n) for n in range(count))

    sizes = {"a.js": 2000, "b.js": 2000, "edited.js": 2100}
    project.commit({name: code("    call({}, 'some words')\n", n) for name, n in sizes.items()})
    formatted = {name: code('  call({}, "some words");\n', n) for name, n in sizes.items()}
    project.write(formatted | {"edited.js": formatted["edited.js"] + "launch();\n"})

    found = gather(project, "working", max_parts=1)

    assert "+launch();" in found.diff
    assert not found.receipt.complete
