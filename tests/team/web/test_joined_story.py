"""Two people's real agents clash through `quorum team join`, and the edit hook follows.

test_story.py has a ruling that reaches the pages and agents of another server process.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from rig import network
from rig.browser import rule
from rig.edit_hook import UNDECLARED
from rig.hosts import Claude, Codex, clone
from rig.model_server import ModelServer
from rig.plans import SERVER_SIDE, TOKENS
from rig.team import join
from rig.user import PATIENCE_SECONDS, User, eventually

pytestmark = pytest.mark.needs("chromium", "claude", "codex")


class Developer:
    """Has the plugin, and a clone that has joined. Plans are not on in their settings."""

    def __init__(self, kind, folder, server, org, stack):
        folder.mkdir()
        self.user = User(folder.resolve(), stack.enter_context(ModelServer({})))
        self.user.env |= network.proxy_variables()
        self.teammate, self.repo = server.person(kind.name, org), self.user.repo()
        self.repo.commit({"README.md": "# Shop\n"})
        join(self.user, self.repo, self.teammate)
        self.host, self.told = kind(self.user, clone(folder / "plugin")), ""
        self.host.approve("declare_intent")
        self.host.approve("check_verdict")
        self.host.trust_hooks()

    def work(self, steps):
        """Run the host. Its model takes one step of the generator for each request."""

        def model(request):
            self.told = request.text
            return next(steps, {"text": "Done."})

        skill = self.host.review_skill.replace("review", "declare")
        self.host.run_prompt(skill, model, self.repo.path, *self.host.edit(self.repo.path)[1])

    def call(self, tool, **arguments):
        return self.host.call(tool, cwd=str(self.repo.path), agent_name="agent", **arguments)

    def edit(self, name):
        return self.host.edit(self.repo.path / name)[0]

    def files(self):
        return [file.name for file in self.repo.path.glob("*.py")]


def test_the_hook_holds_the_second_plan_until_a_ruling_and_then_the_first(
    server, org, tmp_path, tabs
):
    declared, clashed, ruled = (threading.Event() for _ in range(3))

    def first():
        yield ann.edit("before_declaring.py")
        yield ann.call("declare_intent", **TOKENS)
        yield ann.edit("tokens.py")
        declared.set()
        ruled.wait(PATIENCE_SECONDS)
        yield ann.edit("after_losing.py")

    def second():
        declared.wait(PATIENCE_SECONDS)
        yield bob.call("declare_intent", **SERVER_SIDE)
        yield bob.edit("while_waiting.py")
        clashed.set()
        yield bob.call("check_verdict", clash_id="C1", wait_seconds=45)
        yield bob.edit("login.py")

    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        ann = Developer(Claude, tmp_path / "ann", server, org, stack)
        bob = Developer(Codex, tmp_path / "bob", server, org, stack)
        working = [pool.submit(ann.work, first()), pool.submit(bob.work, second())]
        eventually(lambda: clashed.is_set() or any(w.done() and w.result() for w in working))
        link = ann.user.quorum("rule", "C1", cwd=ann.repo.path).stdout.strip()
        page = tabs.signed_in(ann.teammate, at=link)
        rule(page, "C1", "second", "We must be able to revoke.")

        expect(page.locator("#settled #C1")).to_contain_text("We must be able to revoke.")
        ruled.set()
        for work in working:
            work.result()

    assert (ann.files(), bob.files()) == (["tokens.py"], ["login.py"])
    assert UNDECLARED in ann.told
    assert "Change the plan to follow a person's ruling" in ann.told
    assert bob.told.count("Do not edit yet") == 2
