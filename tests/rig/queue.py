"""A repository with a task queue: a worker, a council, and the real `quorum serve`."""

import json
import re
from contextlib import contextmanager

from quorum.pipeline import repository, service
from quorum.pipeline.queue_dir import QueueDir
from rig.clis import command_seat
from rig.user import CLEAN_APP, answer, eventually, finding, voter

# A task's body is a shell script, which is told its round of rework in $ROUND.
WORKER = r"""#!/bin/sh
PROMPT=$(cat)
ROUND=$(printf '%s\n' "$PROMPT" | sed -n 's/^## Rework, round //p')
ROUND=${ROUND:-0}
eval "$(printf '%s\n' "$PROMPT" | sed -n '2,/^## /{/^## /!p;}')"
"""


def strict(request):
    """A reviewer that blocks a change for as long as it adds the word BUG, and notes any NIT."""
    diff = request.text.partition("## The change")[2]
    found = [
        finding(f"It adds a {word}", severity=severity, path=None, line=None, quote=None)
        for word, severity in (("BUG", "high"), ("NIT", "low"))
        if re.search(rf"\\n\+[^\\]*{word}", diff)
    ]
    changed = request.text.partition("## What has changed")[2].partition("## The claims")[0]
    is_fixed = re.search(r"\\n-[^\\]*BUG|deleted file", changed)
    return voter(answer(*found), "refute" if is_fixed else "unsure")(request)


class Queue:
    """Files and reads tasks in this process, which must have become the user."""

    def __init__(self, user, reviewers=("first", "second")):
        self.user, self.repo = user, user.repo()
        self.start = self.repo.commit({"app.py": CLEAN_APP, "README.md": "# Statistics\n"})
        self.queue_dir = QueueDir.of(self.repo.path)
        self.options = ["--worker", "hand", "--poll", "0.1"]
        command_seat(user, "hand", WORKER)
        for name in reviewers:
            user.api_seat(name, strict)

    def file(self, body, title="Do the work", **fields):
        fields = {"labels": "[]", "priority": 0, "depends_on": (), "review_pr": None} | fields
        return service.create(
            self.queue_dir, title=title, body=body, created_by="test", **fields
        ).id

    def task(self, number=1):
        return repository.get(self.queue_dir.project, number)

    def get(self, number=1):
        return self.json("task-get", "--task-id", number)

    def save(self, **options):
        """Save options under `[projects."PATH"]`."""
        self.user.configure(projects={str(self.repo.path): options})

    def events(self, number=1):
        return [line["kind"] for line in repository.log(self.queue_dir.project, number, 1000)]

    def reaches(self, status, number=1):
        return eventually(lambda: (task := self.task(number)).status == status and task, 60)

    def quorum(self, *args, stdin=""):
        return self.user.quorum(*args, cwd=self.repo.path, stdin=stdin)

    def json(self, *args, stdin=""):
        done = self.quorum(*args, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def serve(self, *args):
        done = self.quorum("serve", "--until-idle", *self.options, *args)
        assert done.returncode == 0, done.stderr
        assert "unexpected" not in done.stderr, done.stderr
        return done.stderr

    @contextmanager
    def serving(self, *args):
        """A daemon in the background, which is killed at the end."""
        with self.user.fork("serve", *self.options, *args, cwd=self.repo.path) as daemon:
            try:
                yield daemon
            finally:
                daemon.kill()

    def merges(self, repo=None):
        log = (repo or self.repo).git("log", "--first-parent", "--reverse", "--format=%s", "main")
        return [int(number) for number in re.findall(r"(?m)^Merge task (\d+)", log)]
