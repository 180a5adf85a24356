"""Whole runs in this process, for the property tests that need hundreds of them."""

import anyio

from quorum.core.settings import load_settings
from quorum.council import service
from quorum.council.options import check_options
from quorum.plans.local.guidance import guidance


def review(repo, **options):
    """The process must have become the user first (see `seats.become`)."""
    checked = check_options(workflow="review", cwd=repo.path, **options)
    with service.start(checked, load_settings(), guidance) as opened:
        anyio.run(service.run, opened)
    return service.view(opened.run.id)
