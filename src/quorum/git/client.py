"""Runs git. Every git command of Code Quorum goes through here.

Nothing in the environment or in a repository's settings can redirect it, start a hook or a
monitor, swap an object or reach the network. Filters and diff drivers cannot be switched off
wholesale, so callers keep to commands that never compare working files.
"""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

from quorum.core.errors import QuorumError
from quorum.core.masking import safe_line
from quorum.core.text import one_line

_DEADLINE_SECONDS = 300
_CHUNK_BYTES = 1 << 16
# These say where git's own files and the user's are, never which repository to read.
_INHERITED = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_FORCED = {
    "LC_ALL": "C",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_GRAFT_FILE": f"{os.devnull}/none",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
}
_SETTINGS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "core.useReplaceRefs=false")
_OFF = ("false", "no", "off", "0", "")

NO_USER_SETTINGS = {
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "XDG_CONFIG_HOME": os.devnull,
}


class GitError(QuorumError):
    code = "git"


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    """These variables, such as GIT_DIR for a scratch repository, override all others."""

    def attempt(
        self, *args: str, stdin: bytes = b"", stdout: IO[bytes] | int = subprocess.PIPE
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a command whose exit code the caller reads."""
        try:
            return subprocess.run(
                self._argv(args),
                input=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                env=self._environment(),
                timeout=_DEADLINE_SECONDS,
            )
        except FileNotFoundError:
            raise GitError("git is not on PATH", remedy="Install git 2.32 or later") from None
        except subprocess.TimeoutExpired:
            raise self.failure(args[0], b"it did not finish in time") from None

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*args, stdin=stdin)
        if done.returncode:
            raise self.failure(args[0], done.stderr)
        return done.stdout

    def text(self, *args: str) -> str:
        return os.fsdecode(self.run(*args)).removesuffix("\n")

    def long_text(self, *args: str) -> str:
        """Take the output through a file. At a pipe, git would wait whenever Python is busy."""
        with tempfile.TemporaryFile() as output:
            done = self.attempt(*args, stdout=output)
            if done.returncode:
                raise self.failure(args[0], done.stderr)
            output.seek(0)
            return os.fsdecode(output.read())

    def commit(self, revision: str) -> str | None:
        """Return the id of the commit that a user's words name, if they name one."""
        if revision.startswith("-") or not revision.isprintable():
            return None
        done = self.attempt("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
        found = re.fullmatch(rb"([0-9a-f]{40,64})\n", done.stdout)
        return found[1].decode() if found and not done.returncode else None

    def settings(self) -> dict[str, str]:
        """Return the effective configuration. A key without a value reads as `true`."""
        records = os.fsdecode(self.run("config", "--list", "-z")).split("\0")[:-1]
        pairs = (record.partition("\n") for record in records)
        return {key: value if has_value else "true" for key, has_value, value in pairs}

    def blobs(self, ids: Sequence[str], limit: int) -> Iterator[bytes]:
        """Return each blob's first `limit` bytes, in order, from one process."""
        if not ids:
            return
        # With files in place of pipes, git can run ahead and neither process blocks the other.
        with tempfile.TemporaryFile() as wanted, tempfile.TemporaryFile() as errors:
            wanted.write("".join(f"{blob}\n" for blob in ids).encode())
            wanted.seek(0)
            with subprocess.Popen(
                self._argv(("cat-file", "--batch", "--buffer")),
                bufsize=_CHUNK_BYTES,
                stdin=wanted,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=self._environment(),
            ) as process:
                for blob in ids:
                    found = _next_blob(cast(BufferedReader, process.stdout), limit)
                    if found is None:
                        errors.seek(0)
                        raise self.failure("cat-file", errors.read() or f"no blob {blob}".encode())
                    yield found

    def failure(self, command: str, stderr: bytes) -> GitError:
        said = safe_line(stderr.decode(errors="replace"), 500)
        remedy = "Fix what git reports (`git status` and `git fsck` show more)"
        if b"promisor remote" in stderr:
            remedy = "Nothing is fetched into a partial clone, so run `git diff` on the change"
        return GitError(
            f"`git {command}` failed in {one_line(str(self.folder))}: {said}",
            remedy=f"{remedy}, then try again",
        )

    def _argv(self, args: Sequence[str]) -> list[str]:
        settings = (
            word for setting in (*_SETTINGS, *_trusted_folders()) for word in ("-c", setting)
        )
        return ["git", "-C", str(self.folder), *settings, *args]

    def _environment(self) -> dict[str, str]:
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name in _INHERITED
        }
        return {**inherited, **_FORCED, **self.env}


def is_on(settings: Mapping[str, str], key: str, *, default: bool) -> bool:
    return settings[key].lower() not in _OFF if key in settings else default


def _trusted_folders() -> list[str]:
    """Return the `safe.directory` settings of the environment, as containers and `git -c` give."""
    count = os.environ.get("GIT_CONFIG_COUNT", "")
    numbers = range(min(int(count), len(os.environ)) if count.isdecimal() else 0)
    given = [
        f"{os.environ.get(f'GIT_CONFIG_KEY_{n}')}={os.environ.get(f'GIT_CONFIG_VALUE_{n}', '')}"
        for n in numbers
    ]
    with suppress(ValueError):
        given += shlex.split(os.environ.get("GIT_CONFIG_PARAMETERS", ""))
    return [setting for setting in given if setting.lower().startswith("safe.directory=")]


def _next_blob(stream: BufferedReader, limit: int) -> bytes | None:
    header = stream.readline().split()
    if len(header) != 3 or header[1] != b"blob":
        return None
    size = int(header[2])
    data = stream.read(min(size, limit))
    unread = size + 1 - len(data)  # A line break follows each blob.
    while unread and (skipped := stream.read(min(unread, _CHUNK_BYTES))):
        unread -= len(skipped)
    return None if unread else data
