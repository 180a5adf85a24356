"""The hidden command behind the plugin's edit hook, `plugin/guard`."""

import json
import signal
import sys

from quorum.cli.output import print_json
from quorum.core.errors import QuorumError, explain

# Both hosts let the edit through once the 30 s in hooks.json are up.
_SECONDS = 24


def edit_hook(host_process: int) -> None:
    """Read a host's event from stdin, and print a refusal if the edit may not go ahead."""
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_SECONDS)
    try:
        reason = _objection(host_process, sys.stdin.buffer.read())
    except Exception as error:  # noqa: BLE001 - both hosts let an edit through when a hook fails
        reason = f"Your plan could not be checked. {explain(error)} Tell the user."
    signal.alarm(0)
    if reason:
        refusal = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        print_json({"hookSpecificOutput": {"hookEventName": "PreToolUse"} | refusal})


def _objection(host_process: int, event: bytes) -> str | None:
    from quorum.core.settings import load_settings
    from quorum.plans.local.host_marker import is_announced
    from quorum.plans.local.membership import any_joined, joined

    everywhere = is_announced(host_process) or load_settings().plans.enabled
    if not (everywhere or any_joined()):
        return None
    from quorum.plans.local import edit_hook

    # pydantic's parser is avoided, because it refuses a lone surrogate in the edited text.
    edit = edit_hook.Edit.model_validate(json.loads(event.decode(errors="replace")))
    projects = [each for each in edit_hook.guarded_projects(edit) if everywhere or joined(each)]
    return next(filter(None, (edit_hook.objection(edit, each) for each in projects)), None)


def _give_up(*_: object) -> None:
    raise QuorumError(f"The board gave no answer in {_SECONDS} s", remedy="Try again")
