"""Everything that a turn works with, and the steps that every kind of turn shares."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agents.cluster.objects import Ref
from agents.cluster.reader import Reader
from agents.diagnosis.findings import Finding, listed
from agents.errors import Refusal
from agents.remedies import Remedy
from agents.tools.runbooks import Runbooks
from agents.tools.turn import Source, Spending, Turn
from bot.changes.authority import Authority
from bot.changes.ledger import Ledger
from bot.changes.plan import BOT, Frozen, Origin, Person, Plan, Thread
from bot.changes.planning import ManualOnly, Planner
from bot.clusters import Clusters
from bot.incidents.chat import Chat, Workspace
from bot.incidents.memory import Incident, Memory, Topic, subject_of
from bot.incidents.views import source_span
from bot.messages import Bold, Code, Link, Message, Part, Text, plain
from bot.observability import TIME_TO_VERDICT, carried
from bot.settings import Channel, Settings
from bot.store.jobs import Jobs, Lane

if TYPE_CHECKING:
    from agents.team.consulting import Team


class Job(Frozen):
    """A turn as it is stored. Fields may be added, with defaults, but never renamed: old jobs must still run."""

    thread: Thread
    ts: str
    received: float
    user: str = ""  # none for a note or an alert
    text: str = ""
    shared: bool = False
    refusal: str = ""
    pick: tuple[str, Ref] | None = None
    trace: dict[str, str] = {}
    # Filled in by the first stage, or by a watcher.
    person: Person = BOT
    cluster: str = ""
    note: str = ""
    evidence: str = ""
    consult: bool = False
    route: str = ""

    def answered(self) -> None:
        TIME_TO_VERDICT.observe(max(0, time.time() - self.received))


@dataclass(frozen=True)
class Asking:
    """Who is asking, where, and what they may therefore see."""

    person: Person
    thread: Thread
    channel: Channel
    cluster: str
    topic: Topic

    @property
    def home(self) -> str:
        """The namespace that the thread is about, if this channel may still see it."""
        place = next((ref.name if ref.kind == "Namespace" else ref.namespace for ref in self.topic.about), "")
        return place if self.topic.cluster == self.cluster and self.channel.scope.allows(place) else ""

    @property
    def it(self) -> str:
        """The name of what the thread is about."""
        return next((ref.name for ref in self.topic.about if ref.namespace and self.home), "")

    def origin(self, reason: str) -> Origin:
        return Origin(cluster=self.cluster, thread=self.thread, requester=self.person, reason=reason)


@dataclass(frozen=True)
class Desk:
    settings: Settings
    clusters: Clusters
    chat: Chat
    workspace: Workspace
    memory: Memory
    jobs: Jobs
    ledger: Ledger
    planner: Planner
    authority: Authority
    runbooks: Runbooks
    spending: Spending
    team: "Team | None"
    show_card: Callable[[str], Awaitable[None]]
    status: Callable[[str], Awaitable[Message]]

    async def channel(self, channel_id: str, shared: bool = False) -> Channel:
        """Refuses a channel that may have no cluster data."""
        if not (channel := self.settings.channels.get(channel_id)):
            line = f'{channel_id}: {{namespaces: ["NAME"]}}'
            raise Refusal(
                f"This channel is not set up. Its id is {channel_id}. Add this under channels in firstfive.yaml: {line}"
            )
        if not channel.allow_external and (shared or await self.workspace.is_shared(channel_id)):
            raise Refusal(
                "This channel is shared with another organisation, so I show no cluster data here. "
                "Ask elsewhere, or set allowExternal: true for it."
            )
        return channel

    async def enqueue(self, job: Job, lane: Lane = "turns", suffix: str = "") -> None:
        await self.jobs.add(
            lane, str(job.thread), job.ts + suffix, job.but(trace=job.trace or carried()).model_dump(mode="json")
        )

    def cluster_named(self, channel: Channel, name: str) -> str:
        for cluster in channel.clusters:
            if cluster.lower() == name.lower():
                return cluster
        raise Refusal(f"This channel has no cluster {name[:60]}. It has {listed(channel.clusters, 8)}.")

    def reader(self, asking: Asking) -> Reader:
        return Reader(self.clusters[asking.cluster].reads, asking.channel.scope)

    def turn(self, asking: Asking) -> Turn:
        async def past_incidents(query: str) -> list[Source]:
            found = await self.memory.search(query, asking.thread, asking.channel.clusters, asking.channel.scope)
            return [
                Source(
                    f"Incident of {each.at:%Y-%m-%d}, {each.subject}",
                    f"{each.verdict} {await self._fix_of(each)}".strip(),
                    self.workspace.link_to(each.thread),
                )
                for each in found
            ]

        return Turn(
            self.reader(asking),
            namespace=asking.home,
            channel=asking.thread.channel,
            clusters=asking.channel.clusters,
            prometheus=self.clusters[asking.cluster].options.prometheus,
            runbooks=self.runbooks.find,
            past_incidents=past_incidents,
            spending=self.spending,
        )

    async def _fix_of(self, incident: Incident) -> str:
        fixes = [
            plan.title
            for plan in await self.ledger.in_thread(incident.thread)
            if plan.state == "verified" and subject_of(plan.target, plan.origin.cluster) == incident.subject
        ]
        return f"“{fixes[-1]}” fixed it." if fixes else ""

    async def precedents(self, thread: Thread, cluster: str, finding: Finding) -> list[Part]:
        """The matching runbook, and the last time this happened."""
        runbooks, earlier = await asyncio.gather(
            self.runbooks.about(finding), self.memory.last_time(thread, cluster, finding)
        )
        parts: list[Part] = [Text(Bold("Runbook: "), source_span(each)) for each in runbooks[:1]]
        if earlier:
            link = Link(f"on {earlier.at:%Y-%m-%d}", self.workspace.link_to(earlier.thread))
            parts.append(
                Text(Bold("Seen before: "), "this happened ", link, f". {await self._fix_of(earlier)}".rstrip())
            )
        return parts

    async def offer(self, thread: Thread, planning: Awaitable[tuple[Plan, bool]], *, quietly: bool = False) -> str:
        """Posts the card, or why there is none, and returns that for the session. `quietly` lets a repeat pass."""
        try:
            plan, is_new = await planning
        except ManualOnly as refusal:
            fix: list[Part] = [Text(Bold(refusal.remedy.title)), Code(refusal.remedy.command)] if refusal.remedy else []
            await self.chat.post(thread, Message(str(refusal), [*fix, Text(str(refusal))]))
            return f"No card: {refusal}"
        except Refusal as refusal:
            await self.chat.post(thread, plain(str(refusal)))
            return f"No card: {refusal}"
        await self.show_card(plan.id)
        if not (is_new or quietly):
            await self.chat.post(thread, plain(f"“{plan.title}” is already waiting for approval, on the card above."))
        return f"Waiting for approval: {plan.title}."

    async def propose(self, asking: Asking, remedy: Remedy, reason: str, *, quietly: bool = False) -> str:
        return await self.offer(asking.thread, self.planner.propose(remedy, asking.origin(reason)), quietly=quietly)
