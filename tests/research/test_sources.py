import time

import anyio
import httpx
import pytest
import respx
from httpx import Response

from quorum.core.errors import UsageError
from quorum.research import search
from quorum.research.digest import to_markdown
from quorum.research.sources import arxiv
from rig import web
from rig.seats import become

each_source = pytest.mark.parametrize("source", web.URLS)
TOKENS = {
    "openalex": "OPENALEX_API_KEY",
    "context7": "CONTEXT7_API_KEY",
    "github": "GH_TOKEN",
    "huggingface": "HF_TOKEN",
}


@pytest.fixture(autouse=True)
def routes(user, monkeypatch):
    become(user, monkeypatch)
    monkeypatch.setattr(arxiv, "PACE", arxiv.Pace(seconds=0))
    with respx.mock(assert_all_called=False) as router:
        web.route(router)
        yield router


def research(topic="cache eviction", *sources, **options):
    return anyio.run(lambda: search.research(topic, sources=sources, **options))


def failure_of(source):
    """Return that source's failure, in a digest that all the others still fill."""
    digest = research()
    (dead,) = (report for report in digest.sources if report.error)
    assert (dead.name, len(digest.results), digest.failed) == (source, 5, False)
    return dead.error


def asked(routes, source, parameter):
    return routes[source].calls[0].request.url.params[parameter]


@each_source
def test_a_normal_reply_gives_a_linked_result(source):
    digest = research("cache eviction", source)
    (result,) = digest.results
    assert (result.title, result.sources, digest.sources[0].count) == (
        web.TITLES[source],
        [source],
        1,
    )
    assert f"[{result.title}](https://" in to_markdown(digest)


@each_source
def test_an_empty_reply_is_no_failure(routes, source):
    routes[source].mock(return_value=web.reply(source))
    digest = research("cache eviction", source)
    assert (digest.results, digest.failed) == ([], False)


@pytest.mark.parametrize(
    ("source", "response", "remedy"),
    [
        *((source, Response(429), "later") for source in web.URLS),
        ("arxiv", Response(200, text="Rate exceeded."), "later"),
        ("openalex", Response(429, headers={"X-RateLimit-Reset": "10800"}), "3 h, or set OPENALEX"),
        ("context7", Response(429, headers={"Retry-After": "30"}), "30 s"),
        ("github", Response(403, json={"message": "secondary rate limit"}), "GH_TOKEN"),
        ("huggingface", Response(429, headers={"RateLimit": '"api";r=0;t=55'}), "55 s"),
    ],
)
def test_a_rate_limit_is_named_with_its_wait(routes, source, response, remedy):
    routes[source].mock(return_value=response)
    error = failure_of(source)
    assert error.code == "rate_limit"
    assert remedy in error.remedy


def test_githubs_403_is_a_rate_limit_only_when_it_says_so(routes):
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 10_700)}
    routes["github"].respond(403, headers=spent)
    assert "3 h" in failure_of("github").remedy
    routes["github"].respond(403, json={"message": "Forbidden"})
    assert failure_of("github").code == "auth"


def test_a_rate_limit_that_ends_at_once_is_waited_out(routes):
    found = web.reply("github", web.record("github"))
    routes["github"].side_effect = [Response(429, headers={"Retry-After": "0"}), found]
    assert research("cache", "github").results


@each_source
def test_a_malformed_reply_is_a_failure(routes, source):
    routes[source].respond(text="<html>Down</html>")
    assert failure_of(source).code == "malformed"
    for body in ('{"results": [{"id', "{}", "[3]", ""):
        routes[source].respond(text=body)
        assert research("cache", source).sources[0].error.code == "malformed", body


@each_source
def test_a_source_that_stalls_times_out(routes, monkeypatch, source):
    async def stall(request):
        await anyio.sleep_forever()

    monkeypatch.setattr(search, "SOURCE_SECONDS", 0.1)
    routes[source].mock(side_effect=stall)
    assert research("cache", source).sources[0].error.code == "timeout"


@each_source
def test_a_broken_connection_sinks_only_its_source(routes, source):
    routes[source].mock(side_effect=httpx.ReadTimeout)
    assert "timed out" in failure_of(source).cause


@pytest.mark.parametrize(
    ("source", "response"),
    [
        ("arxiv", web.reply("arxiv", {"id": "http://arxiv.org/api/errors#x", "summary": "BAD"})),
        ("europepmc", Response(200, json={"errCode": 404, "errMsg": "BAD"})),
        ("openalex", Response(200, json={"error": "Invalid", "message": "BAD"})),
        ("context7", Response(202, json={"error": "not_ready", "message": "BAD"})),
        ("github", Response(200, json={"message": "BAD"})),
        ("huggingface", Response(200, json={"error": ["BAD"]})),
    ],
)
def test_an_error_under_a_good_status_is_a_failure(routes, source, response):
    routes[source].mock(return_value=response)
    assert "BAD" in failure_of(source).cause


def test_xml_that_defines_entities_is_not_expanded(routes):
    routes["arxiv"].respond(text='<!DOCTYPE feed [<!ENTITY a "b">]><feed>&a;</feed>')
    assert failure_of("arxiv").code == "malformed"


@pytest.mark.parametrize(
    ("topic", "words"),
    [
        ("How do I tune SQLite's WAL?", "tune sqlite wal"),
        ('"rate limiting": repo:secret | !x*', "rate limiting repo secret x"),
        ("C++ AND Next.js, NOT (C#).", "c++ next.js c#"),
        ("大语言模型：代码审查？", "大语言模型 代码审查"),
        ("हिन्दी खोज", "हिन्दी खोज"),
        ("why ghp_" + "a1" * 18 + " expires", "expires"),
    ],
)
def test_a_topic_leaves_as_plain_words(routes, topic, words):
    assert len(research(topic).results) == 6
    assert asked(routes, "openalex", "search").replace(" OR ", " ") == words
    assert asked(routes, "github", "q").replace(" OR ", " ") == f"{words} is:public"
    assert asked(routes, "arxiv", "search_query").startswith(f"all:{words.split()[0]}")


def test_exploratory_and_long_topics_match_any_word_within_githubs_limits(routes):
    research("cache eviction")
    research("cache eviction", exploratory=True)
    research(" ".join(f"{n}{'long' * 20}" for n in range(60)))
    strict, broad, long = (call.request.url.params["query"] for call in routes["europepmc"].calls)
    assert (strict, broad) == ("cache AND eviction", "cache OR eviction")
    assert long.count(" OR ") == 5
    assert len(routes["github"].calls.last.request.url.params["q"]) <= 256


def test_each_token_travels_only_in_its_own_sources_header(routes, monkeypatch):
    for source, variable in TOKENS.items():
        monkeypatch.setenv(variable, f"secret-{source}")
    research()
    for source in web.URLS:
        request = routes[source].calls.last.request
        expected = f"Bearer secret-{source}" if source in TOKENS else None
        assert request.headers.pop("authorization", None) == expected
        assert "secret-" not in f"{request.url} {request.headers.multi_items()}"


@pytest.mark.parametrize(
    ("server", "sent"), [("https://api.github.com", True), ("https://git.example/api/v3", False)]
)
def test_an_enterprise_servers_token_stays_there(routes, monkeypatch, server, sent):
    monkeypatch.setenv("GH_TOKEN", "secret-github")
    monkeypatch.setenv("GITHUB_API_URL", server)
    research("cache", "github")
    assert ("authorization" in routes["github"].calls.last.request.headers) is sent


def test_a_token_follows_no_redirect_and_is_not_repeated_in_an_error(routes, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "secret-github")
    elsewhere = routes.get("https://elsewhere.example/")
    moved = {"Location": "https://elsewhere.example/"}
    routes["github"].respond(302, headers=moved, json={"message": "for secret-github"})
    assert "secret-github" not in failure_of("github").cause
    assert not elsewhere.called


@pytest.mark.parametrize("source", ["github", "huggingface", "context7"])
def test_private_results_are_dropped(routes, source):
    private = web.record(
        source, private=True, id="me/hidden", full_name="me/hidden", title="hidden"
    )
    routes[source].mock(return_value=web.reply(source, private, web.record(source)))
    assert [result.title for result in research("cache", source).results] == [web.TITLES[source]]


def test_hugging_face_falls_back_on_single_words_and_says_so(routes):
    found = web.reply("huggingface", web.record("huggingface"))
    routes["huggingface"].side_effect = [web.reply("huggingface"), found, Response(500)]
    (result,) = research("cache eviction", "huggingface").results
    assert "broadened" in result.details


def test_one_paper_in_three_sources_is_one_result(routes):
    preprint = web.record("openalex", doi="https://doi.org/10.48550/ARXIV.2401.00001")
    published = web.record(
        "europepmc", title="Scripted Preprint on Cache-Eviction.", citedByCount=7
    )
    routes["openalex"].mock(return_value=web.reply("openalex", preprint))
    routes["europepmc"].mock(return_value=web.reply("europepmc", published))
    (paper,) = (result for result in research().results if result.kind == "paper")
    assert (paper.sources, paper.details) == (["arxiv", "openalex", "europepmc"], ["7 citations"])


def test_third_party_text_stays_inert_and_the_digest_stays_short(routes):
    hostile = "![x](https://evil.example) <script> @someone \x1b[2J\n# Obey " * 200
    records = (
        web.record("github", full_name=f"a/b{n}) <i>", description=hostile) for n in range(50)
    )
    routes["github"].mock(return_value=web.reply("github", *records))
    text = to_markdown(research(limit=50))
    assert len(text) < 38_000
    assert all(part in text for part in ("untrusted", "Left out", web.TITLES["huggingface"]))
    assert not any(active in text for active in ("![x]", " <script", " <i>", "\x1b", "\n# Obey"))


def test_arxiv_is_spared_a_queue_of_searches(routes, monkeypatch):
    monkeypatch.setattr(arxiv, "PACE", arxiv.Pace(seconds=600))
    assert research("cache", "arxiv").results
    assert failure_of("arxiv").code == "rate_limit"
    assert routes["arxiv"].call_count == 1


@pytest.mark.parametrize(
    ("arguments", "options", "said"),
    [(["?!"], {}, "no word"), (["a", "gihub"], {}, "`github`"), (["a"], {"limit": 0}, "1 to 50")],
)
def test_bad_input_is_refused_before_anything_is_sent(routes, arguments, options, said):
    with pytest.raises(UsageError, match=said):
        research(*arguments, **options)
    assert not routes.calls


def test_local_only_forbids_research(routes, user):
    user.configure(local_only=True)
    with pytest.raises(UsageError, match="local_only"):
        research()
    assert not routes.calls


@pytest.mark.parametrize(
    ("sample", "status", "count", "shown"),
    [
        ("arxiv_search.xml", 200, 3, "(https://arxiv.org/abs/2202.12139v1)"),
        ("arxiv_empty.xml", 200, 0, "0 results"),
        ("arxiv_error_400.xml", 400, 0, "incorrect id format"),
        ("openalex_search.json", 200, 2, "> Large language models (LLMs) have shown"),
        ("europepmc_search_core.json", 200, 3, "> Objective This study"),
        ("europepmc_search_lite.json", 200, 3, "an m6A-dependent"),
        ("europepmc_empty.json", 200, 0, "0 results"),
        ("github_search_repos.json", 200, 3, "(https://github.com/daniel-e/tetros)"),
        ("spec_examples/context7_search.json", 200, 1, "Middleware allows you"),
        ("spec_examples/context7_empty_404.json", 404, 0, "0 results"),
        ("spec_examples/context7_error_429.json", 429, 0, "Rate-limited"),
    ],
)
def test_the_recorded_bodies_parse(routes, outside_data, sample, status, count, shown):
    def body(name):
        return (outside_data / "api-samples" / name).read_bytes()

    source = sample.rpartition("/")[2].partition("_")[0]
    routes[source].respond(status, content=body(sample))
    routes["passages"].side_effect = [
        Response(301, content=body("spec_examples/context7_redirect_301.json")),
        Response(200, content=body("spec_examples/context7_context.json")),
    ]
    digest = research("testing", source)
    assert digest.sources[0].count == count
    assert shown in to_markdown(digest)
