"""Makes a repository a client of a team's server."""

import re
from urllib.parse import urlsplit

import anyio

from quorum.core.errors import QuorumError, UsageError, suggest
from quorum.core.masking import safe_line
from quorum.core.network.http import is_loopback
from quorum.core.projects.project import Project
from quorum.core.settings import Settings
from quorum.plans.access.remote import KeyOwner, RemoteClient, TeamApi
from quorum.plans.local import membership
from quorum.plans.local.membership import JoinedTeam
from quorum.plans.service import rulings


def server_address(typed: str, *, allow_http: bool) -> str:
    """Return the server's origin. People paste the address of its board, or of /mcp."""
    try:
        parts = urlsplit(typed.strip() if "://" in typed else f"https://{typed.strip()}")
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not re.fullmatch(r"(?!cqk_)[\w.:\[\]-]+", parts.netloc):
        # It is not repeated, since it may be the key or hold a password.
        cause = "That is not the address of a team's server"
        raise UsageError(cause, remedy="Give one such as https://quorum.example.com")
    url = f"{parts.scheme}://{parts.netloc.lower()}"
    if parts.scheme == "http" and not (allow_http or is_loopback(url)):
        raise UsageError(
            "Over plain HTTP, your key and plans could be read on the way",
            remedy="Use its https address, or add --allow-http on a network that you trust",
        )
    return url


def chosen_repository(project: Project, remote: str | None) -> str:
    named = membership.remotes(project) if project.is_git else {}
    if not named:
        raise UsageError(
            f"{project.root} has no git remote that names a repository",
            remedy="Start in a clone of the team's repository, or add it with `git remote add`",
        )
    if remote and remote not in named:
        raise UsageError(f"There is no remote {safe_line(remote)!r}", remedy=suggest(remote, named))
    return named[remote] if remote else next(iter(named.values()))


def join(
    project: Project, settings: Settings, url: str, key: str, repository: str
) -> tuple[JoinedTeam, KeyOwner, list[JoinedTeam]]:
    """Save nothing until the server has accepted the key and opened the board.

    The last value lists what this replaces. Every clone of a repository shares one record.
    """
    try:
        account = anyio.run(_api(url, key, settings).account)
    except QuorumError as error:
        if error.code != "team_unreachable":
            raise
        # The usual remedy offers `team leave`, but nothing has been joined yet.
        remedy = "Check the address, including its http:// or https://, and that the server runs"
        raise QuorumError(error.cause, remedy=remedy, code=error.code) from None
    new = JoinedTeam(url=url, org=account.org, repository=repository, key=key, project=project.key)
    team_client(new, settings).call(rulings.in_force)
    earlier = membership.joined(project)
    shared = membership.memberships().get(repository)
    replaced = [shared] if shared and (shared.url, shared.key) != (url, key) else []
    membership.save(new)
    if earlier and earlier.project == project.key and earlier.repository != repository:
        membership.forget(earlier)
        replaced.append(earlier)
    return new, account, replaced


def team_client(joined: JoinedTeam, settings: Settings) -> RemoteClient:
    return RemoteClient(_api(joined.url, joined.key, settings), joined.org, joined.repository)


def _api(url: str, key: str, settings: Settings) -> TeamApi:
    if settings.local_only and not is_loopback(url):
        raise UsageError(
            f"`local_only` forbids sending plans to the team's server at {url}",
            remedy="Turn `local_only` off, or work without that server: `quorum team leave`",
            code="local_only",
        )
    return TeamApi(url, key)
