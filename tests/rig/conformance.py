"""What every storage of boards must do. Subclass the suite, and give it a `storage` fixture.

Each call goes through JSON, as it would to a board on another machine.
"""

import inspect
import secrets
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import get_type_hints

import anyio
import pytest
from pydantic import TypeAdapter

from quorum.core.errors import UsageError
from quorum.plans.access.client import DirectClient
from quorum.plans.board import Board
from quorum.plans.records import Actor, Branch
from quorum.plans.rules.handoff import Handoff
from quorum.plans.rules.judge import Relations
from quorum.plans.service import declaring, finishing, memory, rulings, status
from quorum.plans.stance import PlanStance
from rig.plans import finish, relations


def _carried(use_case, name, value):
    adapter = TypeAdapter(get_type_hints(use_case)[name])
    return adapter.validate_json(adapter.dump_json(value))


class JsonClient(DirectClient):
    def call(self, use_case, *args):
        return _carried(use_case, "return", super().call(use_case, *self._sent(use_case, args)))

    async def run(self, use_case, *args):
        result = await super().run(use_case, *self._sent(use_case, args))
        return _carried(use_case, "return", result)

    def _sent(self, use_case, args):
        names = list(inspect.signature(use_case).parameters)[2:]
        return [_carried(use_case, name, arg) for name, arg in zip(names, args, strict=False)]


@dataclass
class ScriptedJudge:
    decide: object
    name: str = "scripted"
    calls: int = 0

    async def ask(self, call, shape):
        self.calls += 1
        return Relations.model_validate(relations(call.prompt, self.decide))


@dataclass
class Compass:
    """An embedder that knows two directions, whose order depends on its name."""

    name: str

    def is_ready(self):
        return True

    def trouble(self):
        return None

    def embed(self, text):
        north = ("north" in text or "polar" in text) == (self.name == "one")
        return struct.pack("<2f", north, not north)


def client(board, agent=None, owner=None, **rights):
    return JsonClient(board, Actor(agent, owner, **rights))


def declare(by, position, claim_id=None, branch=None):
    stance = PlanStance(concepts=["session"], auth_check=position)
    intent = declaring.Intent(f"Use {position}", stance, claim_id=claim_id)
    return finish(by.run, declaring.declare, intent, declaring.Origin(branch=branch))


def recalled(board, question):
    return [entry.content for entry in client(board).call(memory.recall, question, 9).entries]


class StorageConformance:
    @pytest.fixture
    def one(self, storage):
        return Board(secrets.token_hex(8), storage)

    @pytest.fixture
    def two(self, storage):
        return Board(secrets.token_hex(8), storage)

    def test_each_board_counts_its_own_ids_and_shows_nothing_of_another(self, one, two):
        for board, word in ((one, "apples"), (two, "pears")):
            first, second = declare(client(board, "a"), word), declare(client(board, "b"), "plums")
            assert (first.verdict, second.verdict) == ("proceed", "wait")
            assert client(board).call(rulings.rule, "C1", "second", word).ruling.id == "R1"
            assert client(board).call(memory.write, "decision", f"Fruit: {word}").entry.id == "M1"
            assert client(board).call(status.events, 99)[0].number == 1
        client(two, "a").call(status.report_usage, 10**12, "work")

        assert recalled(one, "fruit") == ["Fruit: apples"]
        assert [ruling.note for ruling in client(one).call(rulings.in_force)] == ["apples"]
        assert client(one).call(status.tokens_by_agent) == {}
        assert client(two).call(status.tokens_by_agent) == {"a": 10**12}
        for unknown in (first.plan.id, "\0"):
            with pytest.raises(UsageError, match="has no plan"):
                client(one).call(status.plan, unknown)
        with pytest.raises(UsageError, match="has no clash"):
            client(one).call(status.case, "C" + "9" * 12)

    def test_a_plan_with_another_boards_id_leaves_that_board_alone(self, one, two):
        plan = declare(client(one, "a"), "tokens").plan

        with two.write() as store:
            store.save(plan.model_copy(update={"plan": "Another text"}))

        assert client(one).call(status.plan, plan.id).text == "Use tokens"
        assert client(two).call(status.plan, plan.id).text == "Another text"

    def test_two_peoples_agents_of_one_name_are_two_agents(self, one):
        ann, bob = client(one, "claude", "ann"), client(one, "claude", "bob")
        branch = Branch(name="work")
        first, second = declare(ann, "tokens", branch=branch).plan.id, declare(bob, "cookies")

        assert second.verdict == "wait"
        assert bob.call(status.party, "C1") == second.plan.id
        for use_case, *more in (
            (finishing.withdraw,),
            (finishing.retire,),
            (finishing.hand_off, Handoff("Done")),
        ):
            with pytest.raises(UsageError, match=r"is claude \(ann\)'s"):
                bob.call(use_case, first, *more)
        with pytest.raises(UsageError, match=r"is claude \(ann\)'s"):
            declare(bob, "cookies", first)
        bob.call(finishing.report_branches, [finishing.BranchNews(first, branch, None)])
        assert ann.call(finishing.hand_off, first, Handoff("Done")).plan.state == "in_review"
        assert client(one, None, "eve", is_admin=True).call(finishing.withdraw, first) == ["C1"]

    def test_of_racing_writers_exactly_one_proceeds(self, one):
        start = threading.Barrier(6)

        def race(number):
            start.wait(60)
            return declare(client(one, f"agent {number}"), f"way {number}").verdict

        with ThreadPoolExecutor(6) as pool:
            assert sorted(pool.map(race, range(6))) == ["proceed"] + ["wait"] * 5

    def test_readers_pass_a_writer_and_see_nothing_that_it_has_not_committed(self, one):
        ours = client(one, "a")
        plan = declare(ours, "tokens").plan

        def read():
            assert recalled(one, "tokens") == []
            return ours.call(status.overview).plans, ours.call(status.look, plan.id).verdict

        with ThreadPoolExecutor(1) as pool, one.write() as store:
            store.retire(store.plan(plan.id), "withdrawn")
            assert pool.submit(read).result(30) == ([plan], "proceed")
        assert read() == ([], None)

    def test_a_change_is_undone_if_its_observer_fails(self, one):
        def refuse(db, event):
            raise RuntimeError(event.kind)

        with pytest.raises(RuntimeError, match="remembered"):
            client(replace(one, on_event=refuse)).call(memory.write, "decision", "Use UTC")

        assert (recalled(one, "UTC"), client(one).call(status.events, 9)) == ([], [])

    @pytest.mark.anyio
    async def test_a_wait_ends_with_an_event_on_its_own_board(self, one, two):
        client(two).call(memory.write, "decision", "Elsewhere")
        with anyio.move_on_after(0.3) as unwoken:
            await one.storage.waker.wait(one.key, 0)
        assert unwoken.cancelled_caught

        with anyio.fail_after(60):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(one.storage.waker.wait, one.key, 0)
                await anyio.to_thread.run_sync(client(one).call, memory.write, "decision", "Here")
            await one.storage.waker.wait(one.key, 0)

    def test_search_follows_words_edits_and_deletions(self, one):
        call = client(one, "a").call
        for text in ("The webhook retries in auth/hooks.py", "Thumbnails use resizeImage"):
            call(memory.write, "discovery", text)

        assert recalled(one, "retrying webhooks") == recalled(one, "hooks") != []
        assert recalled(one, "resize_image") == ["Thumbnails use resizeImage"]
        assert recalled(one, "' \" & | ! :* ( \0 NEAR") == []
        call(memory.write, "decision", "The webhook never retries", [], "M1")
        assert call(memory.edit, "M3", "Queues replace the webhook").id == "M3"
        assert recalled(one, "webhook") == ["Queues replace the webhook"]
        call(memory.delete, "M3")
        assert recalled(one, "webhook") == []
        assert call(memory.write, "decision", "Queues replace the webhook").entry.id == "M4"
        assert [entry.id for entry in call(memory.newest, 9)] == ["M4", "M2"]

    def test_vectors_are_kept_apart_by_model_and_by_board(self, one, two):
        pytest.importorskip("numpy")
        for board, text in ((one, "north"), (one, "south"), (two, "far north")):
            client(board).call(memory.write, "discovery", text)

        for name in ("one", "another", "one"):
            assert recalled(replace(two, embedder=Compass(name)), "polar") == ["far north"]
            assert recalled(replace(one, embedder=Compass(name)), "polar") == ["north"]
        client(one).call(memory.edit, "M1", "west")
        assert recalled(replace(one, embedder=Compass("one")), "polar") == []

    def test_a_judgement_is_stored_by_its_texts_its_model_and_its_board(self, one, two):
        judge = ScriptedJudge(lambda *_: "clash")

        def calls(board, judge):
            board, before = replace(board, judge=judge), judge.calls
            told = [declare(client(board, name), name) for name in ("tokens", "cookies")]
            assert told[1].clashes[0].first.position == "Use tokens"
            for each in told:
                client(board).call(finishing.withdraw, each.plan.id)
            return judge.calls - before

        assert [calls(one, judge), calls(one, judge), calls(two, judge)] == [1, 0, 1]
        assert calls(one, replace(judge, name="another")) == 1
