import codecs
from concurrent.futures import ThreadPoolExecutor

import pytest

from quorum.core.errors import UsageError
from quorum.core.projects.allowed_roots import ROOTS_VARIABLE, allowed_roots
from quorum.core.settings import Settings, load_settings
from quorum.setup.roots import allow
from quorum.setup.seat_settings import change_seat
from quorum.setup.settings_writer import edit, with_seat
from rig.seats import become

MINE = """\
# My council, café

# The careful one
[seats.Codex]  # OpenAI
model = "old"  # cheap

# The quick one
[seats.claude]
"""
EDITED = MINE.replace('"old"  # cheap\n', '"new"  # cheap\neffort = "high"\n')


@pytest.fixture
def path(user, monkeypatch):
    become(user, monkeypatch)
    user.settings_path.parent.mkdir(parents=True)
    return user.settings_path


@pytest.fixture
def work(user):
    (user.home / "work").mkdir()
    return user.home / "work"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (b"", "cp1252"),
    ],
)
def test_only_the_changed_keys_differ_afterwards(path, mark, encoding, line_end):
    path.write_bytes(mark + MINE.replace("\n", line_end).encode(encoding))
    change_seat("CODEX", {"model": "new", "effort": "high"})
    assert path.read_bytes() == mark + EDITED.replace("\n", line_end).encode(encoding)


def test_a_removed_key_leaves_its_comment(path):
    path.write_text(MINE)
    change_seat("codex", {"model": None})
    assert path.read_text() == MINE.replace('model = "old"  ', "")


@pytest.mark.parametrize(
    "text",
    [
        'seats.codex.model = "a"\nlocal_only = false',
        'seats = {codex = {model = "a"}}',
        '[seats]\ncodex = {model = "a"}',
        '[seats]\ncodex.model = "a"\nclaude.model = "b"\ncodex.disabled = true',
        '[seats.codex]\nmodel = "a"  # no line end',
    ],
)
def test_every_way_to_write_a_table_can_be_edited(path, work, text):
    path.write_text(text)
    change_seat("codex", {"effort": "high", "model": None})
    change_seat("opencode", {"disabled": True})
    allow(str(work))
    settings = load_settings()
    assert (settings.seats["codex"].model, settings.seats["codex"].effort) == (None, "high")
    assert settings.seats["opencode"].disabled
    assert work in settings.allowed_roots


def test_a_link_and_a_mode_stay_and_a_read_only_file_is_refused(path, work):
    kept = work / "dotfile.toml"
    kept.write_text(MINE)
    kept.chmod(0o640)
    path.symlink_to(kept)
    change_seat("codex", {"model": "new", "effort": "high"})
    assert (path.is_symlink(), kept.stat().st_mode & 0o777) == (True, 0o640)
    kept.chmod(0o440)
    with pytest.raises(UsageError, match="read-only"):
        change_seat("codex", {"model": "newer"})
    assert (kept.read_text(), list(work.iterdir())) == (EDITED, [kept])


@pytest.mark.parametrize("text", ["[seats", "seats = 3", "[seats]\ncodex = 3", "local_onyl = true"])
def test_a_broken_file_is_explained_and_left(path, work, text):
    path.write_text(text)
    for write in (lambda: change_seat("codex", {"model": "new"}), lambda: allow(str(work))):
        with pytest.raises(UsageError, match=r"models\.toml: "):
            write()
    assert path.read_text() == text


def test_a_bad_value_can_be_fixed_and_cannot_be_written(path):
    path.write_text('[seats.codex]\neffort = "hihg"\n')
    change_seat("codex", {"effort": "high"})
    with pytest.raises(UsageError, match="`low`"):
        change_seat("codex", {"effort": "lw"})
    assert path.read_text() == '[seats.codex]\neffort = "high"\n'


def test_writers_at_the_same_time_all_arrive(path, work):
    folders = [work / str(number) for number in range(12)]
    for folder in folders:
        folder.mkdir()
    with ThreadPoolExecutor(len(folders)) as pool:
        list(pool.map(allow, map(str, folders)))
    assert set(folders) < set(load_settings().allowed_roots)


def test_what_a_text_editor_saves_meanwhile_is_kept(path):
    def change(text):
        if not text:
            path.write_text(MINE)
        return with_seat(text, "codex", {"model": "new", "effort": "high"})

    edit(change)
    assert path.read_text() == EDITED


def test_allow_keeps_the_default_roots_and_says_what_it_costs(user, path, work):
    path.write_text(MINE)
    (user.home / "link").symlink_to(work)
    done = user.quorum("allow", "link")
    assert (done.returncode, "no longer allowed by itself" in done.stderr) == (0, True)
    line = 'allowed_roots = ["~/Code", "~/src", "~/work"]\n\n'
    assert path.read_text() == MINE.replace("# The careful", f"{line}# The careful")
    assert allowed_roots(load_settings()) == [*allowed_roots(Settings()), work]


def test_allow_adds_to_a_list_once(path, work):
    path.write_text('allowed_roots = [\n    "/srv",  # shared\n]\n')
    assert not allow("~/work").warnings
    (work / "inner").mkdir()
    assert "already" in allow("~/work/inner").messages[0]
    assert path.read_text() == 'allowed_roots = [\n    "/srv",  # shared\n    "~/work",\n]\n'


@pytest.mark.parametrize("typed", ["~/missing", "~/file", "", "~/work/line\nbreak"])
def test_allow_refuses_what_is_no_folder_or_cannot_be_stored(user, path, work, typed):
    (user.home / "file").touch()
    (work / "line\nbreak").mkdir()
    with pytest.raises(UsageError):
        allow(typed)
    assert not path.exists()


@pytest.mark.parametrize("typed", ["~", "/"])
def test_allow_warns_of_a_root_that_holds_everything_and_of_an_override(path, monkeypatch, typed):
    monkeypatch.setenv(ROOTS_VARIABLE, "/srv")
    warnings = " ".join(allow(typed).warnings)
    assert "all your files" in warnings
    assert f"{ROOTS_VARIABLE} overrides" in warnings
