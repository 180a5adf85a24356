"""The stage in which raisers write scripts for their rows, and the scripts are run."""

import shutil

from quorum.core.errors import QuorumError
from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick, run_slow
from quorum.council import repository
from quorum.council.proof_model import Proofs
from quorum.council.proofs.questions import due_scripts, proof_questions
from quorum.council.proofs.running import ProofRunner
from quorum.council.records import PROVE, Run
from quorum.council.stage import Question, Stage
from quorum.git.environment import project_environment
from quorum.material.model import Diffs
from quorum.sandbox.command import why_no_proofs
from quorum.sandbox.install import install_shared
from quorum.store.run_folder import RunFolder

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
                self._runner = await _make_runner(run, settings)
            except QuorumError as error:
                await run_quick(repository.add_note, run, f"No proof was run. {error}")
                return False
        await self._runner.run_due(run)
        return True

    def due(self, run: Run, diffs: Diffs) -> list[Question]:
        if not self._runner:
            return []
        return proof_questions(run, diffs, self._runner.environment.interpreters)


async def _make_runner(run: Run, settings: Settings) -> ProofRunner:
    if refusal := await run_quick(why_no_proofs):
        raise refusal
    environment = await run_slow(project_environment, run.spec.material.project, settings)
    runner = ProofRunner(run, environment)
    if not environment.settings.setup:
        return runner
    # `setup` has the network, so it never runs on the reviewed change.
    if base := await run_slow(lambda: runner.base_tree):
        runner.environment = await install_shared(
            environment,
            lambda copy: shutil.copytree(base, copy, symlinks=True),
            RunFolder(run.id).path,
        )
    else:
        await run_quick(repository.add_note, run, _WITHOUT_SETUP)
    return runner
