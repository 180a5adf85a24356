"""Calls the real services: `pytest -m live`. Tokens in the environment are used."""

import anyio
import pytest

from quorum.research.registry import SOURCES
from quorum.research.search import research

pytestmark = pytest.mark.live


@pytest.fixture(autouse=True)
def default_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


def search(topic, source, **options):
    digest = anyio.run(lambda: research(topic, sources=[source], limit=3, **options))
    error = digest.sources[0].error
    if error and error.code == "rate_limit":
        pytest.skip(error.cause)
    assert error is None
    return digest.results


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("exploratory", [False, True])
def test_a_common_topic_has_linked_results(source, exploratory):
    results = search("sentence transformers", source, exploratory=exploratory)
    assert 1 <= len(results) <= 3
    assert all(result.title and result.url.startswith("https://") for result in results)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("topic", ['Is "C++: RAII" safer than Next.js?', "大语言模型", "zqxjkvwq"])
def test_an_awkward_topic_is_accepted(source, topic):
    assert len(search(topic, source)) <= 3
