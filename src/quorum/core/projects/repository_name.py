"""Reduces every spelling of a remote's address to the name that a team's board goes by."""

import re

from quorum.core.errors import UsageError

_LONGEST = 250
_SERVER = re.compile(
    r"""(?!file:)[a-z][a-z0-9+]*://(?:.*@)?(?P<url>[^/]+)/  # https://user:password@host:443/
    | (?:.*@)?(?P<ssh>[^/:]+):(?!//)/?                      # git@host:
    | (?P<bare>[^/]+\.[a-z]+)/(?=[^/]+/)                    # github.com/""",
    re.VERBOSE,
)
# Git's short form for SSH would read a drive as a host, and `~` would pass for an owner.
_FOLDER = re.compile(r"(?:~|[a-z]:)/")
_PATH = re.compile(r"(?!\.+/)[\w.~%-]+(?:/(?!\.+(?:/|\Z))[\w.~%+-]+)+")
# Azure DevOps and Bitbucket Server put these in only one of a repository's two addresses.
_PROTOCOL_PARTS = re.compile(r"\A(?:v3|scm)/(?=.+/)|(?<=/)_git/")


def repository_name(typed: str) -> str:
    """Return `owner/name` in lower case. The host and any credentials are dropped."""
    path = typed.strip().lower()[: 8 * _LONGEST]
    is_folder = _FOLDER.match(path)
    if server := _SERVER.match(path):
        path = _PROTOCOL_PARTS.sub("", re.split("[?#]", path[server.end() :])[0])
        if (server["url"] or server["bare"] or "").removeprefix("www.") == "github.com":
            # This may be the address of one of the repository's pages.
            path = "/".join(path.split("/")[:2])
    path = path.rstrip("/").removesuffix(".git")
    if is_folder or len(path) > _LONGEST or not _PATH.fullmatch(path):
        # What was typed is not repeated, because an address can hold a token.
        raise UsageError(
            "That does not name a repository",
            remedy="Give `owner/name`, or what `git remote get-url origin` prints",
        )
    return path
