"""What a worker leaves in its folder, and what of that is committed."""

import pytest

from quorum.pipeline import desk

pytestmark = pytest.mark.needs("sandbox")


def test_a_file_that_was_withheld_is_not_deleted_when_its_rule_goes(queue, models):
    repo = queue.repo
    repo.commit({"private/plan.md": "CANARY\n"})
    repo.write({".quorumignore": "private/\n"})
    queue.file("if [ -e .env ]; then rm .env README.md; else echo A=1 > .env; fi")
    queue.serve()
    (repo.path / ".quorumignore").unlink()

    desk.ask(queue.yard, 1, "retry")
    queue.serve()

    assert repo.git("diff", "--name-status", "main^", "main") == "D\tREADME.md"
    assert "CANARY" not in models.sent()
