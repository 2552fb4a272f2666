"""Moves every plan on when it is due, and keeps its card true. All its state is in the database, so any
replica can take over at any point.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Protocol
from weakref import WeakValueDictionary

from bot.background import Background
from bot.changes.ledger import Ledger
from bot.changes.plan import RUNNING, Plan
from bot.changes.verification import Verifier


class Cards(Protocol):
    async def show(self, plan: Plan) -> str | None:
        """Posts or redraws the card, and returns where it is."""


class Follower:
    def __init__(
        self,
        ledger: Ledger,
        verifier: Verifier,
        resume: Callable[[Plan], Awaitable[None]],
        cards: Cards,
        background: Background,
    ) -> None:
        self._ledger, self._verifier, self._resume, self._cards, self._background = (
            ledger,
            verifier,
            resume,
            cards,
            background,
        )
        self._drawing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._drawn: dict[str, int] = {}
        self._busy: set[str] = set()

    def changed(self, plan: Plan) -> None:
        self._background.start(self.show(plan.id), plan=plan.id)

    async def show(self, plan_id: str) -> None:
        """Always draws the latest state, so quick changes cost one edit."""
        async with self._drawing.setdefault(plan_id, asyncio.Lock()):
            plan = await self._ledger.get(plan_id)
            if plan and self._drawn.get(plan_id) != plan.version:
                await self._ledger.shown(plan, await self._cards.show(plan))
                self._drawn[plan_id] = plan.version
                if len(self._drawn) > 1000:
                    del self._drawn[next(iter(self._drawn))]

    async def sweep(self) -> None:
        for plan in await self._ledger.lease_due():
            if plan.id not in self._busy:
                self._busy.add(plan.id)
                self._background.start(self._advance(plan), plan=plan.id)
        for plan in await self._ledger.lease_unshown():
            if plan.id not in self._drawing:
                self._drawn.pop(plan.id, None)
                self.changed(plan)

    async def _advance(self, plan: Plan) -> None:
        try:
            if plan.state in RUNNING:
                await self._resume(plan)
            elif plan.state != "pending":
                await self._verifier.look(plan)
            elif time.time() >= plan.expires:
                await self._ledger.end(plan, "expired", "Nobody approved it in time. Ask again for a fresh diff.")
        finally:
            self._busy.discard(plan.id)
