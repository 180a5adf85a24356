"""Defines the seat helper's protocol: one JSON object a line, on a Unix socket.

A client sends one `HelperQuery`. The helper sends events until one holds an outcome.
"""

import json
import os
import socket
import struct
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from anyio.abc import SocketAttribute, SocketStream
from pydantic import BaseModel, ConfigDict, Field, field_validator

from quorum.core.errors import SeatError
from quorum.core.problem import Problem
from quorum.core.replies.answers import Usage, helper_reply_kinds
from quorum.core.settings import Effort
from quorum.core.system.paths import cache_folder

# The fields `protocol` and `failure` keep their form in every version, so a mismatch is explained.
# Raise this with any change to a query, an event or a kind of reply that the helper serves.
VERSION = 2
MAX_QUERY_BYTES = 16 * 1024 * 1024
MAX_SECONDS = 86_400
INSTALL = "`quorum install-seat-helper-launchagent`"
REINSTALL = f"Upgrade Code Quorum, then reinstall the helper with {INSTALL} in a terminal"

# macOS has room for 104 bytes and Linux for 108, the closing NUL included.
_LONGEST_ADDRESS = 103
_LOCAL_PEERCRED = (0, 1)
_CREDENTIALS_BYTES = 76


class HelperCall(BaseModel):
    """All that a client may choose. It sits in a sandbox and the helper does not."""

    model_config = ConfigDict(extra="forbid", strict=True)

    seat: str = Field(max_length=80)
    model: str | None = Field(max_length=200)
    effort: Effort | None
    prompt: str
    shape: str
    timeout: float = Field(gt=0, le=MAX_SECONDS)
    dollars_left: float | None = None
    run: str = Field(pattern="^[0-9a-f]{12}$")

    @field_validator("shape")
    @classmethod
    def _require_known_kind(cls, name: str) -> str:
        if name not in helper_reply_kinds:
            raise ValueError("the helper does not serve this kind of reply")
        return name


class HelperQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    protocol: int = VERSION
    call: HelperCall | None = None
    """Without one, the helper describes itself."""


class HelperResult(BaseModel):
    answer: dict[str, Any]
    reads_tried: int
    reads_done: int


class About(BaseModel):
    version: str
    allowed_roots: list[str]


class HelperEvent(BaseModel):
    activity: str | None = None
    usage: Usage = Usage()
    """The call's total so far."""
    opened: dict[str, list[int]] = {}
    """Maps each file that the seat has read to the lines that it got."""
    unreadable: list[str] = []
    failure: Problem | None = None
    answered: HelperResult | None = None
    about: About | None = None


def helper_folder() -> Path:
    # It is not in the state folder, which a client has to be able to write.
    return cache_folder() / "seat-helper"


def socket_path() -> Path:
    return helper_folder() / "socket"


@contextmanager
def socket_address() -> Iterator[Path]:
    """Lend a name for the socket that is short enough to use, however long HOME is."""
    path = socket_path()
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="quorum-", dir="/tmp") as short:
        Path(short, "to").symlink_to(path.parent)
        yield Path(short, "to", path.name)


def encode(message: HelperQuery | HelperEvent) -> bytes:
    return json.dumps(message.model_dump()).encode() + b"\n"


def require_same_user(stream: SocketStream) -> None:
    if sys.platform == "linux":
        option = (socket.SOL_SOCKET, socket.SO_PEERCRED)
    else:
        option = _LOCAL_PEERCRED
    credentials = stream.extra(SocketAttribute.raw_socket).getsockopt(*option, _CREDENTIALS_BYTES)
    # The uid is the second field of both Linux's `ucred` and macOS's `xucred`.
    _, uid = struct.unpack_from("II", credentials)
    if uid != os.geteuid():
        remedy = "Run the helper and Code Quorum as the same user"
        raise refusal("The seat helper's socket has another user at its other end", remedy)


def refusal(cause: str, remedy: str = REINSTALL) -> SeatError:
    return SeatError(cause, remedy=remedy, code="helper")
