"""Lets git reach one remote, with the token if that remote is the configured GitHub."""

import os
from base64 import b64encode

from quorum.git.remotes import Remote
from quorum.github.client import Site

REMOTE = "code-quorum"
FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")

_TRANSPORT_VARIABLES = ("GIT_SSH", "GIT_SSL_", "GIT_ASKPASS")


def access(
    site: Site, token: str | None, remote: Remote, renamed: str | None = None
) -> dict[str, str]:
    """Return the remote and the token as variables, since other users can read arguments."""
    url, settings = remote.url, []
    if token and url.lower().startswith(f"{site.web}/"):
        login = b64encode(os.fsencode(f"x-access-token:{token}")).decode()
        header = f"http.{site.web}/.extraHeader"
        # Git would carry the header along a redirect, so a renamed repository gets its new name.
        url = url.replace(remote.repository, renamed or remote.repository)
        settings = [
            (header, ""),
            (header, f"Authorization: Basic {login}"),
            (f"http.{url}.followRedirects", "false"),
        ]
    settings.append((f"remote.{REMOTE}.url", url))
    variables = {k: v for k, v in os.environ.items() if k.startswith(_TRANSPORT_VARIABLES)}
    for index, (key, value) in enumerate(settings):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables | {
        "GIT_CONFIG_COUNT": str(len(settings)),
        "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    }
