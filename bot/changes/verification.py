"""After the write: keeps a plan's state true to what the change is seen to do. It only reads."""

import time
from contextlib import suppress
from dataclasses import dataclass

from agents.cluster.connection import ApiError
from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import Obj, name_of, ref_of
from agents.cluster.reader import Reader
from agents.diagnosis.evidence import Evidence, gather
from agents.diagnosis.findings import listed, span
from agents.errors import Refusal
from agents.remedies import Act
from bot.changes import diffs
from bot.changes.authorship import later_change
from bot.changes.effects import Effect, Look, Seen, config, effect_of
from bot.changes.ledger import Ledger
from bot.changes.plan import Plan, Request, State
from bot.changes.planning import Planner
from bot.changes.preview import read
from bot.clusters import Clusters
from bot.settings import Changes

_POLL = 1
_SLOW_POLL = 5
_BLIND_FOR = 60  # one failed look at the deadline says nothing about the rollout
_FAILING_FOR = 30  # a fault that can pass by itself gets this long to do so
_FLEET = 20  # among this many pods, one restart says nothing about the change
_MOST_RESTART_OFFERS = 3


def _has_restarted(plan: Plan, effect: Effect) -> bool:
    restarted = sum(restarts > plan.pods_seen.get(uid, restarts) for uid, restarts in effect.restarts.items())
    return restarted > len(effect.restarts) // _FLEET


def noted(plan: Plan, effect: Effect, now: float) -> Plan:
    """The plan with its clocks moved on by one look."""
    steady_since = failing_since = 0.0
    if effect.seen is Seen.WORKING:
        steady_since = now if _has_restarted(plan, effect) else plan.steady_since or now
    if effect.seen is Seen.FAILING:
        failing_since = plan.failing_since or now
    return plan.but(steady_since=steady_since, failing_since=failing_since, blind_since=0, pods_seen=effect.restarts)


def conclusion(plan: Plan, effect: Effect, now: float, rules: Changes) -> tuple[State, str] | None:
    """What the card should say after this look, if that is something new."""
    after = noted(plan, effect, now)
    has_failed = effect.seen is Seen.FAILED or (after.failing_since and now - after.failing_since >= _FAILING_FOR)
    if plan.state == "relapsed":  # a fault that comes and goes must not earn the word again
        return None
    if plan.state == "verified":
        if has_failed:
            return "relapsed", effect.detail
        if _has_restarted(plan, effect):
            return "relapsed", "A pod with this change has restarted since. Ask me why."
        return None
    if has_failed:
        return None if plan.state == "failed" else ("failed", effect.detail)
    if plan.request and plan.request.job and effect.seen is Seen.WORKING:
        return "verified", effect.detail
    if after.steady_since and now - after.steady_since >= rules.stable_for:
        return "verified", f"{effect.detail} Steady for {span(rules.stable_for)}."
    if effect.seen is Seen.UNTESTED and plan.state in ("applied", "unverified"):
        return None if (plan.state, plan.detail) == ("unverified", effect.detail) else ("unverified", effect.detail)
    # Pods that are first seen ready after the deadline still get their steady period.
    is_hopeful = effect.seen is Seen.WORKING and not _has_restarted(plan, effect)
    if plan.state == "applied" and not is_hopeful and now > plan.applied + rules.give_up_after:
        why = "Its pods keep restarting." if effect.seen is Seen.WORKING else effect.detail
        return "timed out", f"Not healthy after {span(now - plan.applied)}. {why}"
    return None


@dataclass(frozen=True)
class Verifier:
    rules: Changes
    clusters: Clusters
    ledger: Ledger
    planner: Planner

    async def look(self, plan: Plan) -> None:
        now, request = time.time(), plan.request
        if not request or (plan.state != "applied" and now > plan.applied + self.rules.watch_for_revert):
            await self._stop_watching(plan, now)
            return
        try:
            live = await read(self.clusters[plan.origin.cluster], plan.target)
            if loss := await self._loss(plan, request, live):
                await self._report_loss(plan, *loss)
            else:
                await self._watch(plan, request, live)
        except ApiError as error:
            since = plan.blind_since or now
            if plan.state == "applied" and now > max(plan.applied + self.rules.give_up_after, since + _BLIND_FOR):
                detail = f"It was applied, but I could not check the result: {error}"
                await self.ledger.move(plan, "timed out", state="timed out", detail=detail, due=now + _SLOW_POLL)
            else:
                await self.ledger.move(plan, steady_since=0, blind_since=since, due=now + _SLOW_POLL)

    async def _stop_watching(self, plan: Plan, now: float) -> None:
        if plan.can_undo and now < plan.applied + self.rules.undo_for:
            await self.ledger.move(plan, due=plan.applied + self.rules.undo_for)
        else:
            await self.ledger.move(plan, request=None, due=None)

    async def _loss(self, plan: Plan, request: Request, live: Obj | None) -> tuple[State, str] | None:
        """What became of the approved values, if they are no longer there."""
        if not request.expected:
            return None
        after = f"{span(time.time() - plan.applied)} after it was applied"
        if not live or live["metadata"]["uid"] != plan.uid:
            return "reverted", f"{plan.target} was deleted or replaced {after}."
        values = diffs.leaves(live)
        if not (lost := [path for path, value in request.expected.items() if values.get(path) != value]):
            return None
        author = await later_change(self.ledger, plan, live, lost[0])
        earlier = diffs.leaves(request.before)
        if not request.after or any(values.get(path) == earlier.get(path) for path in lost):
            return "reverted", f"{listed(lost, 2)} was changed back {after}, by {author}."
        return "overtaken", f"{listed(lost, 2)} was changed again {after}, by {author}."

    async def _report_loss(self, plan: Plan, state: State, detail: str) -> None:
        async with self.ledger.transaction() as transaction:
            if not (current := await transaction.get_if_unchanged(plan)):
                return
            # What we saw may be an undo or a later change of ours, whose record comes after its write.
            if await transaction.rivals(plan, "executing"):
                await transaction.save(current.but(due=time.time() + _POLL))
            else:
                await transaction.save(current.but(state=state, detail=detail), state)

    async def _watch(self, plan: Plan, request: Request, live: Obj | None) -> None:
        scope, later_rollout = self.planner.scope(plan.origin), ""
        if live and request.template and request.template != diffs.template_digest(live):
            later_rollout = await later_change(self.ledger, plan, live, "template")
        # Not from the API server's cache, which could show the pods as they were before the write.
        reader = Reader(self.clusters[plan.origin.cluster].reads, scope, fresh=True)
        look = Look(Evidence(scope), plan, request, later_rollout)
        if plan.target.kind == "ConfigMap" and not plan.offered_restart:
            await self._offer_restarts(plan, await gather(reader, look.evidence, lambda _: config.users(look)))
        effect = await gather(reader, look.evidence, lambda _: effect_of(look))
        now = time.time()
        after = noted(plan, effect, now)
        state, detail = conclusion(plan, effect, now, self.rules) or ("", plan.detail)
        is_settling = (state or plan.state) == "applied" or (after.steady_since and plan.state != "verified")
        await self.ledger.move(
            plan,
            state,
            state=state or plan.state,
            detail=detail,
            steady_since=after.steady_since,
            failing_since=after.failing_since,
            blind_since=0,
            pods_seen=after.pods_seen,
            offered_restart=True,
            due=now + (_POLL if is_settling else _SLOW_POLL),
        )

    async def _offer_restarts(self, plan: Plan, users: list[Obj]) -> None:
        workloads = [user for user in users if user["kind"] in ROLLOUT_KINDS]
        reason = f"ConfigMap {plan.target.name} changed. It is used by {listed(map(name_of, users), 10)}."
        for workload in workloads[:_MOST_RESTART_OFFERS]:
            with suppress(Refusal):  # paused, for one
                await self.planner.propose(
                    Act(action="restart", target=ref_of(workload)), plan.origin.but(reason=reason)
                )
