"""Typed commands in Slack. None of them involves a model."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import replace

from agents.cluster.connection import ApiError
from agents.cluster.kinds import KINDS
from agents.cluster.objects import Ref
from agents.diagnosis.evidence import Evidence, gather
from agents.diagnosis.findings import shorten
from agents.diagnosis.scan import weak_spots
from agents.errors import Refusal
from agents.tools.knowledge import NOTHING_DOCUMENTED
from bot.changes import freezes
from bot.incidents import trail, typed, views
from bot.incidents.commands import IT, Builtin
from bot.incidents.desk import Asking, Desk, Job
from bot.incidents.kubectl import Change, Read
from bot.messages import Code, Message, Part, Small, Text, plain

_LARGEST_EXPORT = 20 * 2**20
_OTHER_CLUSTER_TIME = 2


async def read(desk: Desk, asking: Asking, command: Read) -> str:
    turn = desk.turn(asking)
    if asking.it:
        named = {key: asking.it for key in ("name", "target") if command.arguments.get(key) == IT}
        command = replace(command, arguments=command.arguments | named)
    output = await typed.read(command, turn)
    await desk.chat.post(
        asking.thread, Message(f"Output of {command.tool}", [Code(output), Small(f"Cluster {asking.cluster}")])
    )
    return f"Output: {shorten(output, 600)}"


async def _everywhere(desk: Desk, asking: Asking, command: Change) -> tuple[list[tuple[str, Ref]], list[str]]:
    """The objects of that name in the clusters that could be meant, and the clusters that did not answer."""
    settled = command.cluster or asking.topic.cluster == asking.cluster
    clusters = [asking.cluster] if settled else asking.channel.clusters

    async def within(cluster: str) -> list[tuple[str, Ref]]:
        async with asyncio.timeout(_OTHER_CLUSTER_TIME if len(clusters) > 1 else None):
            return [
                (cluster, ref) for ref in await typed.candidates(command, desk.reader(replace(asking, cluster=cluster)))
            ]

    results = await asyncio.gather(*map(within, clusters), return_exceptions=True)
    found = [each for result in results if isinstance(result, list) for each in result]
    silent = [
        name for name, result in zip(clusters, results, strict=True) if isinstance(result, ApiError | TimeoutError)
    ]
    if not found and isinstance(first := results[0], BaseException):
        raise (
            Refusal(f"Cluster {clusters[0]} did not answer. Add “on CLUSTER” and try again.")
            if isinstance(first, TimeoutError)
            else first
        )
    return found, silent


async def change(desk: Desk, asking: Asking, command: Change, job: Job) -> str:
    if command.name == IT:
        line = re.sub(rf"\b(?:{IT}|that|this)\b|$", f" {asking.it or 'NAME'} ", job.text, count=1, flags=re.I)
        raise Refusal(f"A change needs the exact name. Say: {shorten(line, 200)}")
    if job.pick:
        target = job.pick[1]
    else:
        found, silent = await _everywhere(desk, asking, command)
        found = [each for each in found if each[1].namespace == asking.home] or found
        if len(found) > 1 or silent:
            if len(job.text) > views.LONGEST_PICK:
                raise Refusal(f"Several objects may be named {command.name}. Add “in NAMESPACE” or “on CLUSTER”.")
            question = f"Which {command.name} do you mean?" + f" Cluster {', '.join(silent)} did not answer." * bool(
                silent
            )
            await desk.chat.post(
                asking.thread, Message(question, [Text(question), views.pick_buttons(job.text, found)])
            )
            return question
        asking, target = replace(asking, cluster=found[0][0]), found[0][1]
    outcome = await desk.propose(asking, await typed.remedy_for(command, target, desk.reader(asking)), job.text)
    await desk.memory.focus(asking.thread, asking.cluster, [target])
    return outcome


def _placed(desk: Desk, asking: Asking, argument: str) -> tuple[Asking, str]:
    namespace, _, cluster = f" {argument}".partition(" on ")
    return replace(
        asking, cluster=desk.cluster_named(asking.channel, cluster.strip())
    ) if cluster else asking, namespace.strip().lower()


async def scan(desk: Desk, asking: Asking, argument: str) -> Message:
    asking, namespace = _placed(desk, asking, argument)
    reader = desk.reader(asking)
    reader.permit(KINDS["Pod"], namespace)
    evidence = Evidence(reader.scope)
    found = await gather(reader, evidence, lambda evidence: weak_spots(evidence, namespace))
    return Message("Weak spots", [*views.scan_parts(found, evidence.unchecked, 15), Small(f"Cluster {asking.cluster}")])


async def audit(desk: Desk, asking: Asking, argument: str) -> Message:
    first, _, rest = argument.strip().partition(" ")
    match first.lower():
        case "help":
            return trail.HELP
        case "scan":
            return await scan(desk, asking, rest)
        case "verify":
            intact, said = await desk.ledger.trail.verify(rest)
            return plain(f"{'🟢' if intact else '🔴'} {said}")
    asked = trail.parse(argument, asking.channel.scope, asking.channel.clusters)
    if not asked.export:
        return await trail.page(desk.ledger.trail, asked)
    lines, size = [], 0
    async for line in trail.export(desk.ledger.trail, asked):
        lines.append(line)
        if (size := size + len(line)) > _LARGEST_EXPORT:
            raise Refusal("That export is over 20 MiB. Narrow it with “since”, or run firstfive audit.")
    if not (entries := len(lines) - (asked.export == "csv")):
        return plain("The trail has no matching entries, so there is nothing to export.")
    await desk.chat.attach(asking.thread, f"k8s-audit.{asked.export}", "".join(lines))
    return plain(f"Exported {entries} entries, newest first.")


async def _search(desk: Desk, asking: Asking, query: str) -> Message:
    turn = desk.turn(asking)
    found = [*await turn.runbooks(query), *await turn.past_incidents(query)]
    parts: list[Part] = [
        part
        for each in found
        for part in (Text(views.source_span(each)), Code(each.text[:700] + "…" * (len(each.text) > 700)))
    ]
    return Message(f"Found {found[0].title}", parts) if found else plain(NOTHING_DOCUMENTED)


async def _require_namespace(desk: Desk, asking: Asking, name: str) -> None:
    with suppress(ApiError, TimeoutError):  # a cluster that does not answer can still be frozen
        async with asyncio.timeout(_OTHER_CLUSTER_TIME):
            known = await desk.reader(asking).namespaces()
        if name not in known:
            raise Refusal(f"Nothing is frozen: I see no namespace {name[:63]}. To freeze all, say only “freeze”.")


async def _freeze(desk: Desk, asking: Asking, command: Builtin) -> Message:
    person = await desk.workspace.member(asking.person.id, fresh=True)
    named, namespace = _placed(desk, asking, command.argument)
    said, refusals = [], []
    for cluster in [named.cluster] if " on " in f" {command.argument}" else asking.channel.clusters:
        try:
            if (on := command.name == "freeze") and namespace and "*" not in namespace:
                await _require_namespace(desk, replace(asking, cluster=cluster), namespace)
            said.append(
                await freezes.switch(
                    desk.ledger, desk.authority, person, cluster, asking.thread, on=on, namespace=namespace
                )
            )
        except Refusal as refusal:
            refusals.append(f"{cluster}: {refusal}")
    return plain(" ".join(said + refusals))


async def builtin(desk: Desk, asking: Asking, command: Builtin) -> str:
    match command.name:
        case "undo":
            done = [plan for plan in await desk.ledger.in_thread(asking.thread) if plan.applied]
            if not done:
                raise Refusal("Nothing has been changed from this thread. For the last rollout, say: rollback NAME")
            origin = replace(asking, cluster=done[-1].origin.cluster).origin(f"Undo “{done[-1].title}”")
            return await desk.offer(asking.thread, desk.planner.undo(done[-1], origin))
        case "stop":
            await desk.memory.touch(asking.thread, stopped=time.time())
            message = plain("Stopped. A card stays open until you click Reject, and an approved change carries on.")
        case "thanks":
            message = plain("Any time. “write that up” gives you an incident note.")
        case "freeze" | "unfreeze":
            message = await _freeze(desk, asking, command)
        case "status":
            message = await desk.status(asking.thread.channel)
        case "scan":
            message = await scan(desk, asking, command.argument)
        case "audit":
            message = await audit(desk, asking, command.argument)
        case "search":
            message = await _search(desk, asking, command.argument)
        case _:
            message = views.HELP
    await desk.chat.post(asking.thread, message)
    return message.summary
