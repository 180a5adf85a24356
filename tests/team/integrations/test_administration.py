import pytest
from sqlalchemy import select

from quorum.plans.service import memory
from quorum.team.boards import open_board
from quorum.team.database.tables import connections, metadata
from quorum.team.integrations.notion import mirror
from rig.integrations import ON_BOARD, Company, error_of, ok
from rig.team import on_both_databases


def test_a_token_serves_no_other_organisation_with_the_same_repository(linked, server, tmp_path):
    linked.notion.tasks.add_task("A secret project")
    ok(linked.connect_notion())
    linked.wait_for_poll("notion")
    linked.hand_off(linked.declare("unpushed"))
    (entry,) = linked.state["outbox"]
    _, pull = linked.in_review("dark")

    with Company(server, tmp_path) as other:
        theirs = other.declare("dark", task_ref="TASK-1")
        assert "pr_url" not in other.hand_off(theirs, changed="Theirs")
        other.decide("Their decision")
        assert other.state == {"github": None, "notion": None, "outbox": []}
        assert (other.tasks, "secret project" in str(theirs)) == ([], False)
        link = other.admin.post("/api/integrations/github/repositories", json=ON_BOARD)
        assert "GitHub is not connected" in error_of(link, 404)
        ours = {"tasks_database": linked.notion.tasks.link, "decisions_database": ""}
        assert "Notion is not connected" in error_of(other.connect_notion(token="", **ours))
        assert "Notion answered 404" in error_of(other.connect_notion(**ours))
        error_of(other.admin.delete(f"/api/integrations/outbox/{entry['id']}"), 404)

        other.link_github().push("dark")
        other.hand_off(theirs, changed="Theirs")
        event = linked.close_pull(pull)
        error_of(other.deliver(event, secret=linked.webhook["webhook_secret"]), 401)
        ok(linked.deliver(event))
        assert [plan["state"] for plan in other.plans] == ["in_review"]
        assert "Theirs" in other.github.pulls[1].body

    assert (list(linked.github.pulls), pull.conversation) == ([1], [])
    assert "Their decision" not in str(linked.notion.decisions.rows())
    ok(linked.admin.delete(f"/api/integrations/outbox/{entry['id']}"))


def test_secrets_are_stored_encrypted_and_are_useless_in_another_row(linked, server, tmp_path):
    ok(linked.connect_notion())
    database = server.team.database
    with database.reading() as db:
        stored = str([db.execute(select(table)).all() for table in metadata.sorted_tables])
    for secret in (linked.github.token, linked.notion.token, linked.webhook["webhook_secret"]):
        assert secret not in stored + str(linked.state) + server.processes[0].printed

    with Company(server, tmp_path) as other:
        rows = [
            {"organisation_id": each.ann.member.organisation.id, "service": "github"}
            for each in (linked, other.link_github())
        ]
        with database.writing("test") as db:
            token = db.scalar(select(connections.c.token).filter_by(**rows[0]))
            db.execute(connections.update().filter_by(**rows[1]).values(token=token))
        link = other.admin.post("/api/integrations/github/repositories", json=ON_BOARD)

    assert "cannot be decrypted" in error_of(link)


@on_both_databases
def test_an_entry_is_committed_with_its_cause_or_neither_is(company, server, monkeypatch):
    ok(company.connect_notion())
    client = company.bob.board()
    board = open_board(server.team, client.record)
    add = mirror.outbox.add

    def add_and_fail(*args):
        add(*args)
        raise InterruptedError

    with monkeypatch.context() as patch:
        patch.setattr(mirror.outbox, "add", add_and_fail)
        with pytest.raises(InterruptedError):
            memory.write(board, client.actor, "decision", "Lost")
    assert (company.state["outbox"], client.call(memory.newest, 9)) == ([], [])

    memory.write(board, client.actor, "decision", "Kept")
    company.drain()
    assert [row["Name"] for row in company.notion.decisions.rows()] == ["Kept"]


def test_wrong_settings_are_refused_with_a_remedy_and_pasted_ones_are_taken(company):
    def connect(token):
        return company.admin.put("/api/integrations/github", json={"token": token})

    def link(name):
        return company.admin.post(
            "/api/integrations/github/repositories", json={"repository": name}
        )

    tasks = company.notion.tasks
    assert "not a token" in error_of(connect("two words\x00"))
    assert "401" in error_of(connect("a-token-that-is-wrong"))
    assert "401" in error_of(company.connect_notion(token="a-token-that-is-wrong"))
    assert "Copy link" in error_of(company.connect_notion(tasks_database="Sprint"))
    assert "same database" in error_of(company.connect_notion(decisions_database=tasks.id))
    assert "No database" in error_of(
        company.connect_notion(tasks_database="", decisions_database=" ")
    )
    assert company.state == {"github": None, "notion": None, "outbox": []}
    assert "Quorum ID" not in tasks.columns

    ok(connect(f'\ufeff "Bearer {company.github.token}"\r\n'))
    assert "Check the repository's name" in error_of(link("acme/absent"))
    assert "no GitHub repository" in error_of(link("group/sub/shop"))
    assert ok(link("git@github.com:Acme/Shop.git")) == ON_BOARD
    ok(company.connect_notion(tasks_database=f" {tasks.id.upper()} "))
    ok(company.connect_notion(token="", decisions_database=""))
    assert company.state["github"]["repositories"] == ["acme/shop"]
    assert company.state["notion"]["tasks_database"]["title"] == "Sprint"
    assert company.state["notion"]["decisions_database"] is None


def test_unlinking_and_disconnecting_delete_what_they_held(linked):
    linked.notion.tasks.add_task("Dark theme")
    ok(linked.connect_notion())
    linked.wait_for_poll("notion")
    linked.hand_off(told := linked.declare("unpushed"))

    ok(linked.admin.delete("/api/integrations/github/repositories", params=ON_BOARD))
    assert (linked.state["outbox"], linked.state["github"]["repositories"]) == ([], [])
    ok(linked.admin.post("/api/integrations/github/repositories", json=ON_BOARD))
    linked.hand_off(told)
    for service in ("github", "notion"):
        ok(linked.admin.delete(f"/api/integrations/{service}"))

    assert linked.state == {"github": None, "notion": None, "outbox": []}
    assert linked.tasks == []
    assert "pr_url" not in linked.hand_off(told)
    error_of(linked.deliver({}, kind="ping"), 401)


@pytest.mark.parametrize("service", ["github", "notion"])
def test_a_status_rests_on_a_call_though_nothing_waits(company, service):
    ok(company.admin.put("/api/integrations/github", json={"token": company.github.token}))
    ok(company.connect_notion(tasks_database=""))
    company.sync(service)
    assert company.state[service]["polled_at"]
    assert not company.state[service]["failing"]

    del company.services.accounts[f"Bearer {getattr(company, service).token}"]
    company.sync(service)

    assert company.state[service]["failing"]
    assert "Give a new token" in company.state[service]["last_error"]
