"""The unattended roles, on real clusters."""

import asyncio
import json
import math
import signal
from contextlib import AsyncExitStack, aclosing
from datetime import UTC, datetime, timedelta

import aiohttp

from agents.cluster.connection import Connection
from agents.cluster.kinds import KINDS, Kind
from agents.cluster.objects import ref_of
from bot.demo.workspace import BOT_USER
from bot.watch.informer import Informer, Sign
from tests.support import bots
from tests.support.bots import ANA, BEN, Bot, Conversation, buttons_of, channel_of, text_of
from tests.support.lab import IMAGE, custom_kind, eventually, manifest, workload

OPS = "C0OPS"
QUICK = {"mustLast": 3, "resolveAfter": 1}


def watching(*namespaces, **more):
    watch = [{"channel": channel_of(each), "namespaces": [each]} for each in namespaces]
    return bots.settings(namespaces, watch=watch, alerts=QUICK) | more


def alerts_in(slack, channel):
    ours = [each for each in slack.messages if (each["channel"], each["user"]) == (channel, BOT_USER)]
    return [each for each in ours if not (each["thread_ts"] or each.get("only_for"))]


async def alert_about(slack, channel, words, seconds=60):
    def find():
        found = [each for each in alerts_in(slack, channel) if words in text_of(each)]
        assert found, f"no {words!r} in:\n{text_of(*alerts_in(slack, channel))}"
        return found[0]

    return await eventually(find, seconds)


async def status_says(talk, *words):
    """A watcher reports every few seconds, so one answer may be behind."""

    async def says():
        said = text_of(await talk.ask("status"))
        assert all(each in said for each in words), said
        return said

    return await eventually(says, 60, every=1)


async def test_a_bad_rollout_is_announced_once_and_resolved(lab, account, slack, model, namespace, tmp_path):
    await asyncio.gather(lab.deploy(namespace, "checkout"), lab.deploy(namespace, "catalog"))
    async with Bot(
        slack, tmp_path, watching(namespace, alerts={"resolveAfter": 1}), account, model.environment()
    ) as bot:
        await lab.kubectl(namespace, f"set image deployment/catalog app={IMAGE}:v2")
        await lab.kubectl(namespace, f"set image deployment/checkout app={IMAGE}:v9")
        alert = await alert_about(slack, channel_of(namespace), f"cannot pull {IMAGE}:v9", 30)
        assert all(
            words in text_of(alert) for words in ("P2", "Application", "Cluster lab", "Next: Roll back checkout")
        )
        card = await (talk := bot.talk(namespace, alert["ts"])).shows("ApproveReject")
        await talk.click(BEN, alert, "Acknowledge", "Acknowledged by @ben")

        await bot.stop(signal.SIGKILL)
        await bot.start()
        await status_says(bot.talk(namespace), f"🟢 workloads in {namespace} on lab: last seen")
        await talk.click(BEN, alert, "Snooze", "Snoozed until")
        assert not lab.real_writes(namespace)
        await talk.click(ANA, card, "Approve", "Verified")
        await alert_about(slack, talk.channel, "Resolved: ")
        assert alerts_in(slack, talk.channel) == [alert] and not buttons_of(alert) and not model.requests
        await talk.ask("what happened here?", "Scripted answer.")
        assert "Alert: checkout" in model.requests[-1].raw


async def test_kinds_of_fault_and_a_digest_of_old_ones(lab, account, slack, model, new_namespace, tmp_path):
    old, crashing, jobs = new_namespace(), new_namespace(), new_namespace()
    await lab.apply(old, *(workload(f"old-{n}", pod={"nodeSelector": {"pool": f"p{n}"}}) for n in range(200)))
    async with Bot(slack, tmp_path, watching(old, crashing, jobs), account, model.environment()) as bot:
        await lab.apply(crashing, workload("orders", run="echo FATAL no queue; exit 2"))
        await lab.apply(jobs, workload("report", "Job", run="echo ERROR no input; exit 1"))
        digest = await alert_about(slack, channel_of(old), f"200 faults in {old}")
        crash = await alert_about(slack, channel_of(crashing), "FATAL no queue")
        await alert_about(slack, channel_of(jobs), "ERROR no input")
        await bot.talk(crashing, crash["ts"]).shows("Scripted answer.")  # with no safe fix, a model is woken
        assert [each for each in slack.messages if each["channel"] == channel_of(old)] == [digest]
        assert {each.agent for each in model.requests} == {"diagnostics"}


async def test_rising_restarts_and_a_failed_node(lab, account, slack, namespace, tmp_path):
    config = watching(namespace, operator={"channel": OPS})
    config["channels"][OPS] = {"namespaces": [namespace], "clusterWide": True}
    await lab.apply(
        "", manifest("v1", "Node", "node-4", spec={"taints": [{"key": "simulated", "effect": "NoSchedule"}]})
    )
    await lab.apply(namespace, workload("flaky", "Pod", pod={"nodeName": "node-4", "terminationGracePeriodSeconds": 0}))

    async def report(what, **status):
        await lab.kubectl(namespace, f"patch {what} --subresource=status -p '{json.dumps({'status': status})}'")

    async def restart(number):
        at = (datetime.now(UTC) - timedelta(minutes=40 - 10 * number)).strftime("%Y-%m-%dT%H:%M:%SZ")
        ended = {"terminated": {"exitCode": 1, "reason": "Error", "startedAt": at, "finishedAt": at}}
        app = {"name": "app", "ready": True, "restartCount": number, "lastState": ended}
        app["state"] = {"running": {"startedAt": at}}
        await report(
            "pod/flaky", phase="Running", conditions=[{"type": "Ready", "status": "True"}], containerStatuses=[app]
        )

    try:
        await restart(1)
        async with Bot(slack, tmp_path, config, account) as bot:
            await status_says(bot.talk(namespace), "🟢 workloads")
            await restart(2)
            await restart(3)
            await alert_about(slack, channel_of(namespace), "P3: 3 restarts in the last hour")
            await report("node/node-4", conditions=[{"type": "Ready", "status": "Unknown", "message": "It is silent."}])
            await alert_about(slack, OPS, "Node node-4 has been NotReady")
    finally:
        await lab.kubectl("", "delete node node-4")


async def test_one_cause_across_teams_and_the_patrol(lab, account, slack, new_namespace, tmp_path):
    teams = [new_namespace() for _ in range(3)]
    config = watching(
        *teams, operator={"channel": OPS, "patrolEvery": "2s", "cvesEvery": "2s", "certificatesWithin": "40d"}
    )
    config["channels"][OPS] = {"namespaces": teams, "clusterWide": True}
    config["clusters"]["lab"]["targetVersion"] = "1.99"
    kinds = {
        "Certificate": "cert-manager.io",
        "VulnerabilityReport": "aquasecurity.github.io",
        "Application": "argoproj.io",
    }
    kinds |= {"Kustomization": "kustomize.toolkit.fluxcd.io"}
    soon = (datetime.now(UTC) + timedelta(days=3, hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    report = {
        "summary": {"criticalCount": 1},
        "vulnerabilities": [{"severity": "CRITICAL", "vulnerabilityID": "CVE-0000-1"}],
    }
    bodies = [
        {"status": {"notAfter": soon}},
        {"report": report | {"artifact": {"repository": "shop/web", "tag": "1"}}},
        {"status": {"sync": {"status": "OutOfSync"}}},
        {"status": {"conditions": [{"type": "Ready", "status": "False", "message": "path not found"}]}},
    ]
    definitions = [custom_kind(group, kind) for kind, group in kinds.items()]
    names = " ".join(f"crd/{each['metadata']['name']}" for each in definitions)
    for team in teams:
        await lab.apply(team, workload("web", container={"image": "mirror.test/web:1"}))
    async with Bot(slack, tmp_path, config, account):
        incident = text_of(await alert_about(slack, OPS, "P0"))
        assert "mirror.test" in incident and "Infrastructure" in incident and all(team in incident for team in teams)
        own = text_of(await alert_about(slack, channel_of(teams[0]), "mirror.test"))
        assert [team for team in teams if team in own] == teams[:1]
        await status_says(Conversation(slack, OPS), "Trivy Operator is not installed")

        await lab.apply("", *definitions)
        try:
            await lab.kubectl("", f"wait --for=condition=Established {names}")
            pairs = zip(kinds.items(), bodies, strict=True)
            await lab.apply(teams[0], *(manifest(f"{group}/v1", kind, "x", **body) for (kind, group), body in pairs))
            versions = ("target version is 1.99", "API server expires in 29 days")
            for words in (*versions, "expires in 3 days", "CVE-0000-1", "OutOfSync", "path not found"):
                await alert_about(slack, OPS, words)
        finally:
            await lab.kubectl("", f"delete {names}")


async def test_two_clusters_one_of_which_restarts_and_then_dies(lab, start_lab, account, slack, namespace, tmp_path):
    channel = channel_of(namespace)
    async with AsyncExitStack() as running, AsyncExitStack() as second:
        other = await start_lab(second)
        await other.namespaces(namespace)
        await asyncio.gather(lab.deploy(namespace, "web"), other.deploy(namespace, "web"))
        config = watching(namespace)
        config["clusters"]["far"] = {"kubeconfig": str(other.kubeconfig)}
        config["channels"][channel]["clusters"] = config["approvers"][0]["clusters"] = ["lab", "far"]
        config["watch"][0]["namespaces"] = config["channels"][channel]["namespaces"] = [f"{namespace}*"]
        bot = await running.enter_async_context(Bot(slack, tmp_path, config, account))

        async def both_offered():  # a cluster that is slow to answer is left out
            asked = await bot.talk(namespace).ask("scale web to 2")
            return len(buttons_of(asked)) == 2 and "Which web" in text_of(asked) and asked

        choice = await eventually(both_offered, every=1)
        talk = bot.talk(namespace, choice["thread_ts"])
        card = await talk.click(ANA, choice, f"{namespace}/web on far", "on cluster far")
        await talk.click(ANA, card, "Approve", "Verified")
        assert [(await each.get(namespace, "deployment/web"))["spec"]["replicas"] for each in (lab, other)] == [1, 2]
        assert f"{namespace}/web on far" in text_of(*await bot.audit(namespace))

        # Frozen, the bot misses the fault itself, and its resource versions expire with the API server.
        bot.process.send_signal(signal.SIGSTOP)
        await other.namespaces(new := f"{namespace}-new")
        await other.apply(new, workload("late", container={"image": f"{IMAGE}:v9"}))
        await other.on_node("sh", "-c", "kill -9 $(cat kube-apiserver.pid)")
        bot.process.send_signal(signal.SIGCONT)
        alert = await alert_about(slack, channel, f"Deployment {new}/late")
        assert "Cluster far" in text_of(alert)

        await second.aclose()
        await lab.break_image(namespace, "web")
        assert "Cluster lab" in text_of(await alert_about(slack, channel, f"Deployment {namespace}/web"))
        await bot.talk(namespace).ask("is web ok on far?", "API server")
        await status_says(bot.talk(namespace), "on far: last seen", "Blind")
        assert "Resolved" not in text_of(alert)


async def test_an_expired_resource_version_loses_nothing(lab, namespace):
    # A kind that is younger than the cluster, so that version 1 is older than anything the API server has kept.
    kind, problems = Kind("Gadget", "expiry.test/v1", "gadgets"), []

    class LongAway(Informer):
        async def _list(self):
            problems.append(self.problem)
            version = await super()._list()
            if len(problems) > 1:
                return version
            await lab.apply(namespace, manifest(kind.api, kind.name, "missed"))
            return "1"

    def troubled(obj, _):
        return Sign(ref_of(obj), ref_of(obj), math.inf)

    await lab.apply("", custom_kind(kind.group, kind.name))
    await lab.kubectl("", "wait --for=condition=Established crd/gadgets.expiry.test")
    async with aclosing(Connection(str(lab.kubeconfig))) as connection:
        informer = LongAway(connection, kind, namespace, troubled, lambda _: None)
        watch = asyncio.create_task(informer.run())
        try:
            (sign,) = await eventually(lambda: informer.troubled.values())
        finally:
            watch.cancel()
            await asyncio.gather(watch, return_exceptions=True)
            await lab.kubectl("", "delete crd/gadgets.expiry.test")
    assert sign.about.name == "missed" and "too old resource version" in problems[-1]


async def test_a_watch_ends_whenever_it_is_cancelled(account):
    for steps in range(60):
        async with aclosing(Connection(str(account))) as connection:
            await connection.get("/version")
            watch = asyncio.create_task(Informer(connection, KINDS["Job"], "default", lambda *_: None, id).run())
            for _ in range(steps):
                await asyncio.sleep(0)
            watch.cancel()
            ended, _ = await asyncio.wait([watch], timeout=10)
            watch.cancel()
            assert ended, steps


async def test_a_group_of_alerts_a_deleted_message_and_one_blind_team(lab, slack, new_namespace, tmp_path):
    seen, unseen = new_namespace(), new_namespace()
    account = await lab.install({"replicas": 0, "rbac": {"namespaces": [seen]}}, "half-blind")
    bot = Bot(slack, tmp_path, watching(seen, unseen), account, {"FIRSTFIVE_ALERT_TOKEN": "t"})
    async with bot, aiohttp.ClientSession(headers={"Authorization": "Bearer t"}, raise_for_status=True) as session:

        async def fire(**severities):
            labels = [{"alertname": name, "severity": level, "namespace": seen} for name, level in severities.items()]
            alerts = [{"status": "firing", "labels": each} for each in labels]
            await session.post(f"{bot.url}/alerts", json={"groupKey": "g", "alerts": alerts})

        await fire(Throttled="warning")
        first = await alert_about(slack, channel_of(seen), "P2: Throttled")
        await fire(Throttled="warning", PaymentsDown="critical")
        await bot.talk(seen, first["ts"]).shows("This is now P1: PaymentsDown")
        slack.messages.remove(first)
        await fire(QueueFull="warning")
        await alert_about(slack, channel_of(seen), "P2: QueueFull")
        assert unseen not in await status_says(bot.talk(seen), "🟢")
        await status_says(bot.talk(unseen), "Blind")


async def test_a_fix_that_arrives_while_its_alert_is_being_drawn(lab, account, slack, namespace, tmp_path):
    await lab.deploy(namespace, "web")
    await lab.break_image(namespace, "web")
    bot = Bot(slack, tmp_path, watching(namespace), account, {"FIRSTFIVE_ALERT_TOKEN": "t"})
    async with bot, aiohttp.ClientSession(headers={"Authorization": "Bearer t"}, raise_for_status=True) as session:
        labels = [{"alertname": "Slow", "app": "api", "severity": "critical"}, {"alertname": "Stuck", "app": "web"}]
        alerts = [{"status": "firing", "labels": each | {"namespace": namespace}} for each in labels]
        for group in (alerts[:1], alerts):  # Alertmanager would not repeat the second for hours
            await session.post(f"{bot.url}/alerts", json={"groupKey": "g", "alerts": group})
        alert = await alert_about(slack, channel_of(namespace), "P1: Slow")
        assert "Roll back web" in text_of(await bot.talk(namespace, alert["ts"]).shows("ApproveReject"))
