"""Signs people in with GitHub. Its token is used to learn who they are, and is not kept."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel, TypeAdapter
from sqlalchemy import Connection, select

from quorum.core.errors import UsageError
from quorum.core.masking import safe_line
from quorum.team.accounts import domains, invites, members, people, sessions
from quorum.team.accounts.model import Person, Visitor
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.accounts.tokens import new_token
from quorum.team.context import Team
from quorum.team.database import tables
from quorum.team.errors import NoSuchThing, NotAllowed
from quorum.team.requests.refusals import log
from quorum.team.settings import PREFIX

if TYPE_CHECKING:
    from authlib.integrations.httpx_client import AsyncOAuth2Client

CALLBACK = "/sign-in/github/callback"
_SECONDS = 15
_MOST_PAGES = 10
_PAGE_SIZE = 100


@dataclass(frozen=True)
class GitHubAccount:
    id: str
    """This is the number that GitHub gave the account, since a login can change hands."""
    emails: list[str]
    """These are its verified addresses, with the primary one first."""


class _User(BaseModel):
    id: int


class _Email(BaseModel):
    email: str
    verified: bool
    primary: bool = False


async def begin(team: Team) -> tuple[str, str, str]:
    """Return the address to send the browser to, and the state and PKCE verifier that it keeps."""
    verifier = new_token()
    async with _client(team) as client:
        page = f"{team.settings.github_url}/login/oauth/authorize"
        url, state = client.create_authorization_url(page, new_token(), code_verifier=verifier)
    return url, state, verifier


async def identify(team: Team, code: str, verifier: str) -> GitHubAccount:
    import httpx2
    from authlib.common.errors import AuthlibBaseError

    api, listed = team.settings.github_api_url, list[_Email]()
    try:
        async with _client(team) as client:
            exchange = f"{team.settings.github_url}/login/oauth/access_token"
            await client.fetch_token(exchange, code=code, code_verifier=verifier)
            user = _User.model_validate_json((await client.get(f"{api}/user")).content)
            for page in range(1, _MOST_PAGES + 1):
                reply = await client.get(f"{api}/user/emails?per_page={_PAGE_SIZE}&page={page}")
                listed += TypeAdapter(list[_Email]).validate_json(reply.content)
                if "next" not in reply.links:
                    break
    except (AuthlibBaseError, httpx2.HTTPError, ValueError) as error:
        log.warning("A sign-in with GitHub failed: %s", safe_line(str(error), 300))
        remedy = "Try again. If that fails too, the server's operator has the log"
        raise UsageError("GitHub did not confirm the sign-in", remedy=remedy) from None
    emails, is_trusted = [], team.settings.github_trust_emails
    for each in sorted(listed, key=lambda each: not each.primary):
        with suppress(UsageError):
            emails += [people.checked_email(each.email)] if each.verified or is_trusted else []
    return GitHubAccount(str(user.id), emails)


def sign_in(team: Team, account: GitHubAccount, visitor: Visitor | None, org: str | None) -> str:
    """Return the session's cookie. `org` is the organisation whose page was asked for."""
    with team.database.writing(ACCOUNTS) as db:
        linked = db.scalar(select(tables.people.c.email).filter_by(github_id=account.id))
        emails = account.emails
        if linked:
            emails = [linked, *(email for email in emails if not _is_linked(db, email))]
        if not emails:
            raise _no_address(team)
        # A work address is seldom the primary one. Of those that lead equally far, the first wins.
        person = people.find_or_add(db, max(emails, key=lambda email: _prospects(db, email, org)))
        # An account that reaches a team keeps its person, though it may sign in as another.
        if person.email != linked and not (linked and _places(db, linked)):
            _link(db, account, person)
        if person.email in account.emails:
            domains.admit_by_address(db, person)
        return sessions.start(db, person, None, visitor)


def _prospects(db: Connection, email: str, org: str | None) -> tuple[bool, ...]:
    places, admitting = _places(db, email), domains.admitting(db, email)
    asked_for = db.scalar(select(tables.organisations.c.id).filter_by(slug=org))
    return (
        org in places,
        asked_for in admitting,
        bool(places),
        invites.awaits(db, email),
        bool(admitting),
    )


def _places(db: Connection, email: str) -> list[str]:
    return [each.organisation.slug for each in members.matching(db, tables.people.c.email == email)]


def _is_linked(db: Connection, email: str) -> bool:
    return bool(db.scalar(select(tables.people.c.github_id).filter_by(email=email)))


def _link(db: Connection, account: GitHubAccount, person: Person) -> None:
    if _is_linked(db, person.email):
        cause = f"{person.email} signs in with another GitHub account"
        raise NotAllowed(cause, remedy="Use that one, or ask for a link by email")
    db.execute(tables.people.update().filter_by(github_id=account.id).values(github_id=None))
    db.execute(tables.people.update().filter_by(id=person.id).values(github_id=account.id))


def _no_address(team: Team) -> NotAllowed:
    remedy = "Verify one in GitHub's settings, and try again"
    if team.settings.has_own_github:
        remedy += (
            f". If your GitHub verifies none, the operator can set {PREFIX}GITHUB_TRUST_EMAILS"
        )
    return NotAllowed("That GitHub account has no verified email address", remedy=remedy)


def _client(team: Team) -> "AsyncOAuth2Client":
    from authlib.integrations.httpx_client import AsyncOAuth2Client

    settings = team.settings
    if not (settings.github_client_id and settings.github_client_secret):
        raise NoSuchThing("This server has no sign-in with GitHub", remedy="Sign in another way")
    return AsyncOAuth2Client(
        settings.github_client_id,
        settings.github_client_secret.get_secret_value(),
        token_endpoint_auth_method="client_secret_post",
        scope="user:email",
        redirect_uri=f"{team.url}{CALLBACK}",
        code_challenge_method="S256",
        timeout=_SECONDS,
    )
