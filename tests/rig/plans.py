"""Agents that declare plans: through a real server, or in the test's own process."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from types import SimpleNamespace

import anyio

from quorum.core.settings import load_settings
from quorum.git.project import find_project
from quorum.plans.agents.views import show_report
from quorum.plans.local.checkout import Checkout
from quorum.plans.rules.handoff import Handoff
from quorum.plans.service import finishing, rulings
from quorum.plans.service.declaring import Intent
from quorum.plans.stance import PlanStance
from rig.host import connect
from rig.user import Repo

TOKENS = {
    "plan_text": "Move sessions to signed tokens in auth/tokens.py",
    "stance": {"concepts": ["session"], "auth_check": "signed tokens"},
}
SERVER_SIDE = {
    "plan_text": "Add a login page in web/login.py that keeps the user in a server-side session",
    "stance": {"concepts": ["login", "Sessions"], "auth_check": "server-side sessions"},
}
THEME = {"plan_text": "Add a dark theme", "stance": {"concepts": ["theme"]}}
DONE = {"changed": "Tokens", "untouched": "Logout", "assumptions": "One key", "uncertainties": ""}


def worktree(repo, branch):
    path = repo.path.with_name(branch)
    repo.git("worktree", "add", "--quiet", "-b", branch, str(path), "main")
    return Repo(path, repo.env)


class Agent:
    """Each tool is a method, which fills in `cwd`."""

    def __init__(self, host, repo):
        self.host, self.cwd = host, str(repo.path)

    def __getattr__(self, tool):
        async def call(**arguments):
            return json.loads(await self.host.call(tool, **{"cwd": self.cwd} | arguments))

        return call

    async def refusal(self, tool, **arguments):
        return await self.host.refusal(tool, **{"cwd": self.cwd} | arguments)


@asynccontextmanager
async def agent(user, repo, *args):
    async with connect(user, "--plans", *args) as host:
        yield Agent(host, repo)


def finish(work, *args):
    """Run a coroutine function to its end, even from inside an async test."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(anyio.run, work, *args).result()


def judged_texts(prompt):
    """Return the new plan, and each candidate's text by its id, from a judge's prompt."""
    head, *parts = re.split(r"(?m)^### (P\d+)$", prompt)
    plan, *texts = (re.search(r"(?s)```\n(.*)\n```", part)[1] for part in [head, *parts[1::2]])
    return plan, dict(zip(parts[::2], texts, strict=True))


def relations(prompt, decide):
    """Return a judge's answer. `decide` takes two texts, and returns their relation."""
    plan, candidates = judged_texts(prompt)
    found = []
    for name, text in candidates.items():
        relation = decide(plan, text)
        ours, theirs = (plan[:60], text[:60]) if relation == "clash" else (None, None)
        said = {"relation": relation, "ours": ours, "theirs": theirs, "reason": "As labelled."}
        found.append({"id": name} | said)
    return {"relations": found}


def prompt_of(request):
    return request.body["messages"][-1]["content"]


def judge(decide, **step):
    """Return the script of a seat that judges with `decide`."""
    return lambda request: {"answer": relations(prompt_of(request), decide)} | step


def as_told(report):
    """Return the fields of the reply that an agent gets."""
    return SimpleNamespace(**show_report(report), may_proceed=report.may_proceed)


class Board:
    def __init__(self, repo):
        self.project = find_project(repo.path)
        self.call = Checkout(self.project).client.call

    def call_as(self, agent, use_case, *args, **options):
        return Checkout(self.project).client.as_agent(agent).call(use_case, *args, **options)

    def declare(self, agent, position=None, concepts=("session",), plan=None, **options):
        """`position` is on `auth_check`, and other axes may be among the options."""
        axes = {name: options.pop(name) for name in options.keys() & PlanStance.model_fields}
        stance = PlanStance(concepts=list(concepts), **{"auth_check": position} | axes)
        return self.declare_text(agent, plan or f"{agent} {position}", stance=stance, **options)

    def declare_text(self, agent, plan, branch=None, session=None, **options):
        checkout = Checkout(self.project, load_settings(), session=session)
        return as_told(finish(checkout.declare, agent, Intent(plan, **options), branch))

    def check(self, told):
        return as_told(finish(Checkout(self.project, load_settings()).check, told.claim_id))

    def verdicts(self, *told):
        """Return the verdicts, with `proceed` for either kind and None for a retired plan."""
        return ["proceed" if now.may_proceed else now.verdict for now in map(self.check, told)]

    def hand_off(self, told, **said):
        branch = finish(Checkout(self.project).finished_branch, told.claim_id)
        filed = self.call(finishing.hand_off, told.claim_id, Handoff(**DONE | said), branch)
        Checkout(self.project).follow_branches()
        return filed

    def withdraw(self, told):
        return self.call(finishing.withdraw, told.claim_id)

    def merge(self, told):
        self.call(finishing.retire, told.claim_id)

    def rule(self, told, choice, note="", clash=0):
        return self.call(rulings.rule, told.clashes[clash]["clash_id"], choice, note).ruling

    def retract(self, ruling):
        self.call(rulings.retract, ruling.id)
