"""Agents that declare plans: through a real server, or in the test's own process."""

import json
from contextlib import asynccontextmanager

from quorum.git.project import find_project
from quorum.plans.handoff import Handoff
from quorum.plans.service import board, rulings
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


class Board:
    def __init__(self, repo):
        self.project = find_project(repo.path)

    def declare(self, agent, position=None, concepts=("session",), plan=None, **options):
        """`position` is on `auth_check`, and other axes may be among the options."""
        axes = {name: options.pop(name) for name in options.keys() & PlanStance.model_fields}
        stance = PlanStance(concepts=list(concepts), **{"auth_check": position} | axes)
        plan = plan or f"{agent} {position}"
        return board.declare(self.project, board.Intent(agent, plan, stance, **options))

    def check(self, told):
        return board.check(self.project, told.claim_id)

    def verdicts(self, *told):
        """Return the verdicts, with `proceed` for either kind and None for a retired plan."""
        return ["proceed" if now.may_proceed else now.verdict for now in map(self.check, told)]

    def hand_off(self, told, **said):
        return board.hand_off(self.project, told.claim_id, Handoff(**DONE | said))

    def withdraw(self, told):
        return board.withdraw(self.project, told.claim_id)

    def rule(self, told, choice, note="", clash=0):
        return rulings.rule(self.project.key, told.clashes[clash]["clash_id"], choice, note).ruling

    def retract(self, ruling):
        rulings.retract(self.project.key, ruling.id)
