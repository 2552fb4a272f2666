"""A cluster of 15,000 pods in 1,000 Deployments and 200 namespaces. The API objects are real; no container runs."""

import asyncio
import json
import os
import time
from contextlib import aclosing
from datetime import UTC, datetime
from pathlib import Path

from agents.cluster.connection import Connection
from agents.cluster.kinds import KINDS
from tests.benchmarks.rig import CAUSE, CHANNELS, medians, peak_memory, report
from tests.support.bots import FIRSTFIVE, NO_MODEL, Conversation, text_of
from tests.support.lab import IMAGE, eventually, run, workload

PLACES = [f"fleet-{number}" for number in range(200)]
NAMES = ("api", "worker", "cache", "gateway", "mailer")


def _status(*, ready):
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    state = {"running": {"startedAt": now}} if ready else {"terminated": {"exitCode": 1, "finishedAt": now}}
    container = {
        "name": "app",
        "image": f"{IMAGE}:v1",
        "imageID": "",
        "ready": ready,
        "restartCount": 0,
        "state": state,
    }
    conditions = [{"type": "Ready", "status": str(ready), "lastTransitionTime": now}]
    return {"status": {"phase": "Running", "conditions": conditions, "containerStatuses": [container]}}


async def _report_as_kubelet(lab, places, status, most=None):
    room, headers = asyncio.Semaphore(8), {"Content-Type": "application/merge-patch+json"}
    async with aclosing(Connection(str(lab.kubeconfig))) as connection:

        async def patch(path):
            async with room, connection.open(f"{path}/status", None, headers, method="PATCH", body=status):
                pass

        async def pods_in(place):
            pods = (await connection.get(KINDS["Pod"].path(place)))["items"]
            return len(pods) == 75 and [KINDS["Pod"].path(place, pod["metadata"]["name"]) for pod in pods]

        paths = [
            path for place in places for path in await eventually(lambda place=place: pods_in(place), 600, every=2)
        ]
        await asyncio.gather(*map(patch, paths[:most]))


async def populate(lab):
    await lab.namespaces(*PLACES)
    # No scheduler has these names. Each differs, so that failing workloads do not share a cause.
    items = [
        workload(name, metadata={"namespace": place}, pod={"schedulerName": f"{place}-{name}"}, spec={"replicas": 15})
        for place in PLACES
        for name in NAMES
    ]
    await run("kubectl", "create", "-f", "-", stdin="\n".join(map(json.dumps, items)), env=lab.env)
    await _report_as_kubelet(lab, PLACES, _status(ready=True))

    async def settled():
        return (await lab.kubectl("", "get deployments -A")).count("15/15") == len(PLACES) * len(NAMES)

    await eventually(settled, 600, every=5)
    await asyncio.sleep(30)  # for the control plane's own queues


async def survey(rig):
    async with rig.bot("SQLite") as bot:

        async def ours():
            asked = await (talk := rig.talk(bot)).say("what's broken?")
            await asyncio.sleep(1)
            return float((await talk.shows(CAUSE))["ts"]) - float(asked["ts"])

        timed = await medians(ours, lambda: rig.lab.kubectl("", "get pods -A"), rounds=5, rest=1)
        report("“What's broken?” to its verdict", *timed, peer="kubectl get pods -A")
        report("Memory of serve afterwards", bot.memory(), unit="MiB")
    memory = await peak_memory(*FIRSTFIVE, "ask", "what's broken?", env=rig.lab.env | NO_MODEL)
    report("Peak memory of the same with ask", memory, unit="MiB")


def _processor_seconds(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


async def watching(rig):
    channel = CHANNELS[0]
    rig.model.requests.clear()
    async with rig.bot(
        "SQLite", watch=[{"channel": channel, "namespaces": ["fleet-*"]}], alerts={"mustLast": 5}
    ) as bot:

        async def sees():
            return "🟢" in text_of(await Conversation(bot.slack, channel).ask("status"))

        await eventually(sees, 120, every=3)
        before, started = _processor_seconds(bot.process.pid), time.monotonic()
        await asyncio.sleep(60)
        share = (_processor_seconds(bot.process.pid) - before) / (time.monotonic() - started)
        report("Idle watching", 100 * share, unit="% core")
        report("Memory while watching", bot.memory(), unit="MiB")
        report("Model calls while idle", len(rig.model.requests), unit="")

        bot.slack.messages.clear()
        await _report_as_kubelet(rig.lab, PLACES[:7], _status(ready=False), most=500)
        await eventually(lambda: "34 faults" in text_of(*bot.slack.messages), 120, every=1)
        await asyncio.sleep(30)
        report("Messages for 500 pods failing together", len(bot.slack.messages), unit="")
