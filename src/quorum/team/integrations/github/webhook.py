"""Takes GitHub's deliveries. Each organisation has its own address and its own secret."""

import hmac
import time
from contextlib import suppress
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Header, Request
from pydantic import BaseModel, ValidationError

from quorum.core.errors import UsageError
from quorum.core.system.threads import run_quick
from quorum.github.pulls import HostedRepository, ListedPull
from quorum.team.context import Team
from quorum.team.database.tables import boards, repository_links
from quorum.team.errors import NotSignedIn
from quorum.team.integrations.connections import Integration
from quorum.team.integrations.errors import IntegrationError
from quorum.team.integrations.github import merges
from quorum.team.integrations.github.access import LINKS
from quorum.team.requests.auth import TheTeam

router = APIRouter(prefix="/api/webhooks", tags=["Integrations"])


class _PullEvent(BaseModel):
    pull_request: ListedPull
    repository: HostedRepository


def webhook_url(integration: Integration) -> str:
    return f"{integration.team.url}{router.prefix}/github/{integration.organisation_id}"


@router.post("/github/{hook_id}", status_code=204)
async def github_webhook(
    team: TheTeam,
    request: Request,
    hook_id: str,
    x_github_event: Annotated[str, Header()] = "",
    x_hub_signature_256: Annotated[str, Header()] = "",
) -> None:
    """Take a signed delivery from GitHub. A merged pull request retires its plans."""
    integration, body = Integration(team, hook_id, "github"), await request.body()
    await run_quick(_check_signature, integration, body, x_hub_signature_256)
    if x_github_event == "pull_request":
        await run_quick(_handle, team, hook_id, _parsed(body))
    await run_quick(integration.note, webhook_at=time.time())


def _check_signature(integration: Integration, body: bytes, signature: str) -> None:
    # An unknown address gets the same answer, so that nobody learns which exist.
    with suppress(IntegrationError):
        secret = integration.secret("webhook_secret").encode()
        wanted = f"sha256={hmac.digest(secret, body, 'sha256').hex()}"
        if hmac.compare_digest(wanted.encode(), signature.encode()):
            return
    raise NotSignedIn(
        "The delivery's signature is missing or wrong",
        remedy="Give the webhook the address and the secret from the integrations page",
    )


def _parsed(body: bytes) -> _PullEvent:
    # Unless its content type is changed, a webhook sends the JSON as a field of a form.
    is_form = body.startswith(b"payload=")
    text = parse_qs(body.decode(errors="replace")).get("payload", [""])[0] if is_form else body
    try:
        return _PullEvent.model_validate_json(text)
    except ValidationError:
        cause = "The delivery is not a `pull_request` event as GitHub documents it"
        raise UsageError(cause, remedy="Check what is sending it") from None


def _handle(team: Team, organisation_id: str, event: _PullEvent) -> None:
    ours = LINKS.where(
        boards.c.organisation_id == organisation_id,
        repository_links.c.github_id == str(event.repository.id),
    )
    with team.database.reading() as db:
        links = db.execute(ours).all()
    for link in links:
        merges.retire(team, link, event.repository.default_branch, [event.pull_request])
