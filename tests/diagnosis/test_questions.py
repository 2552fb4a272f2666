"""Finding what a question is about, and what is said when nothing is wrong."""

import asyncio
import json
import threading
from contextlib import aclosing

import pytest

from agents.cluster.connection import Connection
from agents.cluster.kinds import KINDS
from agents.cluster.objects import Ref
from agents.cluster.queries import Get, Select
from agents.cluster.reader import Reader
from agents.cluster.scope import Scope
from agents.diagnosis.evidence import Evidence, gather
from agents.diagnosis.scan import weak_spots
from agents.diagnosis.verdict import diagnose
from tests.support.lab import IMAGE, SERVE, custom_kind, eventually, manifest, service, workload


@pytest.fixture
async def connection(account):
    async with aclosing(Connection(str(account))) as connection:
        yield connection


async def test_finding_the_target(lab, connection, new_namespace):
    east, west = new_namespace(), new_namespace()
    idle = {"spec": {"replicas": 0}}
    await lab.apply(east, workload("checkout", **idle), workload("nightly-backup", **idle), workload("twin", **idle))
    await lab.apply(west, workload("twin", **idle))

    async def ask(question, *earlier):
        return await diagnose(Reader(connection, Scope((east, west))), question, earlier)

    for question in (
        "CHECKOUT??",
        "why is chekcout down",
        f"{east}/checkout",
        "`deploy/checkout`",
        "checkout-6b7f9d8c5d-x2x7q died",
        f"checkout.{east}.svc.cluster.local",
    ):
        assert (await ask(question)).about == [Ref("Deployment", east, "checkout")], question
    assert (await ask("the nightly backup failed")).about[0].name == "nightly-backup"
    assert {ref.namespace for ref in (await ask("twin is down")).choices} == {east, west}
    assert (await ask("and twin?", Ref("Deployment", east, "checkout"))).about == [Ref("Deployment", east, "twin")]
    assert (await ask("is it fixed now?", Ref("Deployment", west, "twin"))).about == [Ref("Deployment", west, "twin")]
    assert "named “warehouse”" in (await ask("anything wrong in warehouse?")).verdict
    assert "no namespace team-999" in (await ask("checkout in team-999")).verdict
    assert (
        unknown := await ask(f"is billing healthy in {east}?")
    ).healthy is None and "named “billing”" in unknown.verdict


async def test_faults_that_share_a_cause_are_grouped(lab, connection, new_namespace):
    places = [new_namespace(), new_namespace()]
    for each in places:
        await lab.apply(
            each, workload("web", container={"image": "mirror.test/web:1"}), workload("off", spec={"replicas": 0})
        )
    await lab.apply(places[0], workload("odd", pod={"nodeSelector": {"pool": "none"}}))

    async def grouped():
        found = (await diagnose(Reader(connection, Scope(tuple(places))), "what's broken?")).findings
        assert [(each.code, len(each.also)) for each in found] == [("RegistryUnreachable", 1), ("NoNodeMatches", 0)]
        return True

    await eventually(grouped, every=0.5)


async def test_starting_rolling_or_once_restarted_is_no_finding(lab, connection, namespace):
    once = {
        "run": f"[ -f /once/seen ] || {{ touch /once/seen; exit 1; }}; {SERVE}",
        "pod": {"volumes": [{"name": "once", "emptyDir": {}}]},
    }
    await lab.deploy(namespace, "once", container={"volumeMounts": [{"name": "once", "mountPath": "/once"}]}, **once)
    probe = {"readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1}}
    await lab.apply(namespace, workload("warming", run=f"sleep 2; {SERVE}", container=probe, spec={"replicas": 2}))

    async def follow():
        seen = []
        while "successfully" not in await lab.kubectl(namespace, "rollout status deployment/warming --watch=false"):
            seen.append(await diagnose(Reader(connection, Scope((namespace,))), "warming"))
        return seen

    seen = await follow()
    await lab.kubectl(namespace, f"set image deployment/warming app={IMAGE}:v2")
    seen += await follow()
    assert len(seen) > 3 and [each.verdict for each in seen if each.findings] == []

    async def settled():
        return (await diagnose(Reader(connection, Scope((namespace,))), f"deployment/once in {namespace}")).healthy

    await eventually(settled, every=0.5)


async def test_gateway_routes_and_a_failed_node(lab, connection, namespace):
    group = "gateway.networking.k8s.io"
    kinds = [custom_kind(group, kind) for kind in ("HTTPRoute", "Gateway")]
    for kind in kinds:
        kind["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for a test"}
    await lab.apply(
        "", *kinds, manifest("v1", "Node", "node-3", spec={"taints": [{"key": "simulated", "effect": "NoSchedule"}]})
    )
    try:
        down = {
            "status": {
                "conditions": [
                    {"type": "Ready", "status": "Unknown", "message": "Kubelet stopped posting node status."}
                ]
            }
        }
        await lab.kubectl("", f"patch node node-3 --subresource=status -p '{json.dumps(down)}'")
        await lab.kubectl("", f"wait --for=condition=Established crd/httproutes.{group} crd/gateways.{group}")
        route = {"hostnames": ["shop.example.test"], "rules": [{"backendRefs": [{"name": "web", "port": 80}]}]}
        await lab.apply(
            namespace,
            manifest(f"{group}/v1", "HTTPRoute", "shop", spec=route),
            service("web"),
            workload("web", pod={"nodeName": "node-3"}),
        )

        async def traced():
            verdict = (
                await diagnose(Reader(connection, Scope((namespace,))), "https://shop.example.test/cart gives 503")
            ).verdict
            assert verdict.startswith("HTTPRoute shop") and "Node node-3 has been NotReady" in verdict, verdict
            return True

        await eventually(traced, every=0.5)
    finally:
        await lab.kubectl("", f"delete node/node-3 crd/httproutes.{group} crd/gateways.{group}")


async def test_a_huge_log_is_bounded_and_says_so(lab, connection, namespace):
    line = "head -c 1000000 /dev/zero | tr '\\0' x; echo"
    await lab.apply(
        namespace,
        workload(
            "noisy",
            "Pod",
            run=f"for i in $(seq 104); do {line}; done; printf 'FATAL \\377 out of luck\\n'; sleep 1; exit 1",
            pod={"restartPolicy": "Never"},
        ),
    )

    async def read():
        found = await diagnose(Reader(connection, Scope((namespace,))), "noisy")
        return (
            "out of luck" in found.verdict
            and len(json.dumps(found.as_json())) < 8000
            and "too large" in str(found.unchecked)
        )

    await eventually(read, every=0.5)


async def test_a_limited_list_pages_past_what_is_out_of_scope(lab, connection, new_namespace):
    theirs, ours = new_namespace(), new_namespace()
    for each in (theirs, ours):
        await lab.kubectl(each, "create configmap paged")
    reader = Reader(connection, Scope((ours, "kube-*", "default", "firstfive", "read-only")))
    (found,) = await reader.select(Select(KINDS["ConfigMap"], fields="metadata.name=paged", limit=1))
    assert found["metadata"]["namespace"] == ours


async def test_scan(lab, connection, namespace):
    risky = {
        "image": "registry.test/app:latest",
        "securityContext": {"privileged": True},
        "envFrom": [{"configMapRef": {"name": "gone"}}],
    }
    probe = {"tcpSocket": {"port": 8080}}
    sound = {
        "resources": {"limits": {"cpu": "1m", "memory": "32Mi"}},
        "securityContext": {"runAsUser": 1000},
        "readinessProbe": probe,
        "livenessProbe": probe,
    }
    await lab.apply(
        namespace,
        workload("risky", container=risky, pod={"volumes": [{"name": "root", "hostPath": {"path": "/"}}]}),
        workload("sound", container=sound, spec={"replicas": 2}),
        manifest(
            "networking.k8s.io/v1", "NetworkPolicy", "sound", spec={"podSelector": {"matchLabels": {"app": "sound"}}}
        ),
    )
    await asyncio.gather(
        *(
            lab.kubectl(namespace, line)
            for line in ("create role all --verb=* --resource=pods", "create rolebinding all --role=all --user=x")
        )
    )
    scope = Scope((namespace,))
    found = await gather(Reader(connection, scope), Evidence(scope), lambda evidence: weak_spots(evidence, namespace))
    codes = {name: {each.code for each in found if each.object.name == name} for name in ("risky", "sound", "all")}
    assert codes["sound"] == {"NoBudget"} and codes["all"] == {"WildcardRbac"} and found[0].severity == "critical"
    assert codes["risky"] == {
        "Privileged",
        "HostMount",
        "DanglingReference",
        "FloatingTag",
        "NoRequests",
        "NoMemoryLimit",
        "NoReadinessProbe",
        "NoLivenessProbe",
        "SingleReplica",
        "MayRunAsRoot",
        "NoNetworkPolicy",
    }


async def test_a_diagnosis_records_each_namespace_that_it_read(lab, connection, new_namespace):
    shop, billing = new_namespace(), new_namespace()
    await lab.apply(billing, service("ledger"), workload("ledger", spec={"replicas": 0}))
    await lab.deploy(shop, "web", container={"env": [{"name": "LEDGER_URL", "value": f"http://ledger.{billing}.svc"}]})
    diagnosis = await diagnose(Reader(connection, Scope((shop, billing)), fresh=True), f"web in {shop}")
    assert "ledger" in diagnosis.verdict and diagnosis.namespaces_read == {shop, billing}


async def test_a_large_object_is_redacted_off_the_event_loop(lab, connection, namespace):
    big = manifest("v1", "ConfigMap", "big", data={"conf": "setting = value\n" * 50_000})
    await lab.kubectl(namespace, "create -f -", json.dumps(big))
    reader, threads = Reader(connection, Scope((namespace,)), fresh=True), []
    clean = reader.clean
    reader.clean = lambda *given: threads.append(threading.current_thread()) or clean(*given)
    await reader.get(Get(KINDS["ConfigMap"], namespace, "big"))
    await reader.select(Select(KINDS["ConfigMap"], namespace))
    assert threads and threading.current_thread() not in threads
