"""Weak spots: what is not broken today but will make the next incident worse. Pure."""

import re
from collections.abc import Iterator

from agents.cluster.kinds import ROLLOUT_KINDS
from agents.cluster.objects import (
    Obj,
    Ref,
    config_maps_of,
    containers_of,
    controller_of,
    dig,
    labels_of,
    name_of,
    namespace_of,
    ref_of,
    template_of,
)
from agents.cluster.selectors import pairs, selects
from agents.diagnosis.checks import routes, scaling, services, volumes
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import SEVERITIES, Finding, Severity, listed
from agents.errors import Refusal

_MOST_NAMESPACES = 50


def _containers(workload: Obj) -> Iterator[tuple[str, Severity, str]]:
    pod = template_of(workload).get("spec", {})
    serves = workload["kind"] in ROLLOUT_KINDS
    for container in containers_of(template_of(workload)):
        security, name = pod.get("securityContext", {}) | container.get("securityContext", {}), container["name"]
        if security.get("privileged") or {"SYS_ADMIN", "ALL"} & set(dig(security, "capabilities.add", [])):
            yield "Privileged", "critical", f"container {name} is privileged, so it can take over its node"
        if security.get("runAsUser") == 0 or not (security.get("runAsNonRoot") or security.get("runAsUser")):
            yield (
                "MayRunAsRoot",
                "warning" if security.get("runAsUser") == 0 else "info",
                f"container {name} may run as root",
            )
        if not re.search(r"@sha256:|:[^/]*\d[^/]*$", container["image"]):
            yield "FloatingTag", "warning", f"image {container['image']} has a floating tag, so a restart can change it"
        resources = container.get("resources", {})
        if lacking := [
            each
            for each in ("cpu", "memory")
            if each not in resources.get("requests", {}) | resources.get("limits", {})
        ]:
            yield "NoRequests", "warning", f"container {name} has no {listed(lacking)} request"
        if "memory" not in resources.get("limits", {}):
            yield "NoMemoryLimit", "warning", f"container {name} has no memory limit"
        if serves and container in pod["containers"]:
            if "readinessProbe" not in container:
                yield (
                    "NoReadinessProbe",
                    "warning",
                    f"container {name} has no readiness probe, so a broken rollout looks fine",
                )
            if "livenessProbe" not in container:
                yield "NoLivenessProbe", "info", f"container {name} has no liveness probe"
    if paths := [volume["hostPath"]["path"] for volume in pod.get("volumes", []) if "hostPath" in volume]:
        yield "HostMount", "critical", f"it mounts {listed(paths)} from its node"
    if shared := [each for each in ("hostNetwork", "hostPID", "hostIPC") if pod.get(each)]:
        yield "HostNamespace", "critical", f"it shares {listed(shared)} with its node"


def _workload(evidence: Evidence, workload: Obj) -> Iterator[tuple[str, Severity, str]]:
    namespace, template = namespace_of(workload), template_of(workload)
    yield from _containers(workload)
    if workload["kind"] in ("Deployment", "StatefulSet"):
        budgets = evidence.select("PodDisruptionBudget", namespace)
        if workload["spec"].get("replicas") == 1:
            yield "SingleReplica", "warning", "it has one replica, so any restart is an outage"
        elif workload["spec"].get("replicas") and budgets.known and not scaling.budgets_over(evidence, workload):
            yield "NoBudget", "warning", "no PodDisruptionBudget keeps a drain from taking all its pods"
    policies = evidence.select("NetworkPolicy", namespace)
    if policies.known and not any(selects(dig(each, "spec.podSelector", {}), labels_of(template)) for each in policies):
        yield "NoNetworkPolicy", "info", "no NetworkPolicy covers it"
    optional = re.findall(r"'name': '([^']+)'[^{}]*'optional': True", str(template))
    references = [("ConfigMap", name) for name in config_maps_of(template) if name not in optional]
    references += [("PersistentVolumeClaim", name) for name in volumes.claims_of(template) if not name.startswith("-")]
    for kind, name in references:
        if evidence.rows(kind, namespace).known and name not in evidence.names(kind, namespace):
            yield "DanglingReference", "critical", f"{kind} {name} does not exist, so its next pod will not start"


def _wildcards(evidence: Evidence, namespace: str) -> Iterator[Finding]:
    for binding in evidence.select("RoleBinding", namespace):
        kind, name = binding["roleRef"]["kind"], binding["roleRef"]["name"]
        place = namespace if kind == "Role" else ""
        if evidence.absent(kind, place, name):
            yield Finding("DanglingReference", ref_of(binding), f"{kind} {name} does not exist", severity="info")
        elif any(
            "*" in [*rule["verbs"], *rule.get("resources", [])]
            for rule in dig(evidence.get(kind, place, name), "rules", [])
        ):
            who = listed(subject["name"] for subject in binding.get("subjects", []))
            yield Finding("WildcardRbac", ref_of(binding), f"it gives {who} the wildcard {kind} {name}")


def _namespace(evidence: Evidence, namespace: str) -> Iterator[Finding | None]:
    pods = evidence.select("Pod", namespace)
    workloads = [*services.workloads_in(evidence, namespace), *evidence.select("CronJob", namespace)]
    workloads += [pod for pod in pods if not controller_of(pod)][:100]
    for workload in workloads:
        yield from (
            Finding(code, ref_of(workload), why, severity=level) for code, level, why in _workload(evidence, workload)
        )
    for service in evidence.select("Service", namespace):
        selector = dig(service, "spec.selector")
        if (
            selector
            and pods.known
            and not any(services.fronts(service, template_of(each)) for each in [*workloads, *pods])
        ):
            yield Finding("DanglingReference", ref_of(service), f"its selector {pairs(selector)} matches nothing")
    for ingress in evidence.select("Ingress", namespace):
        yield from (routes.broken_backend(evidence, ingress, backend) for backend in routes.backends(ingress))
    for hpa in evidence.select("HorizontalPodAutoscaler", namespace):
        yield fault if (fault := scaling.autoscaler(evidence, hpa)) and fault.is_fault else None
    yield from (scaling.budget(each, "warning") for each in evidence.select("PodDisruptionBudget", namespace))
    yield from _wildcards(evidence, namespace)


def weak_spots(evidence: Evidence, namespace: str) -> list[Finding]:
    """Worst first. With no namespace, all that are in scope."""
    if namespace and evidence.absent("Namespace", "", namespace):
        raise Refusal(f"There is no namespace {namespace}. Leave it out to scan all.")
    names = [namespace] if namespace else evidence.names("Namespace")
    if len(names) > _MOST_NAMESPACES:
        evidence.unchecked[f"{len(names) - _MOST_NAMESPACES} more namespaces"] = "scan them by name"
    found = [each for name in names[:_MOST_NAMESPACES] for each in _namespace(evidence, name) if each]
    if not namespace and evidence.scope.cluster_wide:
        for binding in evidence.select("ClusterRoleBinding"):
            accounts = [
                f"{each['namespace']}/{each['name']}"
                for each in binding.get("subjects", [])
                if each["kind"] == "ServiceAccount"
            ]
            role = (
                evidence.get("ClusterRole", "", binding["roleRef"]["name"])
                if accounts and not name_of(binding).startswith("system:")
                else None
            )
            if any("*" in rule["verbs"] for rule in dig(role, "rules", [])):
                why = f"it gives {listed(accounts)} the wildcard ClusterRole {binding['roleRef']['name']}"
                found.append(Finding("WildcardRbac", Ref("ClusterRoleBinding", "", name_of(binding)), why))
    return sorted(found, key=lambda each: (SEVERITIES.index(each.severity), each.object.namespace, each.object.name))
