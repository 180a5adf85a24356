"""Sends sign-in links by email."""

from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import urlencode, urlsplit

import aiosmtplib

from quorum.core.errors import UsageError
from quorum.core.system.threads import run_quick
from quorum.team.accounts import domains, invites, links, members, people
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.context import Team
from quorum.team.database import tables
from quorum.team.database.base import DatabaseUnavailable
from quorum.team.requests import limits
from quorum.team.requests.refusals import log

MINUTES = 30
# A whole office can sit behind one IP address.
_PEOPLE_AT_ONE_ADDRESS = 20
_SMTP_SECONDS = 30
_BODY = """\
Open this link to sign in to Code Quorum. It works once, for {minutes} minutes.

{link}

If you did not ask for it, there is nothing to do.
"""


def accept_request(team: Team, typed: str, ip_address: str) -> str:
    """Count a request for a link against the limits, and return the address that it is for."""
    if not team.settings.smtp_host:
        remedy = "Ask its operator for a link from `quorum team add-member`"
        raise UsageError("This server sends no mail", remedy=remedy)
    email, limit = people.checked_email(typed), team.settings.sign_in_mails_per_hour
    refusal = "Too many sign-in links were asked for from your network"
    limits.spend(team, f"mail from {ip_address}", limit * _PEOPLE_AT_ONE_ADDRESS, 3600, refusal)
    refusal = f"Over {limit:,} sign-in links were asked for that address in an hour"
    limits.spend(team, f"mail to {email}", limit, 3600, refusal)
    return email


async def send_link(team: Team, email: str, next: str) -> None:
    """Send a link if it would lead somewhere, so that nobody can have us write to strangers."""
    try:
        if link := await run_quick(_issue, team, email, next):
            await _send(team, email, f"{link}?{urlencode({'next': next}, safe='/')}")
    except (aiosmtplib.SMTPException, OSError, ValueError, DatabaseUnavailable) as error:
        log.error("A sign-in link could not be sent to %s: %s", email, error)


def _issue(team: Team, email: str, next: str) -> str | None:
    with team.database.writing(ACCOUNTS) as db:
        is_expected = (
            team.settings.open_organisations
            or members.matching(db, tables.people.c.email == email)
            or domains.admitting(db, email)
            or invites.is_live(db, next.removeprefix("/invite/"))
        )
        return links.issue(team, db, email, MINUTES * 60) if is_expected else None


async def _send(team: Team, email: str, link: str) -> None:
    settings, message, host = team.settings, EmailMessage(), urlsplit(team.url).hostname
    message["From"], message["To"] = settings.mail_from, email
    message["Subject"] = "Sign in to Code Quorum"
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain=host)
    message.set_content(_BODY.format(minutes=MINUTES, link=link))
    await aiosmtplib.send(
        message,
        hostname=settings.smtp_host,
        port=settings.smtp_port,
        local_hostname=host,
        username=settings.smtp_user,
        password=settings.smtp_password.get_secret_value() if settings.smtp_password else None,
        use_tls=settings.smtp_security == "tls",
        start_tls=settings.smtp_security == "starttls",
        timeout=_SMTP_SECONDS,
    )
