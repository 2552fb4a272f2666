"""What a card says after its write, on the real cluster. The deadline is the default, so no test may need it."""

import asyncio

import pytest

from tests.support.changes import changes
from tests.support.lab import IMAGE, SERVE, eventually, manifest, service, workload

MISSING = f"{IMAGE}:v9"


@pytest.fixture
async def layer(account, tmp_path):
    async with changes(account, f"sqlite:///{tmp_path}/firstfive.db") as layer:
        yield layer


@pytest.fixture
def apply(layer, namespace):
    async def apply(action, name, kind="Deployment", **details):
        return await layer.approve(await layer.propose(action, kind, namespace, name, **details))

    return apply


async def never_verified(layer, *plans):
    for plan in plans:
        assert "verified" not in await layer.events(plan), (await layer.ledger.get(plan.id)).story


async def test_pausing_or_emptying_a_broken_workload_verifies_nothing(lab, layer, apply, namespace):
    async def hide(name, action, **details):
        await lab.deploy(namespace, name)
        image = await apply("set_image", name, image=MISSING)
        await lab.kubectl(namespace, f"wait deployment/{name} --for=jsonpath={{.status.unavailableReplicas}}=1")
        hiding = await apply(action, name, **details)
        await layer.reaches(image, "failed", "unverified")
        said = (await layer.reaches(hiding, "unverified")).detail
        await never_verified(layer, image, hiding)
        return said

    paused, emptied = await asyncio.gather(hide("paused", "pause"), hide("emptied", "scale", replicas=0))
    assert "not fully rolled out" in paused and "hides its fault" in emptied


async def test_someone_elses_bad_image_is_not_our_failure(lab, layer, apply, namespace):
    await asyncio.gather(lab.deploy(namespace, "scaled"), lab.deploy(namespace, "tuned"))
    scale, variable = await apply("scale", "scaled", replicas=2), await apply("set_env", "tuned", values={"A": "1"})
    await lab.kubectl(namespace, "rollout status deployment/scaled")
    await asyncio.gather(lab.break_image(namespace, "scaled"), lab.break_image(namespace, "tuned"))
    assert "the rollout that kubectl-set has started" in (await layer.reaches(scale, "verified")).detail
    assert "overtaken: kubectl-set" in (await layer.reaches(variable, "unverified")).detail


async def test_config_is_judged_by_what_uses_it(lab, layer, apply, namespace):
    script = f'[ "$MODE" != bad ] || {{ echo FATAL mode $MODE; exit 1; }}; {SERVE}'

    async def change(name, value):
        await lab.apply(namespace, manifest("v1", "ConfigMap", name, data={"MODE": "a"}))
        await lab.deploy(namespace, name, run=script, container={"envFrom": [{"configMapRef": {"name": name}}]})
        plan = await apply("set_config", name, "ConfigMap", key="MODE", value=value)
        assert f"{name} has not restarted" in (await layer.reaches(plan, "unverified")).detail
        (restart,) = [
            each for each in await layer.ledger.in_thread(plan.origin.thread) if each.title == f"Restart {name}"
        ]
        await asyncio.sleep(1)  # Kubernetes dates a container's start to the second
        await layer.approve(restart)
        return plan

    good, bad = await asyncio.gather(change("good", "b"), change("bad", "bad"))
    assert "restarted with the new value" in (await layer.reaches(good, "verified")).detail
    assert "FATAL mode bad" in (await layer.reaches(bad, "failed", "relapsed")).detail


async def test_config_that_ends_a_crash_loop_is_not_blamed_for_it_or_for_a_later_image(lab, layer, apply, namespace):
    probe = {"readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1}}
    script = f'[ "$MODE" != bad ] || {{ echo FATAL mode $MODE; exit 1; }}; sleep 7; {SERVE}'
    await lab.apply(
        namespace,
        manifest("v1", "ConfigMap", "flags", data={"MODE": "bad"}),
        workload("api", run=script, container={"envFrom": [{"configMapRef": {"name": "flags"}}]} | probe),
    )
    await lab.kubectl(namespace, "wait deployment/api --for=jsonpath={.status.replicas}=1")
    await lab.kubectl(
        namespace, "wait pods --all --for=jsonpath={.status.containerStatuses[0].restartCount}=2 --timeout=90s"
    )
    await asyncio.sleep(2)  # for that run to end
    plan = await layer.reaches(await apply("set_config", "flags", "ConfigMap", key="MODE", value="good"), "verified")
    await lab.break_image(namespace, "api")
    await layer.verifier.look(await layer.ledger.get(plan.id))
    assert not {"failed", "relapsed"} & set(await layer.events(plan))


async def test_a_cronjob_is_judged_by_its_next_run(lab, layer, apply, namespace):
    await lab.apply(namespace, workload("report", "CronJob", run="echo done", spec={"schedule": "0 0 1 1 *"}))
    image = await apply("set_image", "report", "CronJob", image=MISSING)
    assert "has not run since" in (await layer.reaches(image, "unverified")).detail
    await asyncio.sleep(1)  # Kubernetes dates a Job to the second
    for plan in (await apply("trigger", "report", "CronJob"), image):
        assert f"cannot pull {MISSING}" in (await layer.reaches(plan, "failed")).detail
    await never_verified(layer, image)


async def test_verified_is_taken_back_when_the_fault_returns(lab, layer, apply, namespace):
    await lab.deploy(namespace, "web", run="until [ -e /tmp/stop ]; do sleep 0.2; done; echo FATAL again; exit 1")
    plan = await layer.reaches(await apply("restart", "web"), "verified")
    await lab.kubectl(namespace, "exec deployment/web -- touch /tmp/stop", check=False)
    await layer.reaches(plan, "relapsed")


async def test_a_change_that_cannot_work_fails_long_before_the_deadline(lab, layer, apply, namespace):
    await asyncio.gather(*(lab.deploy(namespace, name) for name in ("huge", "probed")))
    await lab.deploy(namespace, "picky", run=f'[ -z "$A" ] || {{ echo FATAL A is set; exit 1; }}; {SERVE}')
    probe = {"httpGet": {"path": "/gone", "port": 8080}, "periodSeconds": 1}
    plans = {
        "more than the largest node": await apply("set_resources", "huge", requests={"cpu": "500"}),
        "HTTP 404": await apply(
            "patch", "probed", path="spec.template.spec.containers[app].readinessProbe", value=probe
        ),
        "FATAL A is set": await apply("set_env", "picky", values={"A": "1"}),
    }
    for words, plan in plans.items():
        assert words in (await layer.reaches(plan, "failed")).detail


async def test_a_service_is_verified_only_where_it_plainly_leads_to_its_pods(lab, layer, apply, namespace):
    exporter = {"name": "exporter", "image": f"{IMAGE}:v1", "ports": [{"name": "metrics", "containerPort": 9113}]}
    await asyncio.gather(lab.deploy(namespace, "web", sidecars=[exporter]), lab.deploy(namespace, "admin"))
    backend = {"service": {"name": "routed", "port": {"number": 80}}}
    await lab.apply(
        namespace,
        *(service(name, {"app": "web"}) for name in ("web", "ported", "emptied", "routed")),
        manifest("networking.k8s.io/v1", "Ingress", "shop", spec={"defaultBackend": backend}),
    )
    for name, path, value, warning, state in (
        ("web", "spec.selector.app", "admin", "sends web's traffic to Deployment admin", "unverified"),
        ("ported", "spec.ports[0].targetPort", 9113, "Nothing shows that web serves", "unverified"),
        ("emptied", "spec.selector.app", "gone", "matches no pods", "failed"),
        ("routed", "spec.ports[0].port", 81, "breaks Ingress shop", "failed"),
    ):
        plan = await apply("patch", name, "Service", path=path, value=value)
        assert warning in " ".join(plan.warnings)
        await layer.reaches(plan, state)


async def test_a_busy_api_server_only_delays_an_approved_write(lab, proxy, namespace, tmp_path):
    async with changes(proxy.kubeconfig, f"sqlite:///{tmp_path}/firstfive.db") as layer:
        for number, busy in enumerate((lambda _: True, lambda passing: passing.dry, lambda passing: passing.is_write)):
            await lab.apply(namespace, manifest("v1", "ConfigMap", name := f"flags-{number}", data={"a": "1"}))
            plan = await layer.propose("set_config", "ConfigMap", namespace, name, key="a", value="2")

            async def throttle(passing, busy=busy):
                return 429 if busy(passing) else None

            proxy.before = throttle
            assert (await layer.approve(plan)).state in ("approved", "executing")
            proxy.reset()
            await layer.skip_lease(plan)
            await layer.reaches(plan, "unverified")
            assert len(proxy.writes(name)) == 1


async def test_erased_values_leave_the_files(lab, layer, namespace, tmp_path):
    await lab.apply(namespace, manifest("v1", "ConfigMap", "db", data={"PASSWORD": "made-up-7Qx2", "a": "1"}))

    def is_stored():
        return any(b"made-up-7Qx2" in file.read_bytes() for file in tmp_path.glob("firstfive.db*"))

    plan = await layer.propose("set_config", "ConfigMap", namespace, "db", key="PASSWORD", value=None)
    await eventually(is_stored)
    await layer.ledger.end(plan, "expired", "")
    assert not is_stored()
