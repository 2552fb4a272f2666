"""Mentions, clicks, slash commands, alerts and start-up."""

import asyncio
import itertools
import json
import statistics
import time
from contextlib import aclosing
from datetime import datetime

import aiohttp

from bot.changes.plan import Thread
from bot.incidents.memory import Memory
from bot.store.database import Database
from tests.benchmarks.rig import CAUSE, CHANNELS, DATABASES, QUESTION, SHOP, medians, report
from tests.support.bots import ANA, CAL, Conversation
from tests.support.lab import eventually, manifest
from tests.support.model import Reply, script

ANSWER = "Scripted answer."
values = itertools.count(1)


async def until(talk, words, question=QUESTION):
    """By the stand-in's own timestamps, and then until the turn is over."""
    asked = await talk.say(question)
    await asyncio.sleep(0.3)  # polling would take the processor from the bot
    shown = await talk.shows(words)
    await talk.shows(ANSWER)
    return float(shown["ts"]) - float(asked["ts"])


async def verdict(rig):
    pod = rig.pod
    lines = [
        "get pods",
        f"describe pod {pod}",
        f"logs {pod}",
        f"logs {pod} --previous",
        "get events",
        "describe node node-1",
    ]

    async def by_hand():
        for line in lines:
            await rig.lab.kubectl(SHOP, line, check=False)

    for database in DATABASES:
        async with rig.bot(database) as bot:
            questions = [QUESTION, "why is orders failing?", "why is ordres failing?"]
            asking = [lambda each=each: until(rig.talk(bot), CAUSE, each) for each in questions]
            ours, unplaced, mistyped, theirs = await medians(*asking, by_hand)
            report(f"Mention to verdict, {database}", ours, theirs, peer="six kubectl commands")
            report("  with no namespace", unplaced, theirs, peer="the same")
            report("  with no namespace, and a typo", mistyped, theirs, peer="the same")
            report(f"Memory of serve with Gemini's client, {database}", bot.memory(), unit="MiB")


async def memory(rig):
    """With the other providers' clients, after as many questions as `verdict` asks."""
    for provider, database in itertools.product(("openai", "anthropic"), DATABASES):
        async with rig.bot(database, rig.model.environment(f"{provider}/any")) as bot:
            for _ in range(48):
                await until(rig.talk(bot), CAUSE)
            report(f"Memory of serve with {provider}'s client, {database}", bot.memory(), unit="MiB")


async def others(rig):
    for database in DATABASES:
        watch = [{"channel": CHANNELS[-1], "namespaces": [SHOP]}]
        async with rig.bot(database, {"FIRSTFIVE_ALERT_TOKEN": "t"}, watch=watch) as bot:
            await _others(rig, bot, database)


async def _others(rig, bot, database):
    slack, lab = bot.slack, rig.lab

    async def click():
        card = await (talk := rig.talk(bot)).card(f"set config flags n={next(values)} in {SHOP}")
        await asyncio.sleep(0.3)
        started = time.time()
        await talk.click(ANA, card, "Approve", "Applied")
        return datetime.fromisoformat(lab.real_writes(SHOP)[-1]["stageTimestamp"]).timestamp() - started

    async def by_hand():
        changed = json.dumps(manifest("v1", "ConfigMap", "flags", data={"n": str(next(values))}))
        await lab.kubectl(SHOP, "diff -f -", changed, check=False)
        await lab.kubectl(SHOP, "apply -f -", changed)

    async def posted_after(sending, *, private):
        started = slack.next_ts()
        await sending
        await asyncio.sleep(0.5 if private else 3)

        def first():
            return [
                m for m in slack.messages if m["ts"] > started and not m["thread_ts"] and ("only_for" in m) == private
            ]

        return float((await eventually(first))[0]["ts"]) - float(started)

    async def alert():
        labels = {"alertname": "Crashing", "namespace": SHOP, "deployment": "orders"}
        body = {"groupKey": str(next(values)), "alerts": [{"status": "firing", "labels": labels}]}
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            await session.post(f"{bot.url}/alerts", json=body, headers={"Authorization": "Bearer t"})

    async def start():
        await bot.stop()
        started = time.monotonic()
        await bot.start()
        return time.monotonic() - started

    report(f"Approve to the write, {database}", *await medians(click, by_hand, rounds=5), peer="kubectl diff and apply")
    slash = await medians(lambda: posted_after(slack.slash(CAL, CHANNELS[0], "/k8s-audit"), private=True), rounds=5)
    report(f"/k8s-audit to its reply, {database}", *slash)
    report(
        f"Webhook to a diagnosed alert, {database}",
        *await medians(lambda: posted_after(alert(), private=False), rounds=3),
    )
    report(f"Start to ready, {database}", *await medians(start, rounds=1))


async def long_thread(rig):
    for database in DATABASES:
        async with rig.bot(database) as bot, aclosing(Database(bot.env["DATABASE_URL"])) as store:
            await until(old := Conversation(bot.slack, CHANNELS[-1]), ANSWER)
            memory = Memory(store)
            for number in range(2000):  # a thousand questions and their answers, without Slack's limit of one a second
                await memory.write(Thread(old.channel, old.ts), str(number), f"{QUESTION} {CAUSE}. " * 5)
            timed = await medians(
                lambda old=old: until(old, ANSWER), lambda: until(rig.talk(bot), ANSWER), rounds=9, rest=0.8
            )
            report(f"The 1,000th message to its answer, {database}", *timed, peer="the first")


async def busy(rig):
    ordinary, rig.model.script = rig.model.script, script("diagnostics", Reply(ANSWER, wait=40))
    for database in DATABASES:
        async with rig.bot(database) as bot:

            async def mention(number):
                await asyncio.sleep(number / 20)
                await Conversation(bot.slack, CHANNELS[number % 20]).say(QUESTION)

            rig.model.requests.clear()
            await asyncio.gather(*map(mention, range(200)))
            await eventually(lambda: len(rig.model.requests) >= 400, 60)
            await asyncio.gather(*map(mention, range(200)))
            p99 = statistics.quantiles(bot.slack.ack_times[200:], n=100)[-1]
            report(f"Ack at p99 with 200 threads busy, {database}", p99)
            bot.process.kill()
    rig.model.script = ordinary
