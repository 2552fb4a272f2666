"""The only code that changes a cluster. It is not a tool, and only `approval` may import it."""

import time
from contextlib import suppress

from agents.cluster.connection import TIMEOUT, ApiError, Throttled
from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import annotations_of, is_deleting, ref_of
from agents.cluster.readiness import readiness
from agents.diagnosis.findings import count, listed
from bot.changes import calls
from bot.changes.ledger import LEASE, Ledger, Transaction
from bot.changes.plan import ANNOTATION, RUNNING, UNDOABLE, Eviction, Plan, Request
from bot.changes.preview import CONFLICTS, Preview, evictions_of, hushed, pods_to_drain, preview, read
from bot.clusters import Cluster
from bot.settings import Changes

_RETRY_IN = 3


class Stale(Exception):
    """The cluster is no longer as the card showed it."""

    def __init__(self, plan: Plan, why: str) -> None:
        super().__init__(why)
        self.plan = plan  # as this runner last held it


async def _send(cluster: Cluster, plan: Plan, call: calls.Call) -> None:
    headers = call.headers(cluster, ",".join(person.id for person in plan.approvers))
    # The API server gives up before we do, so that a write cannot land after we have stopped waiting.
    params = {"fieldManager": "firstfive", "timeout": f"{TIMEOUT - 5}s"}
    async with cluster.writes.open(call.path, params, headers, method=call.method, body=call.body):
        pass


async def _is_gone(cluster: Cluster, eviction: Eviction) -> bool:
    pod = await read(cluster, eviction.pod)
    return not pod or pod["metadata"]["uid"] != eviction.uid or is_deleting(pod)


async def _has_landed(cluster: Cluster, plan: Plan, request: Request) -> bool:
    """After a crash or a timeout, the object itself says whether our write arrived."""
    try:
        if not (request.patch or request.job):
            return await _is_gone(cluster, request.evictions[0])
        written = await read(cluster, ref_of(request.job) if request.job else plan.target)
    except Throttled:
        raise
    except ApiError as error:  # being refused a look says nothing about the write
        raise ApiError(0, str(error)) from None
    return bool(written) and annotations_of(written or {}).get(ANNOTATION) == plan.annotation


async def _recheck(cluster: Cluster, plan: Plan, request: Request) -> Preview:
    live = await read(cluster, plan.target)
    if not live or live["metadata"]["uid"] != plan.uid or is_deleting(live):
        raise Stale(plan, f"{plan.target} was deleted or replaced after the card was made.")
    if annotations_of(live).get(ANNOTATION, "") != plan.last_change:
        raise Stale(plan, f"Another approved change reached {plan.target.name} after the card was made.")
    if plan.target.kind == "Node" and plan.remedy and plan.remedy.action == "drain":
        request = request.but(evictions=evictions_of(await pods_to_drain(cluster, plan.target.name)))
    try:
        seen = await preview(cluster, live, request)
    except ApiError as error:
        if error.status in (404, 422):
            raise Stale(
                plan, f"{plan.target.name} changed after the card was made, and the change no longer fits."
            ) from None
        raise
    if seen.request.fingerprint != request.fingerprint or seen.live["metadata"]["uid"] != plan.uid:
        raise Stale(plan, f"{plan.target.name} changed after the card was made, so the diff would now differ.")
    return seen


async def _obstacle(ledger: Ledger, plan: Plan, rules: Changes) -> str | None:
    async with ledger.transaction() as transaction:
        frozen_by = await transaction.frozen_by(plan)
    return f"{frozen_by} froze changes." if frozen_by else "I have been set to read-only." if rules.read_only else None


async def _intend(ledger: Ledger, plan: Plan, seen: Preview) -> Plan | None:
    """Puts on record that the write is about to be sent. A freeze either precedes this or comes too late."""
    async with ledger.transaction() as transaction:
        if not await transaction.get_if_unchanged(plan):
            return None
        if frozen_by := await transaction.frozen_by(plan):
            await transaction.save(plan.but(state="not applied", detail=f"{frozen_by} froze changes."), "not applied")
            return None
        was_failing = seen.live["kind"] in ROLLOUT_KINDS and readiness(seen.live).state != "current"
        intended = plan.but(state="executing", request=seen.request, was_failing=was_failing)
        return await transaction.save(intended.but(due=time.time() + TIMEOUT + LEASE), "executing")


async def _write(cluster: Cluster, ledger: Ledger, plan: Plan, request: Request, rules: Changes) -> Plan | None:
    """The first write, at most once. Returns the plan if that write has landed."""
    for _ in range(CONFLICTS):
        if plan.state == "executing" and await _has_landed(cluster, plan, request):
            return plan
        if rules.read_only or time.time() > plan.expires:
            why = "I have been set to read-only." if rules.read_only else "The plan expired before it could be sent."
            await ledger.end(plan, "not applied", why)
            return None
        try:
            seen = await _recheck(cluster, plan, request)
        except Stale:
            # An earlier attempt of ours may have landed in the meantime.
            if plan.state == "executing" and await _has_landed(cluster, plan, request):
                return plan
            raise
        if not (intended := await _intend(ledger, plan, seen)):
            return None
        plan, live = intended, seen.live
        if request.job:
            call = calls.creating(request.job, plan.annotation)
        else:
            call = (
                calls.patching(live, request.patch, plan.annotation)
                if request.patch
                else calls.evicting(request.evictions[0])
            )
        try:
            await _send(cluster, plan, call)
            return plan
        except Throttled:
            raise
        except ApiError as error:
            if error.status == 0 or error.status >= 500:
                await ledger.move(plan, due=time.time() + _RETRY_IN)  # unknown: look before sending again
                return None
            if error.status != 409:
                await ledger.end(
                    plan, "not applied", f"The API server refused it: {hushed(error, live, request.patch)}"
                )
                return None
    await ledger.end(plan, "not applied", f"{plan.target.name} kept changing under me. Ask again.")
    return None


async def _drain(cluster: Cluster, ledger: Ledger, plan: Plan, request: Request, rules: Changes) -> bool:
    """Evicts what budgets allow, and comes back for the rest. True once the node is empty."""
    left = [each for each in request.evictions if not await _is_gone(cluster, each)]
    stop = await _obstacle(ledger, plan, rules) if left else None
    if left and not stop and time.time() > plan.applied + rules.give_up_after:
        stop = "Their evictions were still refused when the time ran out."
    for eviction in [] if stop else list(left):
        with suppress(ApiError):  # a budget says 429; the next round sees what is still there
            await _send(cluster, plan, calls.evicting(eviction))
            left.remove(eviction)
    if stop:
        names = listed(each.pod.name for each in left)
        detail = f"Partly drained: {count(len(left), 'pod')} left ({names}). {stop} The node is still cordoned."
        await ledger.move(plan, "failed", state="failed", detail=detail, due=plan.applied + rules.undo_for)
    elif left:
        await ledger.move(plan, due=time.time() + _RETRY_IN)
    return not left


async def _settle_rivals(transaction: Transaction, plan: Plan) -> None:
    for other in await transaction.rivals(plan, "pending", *UNDOABLE):
        if other.state == "pending":
            await transaction.save(
                other.but(state="superseded", detail=f"“{plan.title}” was applied first."), "superseded"
            )
        elif other.id == plan.undoes:
            await transaction.save(
                other.but(state="undone", detail=f"Undone with the approval of {plan.approvers[-1]}."), "undone"
            )
        elif other.request and plan.request and other.request.expected.keys() & plan.request.expected.keys():
            detail = f"“{plan.title}” changed the same field again. Until then, it was {other.state}."
            await transaction.save(other.but(state="overtaken", detail=detail), "overtaken")


async def _record_cordoned(ledger: Ledger, plan: Plan) -> bool:
    """A drain has written to its node, however its evictions end."""
    async with ledger.transaction() as transaction:
        if not (current := await transaction.get_if_unchanged(plan)):
            return False
        await transaction.save(current.but(applied=plan.applied))
        await _settle_rivals(transaction, plan)
    return True


async def _record_applied(ledger: Ledger, plan: Plan) -> None:
    async with ledger.transaction() as transaction:
        if (await transaction.get(plan.id)).state != "executing":
            return
        await transaction.save(plan.but(state="applied", detail="", due=time.time()), "executed")
        await _settle_rivals(transaction, plan)


async def confirm_and_execute(cluster: Cluster, ledger: Ledger, plan: Plan, rules: Changes) -> None:
    """Applies an approved plan exactly once. Safe to call again after a crash at any point. Raises `Stale`."""
    request = plan.request
    if plan.state not in RUNNING or not request or len(plan.approvers) < plan.approvals_needed:
        raise ValueError(f"plan {plan.id} is not approved")
    try:
        landed = plan if plan.applied else await _write(cluster, ledger, plan, request, rules)
        if not landed:
            return
        if not landed.applied:
            landed = landed.but(applied=time.time())
            if request.patch and request.evictions and not await _record_cordoned(ledger, landed):
                return
        if not (request.patch and request.evictions) or await _drain(cluster, ledger, landed, request, rules):
            await _record_applied(ledger, landed)
    except Throttled as throttled:
        # Nothing was done with the request. Each new try checks the plan's expiry and any freeze again.
        if (current := await ledger.get(plan.id)) and current.state in RUNNING:
            await ledger.move(current, due=time.time() + min(max(throttled.retry_after, _RETRY_IN), TIMEOUT))
    except ApiError as error:
        current = await ledger.get(plan.id) or plan
        if current.state == "approved":
            await ledger.end(current, "not applied", f"The last check failed: {error}")
        elif (
            current.state == "executing" and error.status not in (0, 401) and error.status < 500 and not current.applied
        ):
            await ledger.end(current, "not applied", f"The API server refused it: {error}")
        elif current.state == "executing":
            detail = "I cannot read it back, so I do not know yet whether it was applied. I keep looking."
            await ledger.move(
                current, "" if current.detail == detail else "unknown", detail=detail, due=time.time() + _RETRY_IN
            )
