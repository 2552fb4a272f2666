"""Examines a workload's pods: its node first, then each stage of a pod's life, then what it depends on. Pure."""

from collections.abc import Callable
from dataclasses import replace

from agents.cluster.objects import Obj, Ref, containers_of, dig, is_deleting, labels_of, name_of, statuses_of
from agents.cluster.readiness import is_ready
from agents.diagnosis import dependencies
from agents.diagnosis.checks import (
    conditions,
    crashes,
    images,
    lifecycle,
    policies,
    probes,
    scheduling,
    services,
    starting,
    volumes,
)
from agents.diagnosis.checks.suspect import Suspect
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, count, listed, near_miss, quoted

ServiceFault = Callable[[Obj, Obj], Finding | None]
_MOST_KINDS_OF_TROUBLE = 3
_RECENT_LOG = 600
# Findings whose evidence holds log lines, which may point at a dependency.
_FROM_LOGS = ("CrashLoop", "NotReady", "InitRunning", "LivenessProbeKills", "StartupProbeKills", "LogErrors")


def _node(suspect: Suspect) -> Finding | None:
    if not (name := dig(suspect.pod, "spec.nodeName")) or is_ready(suspect.pod):
        return None
    if suspect.evidence.absent("Node", "", name):
        cause = f"{suspect.name} is bound to node {name} (nodeName), which does not exist."
        return suspect.finding("NodeMissing", cause, fields=("nodeName",))
    node = suspect.evidence.get("Node", "", name)
    fault = conditions.node_fault(suspect.evidence, node) if node else None
    return fault.explains(f"{suspect.name} is on a failed node") if fault and fault.code == "NodeNotReady" else None


def _claims(suspect: Suspect) -> Finding | None:
    if dig(suspect.pod, "spec.nodeName"):
        return None
    evidence = suspect.evidence
    for name in volumes.claims_of(suspect.pod):
        if evidence.absent("PersistentVolumeClaim", suspect.namespace, name):
            hint = near_miss(name, evidence.names("PersistentVolumeClaim", suspect.namespace))
            cause = f"{suspect.name} cannot be scheduled: PersistentVolumeClaim {name} does not exist.{hint}"
            return suspect.finding("ClaimMissing", cause, fields=("volumes",))
        claim = evidence.get("PersistentVolumeClaim", suspect.namespace, name)
        if claim and (fault := volumes.check(evidence, claim)) and fault.severity in ("critical", "starting"):
            return replace(fault.explains(f"{suspect.name} cannot be scheduled"), severity=fault.severity)
    return None


# In the order of a pod's life. The first that finds something is the pod's story.
POD_CHECKS: tuple[Callable[[Suspect], Finding | None], ...] = (
    _node,
    lifecycle.terminating,
    lifecycle.rejected,
    _claims,
    scheduling.check,
    images.check,
    starting.check,
    crashes.check,
    probes.check,
    lifecycle.waiting,
)


def _log_errors(suspect: Suspect) -> Finding | None:
    for container, status in suspect.containers():
        if dig(status, "state.running"):
            query, log = suspect.log(container, since=_RECENT_LOG)
            if log and log["errors"]:
                cause = f"{suspect.called(container)} logs {quoted(log['errors'][0], 160)}"
                cause += f" ({count(log['repeats'], 'time')} lately)."
                return suspect.finding("LogErrors", cause, *log["errors"], severity="info", command=query.command)
    return None


def _dependency(suspect: Suspect, finding: Finding | None, service_fault: ServiceFault) -> Finding | None:
    evidence, pod = suspect.evidence, suspect.pod
    own = {suspect.name, *labels_of(pod).values(), *(each["name"] for each in containers_of(pod))}
    lines = list(finding.evidence) if finding else []
    # Of a failing pod's evidence, only the quoted log line is about what it calls; a probe's message is not.
    lines = [
        line
        for line in lines
        if not line.startswith(("Container ", "Readiness probe", "Liveness probe", "Startup probe"))
    ]
    needed = dependencies.in_log(evidence, pod, lines[:2], own)
    troubled = any(dependencies.NETWORK_TROUBLE.search(line) for line in lines[:1])
    if troubled or not lines:
        needed += dependencies.in_environment(suspect, own)
    failing = finding is not None and finding.code != "LogErrors"
    stuck = [spec for spec, status in suspect.containers() if suspect.is_init(spec) and not status.get("ready")]
    who = suspect.called(stuck[0]) if stuck else suspect.name + " is failing because it" * (failing and troubled)
    for need in list(dict.fromkeys(needed))[:4]:
        start = f"{who} cannot reach {need.service}"
        start += f":{need.port}" if need.port else ""
        service = evidence.get("Service", need.namespace, need.service) if need.exists else None
        ports = [port["port"] for port in dig(service, "spec.ports", [])]
        if not need.exists and troubled:
            hint = services.whereabouts(evidence, need.namespace, need.service)
            cause = f"{start}: that Service does not exist in {need.namespace}.{hint}"
            return suspect.finding("DependencyMissing", cause, need.named_by, fields=("env", "args", "command"))
        if troubled and ports and need.port and need.port not in ports and dig(service, "spec.clusterIP") != "None":
            cause = f"{start}: Service {need.service} offers only port {listed(ports)}."
            return suspect.finding("DependencyWrongPort", cause, need.named_by, fields=("env", "args", "command"))
        client = pod | {"metadata": pod["metadata"] | {"name": suspect.name}}
        if service and (fault := service_fault(service, client)) and (troubled or not fault.suspected):
            deeper = replace(fault.explains(start, need.named_by), suspected=False)
            return replace(
                deeper, fields=(), root=fault.root or str(fault.object), severity="critical" if finding else "warning"
            )
    if troubled and finding:
        for wall in policies.around(evidence, pod | {"metadata": pod["metadata"] | {"name": suspect.name}}, set()):
            if wall.code == "DnsBlocked":
                return wall.explains(f"{suspect.name} logs {quoted(lines[0], 100)}", *lines)
    return None


def _signature(pod: Obj) -> tuple[object, ...]:
    states = [(dig(each, "state.waiting.reason"), bool(each.get("restartCount"))) for each in statuses_of(pod)]
    revision = labels_of(pod).get("pod-template-hash") or labels_of(pod).get("controller-revision-hash")
    return revision, dig(pod, "status.phase"), is_deleting(pod), is_ready(pod), tuple(states)


def examine_pods(
    evidence: Evidence,
    owner: Ref,
    pods: list[Obj],
    service_fault: ServiceFault,
    with_history: Callable[[Finding, Obj], Finding] = lambda finding, _: finding,
) -> list[Finding]:
    """One pod stands for all that are in the same state, so the cost does not grow with the replicas."""
    samples = {_signature(pod): pod for pod in reversed(pods)}
    suspects = [Suspect(evidence, pod, owner) for pod in sorted(samples.values(), key=pods.index)]
    suspects.sort(key=lambda suspect: is_ready(suspect.pod))
    found: dict[str, Finding] = {}
    for suspect in suspects[:_MOST_KINDS_OF_TROUBLE]:
        if finding := next(filter(None, (check(suspect) for check in POD_CHECKS)), None):
            if finding.code in _FROM_LOGS:
                finding = _dependency(suspect, finding, service_fault) or finding
            which = () if owner.kind == "Pod" else (f"Pod {name_of(suspect.pod)}",)
            finding = replace(finding, evidence=(*finding.evidence, *which))
            found.setdefault(finding.code, with_history(finding, suspect.pod) if finding.is_fault else finding)
    if any(finding.is_fault for finding in found.values()):
        return [finding for finding in found.values() if finding.is_fault]
    notes: list[Finding | None] = [*found.values(), next(filter(None, map(crashes.recent_restart, suspects)), None)]
    for suspect in [each for each in suspects if is_ready(each.pod)][:1]:
        errors = _log_errors(suspect)
        notes.append(_dependency(suspect, errors, service_fault) or errors)
    return list(filter(None, notes))
