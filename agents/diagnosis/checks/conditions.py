"""Nodes, namespaces and custom resources, judged by the conditions they report."""

import re
from collections.abc import Iterator

from agents.cluster.objects import Obj, condition, conditions_of, dig, is_deleting, name_of, ref_of
from agents.diagnosis.evidence import Evidence
from agents.diagnosis.findings import Finding, Severity, listed, quoted, span
from agents.remedies import Act

_BAD_WHEN_TRUE = re.compile(
    r"Fail|Error|Degraded|Stalled|Pressure|Unavailable|Problem|Deadlock|Invalid|Corrupt|Conflict"
)
_BAD_WHEN_FALSE = re.compile(
    r"Ready|Available|Healthy|Synced|Accepted|Programmed|Established|Succe|Reconciled|Resolved|Valid"
)


def failing(obj: Obj) -> list[Obj]:
    def is_bad(each: Obj) -> bool:
        if _BAD_WHEN_TRUE.search(str(each.get("type"))):
            return each.get("status") == "True"
        return bool(_BAD_WHEN_FALSE.search(str(each.get("type")))) and each.get("status") in ("False", "Unknown")

    return list(filter(is_bad, conditions_of(obj)))


def _line(each: Obj) -> str:
    return f"{each.get('type')}={each.get('status')} {each.get('reason', '')}: {each.get('message', '')}"


def node_fault(evidence: Evidence, node: Obj) -> Finding | None:
    if not (bad := failing(node)):
        return None
    down = next((each for each in bad if each["type"] == "Ready"), None)
    worst, name = down or bad[0], name_of(node)
    lasted = span(evidence.seconds_since(worst.get("lastTransitionTime") or node["metadata"]["creationTimestamp"]))
    state = "been NotReady" if down else f"had {listed(each['type'] for each in bad)}"
    return Finding(
        "NodeNotReady" if down else "NodePressure",
        ref_of(node),
        f"Node {name} has {state} for {lasted}: {quoted(worst.get('message', ''))}.",
        tuple(map(_line, bad)),
        root=f"node {name}",
        infrastructure=True,
    )


def uncordon(node: Obj) -> Act | None:
    """Not for a node that is unwell, on its way out, or part of the control plane."""
    taints = [
        taint["key"] for taint in dig(node, "spec.taints", []) if taint["key"] != "node.kubernetes.io/unschedulable"
    ]
    is_leaving = is_deleting(node) or any(re.search("Delet|disrupt|terminat|shutdown|interrupt", key) for key in taints)
    if failing(node) or is_leaving or "node-role.kubernetes.io/control-plane" in taints:
        return None
    return Act(action="uncordon", target=ref_of(node))


def node(evidence: Evidence, obj: Obj) -> Iterator[Finding]:
    ref = ref_of(obj)
    yield from filter(None, [node_fault(evidence, obj)])
    if dig(obj, "spec.unschedulable"):
        cause = f"Node {ref.name} is cordoned, so no new pods are scheduled on it."
        yield Finding("NodeCordoned", ref, cause, (), "idle", remedy=uncordon(obj))
    elif taints := [f"{taint['key']}:{taint['effect']}" for taint in dig(obj, "spec.taints", [])]:
        yield Finding("NodeTainted", ref, f"Node {ref.name} has the taint {listed(taints)}.", severity="info")
    if not conditions_of(obj):
        evidence.unchecked[str(ref)] = "its kubelet has never reported"


def namespace(obj: Obj) -> Finding | None:
    if not is_deleting(obj):
        return None
    told = [each.get("message", "") for each in conditions_of(obj) if each.get("status") == "True"]
    cause = f"Namespace {name_of(obj)} is terminating" + (f": {quoted('. '.join(told), 300)}." if told else ".")
    return Finding("NamespaceTerminating", ref_of(obj), cause, tuple(told))


def custom(evidence: Evidence, obj: Obj) -> Finding | None:
    ref = ref_of(obj)

    def finding(code: str, why: str, severity: Severity = "critical") -> Finding:
        return Finding(code, ref, f"{ref.kind} {ref.name} {why}.", tuple(map(_line, failing(obj))), severity)

    if bad := failing(obj):
        worst = max(bad, key=lambda each: len(str(each.get("message", ""))))
        state = f"{worst['type']}={worst['status']}" + (f" ({worst['reason']})" if worst.get("reason") else "")
        return finding("ConditionFailing", f"reports {state}: {quoted(str(worst.get('message', '')), 240)}")
    for field in ("phase", "state", "health.status"):
        if re.fullmatch(r"Fail\w*|Error|Degraded|Missing", state := str(dig(obj, f"status.{field}"))):
            said = dig(obj, "status.message") or dig(obj, "status.health.message") or dig(obj, "status.reason")
            return finding("ConditionFailing", f"is {state}" + (f": {quoted(str(said), 240)}" if said else ""))
    if dig(obj, "spec.suspend") is True or dig(obj, "spec.paused") is True:
        return finding("Suspended", "is suspended, so its controller leaves it alone", "idle")
    seen, generation = dig(obj, "status.observedGeneration"), dig(obj, "metadata.generation", 0)
    if isinstance(seen, int) and seen < generation:
        return finding(
            "NotReconciled", f"is waiting for its controller, which saw generation {seen} of {generation}", "starting"
        )
    if not obj.get("status"):
        return finding("NoStatus", "has no status: no controller has reported on it", "info")
    return (
        None
        if condition(obj, "Ready", "True") or conditions_of(obj)
        else finding("NoStatus", "reports no conditions", "info")
    )
