"""Sends sign-in links by email, and remembers whether the last one could be sent."""

import time
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from urllib.parse import urlencode, urlsplit

import aiosmtplib
from pydantic import BaseModel
from sqlalchemy import select

from quorum.core.errors import Fault, UsageError
from quorum.core.system.threads import run_quick
from quorum.team.accounts import domains, invites, links, members, people
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.context import Team
from quorum.team.database import tables
from quorum.team.database.base import DatabaseUnavailable, put
from quorum.team.requests import limits
from quorum.team.requests.refusals import log

MINUTES = 30
# A whole office can sit behind one IP address.
_PEOPLE_AT_ONE_ADDRESS = 20
_SMTP_SECONDS = 15
_SMTP_ERRORS = (aiosmtplib.SMTPException, OSError, ValueError)
_FACT = "mail failure"
_BODY = """\
Open this link to sign in to Code Quorum. It works once, for {minutes} minutes.

{link}

If you did not ask for it, there is nothing to do.
"""


class MailFailure(BaseModel):
    at: float
    reason: str
    """Every organisation is shown this, so it repeats neither an address nor the server's words."""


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


async def connect(team: Team, email: str) -> aiosmtplib.SMTP:
    """Log in to the mail server, and ask whether it takes mail for the address.

    These steps are the same whether or not the address is known here, so their failure can be told.
    """
    settings = team.settings
    smtp = aiosmtplib.SMTP(
        hostname=settings.smtp_host,
        port=settings.smtp_port,
        local_hostname=urlsplit(team.url).hostname,
        username=settings.smtp_user,
        password=settings.smtp_password.get_secret_value() if settings.smtp_password else None,
        use_tls=settings.smtp_security == "tls",
        start_tls=settings.smtp_security == "starttls",
        timeout=_SMTP_SECONDS,
    )
    try:
        await smtp.connect()
        await smtp.mail(parseaddr(settings.mail_from or "")[1])
        await smtp.rcpt(email)
        await smtp.rset()
    except _SMTP_ERRORS as error:
        smtp.close()
        log.error("A sign-in link could not be sent to %s: %s", email, error)
        # Anybody can type an address that does not exist, which is no news for administrators.
        if not isinstance(error, aiosmtplib.SMTPRecipientRefused):
            await run_quick(_note_failure, team, error)
        raise Fault(
            f"No link was sent, because {_reason(error)}",
            remedy="Check the address, try again later, or ask the server's operator for a link",
            code="mail_unavailable",
        ) from None
    return smtp


async def send_link(team: Team, smtp: aiosmtplib.SMTP, email: str, next: str) -> None:
    """Send a link if it would lead somewhere, so that nobody can have us write to strangers."""
    with closing(smtp), suppress(DatabaseUnavailable):
        if link := await run_quick(_issue, team, email, next):
            link += f"?{urlencode({'next': next}, safe='/')}"
            try:
                await smtp.send_message(_message(team, email, link))
            except _SMTP_ERRORS as error:
                log.error("A sign-in link could not be sent to %s: %s", email, error)
                await run_quick(_note_failure, team, error)
            else:
                await run_quick(_note_success, team)
        with suppress(*_SMTP_ERRORS):
            await smtp.quit()


def last_failure(team: Team) -> MailFailure | None:
    """Return why mail failed, unless some has been sent since.

    Only mail to a known address changes this, so strangers must not be shown it.
    """
    if not team.settings.smtp_host:
        return None
    with team.database.reading() as db:
        stored = db.scalar(select(tables.server_facts.c.value).filter_by(name=_FACT))
    return MailFailure.model_validate_json(stored) if stored else None


def _reason(error: Exception) -> str:
    match error:
        case aiosmtplib.SMTPAuthenticationError():
            return "the mail server refused this server's login"
        case aiosmtplib.SMTPResponseException() | aiosmtplib.SMTPRecipientsRefused():
            return "the mail server refused the mail"
        case _:
            return "no connection to the mail server could be made"


def _note_failure(team: Team, error: Exception) -> None:
    failure = MailFailure(at=time.time(), reason=_reason(error))
    with team.database.writing(_FACT) as db:
        put(db, tables.server_facts, {"name": _FACT, "value": failure.model_dump_json()})


def _note_success(team: Team) -> None:
    with team.database.writing(_FACT) as db:
        db.execute(tables.server_facts.delete().filter_by(name=_FACT))


def _issue(team: Team, email: str, next: str) -> str | None:
    with team.database.writing(ACCOUNTS) as db:
        is_expected = (
            team.settings.open_organisations
            or members.matching(db, tables.people.c.email == email)
            or domains.admitting(db, email)
            or invites.is_live(db, next.removeprefix("/invite/"))
        )
        return links.issue(team, db, email, MINUTES * 60) if is_expected else None


def _message(team: Team, email: str, link: str) -> EmailMessage:
    settings, message, host = team.settings, EmailMessage(), urlsplit(team.url).hostname
    message["From"], message["To"] = settings.mail_from, email
    message["Subject"] = "Sign in to Code Quorum"
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain=host)
    message.set_content(_BODY.format(minutes=MINUTES, link=link))
    return message
