"""Whether an object has arrived where its spec says. Pure, and shared by diagnosis and verification."""

from typing import Literal, NamedTuple

from agents.cluster.kinds import KINDS
from agents.cluster.objects import Obj, condition, dig, is_deleting, namespace_of
from agents.cluster.queries import Select
from agents.cluster.selectors import selector_text

MOST_PODS = 200


class Readiness(NamedTuple):
    state: Literal["current", "in progress", "failed"]
    detail: str


def is_ready(pod: Obj) -> bool:
    return bool(condition(pod, "Ready", "True")) and not is_deleting(pod)


def is_finished(pod: Obj) -> bool:
    return dig(pod, "status.phase") in ("Succeeded", "Failed")


def wanted_pods(workload: Obj) -> int:
    daemon = workload["kind"] == "DaemonSet"
    return int(dig(workload, "status.desiredNumberScheduled", 0) if daemon else dig(workload, "spec.replicas", 1))


def ready_pods(workload: Obj) -> int:
    return int(dig(workload, "status.numberReady" if workload["kind"] == "DaemonSet" else "status.readyReplicas", 0))


def is_observed(workload: Obj) -> bool:
    """Until its controller has seen this generation, its status describes the rollout before."""
    return bool(dig(workload, "status.observedGeneration", 0) >= workload["metadata"].get("generation", 0))


def pods_query(workload: Obj) -> Select:
    limit = MOST_PODS if wanted_pods(workload) > MOST_PODS else 0
    return Select(KINDS["Pod"], namespace_of(workload), selector_text(workload["spec"]["selector"]), limit=limit)


def readiness(workload: Obj) -> Readiness:
    status = workload.get("status", {})
    if is_deleting(workload):
        return Readiness("in progress", "it is being deleted")
    if workload["kind"] == "Job":
        if failed := condition(workload, "Failed", "True"):
            return Readiness("failed", failed.get("message", "the Job failed"))
        done = condition(workload, "Complete", "True")
        return Readiness("current", "the Job completed") if done else Readiness("in progress", "the Job is running")
    if not is_observed(workload):
        return Readiness("in progress", "its controller has not seen the change yet")
    if dig(condition(workload, "Progressing", "False"), "reason") == "ProgressDeadlineExceeded":
        return Readiness("failed", "the rollout passed its progress deadline")
    wanted = wanted_pods(workload)
    updated = status.get("updatedNumberScheduled", status.get("updatedReplicas", 0))
    available = status.get("numberAvailable", status.get("availableReplicas", 0))
    if updated < wanted:
        return Readiness("in progress", f"{updated} of {wanted} pods are updated")
    if (extra := status.get("replicas", wanted) - wanted) > 0:
        return Readiness("in progress", f"{extra} old {'pod is' if extra == 1 else 'pods are'} still running")
    if available < wanted:
        return Readiness("in progress", f"{available} of {wanted} pods are available")
    return Readiness("current", f"{wanted} of {wanted} pods are ready")
