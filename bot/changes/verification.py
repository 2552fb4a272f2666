"""After the write: did our values stay, and did the pods become ready and stay so? It only reads."""

import time
from contextlib import suppress
from dataclasses import dataclass

from agents.cluster.connection import ApiError
from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import Obj, Ref, config_maps_of, dig, is_deleting, name_of, ref_of, statuses_of, template_of
from agents.cluster.reader import Reader
from agents.cluster.readiness import is_finished, is_ready, pods_query, readiness
from agents.cluster.scope import EVERYTHING
from agents.diagnosis.checks.services import workloads_in
from agents.diagnosis.evidence import Evidence, gather
from agents.diagnosis.findings import listed, span
from agents.diagnosis.verdict import diagnose_objects
from agents.errors import Refusal
from agents.remedies import Act
from bot.changes import diffs
from bot.changes.ledger import Ledger
from bot.changes.plan import Plan, Request, State
from bot.changes.planning import Planner
from bot.changes.preview import read
from bot.clusters import Cluster, Clusters
from bot.settings import Changes

_POLL = 1
_POLL_FOR_REVERT = 5
_BLIND_FOR = 60  # one failed look at the deadline says nothing about the rollout
_STUCK = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_MOST_RESTART_OFFERS = 3


async def pods_of(cluster: Cluster, workload: Obj) -> list[Obj]:
    if workload["kind"] not in ROLLOUT_KINDS:
        return []
    pods = await Reader(cluster.reads, EVERYTHING).select(pods_query(workload))
    return [pod for pod in pods if not is_finished(pod) and not is_deleting(pod)]


def _restarts(pod: Obj) -> int:
    return sum(status["restartCount"] for status in statuses_of(pod))


@dataclass(frozen=True)
class _Health:
    ready: bool
    detail: str
    failed: Ref | None = None
    restarts: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Verifier:
    rules: Changes
    clusters: Clusters
    ledger: Ledger
    planner: Planner

    async def look(self, plan: Plan) -> None:
        now, request = time.time(), plan.request
        watching = plan.state == "applied" or (
            plan.state == "verified" and now < plan.applied + self.rules.watch_for_revert
        )
        if not request or not watching:
            if request and request.inverse and now < plan.applied + self.rules.undo_for:
                await self.ledger.move(plan, due=plan.applied + self.rules.undo_for)
            else:
                await self.ledger.move(plan, request=None, due=None)
            return
        try:
            if reverted := await self._reverted(plan, request):
                await self._report_revert(plan, reverted)
            elif plan.state == "verified":
                await self.ledger.move(plan, due=now + _POLL_FOR_REVERT)
            else:
                await self._watch(plan, request, now)
        except ApiError as error:
            since = plan.blind_since or now
            if plan.state == "applied" and now > max(plan.applied + self.rules.give_up_after, since + _BLIND_FOR):
                await self._conclude(plan, "timed out", f"It was applied, but I could not check the result: {error}")
            else:
                await self.ledger.move(plan, steady_since=0, blind_since=since, due=now + _POLL_FOR_REVERT)

    async def _reverted(self, plan: Plan, request: Request) -> str | None:
        if not request.expected:
            return None
        live = await read(self.clusters[plan.origin.cluster], plan.target)
        after = f"{span(time.time() - plan.applied)} after it was applied"
        if not live or live["metadata"]["uid"] != plan.uid:
            return f"{plan.target} was deleted or replaced {after}."
        values = diffs.leaves(live)
        if not (lost := [path for path, value in request.expected.items() if values.get(path) != value]):
            return None
        writes = [each for each in live["metadata"].get("managedFields", []) if each.get("subresource") != "status"]
        last: Obj = max(writes, key=lambda each: (each.get("time", ""), each["manager"] != "firstfive"), default={})
        by = f", last written by {last['manager']}" if last.get("manager", "firstfive") != "firstfive" else ""
        return f"{listed(lost, 2)} no longer has the approved value, {after}{by}."

    async def _report_revert(self, plan: Plan, detail: str) -> None:
        async with self.ledger.transaction() as transaction:
            current = await transaction.get(plan.id)
            if current.version != plan.version:
                return
            # What we saw may be an undo or a later change of ours, whose record comes after its write.
            if current.request != plan.request or await transaction.rivals(plan, "executing"):
                await transaction.save(current.but(due=time.time() + _POLL))
            else:
                await transaction.save(current.but(state="reverted", detail=detail), "reverted")

    async def _health(self, plan: Plan, request: Request) -> _Health:
        cluster = self.clusters[plan.origin.cluster]
        for eviction in request.evictions:
            if (pod := await read(cluster, eviction.pod)) and pod["metadata"]["uid"] == eviction.uid:
                return _Health(False, f"{eviction.pod.name} is still terminating")
        if plan.target.kind in ("Service", "Ingress"):
            diagnosis = await diagnose_objects(self._reader(plan), [plan.target])
            broken = diagnosis.unchecked or any(each.severity == "critical" for each in diagnosis.findings)
            return _Health(
                not broken,
                diagnosis.verdict.rstrip(".") if broken else "the new values stayed and it leads to ready pods",
            )
        details, restarts = ["the pods are gone"] * bool(request.evictions), dict[str, int]()
        for ref in plan.watched:
            if not (workload := await read(cluster, ref)):
                return _Health(False, f"{ref} no longer exists")
            if dig(workload, "spec.paused"):
                details.append("the new values stayed; the rollout is paused, so no pod has changed")
                continue
            (state, detail), pods = readiness(workload), await pods_of(cluster, workload)
            new = [pod for pod in pods if pod["metadata"]["uid"] not in plan.pods_before and ref == plan.target]
            stuck = [
                s
                for pod in new
                for s in statuses_of(pod)
                if dig(s, "state.waiting.reason") in _STUCK or s["restartCount"] > 1
            ]
            # A deadline that passed before our change stays on the object until the rollout next makes progress.
            if stuck or (state == "failed" and (ref.kind == "Job" or time.time() > plan.applied + 30)):
                return _Health(False, detail, ref)
            if state != "current" or not all(map(is_ready, pods)):
                return _Health(False, f"{ref.name}: {detail}")
            details.append(
                detail if ref == plan.target or ref.kind == "Job" else f"{ref.name} has {detail.replace(' are ', ' ')}"
            )
            restarts |= {pod["metadata"]["uid"]: _restarts(pod) for pod in pods}
        return _Health(True, listed(details) or "the new values stayed", None, tuple(restarts.items()))

    async def _watch(self, plan: Plan, request: Request, now: float) -> None:
        if plan.target.kind == "ConfigMap" and not plan.offered_restart:
            await self._offer_restarts(plan)
        health = await self._health(plan, request)
        steady = (
            health.ready and plan.steady_since and all(plan.pods_seen.get(uid, 0) == n for uid, n in health.restarts)
        )
        # Pods that are first seen ready after the deadline still get their steady period.
        hopeful = steady or (health.ready and not plan.steady_since)
        if health.failed:
            await self._conclude(plan, "failed", await self._verdict(plan, health.failed))
        elif steady and (now - plan.steady_since >= self.rules.stable_for or request.job):
            held = "" if request.job else f", steady for {span(self.rules.stable_for)}"
            config = " Nothing has restarted, so pods that read it at start still have the old value." * (
                plan.target.kind == "ConfigMap"
            )
            await self._conclude(plan, "verified", f"{health.detail[0].upper()}{health.detail[1:]}{held}.{config}")
        elif not hopeful and now > plan.applied + self.rules.give_up_after:
            verdict = await self._verdict(plan, plan.watched[0]) if plan.watched else ""
            await self._conclude(
                plan, "timed out", f"Not healthy after {span(now - plan.applied)}: {health.detail}. {verdict}".strip()
            )
        else:
            since = plan.steady_since if steady else now * health.ready
            await self.ledger.move(
                plan,
                steady_since=since,
                blind_since=0,
                pods_seen=dict(health.restarts),
                offered_restart=True,
                due=now + _POLL,
            )

    async def _conclude(self, plan: Plan, state: State, detail: str) -> None:
        await self.ledger.move(plan, state, state=state, detail=detail, due=time.time() + _POLL)

    def _reader(self, plan: Plan) -> Reader:
        return Reader(self.clusters[plan.origin.cluster].reads, self.planner.scope(plan.origin))

    async def _verdict(self, plan: Plan, ref: Ref) -> str:
        return (await diagnose_objects(self._reader(plan), [ref])).verdict

    async def _offer_restarts(self, plan: Plan) -> None:
        reader = self._reader(plan)
        workloads = await gather(
            reader, Evidence(reader.scope), lambda evidence: workloads_in(evidence, plan.target.namespace)
        )
        users = [each for each in workloads if plan.target.name in config_maps_of(template_of(each))]
        for workload in users[:_MOST_RESTART_OFFERS]:
            reason = (
                f"ConfigMap {plan.target.name} changed, and nothing has restarted. "
                f"It is used by {listed(map(name_of, users), 10)}."
            )
            with suppress(Refusal):  # paused, for one
                await self.planner.propose(
                    Act(action="restart", target=ref_of(workload)), plan.origin.but(reason=reason)
                )
