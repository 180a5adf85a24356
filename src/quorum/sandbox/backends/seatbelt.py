"""Turns a policy into a macOS Seatbelt profile.

It allows by default and then takes away, which is the form least likely to break a CLI or its
Keychain login. The last rule that matches wins.
"""

import re
from pathlib import Path

from quorum.sandbox.policy import Access, Login, Policy, outermost_first, real

SANDBOX_EXEC = "/usr/bin/sandbox-exec"

_PERSONAL = (
    *("/Users", "/Volumes", "/System/Volumes/Data/Users", "/private/var/root"),
    *("/private/tmp", "/private/var/tmp", "/private/var/folders"),
)
_PREAMBLE = (
    "(version 1)",
    "(allow default)",
    "(deny file-write*)",
    '(allow file-write-data (regex #"^/dev/(null|zero|dtracehelper|fd/[0-9]+)$"))',
    # F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file through a read-only descriptor.
    "(deny system-fcntl (fcntl-command 80 110))",
    # Each of these has something outside the sandbox act on the seat's behalf.
    "(deny appleevent-send lsopen job-creation)",
    "(deny network-outbound (remote unix-socket))",
    '(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))',
    "(deny signal)",
    "(allow signal (target same-sandbox))",
)
# Metadata stays readable throughout: Node cannot resolve a path without it.
_CONTENT = "file-read-data file-read-xattr"
_RULES: dict[Access, tuple[str, ...]] = {
    "hidden": (f"deny {_CONTENT} file-write*",),
    "read": (f"allow {_CONTENT}", "deny file-write*"),
    "write": (f"allow {_CONTENT} file-write*",),
}
# The Security framework keeps its lock and cache files here.
_SECURITY_CACHE = '(regex #"^/private/var/folders/[^/]+/[^/]+/C/mds(/|$)")'
_FOR_COMMANDS = (
    # Apple's bash ignores TMPDIR for here-documents, and first asks if these folders are writable.
    '(allow file-write-data (literal "/private/var/tmp") (literal "/private/tmp"))',
    f'(allow {_CONTENT} file-write* (regex #"^/private/(var/)?tmp/sh-thd[^/]*$"))',
    # Apple's git and python3 look their tools up here. A writer could redirect the user's own.
    f'(allow {_CONTENT} (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db$"))',
)
# macOS has one loopback for everybody, so it is closed too.
_NO_NETWORK = (
    "(deny network*)",
    '(deny mach-lookup (global-name "com.apple.dnssd.service" "com.apple.nsurlsessiond"))',
)
# A test's server often binds every address, which the filter for localhost does not match.
_LOOPBACK = (
    "(allow network-bind network-inbound)",
    '(allow network-outbound (remote ip "localhost:*"))',
)


def wrapper(policy: Policy) -> list[str]:
    """Return what goes in front of the program's arguments. Paths are parameters, never code."""
    lines = list(_PREAMBLE)
    parameters: list[str] = []

    def parameter(value: Path | str) -> str:
        parameters.append(f"-DP{len(parameters)}={value}")
        return f'(param "P{len(parameters) - 1}")'

    personal: dict[Path, Access] = {Path(folder): "hidden" for folder in _PERSONAL}
    for path, access in outermost_first(personal | policy.rules()):
        where = f"(subpath {parameter(path)})"
        lines += [f"({rule} {where})" for rule in _RULES[access]]
    lines.append(f"(allow {_CONTENT} file-write* {_SECURITY_CACHE})")
    lines += _FOR_COMMANDS if policy.runs_commands else ()
    lines += () if policy.network else _NO_NETWORK
    lines += _LOOPBACK if policy.listens else ()
    if policy.login:
        lines.append(f"(allow {_CONTENT} file-write* (regex {parameter(_files_of(policy.login))}))")
    if not (policy.login and policy.login.keychain):
        lines.append('(deny mach-lookup (global-name "com.apple.securityd.xpc"))')
    return [SANDBOX_EXEC, "-p", "\n".join(lines), *parameters, "--"]


def _files_of(login: Login) -> str:
    """Match the token, the files and locks of its refresh, and the Keychain if it is there."""
    token = real(login.token)
    choices = [
        _literal(token),
        *(f"{_literal(token.parent / name)}.*" for name in login.companions),
    ]
    if login.companions:
        choices.append(rf"{_literal(token.parent)}\.lock")
    if login.keychain:
        library = _literal(real(Path.home()) / "Library")
        choices += [f"{library}/Keychains(/.*)?", rf"{library}/Preferences/com\.apple\.security.*"]
    return f"^({'|'.join(choices)})$"


def _literal(path: Path) -> str:
    return re.sub(r"[][.^$*+?(){}|\\]", r"\\\g<0>", str(path))
