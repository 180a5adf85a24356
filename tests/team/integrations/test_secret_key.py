import pytest

from quorum.team.integrations.encryption import decrypt, encrypt
from quorum.team.integrations.errors import IntegrationError
from quorum.team.settings import PREFIX, TeamSettings
from rig.integrations import Company, ok
from rig.postgres import shared_cluster
from rig.team import TeamServer


def test_postgresql_needs_the_operators_key_and_another_key_opens_nothing(tmp_path):
    def settings(**key):
        return TeamSettings(data_folder=tmp_path, database_url="postgresql:///unused", **key)

    with pytest.raises(IntegrationError, match="set CODE_QUORUM_TEAM_SECRET_KEY"):
        encrypt(settings(), "a token", "here")
    stored = encrypt(settings(secret_key="k" * 32), "a token", "here")

    assert decrypt(settings(secret_key="k" * 32), stored, "here") == "a token"
    assert decrypt(settings(secret_key="j" * 32, old_secret_key="k" * 32), stored, "here")
    for other in (settings(), settings(secret_key="j" * 32)):
        with pytest.raises(IntegrationError, match="restore CODE_QUORUM_TEAM_SECRET_KEY"):
            decrypt(other, stored, "here")


def test_the_key_is_rotated_at_a_start_and_the_old_one_is_then_not_needed(tmp_path):
    def restart(**keys):
        server.processes[-1].stop()
        server.operator.env |= {f"{PREFIX}{name.upper()}": key for name, key in keys.items()}
        return server.spawn(port=server.url.rpartition(":")[2]).wait_until_ready().printed

    with TeamServer(tmp_path, secret_key="a" * 32) as server, Company(server, tmp_path) as company:
        ok(company.link_github().connect_notion())

        assert "opens 3 stored secrets" in restart(secret_key="b" * 32, old_secret_key="c" * 32)
        assert "You can now unset" in restart(old_secret_key="a" * 32)
        restart(old_secret_key="")

        ok(company.deliver({}, kind="ping"))
        for service in ("github", "notion"):
            company.sync(service)
            assert not company.state[service]["failing"]


@pytest.mark.needs("postgres")
def test_copy_to_carries_tokens_links_tasks_and_what_waits(tmp_path_factory):
    url, folder = shared_cluster().new_database(), tmp_path_factory.mktemp("old")
    with TeamServer(folder) as old, Company(old, folder) as company:
        company.notion.tasks.add_task("Dark theme")
        ok(company.link_github().connect_notion())
        company.wait_for_poll("notion")
        company.hand_off(company.declare("dark", task_ref="TASK-1"))
        before = company.tasks
        old.processes[0].stop()
        done = old.operator.quorum("team", "copy-to", url)
        file = folder / "data/secret-key"
        assert f"CODE_QUORUM_TEAM_SECRET_KEY to the text of {file}" in done.stderr
        assert file.stat().st_mode & 0o077 == 0

        settings = {"database_url": url, "secret_key": file.read_text()}
        with TeamServer(tmp_path_factory.mktemp("new"), **settings) as company.server:
            company.use(process=0)
            company.push("dark")
            company.sync("github")
            company.drain()

            assert company.tasks == before
            assert company.github.pulls[1].branch == "dark"
            ok(company.deliver({}, kind="ping"))
