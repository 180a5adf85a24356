import json

import pytest

from quorum.material.snapshot import read_text
from quorum.seats.api.adapter import MAX_STEPS
from rig.user import answer

DONE = {"answer": answer()}


def result_of(seat, tool, **arguments):
    seat.ask([{"read": "app.py"}, {"tool": tool, "input": arguments}, DONE])
    return seat.bodies[-1]["messages"][-1]["content"]


def test_read_numbers_lines_and_takes_either_form_of_path_and_a_range(seat):
    whole = "1: def mean(values):\n2:     return sum(values) / len(values)"
    assert result_of(seat, "read", filePath="app.py") == whole
    assert result_of(seat, "read", filePath=f"{seat.snapshot}/app.py") == whole
    assert result_of(seat, "read", filePath="./app.py", offset="2", limit=1) == whole.split("\n")[1]


@pytest.mark.parametrize(
    "data", [b"a\x0c\r\nb\r\n", "a\nb\n".encode("utf-16"), b"a caf\xe9\nb", b"a long # \0 line\nb"]
)
def test_lines_are_numbered_as_git_does_in_any_encoding(seat, data):
    (seat.snapshot / "odd.py").write_bytes(data)
    assert result_of(seat, "read", filePath="odd.py").endswith("\n2: b")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16", "utf-32"])
def test_read_shows_the_very_text_that_citations_are_checked_against(seat, encoding):
    (seat.snapshot / "menu.py").write_bytes('price = "café, 5 €"\n'.encode(encoding))
    quote = result_of(seat, "read", filePath="menu.py").removeprefix("1: ")
    assert quote == 'price = "café, 5 €"'
    assert read_text(seat.snapshot, "menu.py") == f"{quote}\n"


def test_list_and_search_show_the_project(seat):
    (seat.snapshot / "docs").mkdir()
    (seat.snapshot / "docs/use.md").write_text("Call\nmean(x)\n")
    (seat.snapshot / "logo.png").write_bytes(b"\0" * 50 + b"mean(")

    assert result_of(seat, "list") == "app.py\ndocs/\nlogo.png"
    everywhere = result_of(seat, "search", pattern=r"(?i)\bMEAN\(")
    assert everywhere == "app.py:1: def mean(values):\ndocs/use.md:2: mean(x)"
    assert result_of(seat, "search", pattern="mean", path="docs") == "docs/use.md:2: mean(x)"


@pytest.mark.parametrize("tool", ["read", "list", "search"])
def test_no_tool_leaves_the_snapshot(seat, tool):
    outside = seat.snapshot.with_name("snapshot-beside")
    outside.mkdir()
    (outside / "CANARY-NAME").write_text("CANARY-TEXT")
    (outside / "key").write_text("CANARY-TEXT")
    (seat.snapshot / "folder").symlink_to(outside)
    (seat.snapshot / "file").symlink_to(outside / "key")
    leaf = "/key" if tool == "read" else ""
    ways = (outside, "../snapshot-beside", f"{seat.snapshot}/../snapshot-beside", "folder", "a\0")

    for path in (*(f"{way}{leaf}" for way in ways), "file"):
        assert result_of(seat, tool, path=path, pattern="CAN").startswith("Error:")
    assert result_of(seat, "search", pattern="CAN") == "[no line matches]"
    assert "CANARY" not in seat.models.sent()


@pytest.mark.parametrize(
    ("pattern", "result"),
    [
        ("(a+)+$", "[no line matches]"),
        ("(a|aa)*b$", "[no line matches]"),
        ("((a{90}){90}){90}", "Error:"),
        ("(unclosed", "Error:"),
        ("a{3}!", "long.txt:1:"),
    ],
)
def test_a_pattern_that_would_backtrack_for_ever_gets_a_result(seat, pattern, result):
    (seat.snapshot / "long.txt").write_text("a" * 900 + "!\n")
    assert result_of(seat, "search", pattern=pattern).startswith(result)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("bash", {"command": "ls"}), ("read", {"filePath": 3}), ("read", {}), ("search", {})],
)
def test_a_mistaken_call_is_told_to_the_model(seat, tool, arguments):
    assert result_of(seat, tool, **arguments).startswith("Error:")


def test_a_long_file_comes_in_pieces_that_say_where_to_go_on(seat):
    (seat.snapshot / "big.py").write_text("value = compute(argument)\n" * 50_000)
    *lines, note = result_of(seat, "read", filePath="big.py").split("\n")
    assert sum(map(len, lines)) < 48_000
    assert note == f"[50000 lines in all; go on with offset {len(lines) + 1}]"


def reader(path):
    return lambda request: DONE if request.body.get("tool_choice") == "none" else {"read": path}


def test_the_conversation_stays_within_context_tokens(seat):
    (seat.snapshot / "big.py").write_text("значение = вычислить(довод)\n" * 5000)
    seat.settings["context_tokens"] = 8000

    seat.ask(reader("big.py"), prompt="diff line\n" * 1200)

    assert 2 < len(seat.bodies) < MAX_STEPS
    assert len(json.dumps(seat.bodies[-1], ensure_ascii=False).encode()) < 8000 * 3


def test_a_model_that_keeps_reading_is_asked_for_its_answer(seat):
    assert seat.ask(reader("app.py")).summary
    assert len(seat.bodies) == MAX_STEPS
    assert "final JSON answer" in seat.bodies[-1]["messages"][-1]["content"]


def test_a_model_that_never_stops_fails_at_the_step_cap(seat):
    assert seat.fails([{"read": "app.py"}]).code == "looping"
    assert len(seat.bodies) == MAX_STEPS
