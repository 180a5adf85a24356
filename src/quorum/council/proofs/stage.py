"""Has the rows proved, between rounds 1 and 2. Like a round, it does only what is still undone."""

import shutil

from quorum.core.errors import QuorumError
from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick, run_slow
from quorum.council import repository
from quorum.council.proofs.questions import due_scripts, proof_questions
from quorum.council.proofs.running import ProofRunner
from quorum.council.records import Diffs, Run
from quorum.council.run.calls import SeatCaller
from quorum.council.run.merge import merge_answers
from quorum.git.environment import project_environment
from quorum.sandbox.command import why_no_proofs
from quorum.sandbox.install import install_shared
from quorum.store.run_folder import RunFolder

_WITHOUT_SETUP = (
    "The project's `setup` runs only on a change's base, and this review has none. "
    "Its proofs have only the dependencies that are installed in your checkout."
)


async def prove_rows(run: Run, diffs: Diffs, caller: SeatCaller, settings: Settings) -> Run:
    """Return the run with its proofs. If none can run here, a note says why and nobody is paid."""
    due = [*due_scripts(run), *proof_questions(run, diffs, [], again=False)]
    if not (due or proof_questions(run, diffs, [], again=True)):
        return run
    try:
        runner = await _prepare(run, settings)
    except QuorumError as error:
        await run_quick(repository.add_note, run, f"No proof was run. {error}")
        return run

    async def run_scripts() -> Run:
        await runner.run_due(await run_quick(merge_answers, run.id, diffs))
        return await run_quick(merge_answers, run.id, diffs)

    caller.run = await run_scripts()
    for again in (False, True):
        interpreters = runner.environment.interpreters
        questions = await run_quick(proof_questions, caller.run, diffs, interpreters, again=again)
        if questions and not caller.capped:
            await caller.ask_round(questions)
            caller.run = await run_scripts()
    return caller.run


async def _prepare(run: Run, settings: Settings) -> ProofRunner:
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
