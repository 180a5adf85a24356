import pytest

from rig.integrations import Company


@pytest.fixture
def company(server, tmp_path):
    with Company(server, tmp_path) as made:
        yield made
        # The server is shared, and its retries would otherwise go on beside later tests.
        for service in ("github", "notion"):
            made.admin.delete(f"/api/integrations/{service}")


@pytest.fixture
def linked(company):
    return company.link_github()
