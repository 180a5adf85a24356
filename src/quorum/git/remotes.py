"""Finds the remote that a pull request belongs to. Only this project's own remotes qualify."""

import re
from dataclasses import dataclass, field

from quorum.core.errors import UsageError
from quorum.core.text import one_line
from quorum.git.client import Git
from quorum.github.client import Site

_NAME = r"(?!\.+/)[\w.-]+/(?!\.+(?:/|\Z))[\w.-]+"
_NUMBER = r"(?P<number>[1-9]\d{0,9})"
_BY_NUMBER = re.compile(rf"(?:pr:)?#?{_NUMBER}", re.ASCII | re.IGNORECASE)
_BY_URL = re.compile(
    rf"https?://(?:www\.)?(?P<host>[\w.-]+)(?::\d+)?/(?P<name>{_NAME})/pull/{_NUMBER}(?:[/?#].*)?",
    re.ASCII | re.IGNORECASE,
)
_REMOTE = re.compile(
    r"(?:(?P<scheme>[a-z+]+)://(?:[^/]*@)?(?P<host>[^/:]*)(?::\d+)?/|(?:[^/]*@)?(?P<ssh>[^/:]+):)?"
    rf"(?:.*/)?(?P<name>{_NAME})",
    re.ASCII,
)
# In a fork's clone, pull requests are numbered in the repository that it was forked from.
PREFERRED_REMOTES = ("upstream", "origin")
_SET_THE_SITE = "For GitHub Enterprise, set GITHUB_API_URL to that server's API"


@dataclass(frozen=True)
class Remote:
    name: str
    repository: str
    url: str = field(repr=False)
    """The address is kept out of the repr because it can hold a password."""


def names_a_pull_request(target: str) -> bool:
    return target.strip().lower().startswith(("pr:", "http://", "https://"))


def locate(git: Git, site: Site, typed: str) -> tuple[Remote, int]:
    """Return the remote and the number for `123`, `pr:123` or a pull request's URL."""
    by_url = _BY_URL.fullmatch(typed.strip())
    found = by_url or _BY_NUMBER.fullmatch(typed.strip())
    if found is None:
        # What was typed is not repeated: an address can hold a token.
        raise UsageError(
            "That does not name a pull request",
            remedy=f"Write pr:123, or an address like {site.web}/OWNER/NAME/pull/123",
        )
    if by_url and by_url["host"].lower() not in site.hosts:
        raise UsageError(
            f"That pull request is on {by_url['host']}, and GitHub here is {site.web}",
            remedy=_SET_THE_SITE,
        )
    remotes = list_remotes(git, site)
    if by_url:
        remotes = [each for each in remotes if each.repository.lower() == by_url["name"].lower()]
    if remotes:
        return remotes[0], int(found["number"])
    if by_url:
        raise UsageError(
            f"{by_url['name']} is not one of this project's remotes",
            remedy="Start in a clone of that repository, or add it with `git remote add`",
        )
    raise UsageError(
        f"{one_line(str(git.folder))} has no remote on {site.web}",
        remedy=f"Add one with `git remote add`. {_SET_THE_SITE}",
    )


def list_remotes(git: Git, site: Site) -> list[Remote]:
    remotes = []
    for key, written in git.settings().items():
        if named := re.fullmatch(r"remote\.(.+)\.url", key):
            # This command applies the user's `insteadOf` rules.
            url = git.text("remote", "get-url", "--", named[1])
            if repository := _repository(written, site) or _repository(url, site):
                remotes.append(Remote(named[1], repository, url))
    return sorted(remotes, key=lambda remote: [remote.name != name for name in PREFERRED_REMOTES])


def _repository(url: str, site: Site) -> str | None:
    found = _REMOTE.fullmatch(url.rstrip("/").removesuffix(".git"))
    if found is None:
        return None
    host = (found["host"] or found["ssh"] or "").lower()
    if found["scheme"] in ("http", "https"):
        is_ours = host.removeprefix("www.") in site.hosts
    else:
        # A local mirror has no host, and SSH aliases look like `work` or `github.com-work`.
        is_ours = "." not in host or any(name in host for name in site.hosts)
    return found["name"] if is_ours else None
