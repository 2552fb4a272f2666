"""Keeps each alert's row and its thread in step, across restarts and replicas."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from aiolimiter import AsyncLimiter
from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from agents.diagnosis.verdict import Diagnosis
from agents.errors import Refusal
from bot.background import Background
from bot.changes.plan import BOT, Person, Thread
from bot.incidents import questions, views
from bot.incidents.chat import Gone
from bot.incidents.desk import Asking, Desk, Job
from bot.incidents.memory import Topic
from bot.messages import Message, plain
from bot.store.database import Database
from bot.store.tables import alerts
from bot.watch.faults import Alert, Fault, message

_DRAW_LEASE = 30
_EDIT_EVERY = 3


class Alerter:
    def __init__(self, database: Database, desk: Desk, background: Background) -> None:
        self._database, self._desk, self._background, self.rules = database, desk, background, desk.settings.alerts
        wakes = self.rules.model_wakes_per_hour
        self._wakes = {role: AsyncLimiter(wakes, 3600) for role in ("diagnostics", "operator") if wakes}
        self._drawing: set[str] = set()

    async def _save(self, connection: AsyncConnection, alert: Alert) -> None:
        await self._database.upsert(
            connection,
            alerts,
            key=alert.key,
            cluster=alert.cluster,
            body=alert.model_dump(mode="json"),
            resolved=alert.resolved,
        )

    async def _known(self, connection: AsyncConnection, cluster: str | None = None) -> list[Alert]:
        recent = (alerts.c.resolved == 0) | (
            alerts.c.resolved > time.time() - max(self.rules.reopen_within, 2 * _DRAW_LEASE)
        )
        bodies = await connection.scalars(
            select(alerts.c.body).where(recent, alerts.c.cluster == (cluster or alerts.c.cluster))
        )
        return list(map(Alert.model_validate, bodies))

    async def update(
        self, cluster: str | None, change: Callable[[list[Alert]], list[Alert]], faults: list[Fault]
    ) -> bool:
        """Applies a pure change to the alerts, then draws those whose thread is behind. True if a fix was owed."""
        to_draw, any_owed, now = [], False, time.time()
        async with self._database.exclusive() as connection:
            before = {alert.key: alert for alert in await self._known(connection, cluster)}
            for alert in change(list(before.values())):
                any_owed |= (owed := alert.fix_owed(faults) is not None)
                if (
                    (alert.shown != alert.state or alert.news or owed)
                    and alert.drawing_until < now
                    and alert.key not in self._drawing
                ):
                    alert = alert.but(drawing_until=now + _DRAW_LEASE)
                    to_draw.append(alert)
                if alert != before.get(alert.key):
                    await self._save(connection, alert)
        for alert in to_draw:
            self._drawing.add(alert.key)
            self._background.start(self._draw(alert, faults))
        return any_owed

    def keep_offering(self, cluster: str, faults: list[Fault]) -> None:
        """For faults that are reported only once, whose alert may be in the middle of another draw."""

        async def again() -> None:
            for _ in range(2 * _DRAW_LEASE // _EDIT_EVERY):
                await asyncio.sleep(_EDIT_EVERY)
                if not await self.update(cluster, lambda known: [each for each in known if each.own(faults)], faults):
                    return

        self._background.start(again())

    async def _draw(self, alert: Alert, faults: list[Fault]) -> None:
        chat, is_new, before = self._desk.chat, not alert.ts, alert
        try:
            channel = await self._desk.channel(alert.channel)  # a channel that has become shared gets no data
            if not is_new:
                try:
                    await chat.edit(alert.channel, alert.ts, message(alert))
                except Gone:
                    is_new = True
            if is_new:
                alert = alert.but(ts=await chat.post(Thread(alert.channel, ""), message(alert)), offered=[])
            elif alert.news:
                await chat.post(alert.thread, plain(alert.news), broadcast=alert.urgent)
            fault = next(iter(alert.own(faults)), None) if is_new and not alert.digest else alert.fix_owed(faults)
            offered = [*alert.offered, fault.finding.code] if fault and fault.finding.remedy else alert.offered
            async with self._database.exclusive() as connection:
                stored = Alert.model_validate(await connection.scalar(select(alerts.c.body).filter_by(key=alert.key)))
                news = "" if stored.news == alert.news else stored.news
                if stored.offered != before.offered:  # it has a new cause by now, whose fix is still owed
                    offered = stored.offered
                drawn = stored.but(ts=alert.ts, shown=alert.state, news=news, offered=offered)
                await self._save(connection, drawn.but(drawing_until=time.time() + _EDIT_EVERY))
        finally:
            self._drawing.discard(alert.key)
        if fault:
            with suppress(Refusal):
                await self._explain(
                    Asking(BOT, alert.thread, channel, alert.cluster, Topic()),
                    fault,
                    alone=not fault.diagnosis
                    or all(each.finding.remedy == fault.finding.remedy for each in alert.own(faults)),
                )

    async def _explain(self, asking: Asking, fault: Fault, *, alone: bool) -> None:
        """Makes the alert's thread an ordinary incident: evidence, the fix if one is safe, and a session."""
        desk, finding, thread = self._desk, fault.finding, asking.thread
        diagnosis = fault.diagnosis or Diagnosis(finding.cause, False, [finding])
        await desk.memory.record(thread, asking.cluster, diagnosis)
        if finding.evidence or finding.changed:
            parts = [*views.evidence_parts(finding), *await desk.precedents(thread, asking.cluster, finding)]
            await desk.chat.post(thread, Message("Evidence", parts))
        note = f"Alert: {finding.cause}"
        if finding.remedy and (alone or fault.source.startswith("alertmanager")):
            note += " " + await desk.propose(asking, finding.remedy, finding.cause, quietly=True)
        await questions.post_chart(desk, asking, finding)
        role = "operator" if finding.infrastructure else "diagnostics"
        wake = bool(desk.team and not finding.remedy and role in self._wakes and self._wakes[role].has_capacity())
        if wake:
            await self._wakes[role].acquire()
        now = time.time()
        job = Job(
            thread=thread, ts=f"{now:.6f}", received=now, cluster=asking.cluster, note=note, evidence=diagnosis.brief()
        )
        await desk.enqueue(
            job.but(consult=True, route=role, text="What should the on-call engineer do next?") if wake else job
        )

    async def click(self, button: str, thread: Thread, person: Person) -> None:
        def change(known: list[Alert]) -> list[Alert]:
            if not (found := [alert for alert in known if alert.thread == thread and not alert.resolved]):
                raise Refusal("That alert is over, so there is nothing to do.")
            changes = {"snoozed_until": time.time() + self.rules.snooze_for} if button == "snooze" else {}
            return [found[0].but(acknowledged_by=found[0].acknowledged_by or f"@{person.name}", **changes)]

        await self.update(None, change, [])

    async def open_faults(self, cluster: str) -> set[str]:
        async with self._database.engine.connect() as connection:
            return {
                key for alert in await self._known(connection, cluster) if not alert.resolved for key in alert.members
            }

    async def forget(self, before: float) -> None:
        async with self._database.engine.begin() as connection:
            await connection.execute(alerts.delete().where(alerts.c.resolved > 0, alerts.c.resolved < before))
