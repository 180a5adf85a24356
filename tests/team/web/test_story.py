"""Two people's real agents clash through the direct entry, and a person rules in Chromium."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from quorum.team.web.live import QUIET_SECONDS
from rig import network
from rig.browser import live, never_reloaded, rule
from rig.hosts import Claude, Codex, run
from rig.model_server import ModelServer
from rig.plans import SERVER_SIDE, TOKENS
from rig.team import REPOSITORY, TeamServer
from rig.user import PATIENCE_SECONDS, User, eventually

pytestmark = pytest.mark.needs("postgres", "chromium", "claude", "codex")

NOTE_TIMES = """() => {
    addEventListener("submit", () => (window.ruledAt = Date.now()));
    new MutationObserver(() => {
        if (document.querySelector("#settled #C1")) window.shownAt ??= Date.now();
    }).observe(document.body, { childList: true, subtree: true });
}"""


class Developer:
    """Makes a key in the browser, and connects their host with the command that the page gives."""

    def __init__(self, kind, folder, server, process, tabs):
        self.teammate = server.person(kind.name, "acme")
        self.page = tabs.signed_in(self.teammate, process)
        self.page.get_by_role("button", name="Make a key, and fill it in").click()
        expect(self.page.locator("#made")).to_be_visible()
        shown = self.page.locator("#made .command code").all_text_contents()
        self.page.get_by_role("link", name="Board").click()

        folder.mkdir()
        self.user = User(folder.resolve(), server.enter_context(ModelServer({})))
        self.user.env |= network.proxy_variables() | {"CODE_QUORUM_TEAM_KEY": shown[0]}
        self.host, self.told = kind(self.user), []
        [command] = [line for line in shown if line.startswith(f"{kind.name} mcp add")]
        run(self.user, "sh", "-c", command.replace(server.url, server.processes[process].url))

    def work(self, plan, before_checking):
        """Declare the plan, and then check C1 until it is ruled."""

        def model(request):
            self.told = [json.loads(text[text.index("{") :]) for text in self.host.results(request)]
            if not self.told:
                return self._call("declare_intent", **plan)
            if self.told[-1].get("status") == "ruled":
                return {"text": "Done."}
            before_checking()
            return self._call("check_verdict", clash_id="C1", wait_seconds=45)

        allowed = ["--allowedTools", "mcp__quorum-team"]
        if self.host.name == "codex":
            allowed = ["-c", 'mcp_servers.quorum-team.default_tools_approval_mode="approve"']
            allowed += ["-c", "mcp_servers.quorum-team.required=true"]
        self.host.run_prompt("Do the work.", model, self.user.repo().path, *allowed)
        return self.told

    def _call(self, tool, **arguments):
        arguments |= {
            "agent_name": self.host.name,
            "repository": f"git@github.com:{REPOSITORY}.git",
        }
        if self.host.name == "codex":
            return {"tool": tool, "namespace": "mcp__quorum_team", "input": arguments}
        return {"tool": f"mcp__quorum-team__{tool}", "input": arguments}


def test_the_second_plan_waits_a_person_rules_and_every_page_and_agent_hears(
    tmp_path, tabs, record_property
):
    clashed = threading.Event()
    with TeamServer(tmp_path, "postgres", processes=2) as server, ThreadPoolExecutor() as pool:
        ann = Developer(Claude, tmp_path / "ann", server, 0, tabs)
        bob = Developer(Codex, tmp_path / "bob", server, 1, tabs)
        for page in (ann.page, bob.page):
            live(page).evaluate(NOTE_TIMES)

        first = pool.submit(ann.work, TOKENS, lambda: clashed.wait(PATIENCE_SECONDS))
        eventually(lambda: ann.told or (first.done() and first.result()))
        second = pool.submit(bob.work, SERVER_SIDE, clashed.set)
        eventually(lambda: clashed.is_set() or (second.done() and second.result()))
        expect(ann.page.locator("#C1 .second")).to_contain_text(bob.teammate.email)
        # Each process holds one page's stream and one agent's call.
        eventually(lambda: server.open_waits(0) == server.open_waits(1) == 2)
        rule(ann.page, "C1", "second", "We must be able to revoke.")

        expect(bob.page.locator("#settled #C1")).to_contain_text("We must be able to revoke.")
        delay = (bob.page.evaluate("shownAt") - ann.page.evaluate("ruledAt")) / 1000
        record_property("seconds from the ruling to the other page", delay)
        assert delay < QUIET_SECONDS / 4
        expect(ann.page.locator("h1")).to_have_text("Your agent must revise its plan")
        assert never_reloaded(ann.page)
        assert never_reloaded(bob.page)
        loser, winner = first.result(), second.result()

    assert (loser[0]["verdict"], winner[0]["verdict"]) == ("proceed", "wait")
    assert winner[0]["next"].endswith(f"/board?org=acme&repository={REPOSITORY}#C1")
    assert (loser[-1]["verdict"], winner[-1]["verdict"]) == ("revise", "proceed_with_context")
    assert winner[-1]["ruling"]["ruled_by"] == ann.teammate.email
