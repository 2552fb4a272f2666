"""Autoscalers that cannot scale, and disruption budgets that allow no eviction."""

from rapidfuzz.distance import OSA

from agents.cluster.kinds import KINDS
from agents.cluster.objects import Obj, condition, dig, labels_of, name_of, namespace_of, ref_of, template_of
from agents.cluster.selectors import selector_text, selects
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, Severity, count, listed, near_miss, quoted


def scales(autoscaler: Obj, workload: Obj) -> bool:
    target = autoscaler["spec"]["scaleTargetRef"]
    return bool(target["kind"] == workload["kind"] and target["name"] == name_of(workload))


def is_meant_for(autoscaler: Obj, workload: Obj) -> bool:
    """Also one that has the workload's name, or gets its target's name or kind slightly wrong."""
    name = name_of(workload)
    return name == name_of(autoscaler) or OSA.distance(name, autoscaler["spec"]["scaleTargetRef"]["name"]) <= 1


def _without_requests(autoscaler: Obj, workload: Obj) -> str:
    resources = [
        dig(metric, "resource.name")
        for metric in dig(autoscaler, "spec.metrics", [])
        if dig(metric, "resource.target.type") == "Utilization"
    ]
    return listed(
        f"container {container['name']} has no {resource} request"
        for resource in resources
        for container in dig(template_of(workload), "spec.containers", [])
        if not any(resource in dig(container, f"resources.{kind}", {}) for kind in ("requests", "limits"))
    )


def autoscaler(evidence: Evidence, hpa: Obj) -> Finding | None:
    ref, spec = ref_of(hpa), hpa["spec"]
    kind, name = spec["scaleTargetRef"]["kind"], spec["scaleTargetRef"]["name"]
    bounds = f"minReplicas {spec.get('minReplicas', 1)} and maxReplicas {spec['maxReplicas']}"

    def finding(code: str, why: str, severity: Severity = "warning", root: str = "") -> Finding:
        told = tuple(
            c["message"] for c in dig(hpa, "status.conditions", []) if c["status"] == "False" and "message" in c
        )
        return Finding(code, ref, f"Autoscaler (HPA) {ref.name} {why}", told[:2], severity, root=root)

    if kind in KINDS and evidence.absent(kind, ref.namespace, name):
        hint = near_miss(name, evidence.names(kind, ref.namespace))
        return finding("AutoscalerTargetMissing", f"scales {kind} {name}, which does not exist.{hint}")
    workload = evidence.get(kind, ref.namespace, name) if kind in KINDS else None
    if workload and (lacking := _without_requests(hpa, workload)):
        return finding("AutoscalerNeedsRequests", f"cannot work out utilisation: {lacking}.")
    if blocked := condition(hpa, "AbleToScale", "False") or condition(hpa, "ScalingActive", "False"):
        message = blocked.get("message", "")
        if "metrics.k8s.io" in message:
            api = "the metrics API (metrics-server)" if "pods.metrics" in message else "the custom metrics API"
            return finding(
                "MetricsUnavailable",
                f"gets no metrics: {api} is missing or down. It still holds {name} between {bounds}.",
                root=api,
            )
        return finding("AutoscalerInactive", f"is not scaling ({blocked.get('reason')}): {quoted(message)}.")
    if dig(condition(hpa, "ScalingLimited", "True"), "reason") == "TooManyReplicas":
        return finding("AutoscalerAtMaximum", f"wants more pods but is at its maxReplicas of {spec['maxReplicas']}.")
    off = [way for way in ("scaleUp", "scaleDown") if dig(spec, f"behavior.{way}.selectPolicy") == "Disabled"]
    return finding(
        "Autoscaled",
        f"holds {name} between {bounds}, and overrides manual "
        f"scaling{'; ' + listed(off) + ' is Disabled' if off else ''}.",
        "info",
    )


def budgets_over(evidence: Evidence, workload: Obj) -> list[Obj]:
    budgets = evidence.select("PodDisruptionBudget", namespace_of(workload))
    return [each for each in budgets if selects(dig(each, "spec.selector"), labels_of(template_of(workload)))]


def budget(pdb: Obj, severity: Severity) -> Finding | None:
    ref, status = ref_of(pdb), pdb.get("status", {})
    if status.get("disruptionsAllowed") or "observedGeneration" not in status:
        return None
    if not status.get("expectedPods"):
        why = dig(condition(pdb, "DisruptionAllowed", "False"), "message")
        why = (
            f"cannot be worked out: {quoted(why)}"
            if why
            else f"({selector_text(dig(pdb, 'spec.selector', {}))}) covers no pods"
        )
        return Finding("BudgetIdle", ref, f"PodDisruptionBudget {ref.name} {why}.", severity=severity)
    rule = next(
        (f"{key} is {pdb['spec'][key]}" for key in ("minAvailable", "maxUnavailable") if key in pdb["spec"]), ""
    )
    cause = f"PodDisruptionBudget {ref.name} allows no evictions, which blocks a drain: "
    cause += f"{rule}, with {count(status['currentHealthy'], 'healthy pod')}."
    return Finding("BudgetBlocksEviction", ref, cause, severity=severity)


def overlapping(budgets: list[Obj], workload: Obj) -> Finding | None:
    cause = (
        f"{name_of(workload)} is covered by more than one PodDisruptionBudget ({listed(map(name_of, budgets))}), so "
        "every eviction is refused."
    )
    return Finding("BudgetsOverlap", ref_of(workload), cause, severity="warning") if len(budgets) > 1 else None
