"""The stage in which raisers write scripts for their rows, and the scripts are run."""

from quorum.core.errors import QuorumError
from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick
from quorum.council import repository
from quorum.council.proof_model import Proofs
from quorum.council.proofs.questions import due_scripts, proof_questions
from quorum.council.proofs.running import ProofRunner, make_runner
from quorum.council.records import PROVE, Run
from quorum.council.stage import Question, Stage
from quorum.material.model import Diffs

_WITHOUT_SETUP = (
    "The project's `setup` runs only on a change's base, and this review has none. "
    "Its proofs have only the dependencies that are installed in your checkout."
)


class Prove(Stage):
    name = PROVE
    reply = Proofs

    def __init__(self) -> None:
        self._runner: ProofRunner | None = None

    async def prepare(self, run: Run, diffs: Diffs, settings: Settings) -> bool:
        """Run the scripts that are due. If none can run, a note says why and nobody is paid."""
        if not run.spec.options.prove:
            return False
        if not self._runner:
            questions = await run_quick(proof_questions, run, diffs, [])
            if not (questions or any(due_scripts(run))):
                return False
            try:
                self._runner = await make_runner(run, settings)
            except QuorumError as error:
                await run_quick(repository.add_note, run, f"No proof was run. {error}")
                return False
            if self._runner.lacks_setup:
                await run_quick(repository.add_note, run, _WITHOUT_SETUP)
        await self._runner.run_due(run)
        return True

    def due(self, run: Run, diffs: Diffs) -> list[Question]:
        if not self._runner:
            return []
        return proof_questions(run, diffs, self._runner.environment.interpreters)
