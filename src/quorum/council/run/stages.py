"""Lists the stages that each workflow goes through, in order."""

from quorum.council.proofs.stage import Prove
from quorum.council.run.deep import Deep
from quorum.council.run.examine import Examine
from quorum.council.run.find import Find
from quorum.council.stage import Stage
from quorum.council.workflows import WorkflowName

STAGES: dict[WorkflowName, list[type[Stage]]] = {
    "review": [Find, Deep, Prove, Examine],
    "plan": [Find, Examine],
    "validate": [Find, Examine],
    "assess": [Find, Examine],
    "brainstorm": [Find, Examine],
}
