"""The handlers of `q_start`, `q_await`, `q_resolve` and `q_cancel`."""

import json
import time

import anyio

from quorum.core.errors import UsageError, explain
from quorum.core.replies.answers import Answer
from quorum.core.settings import load_settings
from quorum.core.system.threads import run_quick, run_slow
from quorum.core.text.markdown import literal
from quorum.council import service
from quorum.council.records import Host
from quorum.council.rows.matrix import HOST, Decision, carries_over
from quorum.git.project import find_project
from quorum.plans.local.guidance import guidance
from quorum.publish.recovery import recover
from quorum.report import next_step, wording
from quorum.report.formats import markdown
from quorum.report.launch import launch_note
from quorum.server import stop_hook
from quorum.server.caller import ActiveRun, Caller, absolute_cwd
from quorum.server.council.schemas import Await, Cancel, Resolve, Start

PROGRESS_SECONDS = 5


async def start(caller: Caller, arguments: Start) -> str:
    # Shielded: a stored run that nobody carries out would keep its lease for the server's life.
    with anyio.CancelScope(shield=True):
        take_up = _resume if arguments.resume else _open
        run_id, opened, notes = await run_slow(take_up, caller, arguments)
        if opened and arguments.background:
            caller.active.pop(run_id, None)
            with opened:
                await run_quick(service.detach, opened)
        elif opened:
            caller.active[run_id] = active = ActiveRun()
            caller.background.start_soon(_run, caller, opened, active)
        if opened:
            spec, gate, unusable = opened.run.spec, opened.run.gate, opened.unusable
        else:
            spec, unusable = await run_quick(service.spec_of, run_id), {}
            gate = (await run_quick(service.view, run_id)).gate
        if arguments.background:
            await run_quick(stop_hook.clear, run_id)
        elif caller.identity and not spec.material.empty:
            await run_quick(stop_hook.mark, run_id, caller.identity)
    return json.dumps(
        launch_note(run_id, spec, gate, unusable, notes, background=arguments.background)
    )


def _open(caller: Caller, arguments: Start) -> tuple[str, service.OpenRun, list[str]]:
    settings, cwd, host = load_settings(), absolute_cwd(arguments.cwd), Host(adapter=caller.host)
    caller.require_allowed(cwd, settings)
    caller.require_allowed(find_project(cwd).root, settings)
    given = arguments.model_dump(exclude={"resume", "background", "cwd"})
    options = service.choose_options(settings, host=host, cwd=cwd, **given)
    opened = service.start(options, settings, guidance, host, recover)
    return opened.run.id, opened, service.notes_for_host(settings, options, given)


def _resume(caller: Caller, arguments: Start) -> tuple[str, service.OpenRun | None, list[str]]:
    settings, run_id = load_settings(), _run_id(caller, arguments.resume or "")
    root = service.spec_of(run_id).material.project.root
    caller.require_allowed(root, settings)
    cap = service.host_cost_cap(settings, root, arguments.model_dump()["max_cost"])
    return run_id, service.resume(run_id, settings, max_cost=cap, by_host=True), []


def _run_id(caller: Caller, given: str) -> str:
    return service.find_run(given, by_host=True, cwd=caller.project_folder)


async def _run(caller: Caller, opened: service.OpenRun, active: ActiveRun) -> None:
    try:
        with opened:
            await service.run(opened)
    except Exception as error:  # noqa: BLE001 - one run's fault must not end the server
        active.failure = explain(error)
    else:
        del caller.active[opened.run.id]
    finally:
        active.ended.set()
    await run_slow(service.sweep)


async def await_report(caller: Caller, arguments: Await) -> str:
    run_id = await run_quick(_run_id, caller, arguments.run_id)
    answer = Answer.model_validate(arguments.answer.model_dump()) if arguments.answer else None
    stands = await run_quick(service.commit_answer, run_id, answer)
    asked = caller.longest_wait if arguments.wait_seconds is None else arguments.wait_seconds
    await _wait(caller, run_id, min(asked, caller.longest_wait))
    text = await run_quick(_page, run_id, arguments.page)
    caller.background.start_soon(run_slow, service.sweep)
    late = "This call's answer was not stored: only a first one, before the report, ever is."
    return text if stands else f"{text}\n\n{late}"


async def _wait(caller: Caller, run_id: str, seconds: float) -> None:
    active, started = caller.active.get(run_id), time.monotonic()
    with anyio.move_on_after(seconds):
        while True:
            with anyio.move_on_after(PROGRESS_SECONDS):
                await (active.ended.wait() if active else service.wait_until_stopped(run_id))
                break
            message = wording.seats_answered(await run_quick(service.view, run_id))
            await caller.request.session.report_progress(time.monotonic() - started, None, message)
    if active and active.failure:
        # The failure is told once. The next call shows what the run had stored by then.
        caller.active.pop(run_id, None)
        raise active.failure


def _page(run_id: str, number: int) -> str:
    result = service.view(run_id)
    if result.state == "running":
        return (
            f"The run {run_id} is still going: {wording.seats_answered(result)} so far. Your "
            "answer is stored. Call q_await again now, with the run_id alone."
        )
    stop_hook.clear(run_id)
    pages = markdown.pages(result)
    if number > len(pages):
        raise UsageError(f"There is no page {number}", remedy=f"The last is page {len(pages)}")
    closing = [literal(wording.verdict_line(result), 300), next_step.for_host(result)]
    if len(pages) > 1:
        more = f" Call q_await with page={number + 1} for the next." if number < len(pages) else ""
        closing.insert(1, f"Page {number} of {len(pages)}.{more}")
    return "\n\n".join([pages[number - 1], "---", *filter(None, closing)])


async def resolve(caller: Caller, arguments: Resolve) -> str:
    run_id = await run_quick(_run_id, caller, arguments.run_id)
    made = [Decision(**given.model_dump(), by=HOST) for given in arguments.decisions]
    await run_quick(service.resolve, run_id, made, by=HOST)
    result = await run_quick(service.view, run_id)
    lines = ["Your decisions are recorded.", ""]
    if theirs := [row.id for row in result.rows if row.decision and row.decision.by != HOST]:
        lines[0] += f" On {', '.join(theirs)}, the user's own decision stands."
    lines += [f"- {literal(line)}" for line in wording.who_was_who(result)]
    lines += [
        f"- {literal(f'{seat.name}: {trouble}')}"
        for seat in result.seats
        if (trouble := wording.seat_trouble(seat))
    ]
    unconfirmed = [
        row.id
        for row in result.rows
        if (decided := row.decision)
        and decided.decision == "dismiss"
        and not carries_over(decided.by, row.severity)
    ]
    if unconfirmed and wording.judges(result):
        lines += [
            "",
            f"Your dismissal of {', '.join(unconfirmed)} holds in later reviews only if the user "
            f"confirms it. Tell them the command, and do not run it for them: `quorum resolve "
            f"{run_id} {unconfirmed[0]} --dismiss`",
        ]
    return "\n".join(lines)


async def cancel(caller: Caller, arguments: Cancel) -> str:
    run_id = await run_quick(_run_id, caller, arguments.run_id)
    await run_quick(stop_hook.clear, run_id)
    return await service.cancel(run_id)
