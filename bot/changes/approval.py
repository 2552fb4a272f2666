"""The buttons. `approve` is the only way to `confirm_and_execute`; `resume` only finishes what it recorded."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from agents.errors import Refusal
from bot.changes.authority import Authority, NeedsSomeoneElse
from bot.changes.execution import Stale, confirm_and_execute
from bot.changes.ledger import LEASE, Ledger, entry_for
from bot.changes.plan import RUNNING, Person, Plan
from bot.changes.planning import Planner


def _require_pending(plan: Plan) -> None:
    if plan.state != "pending":
        who = f" (approved by {' and '.join(map(str, plan.approvers))})" if plan.approvers else ""
        raise Refusal(f"This plan is already {plan.state}{who}. Your click changed nothing.")


@dataclass(frozen=True)
class Approvals:
    ledger: Ledger
    planner: Planner
    authority: Authority

    async def plan_in(self, channel: str, plan_id: str) -> Plan:
        plan = await self.ledger.get(plan_id) if plan_id.isascii() and plan_id.isalnum() else None
        if (
            not plan
            or plan.origin.thread.channel != channel
            or not self.planner.scope(plan.origin).allows(plan.target.namespace)
        ):
            raise Refusal("This channel has no such plan. Ask for the change again.")
        return plan

    async def refused(self, plan_id: str, person: Person, why: str) -> None:
        if plan_id.isascii() and plan_id.isalnum() and (plan := await self.ledger.get(plan_id)):
            await self.ledger.trail.record(entry_for(plan, "refused", person, why))

    async def approve(self, channel: str, plan_id: str, person: Person) -> None:
        plan = await self.plan_in(channel, plan_id)
        async with self._naming_who_can(plan, person):
            await self.authority.require_approver(person, plan)
            _require_pending(plan)
            await self.authority.require_kubernetes_access(person, plan)
            plan = await self._claim(plan_id, person)
        if plan.state == "approved":
            await self.resume(plan)

    @asynccontextmanager
    async def _naming_who_can(self, plan: Plan, person: Person) -> AsyncIterator[None]:
        try:
            yield
        except NeedsSomeoneElse as refusal:
            raise Refusal(f"{refusal} {await self.authority.who_can_approve(plan, person)}") from None

    async def _claim(self, plan_id: str, person: Person) -> Plan:
        rules = self.authority.settings.changes
        async with self.ledger.transaction() as transaction:
            plan = await transaction.get(plan_id)
            _require_pending(plan)
            if time.time() > plan.expires:
                raise Refusal("This plan has expired. Ask again for a fresh diff.")
            if rules.read_only:
                raise Refusal("I am read-only (changes.readOnly). Make the change with kubectl.")
            if frozen_by := await transaction.frozen_by(plan):
                raise Refusal(f"{frozen_by} froze changes here. An approver can say “unfreeze”.")
            if person.id == plan.origin.requester.id and not (rules.self_approval and plan.self_approval):
                raise NeedsSomeoneElse("You asked for this change, so another approver has to click.")
            if person.id in [each.id for each in plan.approvers]:
                raise NeedsSomeoneElse("You have approved already. This change needs a second, different approver.")
            plan = plan.but(approvers=[*plan.approvers, person], detail="")
            if len(plan.approvers) >= plan.approvals_needed:
                if running := await transaction.rivals(plan, *RUNNING):
                    raise Refusal(
                        f"“{running[0].title}” is being applied to the same target. Wait for it, then ask again."
                    )
                plan = plan.but(state="approved", due=time.time() + LEASE)
            return await transaction.save(plan, "approved", person)

    async def reject(self, channel: str, plan_id: str, person: Person) -> None:
        plan = await self.plan_in(channel, plan_id)
        if person.id != plan.origin.requester.id:
            async with self._naming_who_can(plan, person):
                await self.authority.require_approver(person, plan)
        async with self.ledger.transaction() as transaction:
            plan = await transaction.get(plan_id)
            _require_pending(plan)
            await transaction.save(plan.but(state="rejected", detail=f"Rejected by {person}."), "rejected", person)

    async def resume(self, plan: Plan) -> None:
        """Carries a recorded approval through, after the click or after a crash."""
        cluster = self.authority.clusters[plan.origin.cluster]
        try:
            await confirm_and_execute(cluster, self.ledger, plan, self.authority.settings.changes)
        except Stale as stale:
            # A check that outlasts its lease gets a second runner, whose write is then what looks like drift.
            if not (current := await self.ledger.get(plan.id)) or current.version != stale.plan.version:
                return
            try:
                await self.planner.again(plan)
                detail = f"{stale} A fresh card is below."
            except Refusal as refusal:
                detail = f"{stale} {refusal}"
            await self.ledger.end(stale.plan, "stale", detail)
