from rig import web


def test_the_digest_has_links_and_a_count_or_a_failure_for_each_source(user):
    sent = web.script(user, dead=["openalex"])

    done = user.quorum("research", "How do caches evict?")

    assert done.returncode == 0
    assert "- arXiv: 1 result" in done.stdout
    assert "- OpenAlex: failed." in done.stdout
    assert "[scripted/repository](https://github.com/scripted/repository)" in done.stdout
    assert sent()
    assert all("caches" in address for address in sent())


def test_json_holds_only_the_chosen_sources(user):
    sent = web.script(user)
    chosen = ("--source", "GitHub", "--source", "hugging-face")

    digest = user.json("research", "cache eviction", *chosen, "--limit", 2, "--exploratory")

    assert (digest["schema"], digest["failed"], digest["exploratory"]) == (1, False, True)
    assert [result["sources"] for result in digest["results"]] == [["github"], ["huggingface"]]
    assert all("github.com" in address or "huggingface.co" in address for address in sent())


def test_all_sources_dead_exits_4(user):
    web.script(user, dead=web.URLS)
    done = user.quorum("research", "cache eviction")
    assert (done.returncode, done.stdout.count("failed.")) == (4, 6)
