"""Two replicas on PostgreSQL: orderly hand-overs, then chaos. `make chaos` runs the chaos at full size."""

import asyncio
import itertools
import random
import re
import signal
import time
from collections import Counter
from contextlib import AsyncExitStack, aclosing

import pytest

from bot.store.audit import Trail
from bot.store.database import Database
from tests.support import bots
from tests.support.bots import ANA, CAL, Bot, buttons_of, channel_of, text_of
from tests.support.lab import IMAGE, eventually, manifest, workload
from tests.support.model import Reply, script
from tests.watch.test_watchers import alert_about, alerts_in, watching


@pytest.fixture
async def start_pair(account, slack, postgres, tmp_path):
    async with AsyncExitStack() as stack:

        async def start(config, env=None):
            env = {"DATABASE_URL": await postgres.new_database()} | (env or {})
            pair = [Bot(slack, tmp_path, config, account, env) for _ in range(2)]
            for bot in pair:
                stack.push_async_exit(bot)
            return await asyncio.gather(*(bot.start() for bot in pair))  # both find the database empty

        yield start


async def test_draining_taking_over_and_watching_once(lab, slack, model, start_pair, namespace):
    one, two = await start_pair(watching(namespace), model.environment())
    await lab.apply(namespace, workload("first", container={"image": f"{IMAGE}:v9"}))
    await alert_about(slack, channel_of(namespace), "first cannot pull")

    def asked(words):
        return [each for each in model.requests if each.agent == "diagnostics" and words in each.message]

    model.script = script("diagnostics", Reply("Slow answer.", wait=8))
    await (talk := one.talk(namespace)).say("a slow question")
    await talk.say("a queued question")
    await eventually(lambda: asked("slow"))
    await asyncio.gather(one.stop(), two.stop())
    assert (one.process.returncode, two.process.returncode, talk.text.count("Slow answer.")) == (0, 0, 1)
    model.script = script("diagnostics", "Queued answer.")
    await one.start()
    await talk.shows("Queued answer.")
    assert "a queued question" in model.requests[-1].message

    model.script = script("diagnostics", Reply("Never.", wait=600))
    await talk.say("a stranded question")
    await eventually(lambda: asked("stranded"))
    await two.start()
    model.script = script("diagnostics", "Taken over.")
    await one.stop(signal.SIGKILL)
    await lab.apply(namespace, workload("second", container={"image": f"{IMAGE}:v8"}))
    await asyncio.gather(talk.shows("Taken over.", 60), alert_about(slack, talk.channel, "second cannot pull", 60))
    assert len(alerts_in(slack, talk.channel)) == 2


async def test_outages_of_the_database_and_of_slack(lab, account, slack, postgres, namespace, tmp_path):
    async with Bot(
        slack, tmp_path, watching(namespace), account, {"DATABASE_URL": await postgres.new_database()}
    ) as bot:
        bot.may_log_errors = True

        async def says(words):
            return words in (await bot.get("/readyz"))[1]

        await postgres.control("stop")
        try:
            assert await bot.get("/readyz") == (503, "my database is not answering, or takes no writes\n")
            await eventually(lambda: '"level": "error"' in bot.log.read_text())
        finally:
            await postgres.control("start")
        await eventually(lambda: says("ok"))
        await lab.apply(namespace, workload("web", container={"image": f"{IMAGE}:v9"}))
        await alert_about(slack, channel_of(namespace), "web cannot pull", 60)  # the failed watcher was replaced
        slack.faults["apps.connections.open"] += ["internal_error"] * 1000
        await eventually(lambda: len(slack.sockets) == 2)
        await asyncio.gather(*(each.close() for each in slack.sockets))
        await eventually(lambda: says("not connected to Slack"))
        slack.faults.clear()
        await eventually(lambda: says("ok"), 60)


async def test_chaos(lab, slack, postgres, start_pair, new_namespace, request):
    threads, channels = (200, 20) if request.config.getoption("--full") else (12, 4)
    places, chance, acked, done = [new_namespace() for _ in range(channels)], random.Random(7), Counter(), Counter()
    topics = [f"topic-{number}" for number in range(5)]
    for index, place in enumerate(places):
        names = [*topics, *(f"flags-{number}" for number in range(index, threads, channels))]
        await lab.apply(place, *(manifest("v1", "ConfigMap", name, data={"a": "1"}) for name in names))
    victim, survivor = await start_pair(bots.settings(places))
    victim.may_log_errors = survivor.may_log_errors = True
    slack.retry_after = (0, *[2] * 60)  # Slack's own waits are minutes
    patience, memory = 120 + 5 * threads, []

    async def converse(number):
        await asyncio.sleep(number * 1.2)
        talk = survivor.talk(places[number % channels])
        for topic in topics:
            message = await talk.say(f"how is configmap {topic}?")
            acked["mentions"] += 1
            if chance.random() < 0.2:
                await slack.announce(message)
            await asyncio.sleep(chance.random())
        await eventually(lambda: topics[-1] in talk.text, patience, every=1)
        assert list(dict.fromkeys(re.findall(r"topic-\d", talk.text))) == topics, talk.text
        done["repeated answers"] += talk.text.count(" is healthy") - len(topics)
        if number % 2 == 0:
            await approve(talk, places[number % channels], f"flags-{number}")
        memory.append(survivor.memory())

    async def approve(talk, place, name):
        await talk.say(f"set config {name} a=2", CAL)
        await talk.shows(name, patience)

        async def settled():
            # A click that is lost before it is recorded leaves the buttons there, and a person clicks again.
            for card in [each for each in talk.replies if "Approve" in buttons_of(each)][-1:]:
                await slack.click(ANA, card, "Approve")
            return re.search("Applied, not verified|Not applied", talk.text)

        outcome = (await eventually(settled, patience, every=10))[0]
        writes = [each for each in lab.real_writes(place) if each["objectRef"]["name"] == name]
        assert len(writes) == (outcome != "Not applied"), talk.text
        done[outcome] += 1

    async def havoc():
        for round_number in itertools.count():
            await asyncio.sleep(4 if round_number < 2 else 25)
            slack.faults["chat.postMessage"] += ["ratelimited"] * 3
            slack.faults["chat.update"] += ["ratelimited"]
            await victim.stop(signal.SIGKILL)
            await victim.start()
            done["kills"] += 1
            await chance.choice(slack.sockets).close()
            if round_number == 0:
                await postgres.control("restart")

    started, trouble = time.monotonic(), asyncio.create_task(havoc())
    try:
        await asyncio.gather(*map(converse, range(threads)))
        await eventually(lambda: done["kills"] >= 2 or trouble.done(), patience)
    finally:
        trouble.cancel()
        ended, *_ = await asyncio.gather(trouble, return_exceptions=True)
    assert isinstance(ended, asyncio.CancelledError) and done["kills"] >= 2
    async with aclosing(Database(survivor.env["DATABASE_URL"])) as database:
        assert (await Trail(database).verify())[0]
    assert "went wrong" not in text_of(*(each for each in slack.messages if not each.get("only_for")))
    early, late = memory[len(memory) // 4], memory[-1]
    print(f"{dict(acked + done)} in {time.monotonic() - started:.0f} s; memory {early:.0f} then {late:.0f} MiB")
    assert late < early * 1.15
