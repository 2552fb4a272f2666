"""What is watched, and when it was last seen."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import select

from agents.cluster.scope import Scope
from agents.diagnosis.findings import listed, shorten, span
from bot.messages import Bold, Message, Part, Text
from bot.settings import Settings
from bot.store.database import Database, storable
from bot.store.tables import freezes, watchers


async def report(database: Database, cluster: str, states: Iterable[tuple[str, float, float, str]]) -> None:
    rows = [
        {"cluster": cluster, "name": name, "seen": seen, "every": every, "problem": storable(problem)}
        for name, seen, every, problem in states
    ]
    async with database.engine.begin() as connection:
        await connection.execute(watchers.delete().filter_by(cluster=cluster))
        if rows:
            await connection.execute(watchers.insert(), rows)


@dataclass(frozen=True)
class Status:
    settings: Settings
    database: Database

    def _title(self, name: str, channel_id: str, cluster: str) -> str | None:
        """None for a watcher that is not this channel's business."""
        watches = self.settings.watches(cluster)
        namespaces = [each for watch in watches if watch.channel == channel_id for each in watch.namespaces]
        operator = self.settings.operator and self.settings.operator.channel == channel_id
        if name.startswith("devteam") and name != f"devteam {channel_id}":
            return None
        if name.startswith("devteam"):
            return listed([*(f"workloads in {each}" for each in namespaces), *["nodes"] * bool(operator)], 12) or None
        if name.startswith("SLO "):
            return name if self.settings.channels[channel_id].scope.allows(name[4:].partition("/")[0]) else None
        return name if operator else None

    async def __call__(self, channel_id: str) -> Message:
        channel = self.settings.channels[channel_id]
        clusters = channel.clusters
        async with self.database.engine.connect() as connection:
            rows = (await connection.execute(select(watchers).where(watchers.c.cluster.in_(clusters)))).all()
            frozen = (await connection.execute(select(freezes).where(freezes.c.cluster.in_(clusters)))).all()
        parts: list[Part] = [Text(f"This channel sees {channel.scope} on {listed(clusters, 8)}.")]
        for row in rows:
            if title := self._title(row.name, channel_id, row.cluster):
                ago = time.time() - row.seen
                seen = f"last seen {span(ago)} ago" if row.seen else "never seen"
                blind = row.problem or ("it has stopped reporting" if ago > 2 * row.every + 30 else "")
                parts.append(
                    Text(
                        "🔴 " if blind else "🟢 ",
                        Bold(f"{title} on {row.cluster}"),
                        f": {seen}." + f" Blind: {shorten(blind, 200)}" * bool(blind),
                    )
                )
        if len(parts) == 1:
            wanted = any(watch.channel == channel_id for watch in self.settings.watch)
            parts.append(
                Text(
                    "🔴 The watchers have not reported yet."
                    if wanted
                    else "Nothing is watched for it. Add it under watch in firstfive.yaml."
                )
            )
        for row in frozen:
            if channel.scope.allows(row.namespaces) or any(
                Scope((row.namespaces,)).allows(each) for each in channel.namespaces
            ):
                parts.append(
                    Text(f"🧊 Changes to {row.namespaces or 'nodes'} on {row.cluster} were frozen by {row.by}.")
                )
        return Message("Status", parts)
