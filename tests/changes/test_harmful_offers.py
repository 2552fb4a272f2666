"""Fixes that would do harm are not offered, and a change that will bite says so first. Each case is asked once."""

import asyncio
import re
from contextlib import aclosing

import pytest

from agents.cluster.connection import Connection
from agents.cluster.reader import Reader
from agents.cluster.scope import Scope
from agents.diagnosis.verdict import diagnose
from agents.errors import Refusal
from tests.support.changes import changes
from tests.support.lab import IMAGE, SERVE, eventually, service, workload

RECREATE = {"strategy": {"type": "Recreate"}}


@pytest.fixture
async def layer(account, tmp_path):
    async with changes(account, f"sqlite:///{tmp_path}/firstfive.db") as layer:
        yield layer


@pytest.fixture
async def ask(account, namespace):
    async with aclosing(Connection(str(account))) as connection:
        yield lambda question: diagnose(Reader(connection, Scope((namespace,)), fresh=True), question)


@pytest.fixture
def event_says(lab, namespace):
    async def wait(pattern):
        async def said():
            return re.search(pattern, await lab.kubectl(namespace, "get events"))

        await eventually(said, 90, every=0.5)

    return wait


async def test_a_port_that_is_merely_undeclared_is_no_fault(lab, ask, namespace):
    unsaid = "echo ok >/tmp/index.html; exec httpd -f -p $((8000 + 80)) -h /tmp"
    exporter = {"name": "exporter", "image": f"{IMAGE}:v1", "ports": [{"name": "metrics", "containerPort": 9113}]}
    await lab.apply(namespace, *map(service, ("beside", "metered", "doubtful")))
    await asyncio.gather(
        lab.deploy(namespace, "beside", run=unsaid, sidecars=[exporter]),
        lab.deploy(namespace, "metered", run=unsaid, container={"ports": [{"containerPort": 9090}]}),
        lab.deploy(namespace, "doubtful", run=unsaid, container={"ports": [{"containerPort": 3000}]}),
    )
    answers = [await ask(name) for name in ("beside", "metered", "doubtful")]
    assert [(each.healthy, each.remedy) for each in answers] == [(True, None), (True, None), (None, None)]
    assert "8080" in answers[2].verdict and "3000" in answers[2].verdict


async def test_a_selector_fix_takes_in_no_other_pods(lab, ask, namespace):
    def labelled(name, selector, **more):
        deployment = workload(name, spec={"selector": {"matchLabels": selector}})
        deployment["spec"]["template"]["metadata"]["labels"] = selector | more
        return deployment

    await lab.apply(
        namespace,
        labelled("web", {"app": "store", "role": "web"}),
        labelled("admin", {"app": "store", "role": "admin"}),
        labelled("blog", {"site": "blog"}),
        labelled("editor", {"job": "editor"}, site="blog"),
        service("web", {"app": "store", "component": "web"}),
        service("blog", {"site": "blogs"}),
    )
    await lab.kubectl(namespace, "wait --for=condition=Available deployment --all --timeout=90s")
    assert (await ask("web")).remedy.value == {"app": "store", "role": "web"}
    assert (blog := await ask("blog")).healthy is False and blog.remedy is None


async def test_no_rollback_for_a_release_that_ran_well_or_only_lost_its_database(
    lab, layer, ask, event_says, namespace
):
    world = {"volumes": [{"name": "world", "emptyDir": {}}]}
    migrate = {"initContainers": [{"name": "migrate", "image": f"{IMAGE}:v2", "command": ["true"]}]}

    async def release(name, error, good_for):
        script = f"until [ -e /world/outage ]; do sleep 0.5; done; echo 'FATAL {error}'; exit 1"
        app = {"volumeMounts": [{"name": "world", "mountPath": "/world"}]}
        await lab.deploy(namespace, name, run=script, container=app, pod=world, spec=RECREATE)
        await lab.deploy(
            namespace, name, run=script, container=app | {"image": f"{IMAGE}:v2"}, pod=world | migrate, spec=RECREATE
        )
        await asyncio.sleep(good_for)
        await lab.kubectl(namespace, f"exec deployment/{name} -c app -- touch /world/outage", check=False)
        await event_says(f"Back-off restarting failed container app in pod {name}-")
        return await ask(name)

    orders, billing = await asyncio.gather(
        release("orders", "licence is revoked", 40), release("billing", "could not connect to db.hosted.test:5432", 0)
    )
    assert [(each.healthy, each.remedy) for each in (orders, billing)] == [(False, None)] * 2
    warnings = " ".join((await layer.propose("rollback", "Deployment", namespace, "orders")).warnings)
    assert "migrated, by container migrate" in warnings and "reverts all that changed since revision 1" in warnings


async def test_a_rollback_goes_to_the_last_revision_that_worked(lab, layer, ask, event_says, namespace):
    await lab.deploy(namespace, "ledger", spec=RECREATE)
    for tag in ("rc1", "rc2"):
        await lab.kubectl(namespace, f"set image deployment/ledger app={IMAGE}:{tag}")
        await event_says(f"Failed to pull image .{IMAGE}:{tag}")
    await lab.kubectl(
        namespace, "wait pod -l app=ledger --for=jsonpath={.status.containerStatuses[0].state.waiting.message}"
    )
    assert (await ask("ledger")).remedy.revision == 1
    await lab.kubectl(namespace, "rollout restart deployment/ledger")
    await lab.kubectl(namespace, "wait deployment/ledger --for=jsonpath={.status.observedGeneration}=4")
    assert (await layer.propose("rollback", "Deployment", namespace, "ledger")).remedy.revision == 1
    named = await layer.propose("rollback", "Deployment", namespace, "ledger", revision=2)
    assert "Revision 2 was failing when it was replaced." in named.warnings


async def test_no_rollback_to_a_revision_that_never_worked(lab, layer, ask, event_says, namespace):
    for tag in ("rc1", "rc2"):
        await lab.apply(namespace, workload("new", container={"image": f"{IMAGE}:{tag}"}, spec=RECREATE))
        await event_says(f"Failed to pull image .{IMAGE}:{tag}")
    await lab.kubectl(
        namespace, "wait pod -l app=new --for=jsonpath={.status.containerStatuses[0].state.waiting.message}"
    )
    assert (answer := await ask("new")).healthy is False and answer.remedy is None
    with pytest.raises(Refusal, match="ever worked"):
        await layer.propose("rollback", "Deployment", namespace, "new")


async def test_only_the_guilty_field_is_put_back(lab, ask, event_says, namespace):
    script = f'[ "$MODE" != fast ] || {{ echo "FATAL MODE is not supported"; exit 1; }}; {SERVE}'

    def app(tag, mode):
        return {"image": f"{IMAGE}:{tag}", "env": [{"name": "MODE", "value": mode}]}

    for name in ("pulled", "tuned"):
        await lab.deploy(namespace, name, run=script, container=app("v1", "safe"), spec=RECREATE)
    await lab.apply(
        namespace,
        workload("pulled", run=script, container=app("v9", "slow"), spec=RECREATE),
        workload("tuned", run=script, container=app("v2", "fast"), spec=RECREATE),
    )
    await event_says("(?s)(?=.*Back-off pulling image)(?=.*Back-off restarting)")
    assert (await ask("pulled")).remedy.title == f"Set the image of pulled to {IMAGE}:v1"
    assert (await ask("tuned")).remedy.values == {"MODE": "safe"}


async def test_what_will_bite_is_on_the_card(lab, layer, namespace):
    claim = {
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}},
    }
    stored = {
        "replicas": 3,
        "volumeClaimTemplates": [claim],
        "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"},
    }
    await lab.apply(
        namespace,
        workload("db", "StatefulSet", spec=stored),
        workload("web"),
        workload("report", "CronJob", run="sleep 999", spec={"schedule": "0 0 1 1 *", "concurrencyPolicy": "Forbid"}),
    )
    await lab.kubectl(namespace, "create job by-hand --from=cronjob/report")
    for action, kind, name, details, warning in (
        ("scale", "StatefulSet", "db", {"replicas": 1}, "data-db-1 and data-db-2 (whenScaled is Delete). That cannot"),
        ("set_image", "StatefulSet", "db", {"image": f"{IMAGE}:v2"}, "Its data in data stays"),
        ("trigger", "CronJob", "report", {}, "can overlap Job by-hand, which is running now"),
        ("set_resources", "Deployment", "web", {"requests": {"memory": "900Gi"}}, "No node has that much memory"),
        ("scale", "Deployment", "web", {"replicas": 5000}, "from 1 to 5,000 pods"),
        ("scale", "Deployment", "web", {"replicas": 4000}, "the present nodes hold only"),
        (
            "patch",
            "Deployment",
            "web",
            {"path": "spec.template.spec.nodeSelector.pool", "value": "x"},
            "No node matches",
        ),
    ):
        assert warning in " ".join((await layer.propose(action, kind, namespace, name, **details)).warnings)
    assert (await layer.propose("scale", "Deployment", namespace, "web", replicas=3)).warnings == []
