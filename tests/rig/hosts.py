"""The real Claude Code and Codex with the plugin from any `source`, driven by a scripted model."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def clone(target):
    """Copy what a clone would hold if everything were committed, but for the tests."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", ":!tests"]
    names = subprocess.run(listing, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)
    return target


def run(user, *command, cwd=None):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd or user.home,
        env=user.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content)


class Claude:
    name = "claude"
    review_skill = "/q-review"

    def __init__(self, user, source=None):
        self.user = user
        user.install("claude")
        user.env |= {
            "ANTHROPIC_BASE_URL": user.models.url("host"),
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CODE_QUORUM_VENV": sys.prefix,
            # On a busy machine, the first request would go out before the server has started.
            "MCP_CONNECT_TIMEOUT_MS": "60000",
        }
        if source:
            run(user, "claude", "plugin", "marketplace", "add", source)
            run(user, "claude", "plugin", "install", "code-quorum@code-quorum")
            (self.folder,) = user.home.glob(".claude/plugins/cache/code-quorum/code-quorum/*")
        self.options = []

    def approve(self, tool):
        self.options += ["--allowedTools", self.call(tool)["tool"]]

    def withdraw_approvals(self):
        self.options = []

    def trust_hooks(self):
        """Claude Code runs an installed plugin's hooks without asking."""

    def run_prompt(self, prompt, script, cwd, *options):
        self.user.models.scripts["host"] = script
        return run(self.user, "claude", "-p", prompt, *self.options, *options, cwd=cwd)

    @staticmethod
    def call(tool, **arguments):
        return {"tool": f"mcp__plugin_code-quorum_quorum__{tool}", "input": arguments}

    @staticmethod
    def edit(file):
        """Return the step that writes a new file, and the options that allow it."""
        step = {"tool": "Write", "input": {"file_path": str(file), "content": "pass\n"}}
        return step, ("--permission-mode", "acceptEdits")

    @staticmethod
    def results(request):
        messages = request.body["messages"]
        blocks = [b for m in messages if isinstance(m["content"], list) for b in m["content"]]
        return [text_of(block["content"]) for block in blocks if block["type"] == "tool_result"]


class Codex:
    name = "codex"
    review_skill = "$code-quorum:q-review"

    def __init__(self, user, source=None):
        self.user = user
        user.install("codex")
        user.env |= {"CODEX_API_KEY": "dummy", "CODE_QUORUM_VENV": sys.prefix}
        self.config = user.home / ".codex/config.toml"
        self.config.parent.mkdir()
        self.config.write_text(f'openai_base_url = "{user.models.url("host")}/v1"\n')
        # Offline, Codex would spend 14 s at each exit on sending these.
        self.configure("[analytics]\nenabled = false")
        if source:
            run(user, "codex", "plugin", "marketplace", "add", source)
            run(user, "codex", "plugin", "add", "code-quorum@code-quorum")
            (self.folder,) = user.home.glob(".codex/plugins/cache/code-quorum/code-quorum/*")

    def configure(self, toml):
        self.config.write_text(f"{self.config.read_text()}\n{toml}\n")

    def approve(self, tool):
        table = f'plugins."code-quorum@code-quorum".mcp_servers.quorum.tools.{tool}'
        self.configure(f'[{table}]\napproval_mode = "approve"')

    def withdraw_approvals(self):
        approval = r'\[.*\]\napproval_mode = "approve"'
        self.config.write_text(re.sub(approval, "", self.config.read_text()))

    def run_prompt(self, prompt, script, cwd, *options):
        self.user.models.scripts["host"] = script
        return run(self.user, "codex", "exec", *options, prompt, cwd=cwd)

    def trust_hooks(self):
        """Trust the hooks, as a user does in `/hooks`."""
        for hook in self.hooks():
            definition, content = hook["currentHash"].split("/")
            hashes = f'trusted_hash = "{definition}"\ntrusted_content_hash = "{content}"'
            self.configure(f'[hooks.state."{hook["key"]}"]\n{hashes}')

    def hooks(self):
        hello = {"clientInfo": {"name": "test", "version": "1"}}
        messages = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.user.home)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = ["codex", "app-server"]
        with subprocess.Popen(command, cwd=self.user.home, env=self.user.env, **pipes) as server:
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            reply = next(said for said in map(json.loads, server.stdout) if said.get("id") == 2)
            server.communicate()
        return reply["result"]["data"][0]["hooks"]

    @staticmethod
    def call(tool, **arguments):
        return {"tool": tool, "namespace": "mcp__quorum", "input": arguments}

    @staticmethod
    def edit(file):
        patch = json.dumps(f"*** Begin Patch\n*** Add File: {file.name}\n+pass\n*** End Patch")
        step = {"tool": "exec", "input": f"text(await tools.apply_patch({patch}));"}
        return step, ("--sandbox", "workspace-write")

    @staticmethod
    def results(request):
        items = request.body["input"]
        return [
            text_of(item["output"]) for item in items if item.get("type") == "function_call_output"
        ]
