"""Each change, on the real cluster: approved, verified, equal to its preview, and undone where it can be."""

import asyncio
import json
import re

import pytest

from agents.cluster.differences import differences
from agents.cluster.kinds import KINDS
from agents.errors import Refusal
from bot.changes import diffs
from bot.changes.planning import ManualOnly
from tests.support.changes import ANA, BEN, changes
from tests.support.lab import IMAGE, eventually, manifest, service, workload

CONTAINER = "spec.template.spec.containers[app]"
APP = {
    "env": [
        {"name": "A", "value": "1"},
        {"name": "DB_PASSWORD", "value": "made-up-pw-7Qx2"},
        {"name": "Z", "value": "2"},
    ]
}
TEMPLATE_CHANGES = [
    ("set_image", {"image": f"{IMAGE}:v2"}),
    ("set_resources", {"limits": {"memory": "64Mi"}, "requests": {"cpu": "1m"}}),
    ("set_env", {"values": {"A": "changed", "NEW": "x"}}),
    ("set_env", {"values": {"DB_PASSWORD": None}}),
]
ROLLOUT_CHANGES = [*TEMPLATE_CHANGES, ("restart", {}), ("rollback", {}), ("rollback", {"revision": 1})]
CHANGES = [
    *((kind, *each) for kind in ("Deployment", "StatefulSet", "DaemonSet") for each in ROLLOUT_CHANGES),
    *(("CronJob", *each) for each in [*TEMPLATE_CHANGES, ("suspend", {}), ("resume", {})]),
    ("Deployment", "scale", {"replicas": 2}),
    ("StatefulSet", "scale", {"replicas": 0}),
    ("Deployment", "pause", {}),
    ("Deployment", "resume", {}),
    (
        "Deployment",
        "patch",
        {"path": f"{CONTAINER}.readinessProbe", "value": {"tcpSocket": {"port": 8080}, "periodSeconds": 1}},
    ),
    ("Deployment", "patch", {"path": 'spec.template.spec.nodeSelector["kubernetes.io/os"]', "value": "linux"}),
    ("Service", "patch", {"path": "spec.ports[0].port", "value": 81}),
    ("Ingress", "patch", {"path": "spec.defaultBackend.service.name", "value": "other"}),
    ("HorizontalPodAutoscaler", "set_autoscaler", {"minimum": 2, "maximum": 9}),
    ("ConfigMap", "set_config", {"key": "app.conf", "value": "a=1\nb=3\n"}),
]


@pytest.fixture
async def layer(account, tmp_path):
    async with changes(account, f"sqlite:///{tmp_path}/firstfive.db") as layer:
        yield layer


async def make(lab, namespace, kind, name, action):
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "nothing"}
    others = {
        "Service": service(name, {"app": "web"}),
        "Ingress": manifest("networking.k8s.io/v1", kind, name, spec={"defaultBackend": backend}),
        "HorizontalPodAutoscaler": manifest(
            "autoscaling/v2", kind, name, spec={"maxReplicas": 3, "scaleTargetRef": target}
        ),
        "ConfigMap": manifest("v1", kind, name, data={"app.conf": "a=1\nb=2\n"}),
        "CronJob": workload(
            name, "CronJob", container=APP, spec={"schedule": "0 0 1 1 *", "suspend": action == "resume"}
        ),
    }
    if kind in others:
        await lab.apply(namespace, others[kind])
        return
    await lab.deploy(namespace, name, kind, container=APP)
    for step in {
        "rollback": [f"set image {kind}/{name} app={IMAGE}:v3", f"rollout status {kind}/{name}"],
        "resume": [f"rollout pause {kind}/{name}"],
    }.get(action, []):
        await lab.kubectl(namespace, step)


async def test_each_change_matches_its_preview_and_can_be_undone(lab, layer, namespace):
    await lab.deploy(namespace, "web")
    await lab.apply(namespace, service("web"), service("other", {"app": "web"}))
    room = asyncio.Semaphore(10)

    async def check(number, kind, action, details):
        name = f"target-{number}"

        async def body():
            return diffs.comparable(json.loads(await lab.kubectl("", f"get --raw {KINDS[kind].path(namespace, name)}")))

        async with room:
            await make(lab, namespace, kind, name, action)
            before, plan = await body(), await layer.propose(action, kind, namespace, name, **details)
            assert await body() == before and "made-up-pw" not in plan.model_dump_json(exclude={"request"})
            await layer.approve(plan)
            # Nothing runs these, so nothing can show what the change does.
            is_idle = kind in ("ConfigMap", "HorizontalPodAutoscaler") or (kind == "CronJob" and action != "suspend")
            done, after = await layer.reaches(plan, "unverified" if is_idle else "verified"), await body()
            assert "\n".join(diffs.render(before, after, list(differences(before, after)))) == plan.diff
            assert done.can_undo == (action != "restart")
            if done.can_undo:
                undo, _ = await layer.planner.undo(done, done.origin)
                await layer.approve(undo)
                await layer.reaches(undo, "verified", "unverified")
                assert await body() == before
                assert (undone := await layer.ledger.get(plan.id)).state == "undone" and undone.request is None
            await lab.kubectl(namespace, f"delete {kind}/{name} --wait=false")

    results = await asyncio.gather(
        *(check(number, *each) for number, each in enumerate(CHANGES)), return_exceptions=True
    )
    assert [(change, repr(result)) for change, result in zip(CHANGES, results, strict=True) if result] == []


async def test_trigger_and_evict(lab, layer, namespace):
    await lab.apply(namespace, workload("report", "CronJob", run="echo done", spec={"schedule": "0 0 1 1 *"}))
    await lab.deploy(namespace, "web")
    (pod,) = (await lab.get(namespace, "pods"))["items"]
    plans = [
        await layer.propose("trigger", "CronJob", namespace, "report"),
        await layer.propose("evict", "Pod", namespace, pod["metadata"]["name"]),
    ]
    for plan in plans:
        assert "This cannot be undone." in plan.warnings
        await layer.approve(plan)
    for plan in plans:
        await layer.reaches(plan, "verified")
    (job,) = (await lab.get(namespace, "jobs"))["items"]
    assert job["status"]["succeeded"] == 1 and f"+ Job {job['metadata']['name']}" in plans[0].diff
    assert pod["metadata"]["name"] not in await lab.kubectl(namespace, "get pods")


async def test_cordon_drain_and_uncordon_a_simulated_node(lab, account, layer, namespace, tmp_path):
    taint = {"key": "simulated", "effect": "NoSchedule"}
    await lab.apply("", manifest("v1", "Node", "node-2", spec={"taints": [taint]}))
    try:
        # With no grace period a pod goes without waiting for a kubelet.
        there = {"nodeName": "node-2", "terminationGracePeriodSeconds": 0, "volumes": [{"name": "tmp", "emptyDir": {}}]}
        await lab.apply(namespace, workload("free", "Pod", pod=there), workload("guarded", "Pod", pod=there))
        ready = json.dumps({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})
        await lab.kubectl(namespace, f"patch pod guarded --subresource=status -p '{ready}'")
        await lab.kubectl(namespace, "create pdb keep --selector=app=guarded --min-available=1")
        await lab.kubectl(namespace, "wait pdb/keep --for=jsonpath={.status.currentHealthy}=1")
        async with changes(account, f"sqlite:///{tmp_path}/narrow.db", namespaces=["elsewhere"]) as narrow:
            with pytest.raises(Refusal, match="2 pods outside this channel"):
                await narrow.propose("drain", "Node", "", "node-2")

        for action, cordoned in (("cordon", True), ("uncordon", None)):
            last = await layer.approve(await layer.propose(action, "Node", "", "node-2"))
            await layer.reaches(last, "verified")
            assert (await lab.get("", "node/node-2"))["spec"].get("unschedulable") is cordoned

        drain = await layer.propose("drain", "Node", "", "node-2")
        assert all(words in " ".join(drain.warnings) for words in ("budget keep", "Nothing will recreate", "emptyDir"))
        assert (await layer.approve(drain)).state == "pending"
        with pytest.raises(Refusal, match="second, different approver"):
            await layer.approve(drain, ANA)
        assert (await layer.approve(drain, BEN)).state == "executing"
        assert (await lab.kubectl(namespace, "get pods -o name")).split() == ["pod/guarded"]
        # Even if the drain now fails, its cordon was ours and no revert of the uncordon.
        assert (await layer.ledger.get(last.id)).state == "overtaken"
        await lab.kubectl(namespace, "delete pdb keep")
        await layer.reaches(drain, "verified")
        assert await lab.kubectl(namespace, "get pods -o name") == ""
    finally:
        await lab.kubectl("", "delete node node-2")


async def test_outcomes_other_than_verified(lab, account, namespace, tmp_path):
    await asyncio.gather(*(lab.deploy(namespace, name) for name in ("bad", "slow", "fought")))
    async with changes(account, f"sqlite:///{tmp_path}/firstfive.db", giveUpAfter=0) as layer:
        bad = await layer.approve(await layer.propose("set_image", "Deployment", namespace, "bad", image=f"{IMAGE}:v9"))
        slow = await layer.approve(
            await layer.propose("set_resources", "Deployment", namespace, "slow", requests={"cpu": "500"})
        )
        fought = await layer.approve(await layer.propose("scale", "Deployment", namespace, "fought", replicas=2))
        await lab.kubectl(namespace, "rollout status deployment/fought")

        async def settled():
            pods = await lab.kubectl(namespace, "get pods -o json")
            return re.search("ErrImagePull|ImagePullBackOff", pods) and "Unschedulable" in pods

        # The first look comes after the deadline, as it does when the bot has been down.
        await eventually(settled, 60, every=0.5)
        await layer.reaches(fought, "verified", seconds=30)
        await lab.kubectl(namespace, 'patch deployment/fought --field-manager=argocd -p \'{"spec":{"replicas":1}}\'')
        assert "by argocd" in (await layer.reaches(fought, "reverted")).detail
        assert "requests 500 cpu" in (await layer.reaches(slow, "failed")).detail
        assert "cannot pull" in (ended := await layer.reaches(bad, "failed")).detail and ended.can_undo


async def test_warnings(lab, layer, namespace):
    owners = {
        "argo": (
            {
                "annotations": {
                    "argocd.argoproj.io/tracking-id": "shop:apps/Deployment:x/y",
                    "meta.helm.sh/release-name": "r",
                }
            },
            "Argo CD (app shop)",
        ),
        "flux": ({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}, "Flux (Kustomization apps)"),
        "helm": ({"annotations": {"meta.helm.sh/release-name": "shop"}}, "Helm release shop"),
    }
    await lab.apply(namespace, *(workload(name, metadata=metadata) for name, (metadata, _) in owners.items()))
    await lab.kubectl(namespace, "autoscale deployment/helm --max=3")
    for name, (_, words) in owners.items():
        assert words in (await layer.propose("restart", "Deployment", namespace, name)).warnings[0]
    assert "Autoscaler helm (1 to 3) will revert this" in " ".join(
        (await layer.propose("scale", "Deployment", namespace, "helm", replicas=2)).warnings
    )
    assert "scales to zero" in " ".join(
        (await layer.propose("scale", "Deployment", namespace, "argo", replicas=0)).warnings
    )
    await lab.kubectl(namespace, f"set image deployment/flux app={IMAGE}:v2")
    await lab.kubectl(namespace, "rollout status deployment/flux")

    async def warned():
        return "ran with no failure on record, but has no pod now" in " ".join(
            (
                await layer.propose(
                    "rollback", "Deployment", namespace, "flux", thread=str(asyncio.get_running_loop().time())
                )
            ).warnings
        )

    await eventually(warned, every=1)


async def test_what_gets_no_button(lab, layer, namespace):
    secret = {"name": "TOKEN_FROM", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k", "optional": True}}}
    await lab.apply(namespace, workload("web", container={"env": [secret]}))
    await lab.apply("read-only", workload("web", spec={"replicas": 0}))
    refusals = [
        ("scale", {"replicas": 1}, "would change nothing"),
        ("rollback", {}, "no earlier revision"),
        ("set_resources", {"requests": {"memory": "2Gi"}, "limits": {"memory": "1Gi"}}, "dry-run failed"),
        ("set_env", {"values": {"API_KEY": "made-up"}}, "looks like a secret"),
        ("set_env", {"values": {"X": "[redacted]"}}, "looks like a secret"),
        ("set_env", {"values": {"TOKEN_FROM": None}}, "refers to a Secret"),
        ("set_env", {"values": {"COPY": "$(TOKEN_FROM)"}}, "refers to a Secret"),
        ("patch", {"path": f"{CONTAINER}.command", "value": ["sh"]}, r"may not patch .*command"),
        (
            "patch",
            {"path": f"{CONTAINER}.livenessProbe", "value": {"exec": {"command": ["sh"]}}},
            r"may not patch .*exec\.command",
        ),
        ("patch", {"path": "spec.template.spec", "value": {"serviceAccountName": "admin"}}, "may not patch"),
        (
            "patch",
            {"path": "spec.template.spec.volumes[0]", "value": {"name": "s", "secret": {"secretName": "s"}}},
            "may not patch",
        ),
        ("drain", {}, "only for Node"),
    ]
    for action, details, why in refusals:
        with pytest.raises(Refusal, match=why):
            await layer.propose(action, "Deployment", namespace, "web", **details)
    with pytest.raises(ManualOnly, match=r"add read-only to writes\.namespaces"):
        await layer.propose("scale", "Deployment", "read-only", "web", replicas=2)
    assert not lab.real_writes(namespace)


async def test_kube_system_stays_protected_beside_the_configured_namespaces(lab, tmp_path):
    await lab.apply("kube-system", workload("add-on", spec={"replicas": 0}))
    async with changes(
        lab.kubeconfig, f"sqlite:///{tmp_path}/firstfive.db", writer=None, protectedNamespaces=["prod"]
    ) as layer:
        assert (await layer.propose("scale", "Deployment", "kube-system", "add-on", replicas=1)).approvals_needed == 2
