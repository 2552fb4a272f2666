"""Workloads that are idle or held back with no failing pod to show for it."""

from collections.abc import Iterator
from dataclasses import replace

from agents.cluster.objects import Obj, condition, dig, labels_of, name_of, namespace_of, ref_of, template_of
from agents.cluster.readiness import readiness, ready_pods, wanted_pods
from agents.cluster.revisions import Revision
from agents.diagnosis.checks.scaling import scales
from agents.diagnosis.checks.scheduling import fits_labels, placement, untolerated
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, Severity, listed
from agents.remedies import Act, Remedy, Scale

_NEEDS_ROOM = ("AntiAffinity", "HostPortTaken", "VolumeInUse", "QuotaExceeded", "TopologySpread")


def check(evidence: Evidence, workload: Obj) -> Iterator[Finding]:
    ref, name, spec = ref_of(workload), name_of(workload), workload["spec"]
    state, detail = readiness(workload)
    strategy = spec.get("updateStrategy", {})
    held: Severity = "info" if ready_pods(workload) >= wanted_pods(workload) else "warning"  # it is held on purpose

    def finding(code: str, cause: str, severity: Severity = "warning", remedy: Remedy | None = None) -> Finding:
        return Finding(code, ref, cause, (f"Rollout: {detail}",), severity, remedy=remedy)

    if ref.kind == "DaemonSet" and not wanted_pods(workload) and state == "current":
        template = template_of(workload)
        taints = untolerated(template, [node for node in evidence.select("Node") if fits_labels(template, node)])
        why = (
            f"it has no toleration for taint {listed(taints)}" if taints else f"none matches its {placement(template)}"
        )
        yield finding("NoNodeMatches", f"DaemonSet {name} runs on no node: {why}.", "idle")
    elif spec.get("replicas") == 0:
        autoscalers = [
            hpa for hpa in evidence.select("HorizontalPodAutoscaler", ref.namespace) if scales(hpa, workload)
        ]
        # KEDA keeps an autoscaler of its own, and empties the workload whenever there is nothing to do.
        if any("scaledobject.keda.sh/name" in labels_of(hpa) for hpa in autoscalers):
            yield finding("IdleUnderKeda", f"{name} is scaled to 0 replicas, and KEDA scales it up on demand.", "idle")
        else:
            yield finding("ScaledToZero", f"{name} is scaled to 0 replicas.", "idle", Scale(target=ref, replicas=1))
    elif spec.get("paused"):
        cause = f"{name}'s rollout is paused, so changes to it are not rolled out: {detail}."
        yield finding(
            "RolloutPaused", cause, "idle" if state == "current" else "warning", Act(action="resume", target=ref)
        )
    elif state == "current":
        pass
    elif strategy.get("type") == "OnDelete" and "updated" in detail:
        yield finding(
            "RolloutOnDelete", f"{name}'s update strategy is OnDelete, so old pods stay until deleted: {detail}.", held
        )
    elif (partition := dig(strategy, "rollingUpdate.partition")) and "updated" in detail:
        cause = f"{name}'s rollout is held by partition {partition}: pods numbered below it keep the old revision."
        yield finding("RolloutPartitioned", f"{cause} {detail}.", held)
    elif (wait := spec.get("minReadySeconds", 0)) and ready_pods(workload):
        cause = f"{name}'s rollout waits until each new pod has been ready for {wait} s (minReadySeconds): {detail}."
        yield finding("RolloutWaiting", cause, "info")
    service = spec.get("serviceName")
    if ref.kind == "StatefulSet" and service and evidence.absent("Service", namespace_of(workload), service):
        cause = f"{name}'s headless Service {service} (serviceName) does not exist, so its pods have no DNS names."
        yield finding("HeadlessServiceMissing", cause, "info")


def unexplained(evidence: Evidence, workload: Obj) -> Finding | None:
    """For a rollout that is not finished although no pod or check gives a reason."""
    state, detail = readiness(workload)
    if state == "current":
        return None
    progress = dig(condition(workload, "Progressing", "True"), "lastUpdateTime")
    moving = evidence.age(workload) < 120 or workload["kind"] != "Deployment" or evidence.seconds_since(progress) < 600
    if state == "in progress" and (moving or "not seen" in detail):
        return Finding("RollingOut", ref_of(workload), f"{name_of(workload)} is rolling out: {detail}.", (), "starting")
    cause = f"{name_of(workload)} is stalled: {detail}, and none of its pods reports an error."
    return Finding("RolloutStalled", ref_of(workload), cause, severity="warning")


def in_context(finding: Finding, workload: Obj, revisions: list[Revision], pods: list[Obj]) -> Finding:
    """Adds how the workload's own strategy turns one pod's trouble into a standstill."""
    more = ""
    if workload["kind"] == "Deployment" and finding.code in _NEEDS_ROOM and any(each.ready for each in revisions[1:]):
        allowed = dig(workload, "spec.strategy.rollingUpdate.maxUnavailable")
        more = (
            "The rolling update keeps the old pod, which holds that place, until the new one is ready "
            f"(maxUnavailable {allowed})."
        )
    elif (
        dig(workload, "spec.podManagementPolicy") == "OrderedReady"
        and 0 < len(pods) < wanted_pods(workload)
        and not finding.code.startswith("Quota")
    ):
        more = f"Its later pods wait for {name_of(pods[0])}, as they start in order (OrderedReady)."
    return replace(finding, cause=f"{finding.cause} {more}") if more else finding
