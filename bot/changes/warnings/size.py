"""Warnings about how many pods there will be, and whether they fit."""

from collections.abc import Iterator

from agents.cluster.objects import Obj, dig, name_of, namespace_of, template_of
from agents.cluster.readiness import wanted_pods
from agents.diagnosis.checks import scaling, scheduling
from agents.diagnosis.findings import count, listed
from bot.changes.warnings.proposal import Proposed

_LEAP = 5  # times as many pods
_FEW = 20  # up to this many more pods are no leap, whatever there were before


def _leap(what: str, now: int, wanted: int) -> Iterator[str]:
    if wanted > now * _LEAP and wanted - now > _FEW:
        yield f"This takes {what} from {now:,} to {wanted:,} pods. Check the number."


def _room(proposed: Proposed) -> Iterator[str]:
    template, wanted = template_of(proposed.after), wanted_pods(proposed.after)
    nodes = [node for node in proposed.evidence.select("Node") if scheduling.fits_labels(template, node)]
    for resource in ("pods", "cpu", "memory") if nodes else ():
        per_pod = 1 if resource == "pods" else scheduling.requested(template, resource)
        if per_pod and (most := int(sum(scheduling.allocatable(node, resource) // per_pod for node in nodes))) < wanted:
            limit = "their limit on pods" if resource == "pods" else f"their {resource}"
            yield (
                f"Even empty, the present nodes hold only {most:,} of these, given {limit}. "
                "The rest stay Pending unless nodes are added."
            )
            return


def _deleted_claims(workload: Obj, now: int, wanted: int) -> Iterator[str]:
    if dig(workload, "spec.persistentVolumeClaimRetentionPolicy.whenScaled") != "Delete":
        return
    first = dig(workload, "spec.ordinals.start", 0)
    claims = [
        f"{name_of(claim)}-{name_of(workload)}-{first + ordinal}"
        for claim in dig(workload, "spec.volumeClaimTemplates", [])
        for ordinal in range(wanted, now)
    ]
    if claims:
        yield (
            f"This deletes the data in {count(len(claims), 'volume claim')}: {listed(claims)} (whenScaled is Delete). "
            "That cannot be undone; Undo brings the pods back empty."
        )


def of_replicas(proposed: Proposed) -> Iterator[str]:
    live, now, wanted = proposed.live, wanted_pods(proposed.live), wanted_pods(proposed.after)
    yield from _deleted_claims(live, now, wanted)
    for hpa in proposed.evidence.select("HorizontalPodAutoscaler", namespace_of(live)):
        if scaling.scales(hpa, live):
            bounds = f"{dig(hpa, 'spec.minReplicas', 1)} to {hpa['spec']['maxReplicas']}"
            fate = (
                "will revert this. Change its bounds instead." if wanted else "stays off until someone scales up again."
            )
            yield f"Autoscaler {name_of(hpa)} ({bounds}) {fate}"
    if not wanted:
        yield f"This scales to zero: {name_of(live)} stops serving."
    yield from _leap(name_of(live), now, wanted)
    if wanted > now:
        yield from _room(proposed)


def of_autoscaler(proposed: Proposed) -> Iterator[str]:
    spec, now = proposed.after["spec"], dig(proposed.live, "status.currentReplicas", 0)
    target = spec["scaleTargetRef"]
    yield from _leap(target["name"], now, spec.get("minReplicas", 1))
    if spec["maxReplicas"] < now:
        yield f"This takes {target['name']} down from {now} to {count(spec['maxReplicas'], 'pod')} at once."
        if target["kind"] == "StatefulSet" and (
            workload := proposed.evidence.get("StatefulSet", namespace_of(proposed.live), target["name"])
        ):
            yield from _deleted_claims(workload, now, spec["maxReplicas"])


def of_placement(proposed: Proposed) -> Iterator[str]:
    """Only for what this change makes impossible, and not for what already was."""
    evidence, before, after = proposed.evidence, template_of(proposed.live), template_of(proposed.after)
    if any(scheduling.requested(after, each) > scheduling.requested(before, each) for each in scheduling.RESOURCES):
        for resource in scheduling.beyond_every_node(evidence, after):
            yield f"No node has that much {resource}, even when empty, so the new pods will stay Pending."
    if scheduling.placement(after) not in ("", scheduling.placement(before)):
        nodes = evidence.select("Node")
        if nodes.known and not any(scheduling.fits_labels(after, node) for node in nodes):
            yield f"No node matches its {scheduling.placement(after)}, so the new pods will stay Pending."
