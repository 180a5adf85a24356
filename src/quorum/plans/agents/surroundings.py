"""Says what the tools can learn from the agent's own machine."""

from quorum.plans.agents.views import PlanJson
from quorum.plans.records import Branch
from quorum.plans.results import Filed
from quorum.plans.service.declaring import Origin


class Surroundings:
    """These answers suit a front that sees no checkout. `local/checkout.py` gives git's."""

    worktree = ""

    async def notice_merges(self) -> list[str]:
        """Retire the plans whose work has merged, and return notes on what could not be read."""
        return []

    async def origin(self, branch: str | None) -> Origin:
        """Return what is known about a new plan, given the branch that it names."""
        return Origin(branch=Branch(name=branch, named=True) if branch else None)

    async def finished_branch(self, claim_id: str) -> Branch | None:
        """Return the branch that the plan's work went to, if that is not the one on record."""
        return None

    async def publish(self, filed: Filed) -> PlanJson:
        """Pass a handoff on, and return the fields that this adds to the reply."""
        return {}
