"""Turns a remedy into an immutable plan, by a server-side dry-run."""

import os
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from agents.cluster.connection import ApiError
from agents.cluster.kinds import KINDS, ROLLOUT_KINDS
from agents.cluster.objects import Obj, Ref, annotations_of, ref_of
from agents.cluster.reader import Reader
from agents.cluster.readiness import pods_query
from agents.cluster.redaction import redact
from agents.cluster.revisions import Revision, history, history_query
from agents.cluster.scope import Scope
from agents.diagnosis.evidence import Evidence, gather
from agents.diagnosis.findings import count, listed, shorten
from agents.diagnosis.graph import Walk
from agents.diagnosis.track_record import Releases
from agents.errors import Refusal
from agents.remedies import APPLIES_TO, Remedy, Rollback
from bot.changes import diffs, edits
from bot.changes.authorship import later_change
from bot.changes.ledger import Ledger
from bot.changes.patches import patch_and_inverse
from bot.changes.plan import ANNOTATION, Origin, Plan, Request
from bot.changes.preview import evictions_of, pods_to_drain, preview, read
from bot.changes.undoing import ChangedSince, edits_to_undo
from bot.changes.warnings import Proposed, warnings_for
from bot.clusters import Cluster, Clusters
from bot.settings import Settings

T = TypeVar("T")
OWN_POD = Ref("Pod", os.environ.get("POD_NAMESPACE", ""), os.environ.get("POD_NAME", ""))


class ManualOnly(Refusal):
    """The change is sound, but the bot may not make it."""

    def __init__(self, why: str, remedy: Remedy | None) -> None:
        super().__init__(why)
        self.remedy = remedy


@dataclass(frozen=True)
class _Draft:
    id: str
    title: str
    live: Obj
    request: Request
    remedy: Remedy | None = None
    evicted: tuple[Obj, ...] = ()
    undoes: str = ""


class Planner:
    def __init__(self, settings: Settings, clusters: Clusters, ledger: Ledger) -> None:
        self._settings, self._clusters, self._ledger = settings, clusters, ledger

    def scope(self, origin: Origin) -> Scope:
        """Looked up at each use, so that a narrowed configuration also binds plans made before it."""
        channel = self._settings.channels.get(origin.thread.channel)
        return channel.scope if channel and origin.cluster in channel.clusters else Scope()

    async def _target(self, origin: Origin, target: Ref) -> tuple[Cluster, Obj]:
        cluster = self._clusters[origin.cluster]
        if KINDS[target.kind].namespaced != bool(target.namespace):
            raise Refusal(f"A {target.kind} {'has no' if target.namespace else 'needs a'} namespace.")
        Reader(cluster.reads, self.scope(origin)).permit(KINDS[target.kind], target.namespace)
        if not (live := await read(cluster, target)):
            raise Refusal(f"There is no {target}. A change needs the exact name.")
        return cluster, live

    async def _gather(self, cluster: Cluster, origin: Origin, judge: Callable[[Evidence], T]) -> T:
        scope = self.scope(origin)
        return await gather(Reader(cluster.reads, scope), Evidence(scope), judge)

    async def _revision(self, cluster: Cluster, origin: Origin, remedy: Rollback, live: Obj) -> Revision:
        query = history_query(live)
        # Unredacted, since its template is what will be written.
        listing = await cluster.reads.get(query.kind.path(query.namespace), {"labelSelector": query.labels})
        revisions = history(live, listing["items"])

        def choose(evidence: Evidence) -> Revision:
            pods = [] if remedy.revision else evidence.found(pods_query(live))
            return edits.revision_for(remedy, Releases(evidence, live, revisions, pods))

        return await self._gather(cluster, origin, choose)

    async def propose(self, remedy: Remedy, origin: Origin) -> tuple[Plan, bool]:
        """The plan, and whether it is new: identical proposals in a thread share one card."""
        if remedy.target.kind not in (kinds := APPLIES_TO[remedy.action]):
            raise Refusal(
                f"I can {remedy.action.replace('_', ' ')} only for {listed(kinds, 9)}, not for a "
                f"{remedy.target.kind[:60]}."
            )
        cluster, live = await self._target(origin, remedy.target)
        plan_id, revision = secrets.token_hex(8), None
        if isinstance(remedy, Rollback):
            revision = await self._revision(cluster, origin, remedy, live)
            remedy = remedy.model_copy(update={"revision": revision.number})
        patch, inverse = patch_and_inverse(live, edits.edits_for(remedy, live, revision))
        evicted = [live] if remedy.action == "evict" else []
        if remedy.action == "drain":
            evicted = await pods_to_drain(cluster, remedy.target.name)
            if hidden := sum(not self.scope(origin).allows(ref_of(pod).namespace) for pod in evicted):
                raise Refusal(
                    f"The drain would evict {count(hidden, 'pod')} outside this channel's namespaces, which the card "
                    "could not show. Ask in a channel that sees them all."
                )
        request = Request(
            patch=patch,
            inverse=[] if remedy.action == "restart" else inverse,
            job=edits.job_from(live, plan_id) if remedy.action == "trigger" else None,
            evictions=evictions_of(evicted),
        )
        return await self._offer(cluster, origin, _Draft(plan_id, remedy.title, live, request, remedy, tuple(evicted)))

    async def undo(self, done: Plan, origin: Origin) -> tuple[Plan, bool]:
        if done.state == "overtaken":
            raise Refusal(f"That cannot be undone. {done.detail} Undo that change, or ask for the value you want.")
        if not (done.request and done.can_undo):
            raise Refusal("That change can no longer be undone from its card. Ask for the change you want instead.")
        cluster, live = await self._target(origin, done.target)
        if live["metadata"]["uid"] != done.uid:
            raise Refusal(f"{done.target} has been replaced since, so there is nothing to undo.")
        try:
            request = await _request_to_undo(cluster, done.request, live)
        except ChangedSince as changed:
            author = await later_change(self._ledger, done, live, changed.field)
            detail = f"{changed.field} has been changed since, by {author}."
            await self._ledger.end(done, "overtaken", detail)
            raise Refusal(f"That cannot be undone. {detail} Ask for the value you want instead.") from None
        title = (
            done.title.removeprefix("Undo: ")
            if done.undoes and done.title.startswith("Undo: ")
            else f"Undo: {done.title}"
        )
        return await self._offer(cluster, origin, _Draft(secrets.token_hex(8), title, live, request, undoes=done.id))

    async def again(self, stale: Plan) -> tuple[Plan, bool]:
        if stale.remedy:
            return await self.propose(stale.remedy, stale.origin)
        return await self.undo(await self._ledger.get(stale.undoes) or stale, stale.origin)

    async def _offer(self, cluster: Cluster, origin: Origin, draft: _Draft) -> tuple[Plan, bool]:
        rules, target = self._settings.changes, ref_of(draft.live)
        if rules.read_only:
            raise ManualOnly("I am read-only. For an Approve button, set changes.readOnly to false.", draft.remedy)
        try:
            seen = await preview(cluster, draft.live, draft.request)
        except ApiError as error:
            if error.status == 403 and " cannot " in str(error):
                setting = f"add {target.namespace} to writes.namespaces" if target.namespace else "set writes.nodes"
                why = (
                    f"I have no write access here. For an Approve button, {setting} in the Helm values, or grant "
                    "the RBAC."
                )
                raise ManualOnly(why, draft.remedy) from None
            raise Refusal(f"{draft.title}: the dry-run failed, so there is nothing to approve. {error}") from None
        if not seen.diff:
            raise Refusal(f"{draft.title}: that would change nothing, so there is nothing to approve.")

        def consequences(evidence: Evidence) -> tuple[list[str], list[Ref]]:
            owners = [Walk(evidence).owner(each) for each in (draft.evicted or [seen.live])]
            watched = [ref_of(each) for each in owners if each["kind"] in ROLLOUT_KINDS]
            watched += [ref_of(draft.request.job)] if draft.request.job else []
            revision = draft.remedy.revision if isinstance(draft.remedy, Rollback) else None
            proposed = Proposed(evidence, seen.live, seen.after, seen.request, revision, draft.evicted)
            return warnings_for(proposed, OWN_POD), watched

        warnings, watched = await self._gather(cluster, origin, consequences)
        if draft.undoes:
            warnings.insert(0, "This brings back what was there before, including any fault.")
        protected = Scope(("kube-system", OWN_POD.namespace, *rules.protected_namespaces))
        now = time.time()
        plan = Plan(
            id=draft.id,
            origin=origin.but(reason=shorten(redact(origin.reason), 300)),
            title=shorten(draft.title, 140),
            target=target,
            uid=seen.live["metadata"]["uid"],
            remedy=draft.remedy,
            undoes=draft.undoes,
            diff=seen.diff,
            warnings=list(map(redact, warnings)),
            approvals_needed=2
            if protected.allows(target.namespace) or (draft.remedy and draft.remedy.action == "drain")
            else 1,
            self_approval=rules.self_approval,
            last_change=annotations_of(seen.live).get(ANNOTATION, ""),
            watched=sorted(set(watched)),
            created=now,
            expires=now + rules.expire_after,
            due=now + rules.expire_after,
            request=seen.request,
        )
        async with self._ledger.transaction() as transaction:
            for other in await transaction.rivals(plan, "pending"):
                if other.origin.thread == origin.thread and other.expires > now and _same(plan, other):
                    return other, False
            plan = plan.but(detail=plan.origin.reason, frozen_by=await transaction.frozen_by(plan) or "")
            return await transaction.save(plan, "proposed", origin.requester), True


async def _request_to_undo(cluster: Cluster, done: Request, live: Obj) -> Request:
    before, after = done.before, done.after
    if not (before or after):
        # Format 1 kept only a patch, which may reach beyond the change's fields. A dry-run shows whether it does.
        seen = (await preview(cluster, live, Request(patch=done.inverse))).request
        values = diffs.leaves(live)
        for field in seen.expected:
            if field not in done.expected or values.get(field) != done.expected[field]:
                raise ChangedSince(field)
        before, after = seen.after, seen.before
    patch, inverse = patch_and_inverse(live, edits_to_undo(before, after, live))
    return Request(patch=patch, inverse=inverse)


def _same(one: Plan, other: Plan) -> bool:
    # A restart's timestamp and a Job's name differ every time.
    if one.remedy and one.remedy.action in ("restart", "trigger"):
        return one.remedy == other.remedy and one.uid == other.uid
    return bool(one.request and other.request and one.request.fingerprint == other.request.fingerprint)
