"""A real PostgreSQL with pgvector. It listens on a socket in its own folder, and on no port."""

import atexit
import functools
import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

# PostgreSQL refuses to run as root, and another user cannot enter root's home.
_CACHE = Path("/opt" if os.getuid() == 0 else os.environ.get("XDG_CACHE_HOME", "~/.cache"))


@functools.cache
def programs():
    """Return the folder of `initdb`: where .ci/run installs it, or else the one on PATH."""
    installed = _CACHE.expanduser() / "code-quorum-ci/postgres/bin"
    found = shutil.which("initdb", path=f"{installed}:{os.environ['PATH']}")
    return found and Path(found).resolve().parent


class Cluster:
    def __init__(self, *settings):
        self.folder = Path(tempfile.mkdtemp(prefix="quorum-pg-", dir="/tmp"))
        self.settings = ("listen_addresses=", f"unix_socket_directories={self.folder}", *settings)
        self.account = {}
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        self.start()

    def start(self):
        options = " ".join(f"-c {setting}" for setting in self.settings)
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def crash(self):
        """Stop without a checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def close(self):
        if (self.folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)

    def url(self, name="postgres"):
        return f"postgresql://postgres@/{name}?host={self.folder}"

    def new_database(self):
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url(), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *args):
        argv = [programs() / program, *args]
        env = {"PGDATA": str(self.folder / "data"), "PATH": "/usr/bin:/bin", "LC_ALL": "C"}
        options = {"cwd": self.folder, "env": env, "capture_output": True, "text": True}
        done = subprocess.run(argv, **options, **self.account)
        assert done.returncode == 0, done.stdout + done.stderr


def quick_cluster(*settings):
    """A crash of PostgreSQL alone loses nothing without `fsync`. Only one of the machine would."""
    return Cluster("fsync=off", "autovacuum=off", "shared_buffers=32MB", *settings)


@functools.cache
def shared_cluster():
    """Return this test process's cluster. A test that restarts PostgreSQL makes its own."""
    cluster = quick_cluster("max_connections=300")
    atexit.register(cluster.close)
    return cluster
