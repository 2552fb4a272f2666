"""Asks the API server what a request would do. Everything sent from here carries dryRun=All."""

import asyncio
import json
from dataclasses import dataclass

from agents.cluster.connection import ApiError, Throttled
from agents.cluster.differences import differences, path_text
from agents.cluster.kinds import KINDS
from agents.cluster.objects import Obj, Ref, annotations_of, controller_of, dig, is_deleting, ref_of
from agents.cluster.redaction import Redactor
from bot.changes import calls, diffs
from bot.changes.plan import Eviction, Request
from bot.changes.undoing import narrowed
from bot.clusters import Cluster

CONFLICTS = 5


@dataclass(frozen=True)
class Preview:
    live: Obj
    after: Obj
    diff: str
    request: Request  # with its fingerprint and expected values filled in


async def read(cluster: Cluster, ref: Ref) -> Obj | None:
    """Fresh and unredacted. It must not leave this package."""
    try:
        return dict(await cluster.reads.get(KINDS[ref.kind].path(ref.namespace, ref.name)))
    except ApiError as error:
        if error.status == 404:
            return None
        raise


async def pods_to_drain(cluster: Cluster, node: str) -> list[Obj]:
    listing = await cluster.reads.get(KINDS["Pod"].path(), {"fieldSelector": f"spec.nodeName={node}"})
    return [
        pod | {"kind": "Pod"}
        for pod in listing["items"]
        if dig(controller_of(pod), "kind") != "DaemonSet"
        and "kubernetes.io/config.mirror" not in annotations_of(pod)
        and not is_deleting(pod)
    ]


def evictions_of(pods: list[Obj]) -> list[Eviction]:
    return [Eviction(pod=ref_of(pod), uid=pod["metadata"]["uid"]) for pod in pods]


async def _dry_run(cluster: Cluster, call: calls.Call) -> Obj:
    params = {"dryRun": "All", "fieldManager": "firstfive", "fieldValidation": "Strict"}
    async with cluster.writes.open(
        call.path, params, call.headers(cluster), method=call.method, body=call.body
    ) as reply:
        return dict(json.loads(await reply.read()))


def hushed(error: ApiError, *objects: object) -> ApiError:
    """The API server's complaints can quote the object, secrets and all."""
    redactor = Redactor()
    redactor.object(list(objects))
    return ApiError(error.status, redactor.text(str(error))[:700])


async def _outcome(cluster: Cluster, live: Obj, request: Request) -> tuple[Obj | None, Obj]:
    if request.job:
        job = await _dry_run(cluster, calls.creating(request.job, "preview"))
        # Each dry-run makes up a new uid, and labels the Job with it.
        return None, diffs.comparable(json.loads(json.dumps(job).replace(job["metadata"]["uid"], "(generated)")))
    after = await _dry_run(cluster, calls.patching(live, request.patch, "preview")) if request.patch else live
    return diffs.comparable(live), diffs.comparable(after)


async def preview(cluster: Cluster, live: Obj, request: Request) -> Preview:
    for attempts_left in reversed(range(CONFLICTS)):
        try:
            before, after = await _outcome(cluster, live, request)
            break
        except Throttled:
            raise
        except ApiError as error:
            # A status update between the read and the dry-run is no reason to give up.
            again = await read(cluster, ref_of(live)) if error.status == 409 and attempts_left else None
            if not again:
                raise await asyncio.to_thread(hushed, error, live, request.patch, request.job) from None
            live = again
    for eviction in request.evictions:
        try:
            await _dry_run(cluster, calls.evicting(eviction))
        except ApiError as error:
            if error.status != 429 or live["kind"] == "Pod":  # a drain waits, and its card says so
                raise
    # Masking a large ConfigMap takes long enough to miss a click's ack.
    return await asyncio.to_thread(_described, live, before, after, request)


def _described(live: Obj, before: Obj | None, after: Obj, request: Request) -> Preview:
    changes = list(differences(before, after))
    lines = [f"+ Job {request.job['metadata']['name']}"] if request.job else []
    lines += [*diffs.render(before, after, changes), *(f"- {each.pod} (evicted)" for each in request.evictions)]
    expected = {
        path_text(each.path): each.new for each in changes if each.path[-1] != "(order)" and each.new not in ({}, [])
    }
    request = request.but(fingerprint=diffs.fingerprint(live["metadata"]["uid"], changes, request.evictions))
    if request.job:
        return Preview(live, live, "\n".join(lines), request)
    request = request.but(
        expected=expected,
        before=narrowed(before, after),
        after=narrowed(after, before),
        template=diffs.template_digest(after),
    )
    return Preview(live, live | after | {"metadata": live["metadata"]}, "\n".join(lines), request)
