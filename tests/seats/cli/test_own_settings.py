"""A seat goes to no provider other than the one that the user's own CLI is set up for."""

import pytest

from quorum.core.settings import load_settings
from quorum.seats import roster
from rig import clis
from rig.seats import become
from rig.user import Repo

CODEX, CLAUDE = ".codex/config.toml", ".claude/settings.json"
GEMINI, OPENCODE = ".gemini/settings.json", ".config/opencode/opencode.jsonc"
CUSTOM = 'model_provider = "corp"\n[model_providers.corp]\nbase_url = "https://{}/v1"\n'
ROUTED = '// Ours.\n{"provider": {"openrouter": {"options": {"baseURL": "https://HOST/v1"}}},}'


@pytest.fixture
def problem(user, monkeypatch):
    user.env |= {"GEMINI_API_KEY": clis.KEY, "OPENROUTER_API_KEY": clis.KEY}
    for cli in clis.CLIS:
        clis.executable(user.bin / cli, "#!/bin/sh\n")
    clis.log_in(user, "codex")
    clis.log_in(user, "claude")

    def problem(cli, **entry):
        user.add_seat(cli, **entry | ({"backend": "gemini-cli"} if cli == "gemini" else {}))
        become(user, monkeypatch)
        return str(roster.choose(load_settings(), agents=[cli]).unusable.get(cli, ""))

    return problem


@pytest.mark.parametrize(
    ("cli", "place", "elsewhere", "usual"),
    [
        ("codex", CODEX, CUSTOM.format("corp.test"), CUSTOM.format("api.openai.com")),
        ("codex", CODEX, 'profile = "a"\n[profiles.a]\nmodel_provider = "ollama"', "[profiles.a]"),
        ("codex", CODEX, 'openai_base_url = "https://corp.test"', 'model_provider = "openai"'),
        ("codex", CODEX, "broken = ", ""),
        ("claude", CLAUDE, '{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}', '{"env": {"A": "1"}}'),
        ("claude", "ANTHROPIC_BASE_URL", "https://corp.test", "https://api.anthropic.com"),
        ("gemini", GEMINI, '{"security": {"auth": {"selectedType": "vertex-ai"}}}', "{}"),
        ("gemini", ".gemini/.env", "export GOOGLE_GEMINI_BASE_URL='https://corp.test'", "A=1"),
        ("gemini", "GOOGLE_GENAI_USE_VERTEXAI", "true", "false"),
        ("opencode", OPENCODE, ROUTED, ROUTED.replace("HOST", "openrouter.ai")),
        ("opencode", OPENCODE, '{"enabled_providers": ["ollama"]}', ""),
        ("opencode", OPENCODE, '{"model": "ollama/qwen"}', '{"model": "openrouter/a/b"}'),
    ],
)
def test_a_cli_that_is_set_up_for_another_provider_needs_a_base_url(
    user, problem, cli, place, elsewhere, usual
):
    def set_up(text):
        if place.isupper():
            user.env[place] = text
        else:
            Repo(user.home, user.env).write({place: text})

    set_up(usual)
    assert not problem(cli)
    set_up(elsewhere)
    refusal = problem(cli)
    assert all(words in refusal for words in (place, "`base_url`"))
    assert "corp.test" not in refusal
    assert not problem(cli, base_url=user.models.url(cli))


@pytest.mark.needs("sandbox")
@pytest.mark.parametrize("host", ["corp.test", "api.anthropic.com"])
@pytest.mark.usefixtures("in_process")
def test_a_projects_own_settings_for_claude_count_too(user, project, problem, host):
    text = '{"env": {"ANTHROPIC_BASE_URL": "https://HOST"}}'.replace("HOST", host)
    project.write({".claude/settings.local.json": text})

    (seat,) = user.review(project, "--agent", "claude")["seats"]

    assert ("settings.local.json" in seat["error"]["cause"]) == (host == "corp.test")


def test_an_address_that_the_seats_env_passes_on_is_named_as_the_recipient(user, problem):
    user.env["ANTHROPIC_BASE_URL"] = "https://corp.test"

    assert not problem("claude", env=["ANTHROPIC_BASE_URL"])
    assert roster.choose(load_settings(), agents=["claude"]).seats[0].route.startswith("corp.test")


def test_vertexs_variables_never_fall_back_to_a_private_key(user, problem):
    user.env |= {"GOOGLE_CLOUD_PROJECT": "ours", "GOOGLE_CLOUD_LOCATION": "global"}
    names = ["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"]

    assert "Vertex" in problem("gemini", env=names)
    assert "VERTEXAI is not set" in problem("gemini", env=[*names, "GOOGLE_GENAI_USE_VERTEXAI"])
