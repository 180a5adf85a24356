import json
import math

import pytest

from quorum.core.errors import UsageError
from quorum.core.settings import parse_settings
from quorum.council import service
from quorum.council.records import Host
from rig.host import connect
from rig.seats import become
from rig.user import answer

SEATS = "".join(
    f'[seats.{name}]\nadapter = "api"\nmodel = "m"\nbase_url = "http://127.0.0.1:1/v1"\n'
    for name in ("first", "second")
)
LAYERS = """
[defaults]
focus = "defaults"
timeout = 1
min_seats = 1
rounds = 1
models = { first = "a", second = "a" }
[projects."~/Code/project"]
focus = "project"
timeout = 2
min_seats = 2
[profiles.deep]
focus = "profile"
timeout = 3
extended = true
models = ["second=b"]
"""


@pytest.fixture
def choose(user, project, monkeypatch):
    become(user, monkeypatch)

    def choose(text, **given):
        given = {"workflow": "review", "cwd": project.path} | given
        return service.choose_options(parse_settings(SEATS + text), **given)

    return choose


def test_a_flag_beats_the_profile_which_beats_the_project_which_beats_the_defaults(choose, user):
    options = choose(LAYERS, profile="Deep", focus="flag", timeout=None)

    assert (options.focus, options.timeout, options.min_seats) == ("flag", 3, 2)
    assert (options.last_round, options.models) == (4, {"first": "a", "second": "b"})
    assert choose(LAYERS, profile="deep", extended=False).last_round == 2
    assert (choose(LAYERS).focus, choose(LAYERS).last_round) == ("project", 1)
    assert choose(LAYERS, cwd=user.repo("other").path).focus == "defaults"


@pytest.mark.parametrize(
    ("given", "for_a_host", "for_a_person"),
    [
        ({}, 2, 2),
        ({"max_cost": 1}, 1, 1),
        ({"max_cost": 5}, 2, 5),
        ({"max_cost": math.inf}, 2, None),
        ({"profile": "dear"}, 2, 9),
        ({"profile": "cheap", "max_cost": 1.5}, 0.5, 1.5),
    ],
)
def test_a_host_can_only_lower_a_saved_cost_cap(choose, given, for_a_host, for_a_person):
    text = "[defaults]\nmax_cost = 2\n[profiles]\ndear.max_cost = 9\ncheap.max_cost = 0.5"

    assert choose(text, host=Host(), **given).max_cost == for_a_host
    assert choose(text, **given).max_cost == for_a_person


@pytest.mark.parametrize("given", [{"prove": True}, {"profile": "proofs"}])
def test_a_host_gets_proofs_only_where_the_user_has_turned_them_on(choose, given):
    text = "[profiles.proofs]\nprove = true\n"
    allowed = f'{text}[projects."~/Code/project"]\nprove = true'

    refused = choose(text, host=Host(), **given)

    assert not refused.prove
    assert "only the user" in service.notes_for_host(parse_settings(text), refused, given)[0]
    assert choose(text, **given).prove
    assert choose(allowed, host=Host(), **given).prove
    assert not choose(allowed, host=Host(), prove=False).prove
    assert parse_settings("prove = true").defaults == {"prove": True}


def test_saved_options_are_left_out_where_they_would_narrow_or_break_a_run(choose):
    text = '[defaults]\nonly = ["src"]\nexclude = ["*.md"]\nbase = "dev"\nrules = false\nrounds = 3'

    def facts(options):
        return options.only, options.exclude, options.base, options.rules, options.rounds

    assert facts(choose(text)) == (("src",), ("*.md",), "dev", False, 3)
    assert facts(choose(text, unattended=True)) == ((), (), None, True, 3)
    assert choose(text, subject="staged").base is None
    assert facts(choose(text, workflow="assess", subject="Why?"))[:3] == ((), (), None)


def test_saved_seats_and_roles_suit_every_host_and_roster(choose):
    text = '[defaults]\nagents = ["claude", "first"]\nroles = ["security:second"]'

    assert choose(text, host=Host(adapter="claude")).agents == ("first",)
    assert choose(text, agents=["first"]).roles == ()
    assert choose(text, agents=["second"], roles=["analyst:*"]).roles == (
        "security:second",
        "analyst:*",
    )


def test_saved_paths_start_at_the_root_and_typed_ones_where_they_are_typed(choose, project):
    project.write({"src/inner/a.py": ""})

    options = choose(
        '[defaults]\nscope_path = "SCOPE.md"', cwd=project.path / "src", only=["inner"]
    )

    assert (options.cwd, options.scope_path) == (project.path, "SCOPE.md")
    assert options.only == ("src/inner",)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[defaults]\nmax-cost = 1", "Use `max_cost`"),
        ('[defaults]\nscope = "S.md"', "Use `scope_path`"),
        ("[profiles.unused]\nruonds = 1", "`profiles.unused.ruonds`.*`rounds`"),
        ('[projects."/elsewhere".serv]', "`serve`"),
        ("[defaults]\nrounds = 9", r"\[defaults\].*rounds"),
        ('[defaults]\nagents = "first"', r'agents = \["one", "two"\]'),
        ('[defaults]\nroles = ["sceptic:first"]', "`skeptic`"),
        ('[defaults]\nsubject = "all"', "for each run"),
        ("[defaults]\nonly_persons_dismiss = false", "cannot be saved"),
    ],
)
def test_a_mistake_in_any_table_is_refused_with_its_place(choose, text, said):
    with pytest.raises(UsageError, match=f"models.toml.*{said}"):
        choose(text)


@pytest.mark.usefixtures("in_process")
def test_the_shell_uses_a_profile_and_a_seats_stance(user, project, models):
    user.council(first=answer(), second=answer())
    user.add_seat("first", **user.settings["seats"]["first"], stance="security")
    user.configure(profiles={"quick": {"agents": ["first"], "focus": "SAVED-FOCUS"}})

    result = user.review(project, "--profile", "quick")

    assert [(seat["name"], seat["stance"]) for seat in result["seats"]] == [("first", "security")]
    assert "SAVED-FOCUS" in models.sent()
    assert "`quick`" in user.quorum("q-review", "--profile", "quik", cwd=project.path).stderr


@pytest.mark.anyio
async def test_a_host_is_held_to_the_saved_cap_and_told_so(user, project, models):
    user.env["GATEWAY_KEY"] = "dummy"
    user.api_seat("first", [{"answer": answer()}], api_key_env="GATEWAY_KEY")
    user.configure(defaults={"max_cost": 0}, profiles={"dear": {"max_cost": 9}})
    asked = {"workflow": "review", "cwd": str(project.path), "profile": "dear", "max_cost": 9}

    async with connect(user) as host:
        note = json.loads(await host.call("q_start", **asked))
        assert "cost cap" in await host.report(note["run_id"])
        await host.call("q_start", resume=note["run_id"], max_cost=9)
        assert "cost cap" in await host.call("q_await", run_id=note["run_id"])

    assert "The cost cap is $0. Only the user can raise it." in note["notes"]
    assert not models.requests
    assert user.review(project, "--profile", "dear")["verdict"] == "approve"
