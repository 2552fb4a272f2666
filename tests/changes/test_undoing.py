"""Undo takes back one change's fields and no others."""

import jsonpatch
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.errors import Refusal
from bot.changes.patches import patch_and_inverse
from bot.changes.undoing import ChangedSince, edits_to_undo, narrowed
from tests.support.changes import changes
from tests.support.lab import IMAGE


def pod(variables):
    env = [{"name": name, "value": value} for name, value in variables.items()]
    return {"containers": [{"name": "app", "image": "shop/app:1"} | ({"env": env} if env else {}), {"name": "proxy"}]}


def undone(before, after, live):
    edits = edits_to_undo(narrowed(before, after), narrowed(after, before), live)
    return jsonpatch.apply_patch(live, patch_and_inverse(live, edits)[0])


variables = st.dictionaries(st.sampled_from("ABCD"), st.sampled_from("123"))


@given(variables, variables)
def test_with_nothing_in_between_it_restores_exactly(before, after):
    assert undone(pod(before), pod(after), pod(after)) == pod(before)


@given(variables, variables, variables)
def test_each_variable_is_taken_back_left_alone_or_named(before, after, live):
    ours = [name for name in "ABCD" if before.get(name) != after.get(name)]
    if contested := [name for name in ours if live.get(name) not in (before.get(name), after.get(name))]:
        with pytest.raises(ChangedSince, match=f"env\\[[{''.join(contested)}]\\]"):
            undone(pod(before), pod(after), pod(live))
        return
    result = undone(pod(before), pod(after), pod(live))["containers"][0].get("env", [])
    wanted = {name: value for name in "ABCD" if (value := (before if name in ours else live).get(name))}
    assert {variable["name"]: variable["value"] for variable in result} == wanted


def test_what_was_added_since_keeps_its_place():
    before, after = pod({"LEVEL": "1", "URL": "a"}), pod({"LEVEL": "2", "URL": "a"})
    live = pod({"HOST": "db", "LEVEL": "2", "URL": "$(HOST)"})
    assert undone(before, after, live) == pod({"HOST": "db", "LEVEL": "1", "URL": "$(HOST)"})


def test_a_plan_keeps_no_value_that_it_does_not_change():
    assert "made-up" not in str(narrowed(pod({"A": "1", "KEY": "made-up"}), pod({"A": "2", "KEY": "made-up"})))


@pytest.fixture
async def layer(account, tmp_path):
    async with changes(account, f"sqlite:///{tmp_path}/firstfive.db") as layer:
        yield layer


async def test_later_changes_survive_and_a_changed_field_is_named(lab, layer, namespace):
    await lab.deploy(namespace, "catalog")
    await lab.kubectl(namespace, f"set image deployment/catalog app={IMAGE}:v2")

    async def apply(action, **details):
        return await layer.approve(await layer.propose(action, "Deployment", namespace, "catalog", **details))

    async def undo(plan):
        plan = await layer.ledger.get(plan.id)
        await layer.approve((await layer.planner.undo(plan, plan.origin))[0])

    async def container():
        return (await lab.get(namespace, "deployment/catalog"))["spec"]["template"]["spec"]["containers"][0]

    rollback, first = await apply("rollback", revision=1), await apply("set_env", values={"A": "1"})
    second, memory = await apply("set_env", values={"B": "2"}), await apply("set_resources", limits={"memory": "64Mi"})
    cpu = await apply("set_resources", limits={"cpu": "100m"})
    for plan in (first, memory, rollback):
        await undo(plan)
    left = await container()
    assert (left["image"], left["env"]) == (f"{IMAGE}:v2", [{"name": "B", "value": "2"}])
    assert left["resources"] == {"limits": {"cpu": "100m"}}

    await apply("set_env", values={"B": "3"})
    with pytest.raises(Refusal, match="“Set B on catalog” changed the same field"):
        await undo(second)
    await lab.kubectl(namespace, "set resources deployment/catalog --limits cpu=200m")
    with pytest.raises(Refusal, match=r"limits\.cpu has been changed since, by kubectl-set"):
        await undo(cpu)
    assert [(await layer.ledger.get(plan.id)).state for plan in (second, cpu)] == ["overtaken"] * 2


async def test_a_plan_of_format_1_is_undone_only_if_that_touches_nothing_else(lab, layer, namespace):
    async def stored_in_format_1(name):
        await lab.deploy(namespace, name)
        plan = await layer.approve(await layer.propose("set_env", "Deployment", namespace, name, values={"A": "1"}))
        return await layer.ledger.move(plan, request=plan.request.but(before={}, after={}, template=""))

    alone, followed = await stored_in_format_1("alone"), await stored_in_format_1("followed")
    await lab.kubectl(namespace, "set env deployment/followed B=2")
    assert (await layer.planner.undo(alone, alone.origin))[0].diff.endswith("env[A].value\n- 1")
    with pytest.raises(Refusal, match=r"env\[B\]"):
        await layer.planner.undo(followed, followed.origin)
