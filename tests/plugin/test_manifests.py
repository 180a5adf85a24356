"""The plugin's files keep step with the package."""

import ast
import json
import re

import pytest

import quorum
from quorum.council.workflows import WORKFLOWS
from quorum.seats.registry import BUILT_IN_SEATS
from quorum.server.council import schemas
from quorum.server.plans import schemas as plan_schemas
from rig.hosts import ROOT

TOOLS = schemas.TOOLS | plan_schemas.tools(asks_github=True)
SKILLS = {path.parent.name: path.read_text() for path in ROOT.glob("skills/*/SKILL.md")}
(CODEX,) = json.loads((ROOT / "plugin/codex.mcp.json").read_text())["mcpServers"].values()

VARIABLE = re.compile(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+")
SHELL_ONLY = ("cli", "doctor", "setup", "pipeline", "team")
NOT_FORWARDED = {
    "Codex forwards it unasked": "LC_ALL",
    "Codex is not the host that sets it": "CODE_QUORUM_(HOST|COMMAND)|CLAUDE_PROJECT_DIR",
    "it is for the codex seat, which Codex never asks": "CODEX_(API_KEY|REFRESH_.*)",
    "it is Claude Code's own": "CLAUDE_CODE_SESSION_ID",
    "it is set for a child, not read": "GIT_(DIR|ASKPASS|CONFIG_COUNT|ALLOW_PROTOCOL)",
    "it ends an OpenCode switch's name": "CLAUDE_CODE|.*_(PLUGINS|SKILLS|DOWNLOAD|FETCH|CONFIG)",
    "git sets it for a hook, which runs the shell": "GIT_(INDEX_FILE|CONFIG_PARAMETERS)",
    "pre-commit sets it for a hook": "PRE_COMMIT_.*|(FROM|TO)_REF",
    "Actions sets it for the action, which runs the shell": "GITHUB_EVENT_(NAME|PATH)",
    "it is no variable": "MERGE_HEAD|CHANGES_REQUESTED|SC_PAGE_SIZE",
}


def variables_named_in(path):
    """The strings that look like a variable's name, except where they are given a value."""
    source = path.read_text()
    # Most files hold none, and parsing is slow.
    if not re.search(f"[\"']{VARIABLE.pattern}", source):
        return set()
    nodes = list(ast.walk(ast.parse(source)))
    given = {key for node in nodes if isinstance(node, ast.Dict) for key in node.keys}
    given |= {n.slice for n in nodes if isinstance(n, ast.Subscript) and type(n.ctx) is ast.Store}
    texts = {str(n.value) for n in nodes if isinstance(n, ast.Constant) and n not in given}
    return set(filter(VARIABLE.fullmatch, texts))


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_manifest_has_the_packages_version(host):
    manifest = json.loads((ROOT / f".{host}-plugin/plugin.json").read_text())

    assert manifest["version"] == quorum.__version__


def test_codex_forwards_every_variable_that_the_server_reads():
    exempt = re.compile("|".join(NOT_FORWARDED.values()))
    layers = [path for path in ROOT.glob("src/quorum/*/") if path.name not in SHELL_ONLY]
    paths = [path for layer in layers for path in layer.rglob("*.py")]
    read = {name for path in paths for name in variables_named_in(path)}
    read = {name for name in read if not exempt.fullmatch(name)}
    read |= {name.lower() for name in read if name.endswith("_PROXY")}
    for seat in set(BUILT_IN_SEATS) - {"codex"}:
        read |= {f"CODE_QUORUM_{seat.upper()}_{what}" for what in ("MODEL", "EFFORT", "DEBUG")}

    assert {"OPENROUTER_API_KEY", "XDG_STATE_HOME", "https_proxy"} <= read
    missing = read - set(CODEX["env_vars"])
    assert not missing, "Add each to plugin/codex.mcp.json or NOT_FORWARDED"


def test_every_workflow_has_a_skill_and_help_lists_them_all():
    for workflow in WORKFLOWS:
        assert f'workflow: "{workflow}"' in SKILLS[f"q-{workflow}"]
    assert {*re.findall(r"\| `(q-\w+)` \|", SKILLS["q-help"]), "q-help"} == set(SKILLS)


@pytest.mark.parametrize("name", sorted(SKILLS))
def test_a_skill_names_real_tools_and_arguments_and_no_variable(name):
    text = SKILLS[name]
    arguments = {field for tool in TOOLS.values() for field in tool.arguments.model_fields}

    assert text.startswith(f"---\nname: {name}\n")
    assert set(re.findall(r"`(q_\w+)`", text)) <= set(TOOLS)
    assert set(re.findall(r"`(\w+): ", text)) <= arguments
    # Codex would leave it as it stands.
    assert not re.search(r"\$[{A-Z0-9]", text)


def test_no_file_of_the_plugin_approves_a_tool_that_sends_material_away():
    lists = re.findall(r"^allowed-tools: (.*)", "\n".join(SKILLS.values()), re.MULTILINE)
    allowed = {tool.rpartition("__")[2] for listed in lists for tool in listed.split(", ")}

    assert allowed == {name for name, tool in TOOLS.items() if not tool.leaves_machine}
    assert "approv" not in json.dumps(CODEX)
