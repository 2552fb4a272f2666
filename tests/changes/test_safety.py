"""No unapproved, repeated or unrecorded write, whatever races or fails."""

import asyncio
import itertools
import signal
import sqlite3
from contextlib import AsyncExitStack, closing, suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from agents.errors import Refusal
from bot.changes import freezes
from bot.changes.plan import Thread
from tests.support import bots
from tests.support.changes import ANA, BEN, CAL, CHANNEL, changes
from tests.support.lab import eventually, manifest

numbers = itertools.count()


@pytest.fixture(scope="module")
async def place(unused_namespaces):
    return unused_namespaces.pop()


@pytest.fixture
async def layer(proxy, database_url):
    async with changes(proxy.kubeconfig, database_url) as layer:
        yield layer


@pytest.fixture
def new_plan(lab, place):
    async def make(layer):
        await lab.apply(place, manifest("v1", "ConfigMap", name := f"config-{next(numbers)}", data={"mode": "old"}))
        return await layer.propose("set_config", "ConfigMap", place, name, key="mode", value="new")

    return make


def writes_to(proxy, plan):
    return len([each for each in proxy.writes() if each.path.endswith(f"/{plan.target.name}")])


async def race(*attempts):
    results = await asyncio.gather(*attempts, return_exceptions=True)
    assert [each for each in results if isinstance(each, Exception) and not isinstance(each, Refusal)] == []


async def test_fifty_clicks_on_two_replicas_write_once(proxy, layer, database_url, new_plan):
    plan = await new_plan(layer)
    async with changes(proxy.kubeconfig, database_url) as twin:
        await race(*((layer, twin)[n % 2].approve(plan, (ANA, BEN)[n % 3 > 0]) for n in range(50)))
    assert writes_to(proxy, plan) == 1
    assert await layer.events(plan) == ["proposed", "approved", "executing", "executed"]
    assert (await layer.ledger.trail.verify())[0]


async def test_approve_racing_reject_and_expiry(proxy, layer, new_plan):
    async def later(seconds, attempt):
        await asyncio.sleep(seconds)
        await attempt

    outcomes = set()
    for delays in itertools.permutations((0, 0.001, 0.08)):
        plan = await new_plan(layer)
        attempts = (
            layer.approve(plan),
            layer.approvals.reject(CHANNEL, plan.id, CAL),
            layer.ledger.end(plan, "expired", ""),
        )
        await race(*map(later, delays, attempts))
        events = await layer.events(plan)
        assert len({"approved", "rejected", "expired"} & set(events)) == 1
        assert writes_to(proxy, plan) == events.count("executed") == events.count("approved")
        outcomes.add(events[-1])
    assert len(outcomes) > 1


async def test_two_plans_for_one_target(proxy, layer, new_plan):
    first = await new_plan(layer)
    second = await layer.propose(
        "set_config", "ConfigMap", first.target.namespace, first.target.name, key="other", value="x"
    )
    assert (
        await layer.propose(
            "set_config", "ConfigMap", first.target.namespace, first.target.name, key="mode", value="new"
        )
    ).id == first.id
    await race(layer.approve(first), layer.approve(second, BEN))
    assert sorted([(await layer.ledger.get(each.id)).state for each in (first, second)]) == ["applied", "superseded"]
    assert writes_to(proxy, first) == 1


@pytest.mark.parametrize(("later", "state"), [("undo", "undone"), ("change", "overtaken")])
async def test_our_own_later_write_is_not_taken_for_a_revert(later, state, proxy, layer, new_plan):
    first = await layer.reaches(await layer.approve(await new_plan(layer)), "unverified")
    if later == "undo":
        second, _ = await layer.planner.undo(first, first.origin)
    else:
        second = await layer.propose(
            "set_config", "ConfigMap", first.target.namespace, first.target.name, key="mode", value="newer"
        )

    async def look_before_it_is_recorded(passing):
        if passing.is_write:
            await layer.verifier.look(first)

    proxy.after = look_before_it_is_recorded
    assert (await layer.approve(second)).state == "applied"
    await layer.verifier.look(first)  # a look that began before the write and ends after its record
    assert (await layer.ledger.get(first.id)).state == state and "reverted" not in await layer.events(first)


async def test_a_runner_that_was_overtaken_does_not_end_the_plan(proxy, layer, new_plan):
    plan = await new_plan(layer)

    async def lose_the_reply(passing):
        return "drop" if passing.is_write else None

    async def take_over(_):  # as the sweep does when a slow check outlasts its lease
        proxy.reset()
        proxy.after = lose_the_reply
        await layer.approvals.resume(await layer.ledger.get(plan.id))

    proxy.before = take_over
    assert (await layer.approve(plan)).state == "executing"
    await layer.skip_lease(plan)
    await layer.reaches(plan, "applied", "unverified")
    assert writes_to(proxy, plan) == len(await layer.ledger.in_thread(plan.origin.thread)) == 1


async def test_verification_gives_up_on_lasting_errors_only(proxy, layer, new_plan):
    async def refuse(_):
        return 500

    plan = await layer.approve(await new_plan(layer))
    proxy.before = refuse
    await layer.verifier.look(await layer.ledger.move(plan, applied=1))
    plan = await layer.ledger.get(plan.id)
    assert plan.state == "applied"
    await layer.verifier.look(await layer.ledger.move(plan, blind_since=plan.blind_since - 61))
    assert "could not check" in (await layer.reaches(plan, "timed out")).detail


async def test_drift(lab, proxy, layer, new_plan, place):
    edited, replaced, relabelled, raced = [await new_plan(layer) for _ in range(4)]
    await lab.kubectl(place, f'patch configmap {edited.target.name} -p \'{{"data":{{"mode":"theirs"}}}}\'')
    await lab.kubectl(place, f"delete configmap {replaced.target.name}")
    await lab.apply(place, manifest("v1", "ConfigMap", replaced.target.name, data={"mode": "old"}))
    await lab.kubectl(place, f"label configmap {relabelled.target.name} unrelated=yes")

    async def edit_at_the_last_moment(passing):
        if passing.is_write and raced.target.name in passing.path:
            await lab.kubectl(place, f'patch configmap {raced.target.name} -p \'{{"data":{{"mode":"theirs"}}}}\'')

    proxy.before = edit_at_the_last_moment
    states = [(await layer.approve(plan)).state for plan in (edited, replaced, relabelled, raced)]
    assert states == ["stale", "stale", "applied", "stale"] and len(proxy.writes()) == 1
    fresh = {
        plan.target: plan for plan in await layer.ledger.in_thread(edited.origin.thread) if plan.state == "pending"
    }
    assert (
        "- theirs\n+ new" in fresh[edited.target].diff
        and not fresh[edited.target].approvers
        and replaced.target in fresh
    )


async def test_the_api_server_failing_at_each_step(proxy, layer, new_plan):
    for when, fault, step in itertools.product(("before", "after"), (500, "drop"), range(3)):
        plan, calls = await new_plan(layer), itertools.count()

        async def fail(passing, fault=fault, step=step, calls=calls, name=plan.target.name):
            return fault if passing.path.endswith(name) and next(calls) == step else None

        setattr(proxy, when, fail)
        await layer.approve(plan)
        proxy.reset()
        await layer.skip_lease(plan)
        state = (await layer.reaches(plan, "applied", "unverified", "not applied")).state
        assert writes_to(proxy, plan) == (state != "not applied") == ("executed" in await layer.events(plan)), (
            when,
            fault,
            step,
        )
        assert step < 2 or state != "not applied"


async def test_a_write_that_cannot_be_read_back_is_not_called_unapplied(proxy, layer, new_plan):
    plan = await new_plan(layer)

    async def fail(passing):
        return "drop" if passing.is_write else 403 if proxy.writes() else None

    proxy.after = fail
    await layer.approvals.resume(await layer.approve(plan))
    assert (await layer.events(plan))[-1] == "unknown"
    proxy.reset()
    await layer.skip_lease(plan)
    await layer.reaches(plan, "applied", "unverified")


async def test_the_database_failing_at_each_step(proxy, layer, new_plan):
    engine, states = layer.database.engine.sync_engine, set()
    for step in range(3):
        plan, commits = await new_plan(layer), itertools.count()

        def fail(_, step=step, commits=commits):
            if next(commits) == step:
                raise OperationalError("COMMIT", None, ConnectionError())

        event.listen(engine, "commit", fail)
        with pytest.raises(OperationalError):
            await layer.approve(plan)
        event.remove(engine, "commit", fail)
        states.add((await layer.ledger.get(plan.id)).state)
        assert writes_to(proxy, plan) <= ("executing" in await layer.events(plan))
        if step:
            await layer.skip_lease(plan)
            await layer.reaches(plan, "applied", "unverified")
        assert writes_to(proxy, plan) == (await layer.events(plan)).count("executed") == bool(step)
        await layer.background.stop(5)
        await layer.ledger.move(await layer.ledger.get(plan.id), due=None)
    assert states == {"pending", "approved", "executing"}


@pytest.mark.parametrize("obstacle", ["freeze", "expiry"])
async def test_recovery_checks_freeze_and_expiry_again(obstacle, proxy, layer, new_plan):
    plan = await new_plan(layer)

    async def unreachable(passing):
        return "drop" if passing.is_write else None

    proxy.before = unreachable
    plan = await layer.approve(plan)
    assert plan.state == "executing"
    proxy.reset()
    if obstacle == "freeze":
        await freezes.switch(layer.ledger, layer.authority, BEN, "lab", Thread(CHANNEL, "1.0"), on=True)
    await layer.ledger.move(plan, due=0, **({"expires": 0} if obstacle == "expiry" else {}))
    await layer.reaches(plan, "not applied")
    assert writes_to(proxy, plan) == 0


async def test_kill_9_at_each_step(lab, proxy, slack, place, tmp_path):
    steps = [("before", "GET"), ("after", "dry-run"), ("before", "write"), ("after", "write")]
    async with bots.Bot(slack, tmp_path, bots.settings(), proxy.kubeconfig) as bot:
        for when, step in steps:
            await lab.apply(place, manifest("v1", "ConfigMap", name := f"killed-{next(numbers)}", data={"mode": "old"}))
            card = await (talk := bot.talk(place)).card(f"set config {name} mode=new")

            async def kill(passing, step=step, name=name):
                if passing.path.endswith(name) and step == (
                    "write" if passing.is_write else "dry-run" if passing.dry else "GET"
                ):
                    await bot.stop(signal.SIGKILL)
                    return "drop"
                return None

            setattr(proxy, when, kill)
            await slack.click(bots.ANA, card, "Approve")
            await asyncio.wait_for(bot.process.wait(), 20)
            proxy.reset()
            with closing(sqlite3.connect(tmp_path / "firstfive.db")) as database, database:
                database.execute(
                    "UPDATE ff_plans SET due = 0 WHERE state IN ('approved', 'executing')"
                )  # as when the lease is over
            await bot.start()
            await eventually(lambda card=card: "not verified. Approved by @ana" in bots.text_of(card))
            assert len(proxy.writes(name)) == 1, (when, step, talk.text)
        trail = bots.text_of(*await bot.audit(place, "export csv")) + slack.messages[-2]["file"]["content"]
        assert trail.count('"executed"') == len(steps)


async def test_life_cycle(lab, proxy, place, tmp_path):
    loop = asyncio.get_running_loop()

    def do(work):
        with suppress(Refusal):
            return asyncio.run_coroutine_threadsafe(work, loop).result()

    class LifeCycle(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.name, self.stack, self.frozen, self.writes = f"machine-{next(numbers)}", AsyncExitStack(), False, 0
            self.layer = do(
                self.stack.enter_async_context(changes(proxy.kubeconfig, f"sqlite:///{tmp_path}/{self.name}.db"))
            )
            do(lab.apply(place, manifest("v1", "ConfigMap", self.name, data={"mode": "old"})))
            self.propose("a")

        def plans(self):
            return do(self.layer.ledger.in_thread(Thread(CHANNEL, "1.0")))

        def pick(self, age):
            return (plans := self.plans())[max(0, len(plans) - 1 - age)]

        @rule(value=st.sampled_from("abc"))
        def propose(self, value):
            do(self.layer.propose("set_config", "ConfigMap", place, self.name, key="mode", value=value))

        @rule(
            age=st.integers(0, 2),
            person=st.sampled_from([ANA, ANA, BEN, CAL]),
            fault=st.sampled_from(["", "", "before", "after"]),
        )
        def approve(self, age, person, fault):
            async def drop(passing):
                return "drop" if passing.is_write else None

            if fault:
                setattr(proxy, fault, drop)
            do(self.layer.approve(self.pick(age), person))
            proxy.reset()

        @rule(age=st.integers(0, 2), how=st.sampled_from(["reject", "expire", "undo"]))
        def decide(self, age, how):
            plan = self.pick(age)
            if how == "expire":
                do(self.layer.ledger.move(plan, expires=0))
            else:
                do(
                    self.layer.approvals.reject(CHANNEL, plan.id, CAL)
                    if how == "reject"
                    else self.layer.planner.undo(plan, plan.origin)
                )

        @rule()
        def recover(self):
            for plan in self.plans():
                if plan.state in ("approved", "executing"):
                    do(self.layer.approvals.resume(plan))

        @rule(on=st.booleans())
        def freeze(self, on):
            do(freezes.switch(self.layer.ledger, self.layer.authority, ANA, "lab", Thread(CHANNEL, "1.0"), on=on))
            self.frozen = on

        @invariant()
        def every_write_is_one_recorded_approval(self):
            plans, writes = self.plans(), len([each for each in proxy.writes() if each.path.endswith(f"/{self.name}")])
            applied, unknown = (
                sum(bool(plan.applied) for plan in plans),
                sum(plan.state == "executing" for plan in plans),
            )
            assert applied <= writes <= applied + unknown and unknown <= 1
            assert not (self.frozen and writes > self.writes)
            assert all(
                plan.approvers and CAL not in plan.approvers
                for plan in plans
                if plan.applied or plan.state == "executing"
            )
            assert all(
                plan.request is None
                for plan in plans
                if plan.state in ("rejected", "superseded", "stale", "undone", "not applied")
            )
            self.writes = writes

        def teardown(self):
            assert do(self.layer.ledger.trail.verify())[0]
            do(self.stack.aclose())

    await asyncio.to_thread(
        run_state_machine_as_test, LifeCycle, settings=settings(max_examples=15, stateful_step_count=20)
    )
    assert len(proxy.writes()) > 5
