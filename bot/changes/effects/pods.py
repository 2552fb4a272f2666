"""What the pods that carry a change say about it."""

from agents.cluster.objects import Obj, condition, dig, is_deleting, moment, ref_of, statuses_of
from agents.cluster.readiness import is_finished, is_ready, pods_query
from agents.diagnosis.checks.crashes import last_exit
from agents.diagnosis.checks.scheduling import is_awaiting_node
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding
from agents.diagnosis.pods import examine_pods
from bot.changes.effects.effect import Effect, Look, Seen

_CRASH_LOOP = 2  # restarts; many programs need one, while a sidecar or a dependency comes up
_SLOW_START = 60
# How a slow start looks, too.
_NOT_READY_YET = ("NotReady", "InitRunning", "PodWaiting", "PostStartHookRunning", "ReadinessGate")


def live_pods(evidence: Evidence, workload: Obj) -> list[Obj]:
    return [pod for pod in evidence.found(pods_query(workload)) if not is_finished(pod) and not is_deleting(pod)]


def restarts_of(pods: list[Obj]) -> dict[str, int]:
    return {pod["metadata"]["uid"]: sum(status["restartCount"] for status in statuses_of(pod)) for pod in pods}


def starts_of(pod: Obj) -> list[float]:
    """When each container last started, or 0 for one that never has."""
    states = ("state.running", "state.terminated", "lastState.terminated")
    return [
        max(moment(dig(status, f"{state}.startedAt")).timestamp() for state in states)
        for status in dig(pod, "status.containerStatuses", [])
    ]


def unready_since(pod: Obj) -> float:
    return moment(dig(condition(pod, "Ready", "False"), "lastTransitionTime")).timestamp()


def _may_be_starting(evidence: Evidence, finding: Finding, pod: Obj) -> bool:
    if not dig(pod, "spec.nodeName"):
        return is_awaiting_node(evidence, pod)
    was_ready = any(starts_of(pod)) and unready_since(pod) > max(starts_of(pod)) + 1
    complains = finding.quote and evidence.age(pod) > _SLOW_START
    return finding.code in _NOT_READY_YET and not (was_ready or complains)


def _exits_of(pod: Obj) -> list[tuple[Obj, Obj]]:
    return [(status, ended) for status in statuses_of(pod) if (ended := last_exit(status))]


def _loops_since(pod: Obj, applied: float) -> bool:
    """Restarts are counted over a pod's life, so a run that began after the change must have ended too."""
    return any(
        status["restartCount"] >= _CRASH_LOOP and moment(ended.get("startedAt")).timestamp() > applied
        for status, ended in _exits_of(pod)
    )


def _is_recovering(pod: Obj, applied: float) -> bool:
    exits = [moment(ended.get("finishedAt")).timestamp() for _, ended in _exits_of(pod) if ended["exitCode"]]
    return bool(exits) and max(exits) < applied and unready_since(pod) < applied


def trouble_in(look: Look, workload: Obj, pods: list[Obj]) -> Effect | None:
    evidence, applied, restarts = look.evidence, look.plan.applied, restarts_of(pods)
    unready = [pod for pod in pods if not is_ready(pod)]
    findings = examine_pods(evidence, ref_of(workload), unready, service_fault=lambda *_: None)
    if not (fault := next((finding for finding in findings if finding.severity == "critical"), None)):
        return None
    if fault.will_not_pass or any(_loops_since(pod, applied) for pod in unready):
        return Effect(Seen.FAILED, fault.cause, restarts)
    if all(_is_recovering(pod, applied) or _may_be_starting(evidence, fault, pod) for pod in unready[:3]):
        return Effect(Seen.PENDING, fault.cause, restarts)
    return Effect(Seen.FAILING, fault.cause, restarts)
