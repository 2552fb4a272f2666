"""The platform role: one replica runs each cluster's watchers, replaces those that fail, and routes what they find."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import structlog

from agents.cluster.objects import Ref
from agents.diagnosis.findings import Finding, span
from agents.errors import Refusal
from bot.clusters import Cluster, Clusters
from bot.observability import WATCHER_LAG
from bot.settings import Settings
from bot.store.database import Database
from bot.watch import grouping, rounds, status
from bot.watch.alerts import Alerter
from bot.watch.devteam import SOURCE, Devteam
from bot.watch.faults import Fault, Member

_LEASE = 20
_TICK = 1
_SETTLE, _SETTLE_AT_MOST = 3, 20  # new faults wait for others of the same storm, so that they share a message
_BLIND_FOR = 120
_RETRY_IN = 30
log = structlog.get_logger()


@dataclass
class _Schedule:
    name: str
    every: float
    channels: list[str]
    round: Callable[[], Awaitable[tuple[list[Finding], str]]]
    faults: list[Fault] = field(default_factory=list)
    seen: float = 0
    problem: str = "starting"

    async def run(self) -> None:
        while True:
            try:
                found, self.problem = await self.round()
            except Refusal as refusal:
                self.problem = str(refusal)
                await asyncio.sleep(min(self.every, _RETRY_IN))
                continue
            except Exception as error:
                self.problem = f"a check failed ({type(error).__name__})"
                raise
            slo = self.name.startswith("SLO")
            self.seen = time.time()
            self.faults = [
                Fault(
                    self.name,
                    f"{each.code} {each.object}",
                    channel,
                    each,
                    (2 if slo else 3) - (each.severity == "critical"),
                )
                for each in found
                for channel in self.channels
            ]
            await asyncio.sleep(self.every)


async def _kept_alive(work: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await work()
        except Exception:
            log.exception("a watcher failed, and is being replaced")
        await asyncio.sleep(10)


class ClusterWatch:
    def __init__(self, settings: Settings, cluster: Cluster, database: Database, alerter: Alerter) -> None:
        self._cluster, self._database, self._alerter = cluster, database, alerter
        self.devteam = Devteam(settings, cluster)
        channels_for = partial(settings.alert_channels, cluster.name)
        self._schedules = [
            _Schedule(
                f"SLO {slo.namespace}/{slo.name}",
                settings.alerts.slos_every,
                channels_for(slo.namespace),
                partial(rounds.slo_round, cluster, slo),
            )
            for slo in settings.slos
            if slo.cluster == cluster.name
        ]
        if (rules := settings.operator) and (channels := channels_for("")):
            scope = settings.channels[rules.channel].scope
            self._schedules += [
                _Schedule(
                    "patrol", rules.patrol_every, channels, partial(rounds.operator_round, cluster, scope, rules)
                ),
                _Schedule("CVEs", rules.cves_every, channels, partial(rounds.cve_round, cluster, scope)),
            ]
        told = {*channels_for(""), *(watch.channel for watch in settings.watches(cluster.name))}
        self._channels = {channel: settings.channels[channel].scope for channel in told}
        self._started, self._sighted = time.time(), dict[str, float]()
        self._ids: set[tuple[str, str]] = set()
        self._waiting_since = self._last_new = self._reported = 0.0

    def _is_over(self, fault_id: str, member: Member) -> bool:
        if member.source == SOURCE:
            return self.devteam.is_over(fault_id, member.namespace)
        schedule = next((each for each in self._schedules if each.name == member.source), None)
        return not schedule.problem if schedule else not member.source.startswith("alertmanager")

    def _blindness(self, now: float) -> Iterator[Fault]:
        name = self._cluster.name
        for channel, scope in self._channels.items():
            if not (problem := self.devteam.problem_in(scope)):
                self._sighted[channel] = now
            if (lasted := now - self._sighted.get(channel, self._started)) > _BLIND_FOR:
                cause = f"I have not been able to watch {name} for {span(lasted)}, so silence means nothing. {problem}"
                finding = Finding(
                    "Blind", Ref("Cluster", "", name), cause, command="run firstfive doctor", infrastructure=True
                )
                yield Fault("platform", "blind", channel, finding, 2)

    async def _examine(self) -> None:
        """Whatever goes wrong in here, the tick still follows, and in time says that we are blind."""
        try:
            await self.devteam.examine(await self._alerter.open_faults(self._cluster.name))
            self.devteam.failure = ""
        except Exception as error:
            if not self.devteam.failure:
                log.exception("examining the suspects failed")
            self.devteam.failure = f"My checks keep failing ({type(error).__name__})."

    async def _tick(self) -> None:
        now = time.time()
        faults = [
            *self.devteam.faults(),
            *(fault for each in self._schedules for fault in each.faults),
            *self._blindness(now),
        ]
        ids = {(fault.channel, fault.id) for fault in faults}
        if ids - self._ids or (self._waiting_since and self.devteam.busy):
            self._last_new, self._waiting_since = now, self._waiting_since or now
        self._ids = ids
        if admit := now - self._last_new >= _SETTLE or now - self._waiting_since >= _SETTLE_AT_MOST:
            self._waiting_since = 0
        rules, name = self._alerter.rules, self._cluster.name
        await self._alerter.update(
            name,
            lambda known: grouping.advance(
                known, name, faults, self._is_over, now, rules, admit=admit, deleted=self.devteam.signs.deleted
            ),
            faults,
        )
        if now - self._reported > 5:
            self._reported = now
            watchers = [
                (f"{SOURCE} {channel}", self._sighted.get(channel, 0), 60.0, self.devteam.problem_in(scope))
                for channel, scope in self._channels.items()
            ]
            watchers += [(each.name, each.seen, each.every, each.problem) for each in self._schedules]
            for watcher, seen, _, _ in watchers:
                WATCHER_LAG.labels(name, watcher).set(now - (seen or self._started))
            await status.report(self._database, name, watchers)

    async def run(self) -> None:
        async def ticking() -> None:
            while True:
                await asyncio.sleep(_TICK)
                await self._examine()
                await self._tick()

        works = [ticking, *(each.run for each in self.devteam.informers), *(each.run for each in self._schedules)]
        await asyncio.gather(*map(_kept_alive, works))


class Platform:
    def __init__(
        self, settings: Settings, clusters: Clusters, database: Database, alerter: Alerter, replica: str
    ) -> None:
        self._database, self._replica = database, replica
        self._new = [partial(ClusterWatch, settings, cluster, database, alerter) for cluster in clusters.all.values()]
        self._running: list[asyncio.Task[None]] = []
        self._closed = False

    async def lead(self) -> None:
        """Every few seconds, on every replica. Each cluster has tasks of its own, so a dead one delays no other."""
        leading = False
        try:
            leading = await self._database.hold("watch", self._replica, _LEASE)
        finally:
            if not leading:
                await self._stop()
        if leading and not (self._running or self._closed):
            self._running = [asyncio.create_task(new().run()) for new in self._new]

    async def aclose(self) -> None:
        self._closed = True  # a `lead` may be under way
        await self._stop()

    async def _stop(self) -> None:
        running, self._running = self._running, []
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
