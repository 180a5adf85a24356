from importlib.util import find_spec

import pytest

from quorum.plans.models import embedding
from rig.model_server import ModelServer
from rig.plans import SERVER_SIDE, THEME, TOKENS, judge, prompt_of
from rig.team import STRICTEST, TeamServer

MODEL = embedding.folder()
HAS_MODEL = embedding.is_downloaded() and all(map(find_spec, embedding.PACKAGES))
QUOTA = 3


def script(request):
    prompt = prompt_of(request)
    if "outage" in prompt:
        return {"status": 401, "message": "The account of operator@example.com is closed"}
    if prompt.count("Reduce the plan below"):
        axes = dict.fromkeys(("error_handling", "auth_check", "data_access", "api_shape"))
        return {"answer": axes | TOKENS["stance"]}
    return judge(lambda ours, theirs: "clash" if "UTC" in ours + theirs else "unrelated")(request)


@pytest.fixture(scope="module")
def models():
    with ModelServer({"team": script}) as models:
        yield models


@pytest.fixture(scope="module")
def server(tmp_path_factory, models):
    seat = {"seat_model": "m", "seat_base_url": f"{models.url('team')}/v1", "seat_api_key": "dummy"}
    settings = seat | {"seat_calls_per_day": QUOTA, "vector_search": HAS_MODEL}
    server = TeamServer(tmp_path_factory.mktemp("models"), STRICTEST, **settings)
    (link := server.operator.home / ".cache/code-quorum/models" / embedding.MODEL).parent.mkdir(
        parents=True
    )
    link.symlink_to(MODEL)
    with server:
        yield server


def test_the_operators_seat_extracts_a_stance(server, org, models):
    ann = server.person("ann", org)

    told = ann.call("declare_intent", agent_name="a", plan_text=TOKENS["plan_text"])

    assert told["stance"]["auth_check"] == "signed tokens"
    assert models.requests[-1].headers["authorization"] == "Bearer dummy"


def test_the_operators_seat_finds_a_clash_that_words_cannot(server, org):
    ann, bob = server.person("ann", org), server.person("bob", org)
    ann.call("declare_intent", agent_name="a", plan_text="Store UTC", stance={"concepts": ["time"]})

    plan = {"plan_text": "Keep local hours", "stance": {"concepts": ["calendar"]}}
    told = bob.call("declare_intent", agent_name="b", **plan)

    assert (told["verdict"], told["clashes"][0]["axis"]) == ("wait", "design")


def test_past_its_quota_an_organisation_has_the_word_rule_and_others_have_the_seat(
    server, org, models
):
    ann, other = server.person("ann", org), server.person("eve", server.organisation())
    before = len(models.requests)
    for number in range(QUOTA):
        ann.call("declare_intent", agent_name="a", plan_text=f"Sign tokens, step {number}")

    told = ann.call("declare_intent", agent_name="b", **SERVER_SIDE)

    assert len(models.requests) - before == QUOTA
    assert told["verdict"] == "wait"
    assert f"has used its {QUOTA} calls a day" in " ".join(told["notes"])
    extracted = other.call("declare_intent", agent_name="a", plan_text=THEME["plan_text"])
    assert extracted["stance"]["auth_check"] == "signed tokens"
    assert "Sign tokens" not in models.requests[-1].text


def test_what_a_failing_seat_says_goes_only_to_the_operators_log(server, org):
    told = server.person("ann", org).call("declare_intent", agent_name="a", plan_text="An outage")

    assert "The server's seat gave no answer" in " ".join(told["notes"])
    assert "operator@example.com" not in str(told)
    assert "The seat failed" in server.processes[0].printed


@pytest.mark.skipif(not HAS_MODEL, reason="the model of the `semantic` extra is not downloaded")
def test_vector_search_finds_other_words_for_a_thing_on_its_own_board_only(server, org):
    ann, other = server.person("ann", org), server.person("eve", server.organisation())
    notes = ["Thumbnails of photos are resized in a worker", "The payment webhook retries"]
    for note in notes:
        ann.call("write_memory", agent_name="a", type="discovery", content=note)

    def found(person):
        entries = person.call("query_memory", question="shrinking pictures")["entries"]
        return [entry["content"] for entry in entries]

    assert (found(ann), found(other)) == (notes[:1], [])
