"""Plans in the database. Every change of state is one transaction, together with its audit entry."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Column, ColumnElement, select
from sqlalchemy.ext.asyncio import AsyncConnection

from agents.cluster.scope import Scope
from bot.changes.plan import BOT, Person, Plan, State, Thread
from bot.store.audit import Entry, Trail
from bot.store.database import Database
from bot.store.tables import freezes, plans

LEASE = 20
# After these nothing more is sent, compared or undone, so the raw values go at once.
_FINAL: tuple[State, ...] = (
    "rejected",
    "expired",
    "stale",
    "superseded",
    "not applied",
    "reverted",
    "undone",
    "overtaken",
)


def entry_for(plan: Plan, event: str, actor: Person, detail: str) -> Entry:
    return Entry(
        event=event,
        cluster=plan.origin.cluster,
        namespace=plan.target.namespace,
        target=str(plan.target),
        plan=plan.id,
        title=plan.title,
        actor_id=actor.id,
        actor_name=actor.name,
        requester=str(plan.origin.requester),
        approvers=", ".join(map(str, plan.approvers)),
        channel=plan.origin.thread.channel,
        thread=plan.origin.thread.ts,
        diff=plan.diff,
        detail=detail,
    )


def _target(plan: Plan) -> str:
    return f"{plan.origin.cluster} {plan.target}"


async def _where(connection: AsyncConnection, *terms: ColumnElement[bool]) -> list[Plan]:
    rows = await connection.execute(select(plans).where(*terms))
    found = [Plan.model_validate(row.body | {"request": row.raw, "due": row.due, "card": row.card}) for row in rows]
    return sorted(found, key=lambda plan: plan.created)


@dataclass
class Transaction:
    database: Database
    connection: AsyncConnection
    trail: Trail
    changed: list[Plan] = field(default_factory=list)
    has_erased: bool = False

    async def get(self, plan_id: str) -> Plan:
        return (await _where(self.connection, plans.c.id == plan_id))[0]

    async def rivals(self, plan: Plan, *states: State) -> list[Plan]:
        same = plans.c.target == _target(plan)
        return await _where(self.connection, same, plans.c.id != plan.id, plans.c.state.in_(states))

    async def pending_in(self, cluster: str) -> list[Plan]:
        pending = await _where(self.connection, plans.c.state == "pending")
        return [plan for plan in pending if plan.origin.cluster == cluster]

    async def get_if_unchanged(self, plan: Plan) -> Plan | None:
        """The stored plan, unless someone else has moved it on since `plan` was read."""
        current = await self.get(plan.id)
        return current if current.version == plan.version else None

    async def frozen_by(self, plan: Plan) -> str | None:
        pods = [each.pod.namespace for each in plan.request.evictions] if plan.request else []
        for row in await self.connection.execute(select(freezes).where(freezes.c.cluster == plan.origin.cluster)):
            scope = Scope((row.namespaces,), cluster_wide=not row.namespaces)
            if any(map(scope.allows, [plan.target.namespace, *pods])):
                return str(row.by)
        return None

    async def save(self, plan: Plan, event: str = "", actor: Person = BOT, *, redraw: bool = False) -> Plan:
        """With an `event`, the change is audited and the card redrawn."""
        row: dict[str, Any] = {}
        if plan.state in _FINAL:
            plan = plan.but(request=None, due=None)
        if plan.request is None:
            self.has_erased = True
        if event:
            entry = await self.trail.append(self.connection, entry_for(plan, event, actor, plan.detail))
            plan = plan.but(anchor=entry.anchor)
        if event or redraw:
            plan = plan.but(version=plan.version + 1)
            row["show_due"] = time.time() + LEASE
            self.changed.append(plan)
        row |= {
            "state": plan.state,
            "body": plan.model_dump(mode="json", exclude={"request", "due", "card"}),
            "raw": plan.request and plan.request.model_dump(mode="json"),
            "due": plan.due,
        }
        await self.database.upsert(
            self.connection, plans, id=plan.id, thread=str(plan.origin.thread), target=_target(plan), **row
        )
        return plan


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.trail = Trail(database)
        self.on_change: Callable[[Plan], None] = lambda _: None

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self._database.exclusive() as connection:
            transaction = Transaction(self._database, connection, self.trail)
            yield transaction
        for plan in transaction.changed:
            self.on_change(plan)
        if transaction.has_erased:
            await self._database.scrub()

    async def move(self, plan: Plan, event: str = "", **changes: Any) -> Plan | None:
        """Changes a plan, unless someone else has moved it on since it was read."""
        async with self.transaction() as transaction:
            current = await transaction.get_if_unchanged(plan)
            return await transaction.save(current.but(**changes), event) if current else None

    async def end(self, plan: Plan, state: State, detail: str) -> Plan | None:
        return await self.move(plan, state, state=state, detail=detail)

    async def get(self, plan_id: str) -> Plan | None:
        async with self._database.engine.connect() as connection:
            return next(iter(await _where(connection, plans.c.id == plan_id)), None)

    async def in_thread(self, thread: Thread) -> list[Plan]:
        async with self._database.engine.connect() as connection:
            return await _where(connection, plans.c.thread == str(thread))

    async def _lease(self, clock: Column[float]) -> list[Plan]:
        now = time.time()
        async with self._database.engine.begin() as connection:
            ids = list(await connection.scalars(select(plans.c.id).where(clock <= now).limit(100)))
            if not ids:
                return []
            taking = plans.update().where(plans.c.id.in_(ids), clock <= now).values({clock: now + LEASE})
            return await _where(
                connection, plans.c.id.in_(list(await connection.scalars(taking.returning(plans.c.id))))
            )

    async def lease_due(self) -> list[Plan]:
        """Plans that need a look. If the taker dies, they come due again."""
        return await self._lease(plans.c.due)

    async def lease_unshown(self) -> list[Plan]:
        return await self._lease(plans.c.show_due)

    async def shown(self, plan: Plan, card: str | None) -> None:
        async with self.transaction() as transaction:
            behind = (await transaction.get(plan.id)).version != plan.version
            done = (
                plans.update()
                .where(plans.c.id == plan.id)
                .values(card=card, show_due=time.time() + 1 if behind else None)
            )
            await transaction.connection.execute(done)
