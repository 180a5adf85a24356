import pytest

from quorum.plans.storage.sqlite import LocalDatabase, sqlite_storage
from rig.conformance import StorageConformance
from rig.seats import become


class TestSqlite(StorageConformance):
    @pytest.fixture
    def storage(self, user, monkeypatch):
        become(user, monkeypatch)
        return sqlite_storage(LocalDatabase())
