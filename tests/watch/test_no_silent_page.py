"""Outages that once told nobody, on the real cluster."""

import asyncio
import math
import os
import signal
from contextlib import aclosing, suppress

import pytest

from agents.cluster.objects import Ref
from agents.diagnosis.checks import rollouts
from bot.clusters import Clusters
from bot.settings import Settings
from bot.watch.devteam import Devteam
from bot.watch.informer import Sign
from tests.support.bots import ANA, BEN, Bot, buttons_of, channel_of, text_of
from tests.support.lab import IMAGE, eventually, manifest, run, service, workload
from tests.watch.test_watchers import alert_about, alerts_in, status_says, watching

RECREATE = {"strategy": {"type": "Recreate"}}


async def test_each_new_outage_gets_a_message_and_its_card(lab, account, slack, namespace, tmp_path):
    await lab.deploy(namespace, "web", spec=RECREATE)
    channel = channel_of(namespace)
    async with Bot(slack, tmp_path, watching(namespace), account) as bot:
        for number in range(1, 4):
            await lab.kubectl(namespace, f"set image deployment/web app={IMAGE}:v9")
            alert = (await eventually(lambda number=number: alerts_in(slack, channel)[number - 1 :], 60))[0]
            card = await (talk := bot.talk(namespace, alert["ts"])).shows("ApproveReject")
            assert "P1" in text_of(alert) and "Acknowledge" in buttons_of(alert)
            await slack.click(BEN, alert, "Acknowledge")
            await talk.click(ANA, card, "Approve", "Verified")
            await eventually(lambda alert=alert: "Resolved" in text_of(alert))


async def test_lost_endpoints_an_emptied_workload_and_a_cause_elsewhere(lab, account, slack, namespace, tmp_path):
    await lab.deploy(namespace, "web")
    await lab.apply(namespace, service("web"), service("orphan"), workload("off", spec={"replicas": 0}), service("off"))
    await lab.kubectl(namespace, "wait endpoints/web --for=jsonpath={.subsets[0].addresses[0].ip}")
    channel = channel_of(namespace)
    async with Bot(slack, tmp_path, watching(namespace), account) as bot:
        await status_says(bot.talk(namespace), "🟢 workloads")
        await lab.kubectl(namespace, "set selector service/web app=wbe")
        lost = await alert_about(slack, channel, "P1: Service web has no endpoints")
        await bot.talk(namespace, lost["ts"]).shows("ApproveReject")

        claim = manifest("v1", "PersistentVolumeClaim", "data")
        claim["spec"] = {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": "gone",
            "resources": {"requests": {"storage": "1Mi"}},
        }
        volumes = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
        await lab.apply(namespace, claim)
        about = {"kind": "PersistentVolumeClaim", "namespace": namespace, "name": "data"}
        about["uid"] = (await lab.get(namespace, "pvc/data"))["metadata"]["uid"]
        wordless = manifest("v1", "Event", "wordless", type="Warning", reason="Odd", involvedObject=about)
        await lab.apply(namespace, wordless | {"lastTimestamp": "2999-01-01T00:00:00Z"}, workload("db", pod=volumes))
        down = await alert_about(slack, channel, "P1: db cannot be scheduled")

        await lab.kubectl(namespace, "scale deployment/db --replicas=0")
        news = await bot.talk(namespace, down["ts"]).shows("new cause: db is scaled to 0 replicas. That hides", 60)
        assert news["subtype"] == "thread_broadcast"

        await bot.stop(signal.SIGKILL)
        await bot.start()
        await lab.kubectl(namespace, "set selector service/web app=web")
        await alert_about(slack, channel, "Resolved: Service web")
        assert "Resolved" not in text_of(down)
        await lab.kubectl(namespace, "delete deployment/db")
        await alert_about(slack, channel, "Closed, since it was deleted")
        assert alerts_in(slack, channel) == [lost, down]


@pytest.mark.parametrize("place", ["a check", "the verdict"])
async def test_a_diagnosis_that_raises_costs_only_its_own_cause(place, lab, account, namespace, monkeypatch):
    await lab.apply(namespace, *(workload(name, pod={"nodeSelector": {"pool": "none"}}) for name in ("odd", "plain")))
    await lab.kubectl(namespace, "wait pods --all --for=condition=PodScheduled=false")
    target = f"{rollouts.__name__}.check" if place == "a check" else "agents.diagnosis.verdict._is_down"
    original = rollouts.check if place == "a check" else lambda *_: True
    monkeypatch.setattr(target, lambda evidence, obj: {"plain": original}[obj["metadata"]["name"]](evidence, obj))
    config = watching(namespace, clusters={"lab": {"kubeconfig": str(account)}}, alerts={"mustLast": 0})
    settings = Settings.model_validate(config).with_default_cluster("lab")
    async with aclosing(Clusters(settings)) as clusters:
        devteam, refs = (
            Devteam(settings, clusters.default),
            [Ref("Deployment", namespace, name) for name in ("odd", "plain")],
        )
        devteam.informers[0].troubled = {ref.name: Sign(ref, ref, math.inf) for ref in refs}
        await devteam.examine(set())
    assert [fault.finding.code for fault in devteam.faults()] == ["Undiagnosed", "NoNodeMatches"]


async def test_a_full_disk_is_said_and_fails_readiness(account, slack, namespace, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    await run("mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk)
    try:
        database = {"DATABASE_URL": f"sqlite:///{disk}/firstfive.db"}
        async with Bot(slack, tmp_path, watching(namespace), account, database) as bot:
            bot.may_log_errors = True
            assert {file.stat().st_mode & 0o777 for file in disk.iterdir()} == {0o600}
            with suppress(OSError):
                (disk / "filler").write_bytes(bytes(2**24))
            assert await bot.get("/readyz") == (503, "the disk that holds my database is full\n")
            talk = bot.talk(namespace)
            asking = asyncio.create_task(slack.say(ANA, talk.channel, "@firstfive help"))
            await talk.shows("I may not get to answer that: the disk")
            await alert_about(slack, talk.channel, "silence means nothing")
            os.remove(disk / "filler")
            await alert_about(slack, talk.channel, "works again")
            asking.cancel()
            await bot.talk(namespace).ask("help", "Ask in your own words")
            assert (await bot.get("/readyz"))[0] == 200
    finally:
        await run("umount", "--lazy", disk)
