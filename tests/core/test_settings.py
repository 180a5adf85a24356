import pytest

from quorum.core.errors import UsageError
from quorum.core.settings import Settings, load_settings, parse_settings
from quorum.git.client import Git
from quorum.git.project import find_project
from rig.seats import become

CLEAN = """\
# Café
allowed_roots = ["~/Code"]

[seats.local]
adapter = "api"
model = "Qwen3"
effort = "high"
base_url = "http://localhost:11434/v1"
context_tokens = 32000
"""


@pytest.fixture
def path(user, monkeypatch):
    become(user, monkeypatch)
    user.settings_path.parent.mkdir(parents=True)
    return user.settings_path


def test_no_file_means_the_defaults_and_an_unreadable_one_does_not(path):
    assert load_settings() == Settings()
    path.mkdir()
    with pytest.raises(UsageError, match="cannot be read"):
        load_settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_file_reads_the_same_however_an_editor_saved_it(path, user, encoding, line_end):
    path.write_bytes(CLEAN.replace("\n", line_end).encode(encoding))
    settings = load_settings()
    assert settings == parse_settings(CLEAN)
    assert settings.allowed_roots == (user.home / "Code",)


def test_names_and_choices_ignore_case_but_a_model_keeps_it():
    typed = CLEAN.replace("seats.local", "seats.Local").replace('"high"', '" High"')
    seat = parse_settings(typed.replace('"api"', '"API"')).seats["local"]
    assert (seat.adapter, seat.effort, seat.model) == ("api", "high", "Qwen3")


def test_an_empty_effort_is_no_choice():
    assert parse_settings('[seats.codex]\neffort = ""').seats["codex"].effort is None


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("local_onyl = true", "`local_only`"),
        ("[seats.codex]\nlocal_only = true", "above the first"),
        ("[seats.codex]\nmodel = “x”", "straight quotes"),
        ('[seats.codex]\neffort = "hihg"', "`high`"),
        ('[seats.mine]\ncommand = "run --json"', "must be a list"),
        ('[seats.mine]\nbase_url = "localhost:11434"', "http://"),
        ('[seats.mine]\nbase_url = "http://localhost:port/v1"', "port"),
        ("[seats.mine]\ncontext_tokens = 32", "2048"),
        ('allowed_roots = ["Code"]', "absolute"),
        ("[seats.codex]\n[seats.Codex]", "two entries"),
        ('[[seats]]\nname = "codex"', "[seats.NAME]"),
        ('[seats]\ncodex = "gpt"', "[seats.NAME]"),
        ('[seats.codex]\nstance = "sceptic"', "`skeptic`"),
        ('[seats.codex]\ndisabled = "ture"', "`true`"),
        ('[seats.mine]\nheaders = ["X-Team: a"]', "[seats.mine.headers]"),
        ('[seats.mine]\nheaders = { X-Team = "a\\nb" }', "one line"),
        ("max_cost = 2", "below [defaults]"),
        ("[default]", "`defaults`"),
        ("[defaults]\nlocal_only = true", "above the first"),
        ('[projects."/app"]\nlocal_only = true', "above the first"),
        ("[profiles]\nrounds = 1", "[profiles.NAME]"),
        ("[profiles.quick]\n[profiles.Quick]", "two entries"),
        ("[projects.app]", '`projects."app"` has a bad value: it must be an absolute'),
        ('[projects."/app"]\n[projects."/app/"]', "two entries"),
        ("[serve]", '[projects."~/Code/app".serve]'),
        ('[projects."/app".serve]\nchek = "make"', "`check`"),
        ('[projects."/app".serve]\nworktree_base = "x"', "`worktree_base`, it must be an abs"),
        ('[projects."/app".serve]\npoll = inf', "serve.poll` has a bad value"),
        ('[projects."/app".environment]\nfolders = ["../x"]', "inside the project"),
        ('[projects."/app".environment]\nenv = ["CI"]', '[projects."/app".environment.env]'),
    ],
)
def test_a_mistake_is_refused_with_the_way_to_mend_it(text, said):
    with pytest.raises(UsageError) as caught:
        parse_settings(text)
    assert "models.toml" in caught.value.cause
    assert said in str(caught.value)


@pytest.mark.parametrize(
    "line",
    [
        'api_key_env = "sk-SECRET"',
        'base_url = "http://me:SECRET/v1"',
        'headers = { "Bearer SECRET" = "" }',
    ],
)
def test_a_secret_in_the_wrong_place_is_not_repeated(line):
    with pytest.raises(UsageError) as caught:
        parse_settings(f"[seats.mine]\n{line}")
    assert "SECRET" not in str(caught.value)


def test_a_projects_table_holds_for_all_its_worktrees_and_no_other_project(tmp_path):
    main, linked, other = (tmp_path / name for name in ("main", "linked", "other"))
    for folder in (main, other):
        Git(tmp_path).run("init", str(folder))
    identity = ("-c", "user.name=Me", "-c", "user.email=me@example.com")
    Git(main).run(*identity, "commit", "--allow-empty", "-m", "Start")
    Git(main).run("worktree", "add", str(linked))

    for named in (main, linked):
        settings = parse_settings(f'[projects."{named}"]\nrounds = 1\nserve.cap = 2')
        found = [settings.for_project(find_project(each)) for each in (main, linked, other)]
        assert [table.options for table in found] == [{"rounds": 1}, {"rounds": 1}, {}]
        assert [table.serve.cap for table in found] == [2, 2, 4]


def test_a_folder_outside_git_has_its_parents_table_and_one_inside_git_has_none(tmp_path):
    (inner := tmp_path / "inner").mkdir()
    outer = parse_settings(f'[projects."{tmp_path}"]\nmax_cost = 1')
    assert outer.for_project(find_project(inner)).options == {"max_cost": 1}

    Git(tmp_path).run("init")
    with pytest.raises(UsageError, match="inside the repository"):
        parse_settings(f'[projects."{inner}"]').for_project(find_project(inner))
