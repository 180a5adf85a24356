"""Runs the scripts on the head and on the base, and stores each result as it arrives."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from quorum.core.errors import QuorumError
from quorum.core.masking import safe_text
from quorum.core.settings import Settings
from quorum.core.system.paths import resolve_inside
from quorum.core.system.threads import run_quick, run_slow
from quorum.council import repository
from quorum.council.proof_model import DEFECT_SEEN, Execution, Proof, Script, status_of
from quorum.council.proofs.questions import due_scripts
from quorum.council.records import Run
from quorum.git.environment import project_environment
from quorum.material.collect import collect
from quorum.material.model import Selection
from quorum.sandbox.command import run_proof, why_no_proofs
from quorum.sandbox.environment import Environment
from quorum.sandbox.install import install_shared
from quorum.store.database import writing
from quorum.store.run_folder import RunFolder

OUTPUT_CHARACTERS = 4000
SCRIPT_CHARACTERS = 50_000


@dataclass
class ProofRunner:
    run: Run
    environment: Environment
    lacks_setup: bool = False
    """The project has a `setup`, and the review has no base to run that on."""

    async def run_due(self, run: Run) -> None:
        # They run one at a time, so that none is stopped for time because of another.
        for row, (script, call_id) in due_scripts(run):
            head = await self.execute(script, RunFolder(run.id).snapshot)
            base = None
            if head.exit_code == DEFECT_SEEN and (tree := await run_slow(lambda: self.base_tree)):
                base = await self.execute(script, tree)
            proof = Proof(
                **script.model_dump(include={"path", "command"}),
                content=script.content[:SCRIPT_CHARACTERS],
                status=status_of(head, base),
                head=head,
                base=base,
                rerun=call_id is None,
            )
            await run_quick(_store, run.id, row.id, proof, call_id)

    @cached_property
    def base_tree(self) -> Path | None:
        """A masked snapshot of the base, or None if there is none to be had."""
        material, folder = self.run.spec.material, RunFolder(self.run.id).path / "base"
        if not (base := material.receipt.base):
            return None
        shutil.rmtree(folder, ignore_errors=True)
        paths = tuple(material.receipt.paths)
        try:
            collect(
                Selection(cwd=material.project.root, target=f"{base}..{base}", paths=paths), folder
            )
        except QuorumError:
            return None
        # What the change hides from the seats must not reach them in a script's output.
        for omission in material.receipt.omitted:
            if omission.reason == "hidden-by-change" and (
                file := resolve_inside(folder, omission.path)
            ):
                file.unlink(missing_ok=True)
        return folder

    async def execute(self, script: Script | Proof, tree: Path) -> Execution:
        if len(script.content) > SCRIPT_CHARACTERS:
            ending = f"was not run: it is over the limit of {SCRIPT_CHARACTERS:,} characters"
            return Execution(exit_code=None, ending=ending)
        files, without = {script.path: script.content}, self.run.spec.material.old_versions
        try:
            ran = await run_proof(self.environment, tree, script.command, files, without=without)
        except QuorumError as error:
            return Execution(exit_code=None, ending=safe_text(f"was not run. {error.cause}"))
        output = safe_text(ran.output)[-OUTPUT_CHARACTERS:]
        return Execution(exit_code=ran.status, ending=ran.ending, output=output)


async def make_runner(run: Run, settings: Settings) -> ProofRunner:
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
        runner.lacks_setup = True
    return runner


def _store(run_id: str, row_id: str, proof: Proof, call_id: int | None) -> None:
    with writing() as db:
        run = repository.load_run(db, run_id)
        row = next(row for row in run.matrix.rows if row.id == row_id)
        row.proof, row.proof_call = proof, call_id
        row.prover = next((call.seat for call in run.calls if call.id == call_id), None)
        repository.save_run(db, run)
