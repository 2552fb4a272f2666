"""Pods that were thrown off their node, will not go away, or are held up for a reason no other check knows."""

from agents.cluster.objects import Obj, condition, containers_of, dig, is_deleting, name_of, ref_of
from agents.cluster.readiness import is_finished, is_ready
from agents.diagnosis.checks.suspect import Suspect
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, listed, quoted, span

_ORDINARY_START = 120


def held_by_finalizers(evidence: Evidence, obj: Obj) -> Finding | None:
    finalizers = dig(obj, "metadata.finalizers", [])
    if not (is_deleting(obj) and finalizers):
        return None
    if (
        finalizers == ["batch.kubernetes.io/job-tracking"]
        and evidence.seconds_since(obj["metadata"]["deletionTimestamp"]) < 60
    ):
        return None
    cause = f"{obj['kind']} {name_of(obj)} is stuck terminating: finalizer {listed(finalizers)} has not been removed. "
    cause += "The controller that owns it has to finish, or is gone."
    return Finding(
        "FinalizerStuck", ref_of(obj), cause, (f"Deletion was due at {obj['metadata']['deletionTimestamp']}",)
    )


def terminating(suspect: Suspect) -> Finding | None:
    pod = suspect.pod
    if not is_deleting(pod):
        return None
    overdue = suspect.evidence.seconds_since(pod["metadata"]["deletionTimestamp"])
    grace = pod["metadata"].get("deletionGracePeriodSeconds", 0)
    if (overdue > -5 or is_finished(pod)) and (held := held_by_finalizers(suspect.evidence, pod)):
        return held
    if overdue > 30:
        told = suspect.said("FailedKillPod", "FailedPreStopHook")
        why = (
            quoted(told[0]) if told else f"the kubelet on {dig(pod, 'spec.nodeName')} has not confirmed that it stopped"
        )
        cause = f"Pod {name_of(pod)} should have ended {span(overdue)} ago: {why}."
        return suspect.finding("TerminationStuck", cause, *told[:1], infrastructure=True)
    if grace > 60 and not is_finished(pod):
        hook = any(dig(each, "lifecycle.preStop") for each in containers_of(pod))
        why = "its preStop hook or its shutdown is still running" if hook else "it has not exited on SIGTERM"
        cause = f"Pod {name_of(pod)} is terminating: {why}, and terminationGracePeriodSeconds gives it {grace} s."
        return suspect.finding("TerminatingSlowly", cause, severity="warning" if grace + overdue > 60 else "info")
    return None


def rejected(suspect: Suspect) -> Finding | None:
    status = suspect.pod.get("status", {})
    if status.get("phase") != "Failed" or not (reason := status.get("reason")):
        return None
    message, node = status.get("message", ""), dig(suspect.pod, "spec.nodeName")
    if reason == "DeadlineExceeded":
        seconds = dig(suspect.pod, "spec.activeDeadlineSeconds")
        cause = f"{suspect.name} was stopped because it ran past its activeDeadlineSeconds of {seconds}."
        return suspect.finding("DeadlineExceeded", cause, message)
    if reason == "Evicted":
        pressure = "node was low" in message or "node had condition" in message
        return suspect.finding(
            "Evicted",
            f"{suspect.name} was evicted from node {node}: {quoted(message, 260)}.",
            message,
            fields=("ephemeral-storage", "sizeLimit"),
            root=f"node {node}" if pressure else "",
            infrastructure=pressure,
        )
    cause = f"{suspect.name} was rejected by node {node} ({reason}): {quoted(message, 240)}."
    return suspect.finding("RejectedByNode", cause, message, fields=("resources", "nodeName", "securityContext"))


def waiting(suspect: Suspect) -> Finding | None:
    """The last resort: say what the pod is waiting for, in the cluster's own words."""
    pod, age = suspect.pod, suspect.evidence.age(suspect.pod)
    if is_ready(pod) or is_deleting(pod) or dig(pod, "status.phase") == "Succeeded":
        return None
    severity = "starting" if age < _ORDINARY_START else "critical"
    for container, status in suspect.containers():
        if suspect.is_init(container) and (started := dig(status, "state.running.startedAt")):
            query, log = suspect.log(container)
            lines = (log["errors"] or log["tail"][-1:]) if log else []
            cause = f"{suspect.called(container)} has run for {span(suspect.evidence.seconds_since(started))} "
            cause += "without finishing, and the pod waits for it."
            cause += (
                f" It says {quoted(lines[0])}."
                if lines
                else f" It runs {quoted(' '.join(container.get('command', [])))}."
            )
            return suspect.finding(
                "InitRunning",
                cause,
                *lines,
                *(log["tail"][-1:] if log and log["errors"] else []),
                *container.get("command", [])[-1:] * (not lines),
                severity=severity,
                command=query.command,
                fields=("",),
            )
        state = dig(status, "state.waiting", {})
        hook = dig(container, "lifecycle.postStart.exec.command")
        if hook and state and condition(pod, "Initialized", "True") and suspect.said("Started", container=container):
            cause = (
                f"{suspect.called(container)} has started, but its postStart hook has not returned: "
                f"{quoted(' '.join(hook))}."
            )
            return suspect.finding("PostStartHookRunning", cause, severity=severity, fields=("lifecycle",))
        if state.get("reason") not in (None, "ContainerCreating", "PodInitializing"):
            cause = (
                f"{suspect.called(container)} is waiting ({state['reason']}): {quoted(state.get('message', ''), 240)}."
            )
            return suspect.finding("ContainerWaiting", cause, fields=("",))
    if disrupted := condition(pod, "DisruptionTarget", "True"):
        cause = f"{suspect.name} was disrupted ({disrupted.get('reason')}): {quoted(disrupted.get('message', ''))}."
        return suspect.finding("Disrupted", cause, severity="warning")
    told = suspect.said() or suspect.said("Pulling")
    cause = f"{suspect.name} has a pod that is {dig(pod, 'status.phase', 'Pending')} and not ready after {span(age)}"
    cause += f": {quoted(told[0], 240)}." if told else ", with no error reported."
    return suspect.finding("PodWaiting", cause, *told[:2], severity=severity)
