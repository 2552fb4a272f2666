"""The operator role's rounds: capacity, versions, certificates, CVEs and drift. Pure."""

import re
from collections.abc import Iterator
from datetime import datetime

from kubernetes.utils.quantity import parse_quantity

from agents.cluster.kinds import Kind
from agents.cluster.objects import Obj, Ref, condition, dig, labels_of, moment, name_of, namespace_of, ref_of
from agents.diagnosis.checks import conditions
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, Severity, count, listed, span

ADD_ONS = {
    "cert-manager": ("cert-manager.io", "Certificate"),
    "Trivy Operator": ("aquasecurity.github.io", "VulnerabilityReport"),
    "Argo CD": ("argoproj.io", "Application"),
    "Flux": ("kustomize.toolkit.fluxcd.io", "Kustomization"),
    "Flux Helm": ("helm.toolkit.fluxcd.io", "HelmRelease"),
}
_MOST_SKEW = 3  # minor versions by which a kubelet may trail the API server


def installed(kinds: list[Kind], add_on: str) -> Kind | None:
    return next((kind for kind in kinds if (kind.group, kind.name) == ADD_ONS[add_on]), None)


def _objects(evidence: Evidence, add_on: str) -> list[Obj]:
    kind = installed(evidence.custom_kinds(), add_on)
    return evidence.select(kind) if kind else []


def _finding(code: str, ref: Ref, cause: str, command: str = "", severity: Severity = "warning") -> Finding:
    return Finding(code, ref, cause, severity=severity, command=command, infrastructure=True)


def capacity(nodes: list[Obj], requested: dict[str, dict[str, float]], least_free: float) -> Iterator[Finding]:
    """`requested` is what the pods on each node ask for."""
    usable = [node for node in nodes if condition(node, "Ready", "True") and not dig(node, "spec.unschedulable")]
    for resource in ("cpu", "memory", "pods"):
        total = sum(float(parse_quantity(dig(node, f"status.allocatable.{resource}", 0))) for node in usable)
        used = sum(requested.get(name_of(node), {}).get(resource, 0) for node in usable)
        if (free := 100 * (1 - used / total) if total else 0) < least_free:
            cause = (
                f"Only {max(free, 0):.0f}% of the cluster's {resource} is unreserved, across "
                f"{count(len(usable), 'schedulable node')}."
            )
            yield _finding("CapacityLow", Ref("Capacity", "", resource), cause, "kubectl describe nodes")


def _minor(version: str) -> int:
    return int(match[1]) if (match := re.match(r"v?1\.(\d+)", version)) else 0


def versions(nodes: list[Obj], server: str, target: str | None) -> Iterator[Finding]:
    kubelets = {name_of(node): version for node in nodes if (version := dig(node, "status.nodeInfo.kubeletVersion"))}
    if skewed := [
        f"{name} ({version})"
        for name, version in kubelets.items()
        if not 0 <= _minor(server) - _minor(version) <= _MOST_SKEW
    ]:
        cause = f"The kubelet on {listed(skewed)} is outside the supported skew from the API server's {server}."
        yield _finding("VersionSkew", Ref("Version", "", "skew"), cause, "kubectl get nodes")
    if behind := [
        name
        for name, version in {"the API server": server, **kubelets}.items()
        if target and _minor(version) < _minor(target)
    ]:
        yield _finding(
            "VersionBehind",
            Ref("Version", "", "target"),
            f"The target version is {target}, and {listed(behind)} run older ones.",
            "kubectl get nodes",
        )


def expiring(evidence: Evidence, ref: Ref, ends: datetime, within: float, why: str = "") -> Iterator[Finding]:
    if (left := (ends - evidence.now).total_seconds()) < within:
        when = f"expires in {span(left)}" if left > 0 else f"expired {span(-left)} ago"
        command = "" if ref.namespace else "kubeadm certs check-expiration, or your provider's console"
        yield _finding(
            "CertificateExpiring",
            ref,
            f"{ref} {when}. {why}".strip(),
            command,
            "warning" if left > 86400 else "critical",
        )


def certificates(evidence: Evidence, within: float) -> Iterator[Finding]:
    for certificate in _objects(evidence, "cert-manager"):
        fault, renewal = conditions.custom(evidence, certificate), dig(certificate, "status.renewalTime")
        # A short-lived certificate always expires soon; what matters is a renewal that is overdue.
        on_schedule = renewal and evidence.seconds_since(renewal) < 3600 and not (fault and fault.is_fault)
        if (ends := dig(certificate, "status.notAfter")) and not on_schedule:
            yield from expiring(
                evidence, ref_of(certificate), moment(ends), within, fault.cause if fault and fault.is_fault else ""
            )


def drift(evidence: Evidence) -> Iterator[Finding]:
    for app in _objects(evidence, "Argo CD"):
        if (state := dig(app, "status.sync.status")) in ("OutOfSync", "Unknown"):
            yield _finding("Drift", ref_of(app), f"Argo CD application {name_of(app)} is {state}.")
    for each in (*_objects(evidence, "Flux"), *_objects(evidence, "Flux Helm")):
        if condition(each, "Ready", "False") and (fault := conditions.custom(evidence, each)):
            yield _finding("Drift", ref_of(each), f"Flux {fault.cause}")


def vulnerabilities(report: Obj) -> Finding | None:
    critical, high = (dig(report, f"report.summary.{level}Count", 0) for level in ("critical", "high"))
    if not (critical or high):
        return None
    image = f"{dig(report, 'report.artifact.repository')}:{dig(report, 'report.artifact.tag', '')}"
    worst = sorted(
        (each for each in dig(report, "report.vulnerabilities", []) if each.get("severity") in ("CRITICAL", "HIGH")),
        key=lambda each: each["severity"],
    )
    user = labels_of(report).get("trivy-operator.resource.name", name_of(report))
    cause = (
        f"Image {image}, run by {user}, has {critical} critical and {high} high CVEs: "
        f"{listed((each.get('vulnerabilityID') for each in worst), 3)}."
    )
    return Finding(
        "Vulnerable",
        Ref("VulnerabilityReport", namespace_of(report), name_of(report)),
        cause,
        severity="warning",
        root=f"image {image}",
        infrastructure=True,
    )
