from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from quorum.core.errors import UsageError
from quorum.core.settings import Settings
from quorum.plans.models import embedding
from quorum.plans.service import memory

MODEL = embedding.folder()
HAS_MODEL = embedding.is_downloaded() and all(map(find_spec, embedding.PACKAGES))
needs_model = pytest.mark.skipif(
    not HAS_MODEL, reason="install the `semantic` extra, and run `quorum memory --download-model`"
)
NOTES = [
    "Sessions are kept in Redis, and expire after a day",
    "The payment webhook retries three times",
    "Thumbnails are resized by resizeImage in a worker",
    "会话保存在数据库里",
]


@pytest.fixture
def notes(board):
    for note in NOTES:
        board.call_as("a", memory.write, "discovery", note)
    return lambda question: [e.content for e in board.call(memory.recall, question, 8).entries]


@pytest.fixture
def model(board):
    embedding.folder().parent.mkdir(parents=True)
    embedding.folder().symlink_to(MODEL)


def test_a_question_finds_what_bears_on_it_and_nothing_else(notes):
    assert notes("Where do we keep a session?") == NOTES[:1]
    assert notes("retrying webhooks") == NOTES[1:2]
    assert notes("resize_image") == NOTES[2:3]
    assert notes("会话") == NOTES[3:]
    assert notes("webhook payment retries after a day")[0] == NOTES[1]
    assert notes("What is the colour of the logo?") == []
    assert notes("Which day does the marketing team publish its newsletter?") == []


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text() | st.text('"*^:()+-{}, \0NEARODT'))
@example('" OR body:* NEAR(a b) AND NOT "')
@example("\ud800 _ ² " + "word " * 50_000)
def test_any_text_is_a_valid_question(notes, question):
    assert set(notes(question)) <= set(NOTES)
    assert NOTES[1] in notes(f"payment webhook retries {question}")


def test_only_the_exact_text_is_a_duplicate_and_a_superseded_one_is_gone(board, notes):
    def write(content, **options):
        written = board.call_as("b", memory.write, "decision", content, **options)
        return written.entry.id, written.deduplicated

    assert write(NOTES[0]) == ("M1", True)
    assert write("Sessions are not kept in Redis", supersedes="M1") == ("M5", False)
    assert write("Sessions are not kept in Redis", supersedes="M1") == ("M5", True)
    assert notes("sessions") == ["Sessions are not kept in Redis"]
    with pytest.raises(UsageError, match="by M5"):
        write("Sessions are in files", supersedes="M1")
    assert write(NOTES[0], supersedes="M5") == ("M6", False)
    assert notes("sessions") == NOTES[:1]


def test_a_plan_gets_related_memory_and_handoffs_marked_as_untrusted(board, notes):
    first = board.declare("a", "tokens")
    assert [found["content"] for found in first.context] == NOTES[:1]
    assert "untrusted" in first.notes[0]
    board.hand_off(first)
    board.withdraw(first)

    assert {found["type"] for found in board.declare("b").context} == {"discovery", "handoff"}
    assert board.declare("c", None, ["theme"], "Add a dark theme for the day").verdict == "proceed"


@needs_model
def test_vectors_find_other_words_and_decide_nothing(board, notes, request):
    question = "How do we shrink pictures?"
    assert notes(question) == []
    assert "--download-model" in embedding.LocalEmbedder().trouble()

    request.getfixturevalue("model")

    assert (notes(question), embedding.LocalEmbedder().trouble()) == (NOTES[2:3], None)
    assert notes("What is the capital of France?") == []
    board.call_as("b", memory.write, "decision", "Photos are scaled down", supersedes="M3")
    assert notes(question) == ["Photos are scaled down"]
    board.declare("a", "Redis to Postgres")
    assert board.declare("b", "Postgres to Redis").verdict == "wait"


@needs_model
def test_local_only_forbids_the_download_and_a_damaged_model_is_passed_over(notes):
    with pytest.raises(UsageError, match="forbids downloads"):
        embedding.download(Settings(local_only=True))
    assert not embedding.folder().exists()

    (embedding.folder() / "onnx").mkdir(parents=True)
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        (embedding.folder() / name).write_text("cut off")

    assert notes("webhooks") == NOTES[1:2]
    assert "cannot be loaded" in embedding.LocalEmbedder().trouble()


def test_an_empty_supersedes_names_no_entry(board):
    written = board.call_as("a", memory.write, "decision", "Use UTC", supersedes="")

    assert (written.entry.id, written.deduplicated) == ("M1", False)


def test_a_second_handoff_supersedes_the_first(board):
    told = board.declare("a", "tokens")

    for changed in ("One key", "Two keys", "Two keys"):
        board.hand_off(told, changed=changed)

    (entry,) = board.call(memory.newest, 9)
    assert (entry.id, "Two keys" in entry.content) == ("M2", True)
