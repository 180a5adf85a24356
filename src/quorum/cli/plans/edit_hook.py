"""The hidden command behind the plugin's edit hook, `plugin/guard`."""

import json
import sys

from quorum.cli.output import print_json
from quorum.core.errors import explain


def edit_hook(host_process: int) -> None:
    """Read a host's event from stdin, and print a refusal if the edit may not go ahead."""
    try:
        reason = _objection(host_process, sys.stdin.buffer.read())
    except Exception as error:  # noqa: BLE001 - both hosts let an edit through when a hook fails
        reason = f"Your plan could not be checked. {explain(error)} Tell the user."
    if reason:
        refusal = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        print_json({"hookSpecificOutput": {"hookEventName": "PreToolUse"} | refusal})


def _objection(host_process: int, event: bytes) -> str | None:
    from quorum.core.settings import load_settings
    from quorum.plans.local.host_marker import is_announced

    if not (is_announced(host_process) or load_settings().plans.enabled):
        return None
    from quorum.plans.local import edit_hook

    # pydantic's parser is avoided, because it refuses a lone surrogate in the edited text.
    edit = edit_hook.Edit.model_validate(json.loads(event.decode(errors="replace")))
    objections = (
        edit_hook.objection(edit, project) for project in edit_hook.guarded_projects(edit)
    )
    return next(filter(None, objections), None)
