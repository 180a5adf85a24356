"""Tests a patch on a throwaway copy: first with its row's proof, then with the project's check."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from quorum.core.errors import QuorumError
from quorum.core.masking import safe_line, safe_text
from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick, run_slow
from quorum.council.fixes.diff import Changes
from quorum.council.fixes.workbench import Workbench
from quorum.council.patch_model import PatchStatus
from quorum.council.proof_model import CODE_BEHAVES, DEFECT_SEEN, Proof
from quorum.council.proofs.running import OUTPUT_CHARACTERS, ProofRunner, make_runner
from quorum.material.file_types import is_code
from quorum.sandbox import programs
from quorum.sandbox.command import Command, Outcome, run_on_copy, scratch
from quorum.sandbox.policy import Policy


class TrialResult(NamedTuple):
    status: PatchStatus
    reason: str
    output: str = ""


@dataclass
class Trial:
    bench: Workbench
    settings: Settings
    _runner: ProofRunner | None = None

    async def judge(self, changes: Changes, proof: Proof | None) -> TrialResult:
        # A proof may come from an earlier review, and only `--prove` allows running this code.
        if not (proof and proof.sees_defect and self.bench.run.spec.options.prove):
            return TrialResult("untested", "No proof has seen the defect, so nothing was run.")
        try:
            self._runner = self._runner or await make_runner(self.bench.run, self.settings)
            return await self._judge(self._runner, changes, proof)
        except QuorumError as error:
            return TrialResult("untested", safe_line(f"It could not be tested. {error}"))

    async def _judge(self, runner: ProofRunner, changes: Changes, proof: Proof) -> TrialResult:
        snapshot = self.bench.snapshot
        if not self.bench.is_as_reviewed:
            unpatched = await runner.execute(proof, snapshot)
            if unpatched.exit_code != DEFECT_SEEN:
                return TrialResult("untested", "The proof no longer sees the defect without it.")
        edited = {path: file.edited(changes.of(path)) for path, file in changes.files.items()}
        async with scratch(snapshot.parent) as folder:
            await run_slow(self._copy, edited, folder / "patched")
            ran = await runner.execute(proof, folder / "patched")
        if ran.exit_code != CODE_BEHAVES:
            ending = "still sees the defect" if ran.exit_code == DEFECT_SEEN else ran.ending
            return TrialResult("fails", f"With the patch, the proof {ending}.", ran.output)
        cured = "With the patch, the proof no longer sees the defect"
        saved = self.settings.for_project(self.bench.run.spec.material.project).serve
        if not saved.check:
            return TrialResult("cures", f"{cured}.")
        check = partial(self._check, runner, saved.check, saved.timeout)
        named = f"`{safe_line(saved.check, 200)}`"
        if (checked := await check(edited)).status == 0:
            return TrialResult("cures", f"{cured}, and {named} passes.")
        also = "" if (await check({})).status == 0 else " It fails without the patch too."
        output = safe_text(checked.output)[-OUTPUT_CHARACTERS:]
        return TrialResult("fails", f"{cured}, but {named} {checked.ending}.{also}", output)

    async def _check(
        self, runner: ProofRunner, command: str, seconds: float, edited: Mapping[str, bytes]
    ) -> Outcome:
        near = self.bench.snapshot.parent
        tools = await run_quick(programs.named_in, command, is_code)
        policy = Policy(hidden=(near,), network=False, listens=True)
        check = Command(["/bin/sh", "-c", command], policy, seconds, tools)
        return await run_on_copy(runner.environment, check, partial(self._copy, edited), near)

    def _copy(self, edited: Mapping[str, bytes], copy: Path) -> None:
        shutil.copytree(self.bench.snapshot, copy, symlinks=True)
        if self.bench.old_versions:
            shutil.rmtree(copy / self.bench.old_versions, ignore_errors=True)
        for path, data in edited.items():
            (copy / path).write_bytes(data)
